"""BLEU against speed on the test set, for every search and both peers. All choices are made on the validation set."""

import json
from functools import cache, partial
from itertools import chain, product

import sacrebleu
from engines import (
    ROUNDS,
    ctranslate2_translator,
    exported,
    lines_of,
    our_precisions,
    ours,
    transformers_generate,
    vocabulary_map,
)
from turns import Contender, in_turns, ratio, table

TOLERANCE = 0.2
BEAMS = {"greedy": {"search": "greedy"}} | {
    f"beam {size}": {"search": "beam", "beam_size": size} for size in range(2, 6)
}
MARGINS = {
    f"{title}, margin {margin}": {"search": search, "margin": margin, "recombine": True}
    for title, search in (("beam", "beam"), ("SQD", "sqd"))
    for margin in (0.5, 1, 1.5)
}


def bleu(outputs, references):
    return sacrebleu.corpus_bleu(outputs, [references]).score


def best_batch_size(engine, beam_size, options):
    """A peer's, on validation sentences of the usual length. We keep our default."""
    sizes, lines = (64, 192) if beam_size == 1 else (16, 48), sorted(lines_of(options, "valid.en"), key=len)
    probe = lines[(len(lines) - max(sizes)) // 2 :][: max(sizes)]
    return min(sizes, key=lambda size: engine(probe, beam_size, size)[0])


def peer_run(engine, beam_size, options, **settings):
    return partial(
        engine, beam_size=beam_size, batch_size=best_batch_size(engine, beam_size, options), **settings
    )


def fastest(model, options):
    """Ours and CTranslate2's: the first of ever slower settings that keeps the validation BLEU of beam 5 in float32.

    CTranslate2's folder and the choices stay in `--keep`, since finding them takes minutes and times nothing.
    """
    folder = exported(model, (options.keep or options.scratch) / f"ctranslate2-{model.name}")
    sources, references = lines_of(options, "valid.en"), lines_of(options, "valid.de")
    engines = {
        "our fastest": cache(partial(Contender, ours, model)),
        "CTranslate2's fastest": cache(partial(Contender, ctranslate2_translator, folder)),
    }
    file = folder / "fastest.json"
    chosen = json.loads(file.read_text()) if file.exists() else {}
    if "floor" not in chosen:
        chosen["floor"] = bleu(engines["our fastest"]("float32")(sources, "beam")[1], references) - TOLERANCE

    def our_ladder(engine):
        tuned = Contender(vocabulary_map, model, folder)()[1]
        for precision, more in product(Contender(our_precisions)()[1], (0, 0.25, 0.5, 1, 2)):
            yield precision, partial(engine(precision), **tuned | {"margin": tuned["margin"] + more})

    def their_ladder(engine):  # it has no bfloat16 on a CPU
        for precision, shortlist, size in product(("int8", "float32"), (True, False), range(1, 6)):
            yield precision, peer_run(engine(precision), size, options, shortlist=shortlist)

    for (name, engine), ladder in zip(engines.items(), (our_ladder, their_ladder), strict=True):
        for precision, run in () if name in chosen else ladder(engine):
            score, chosen[name] = bleu(run(sources)[1], references), (precision, run.keywords)
            print(
                f"{name}: {chosen[name]}, validation BLEU {score:.2f} for {chosen['floor']:.2f}", flush=True
            )
            if score >= chosen["floor"]:
                break
    file.write_text(json.dumps(chosen))
    return folder, {
        name: partial(engine(chosen[name][0]), **chosen[name][1]) for name, engine in engines.items()
    }


def prepare(options):
    for model in filter(None, (options.tuned, options.fine_tuned)):
        fastest(model, options)


def t5_as_it_is(options):
    runs = {
        "beam 5": partial(Contender(ours, options.tuned), search="beam"),
        "tuned for speed": partial(Contender(ours, options.tuned)),
    }
    return runs | fastest(options.tuned, options)[1]


def phases(run, languages, searches):
    """Before DEBLEU and after it. The run's own model has been tuned for speed."""
    runs = {}
    for title, phase in (("before DEBLEU, ", "1-cross-entropy"), ("", "2-debleu")):
        own = Contender(ours, run / "phases" / phase, "float32", languages)
        runs |= {title + name: partial(own, **settings) for name, settings in searches.items()}
    return runs | {"tuned for speed": partial(Contender(ours, run, "float32", languages))}


def lstm(options):
    others = {"SQD": {"search": "sqd"}, "margin 1 without recombination": {"search": "beam", "margin": 1}}
    return phases(options.run, ("de", "en"), BEAMS | MARGINS | others)


def t5_fine_tuned(options):
    model, names = (
        options.fine_tuned / "model",
        ("greedy", "beam 2", "beam 5", "beam, margin 1", "SQD, margin 1"),
    )
    runs = phases(options.fine_tuned, ("en", "de"), {name: (BEAMS | MARGINS)[name] for name in names})
    folder, fastest_runs = fastest(options.fine_tuned, options)
    peers = {
        "CTranslate2": Contender(ctranslate2_translator, folder, "float32"),
        "transformers": Contender(transformers_generate, model),
    }
    for name, engine in peers.items():
        runs |= {
            f"{name}, greedy": peer_run(engine, 1, options),
            f"{name}, beam 5": peer_run(engine, 5, options),
        }
    return runs | fastest_runs


SETS = {  # the option that names the model, its contenders, its languages, and the ratios to print
    "t5-small as it is": (
        "tuned",
        t5_as_it_is,
        ("en", "de"),
        [("tuned for speed", "beam 5"), ("our fastest", "CTranslate2's fastest")],
    ),
    "The default LSTM": ("run", lstm, ("de", "en"), [("tuned for speed", "before DEBLEU, beam 5")]),
    "t5-small, fine-tuned": (
        "fine_tuned",
        t5_fine_tuned,
        ("en", "de"),
        [
            ("tuned for speed", "CTranslate2, beam 5"),
            ("beam 5", "CTranslate2, beam 5"),
            ("our fastest", "CTranslate2's fastest"),
        ],
    ),
}


def tradeoff(options):
    points = json.loads(options.points.read_text()) if options.points and options.points.exists() else {}
    for title, (option, contenders, languages, ratios) in SETS.items():
        if getattr(options, option) is None:
            print(f"{title} needs --{option.replace('_', '-')}.\n")
            continue
        runs = contenders(options)
        # Every engine sorts a file by length, so each round gets a part of the sorted file.
        pairs = zip(
            *(lines_of(options, f"test.{language}")[: options.sentences] for language in languages),
            strict=True,
        )
        sources, references = zip(*sorted(pairs, key=lambda pair: len(pair[0])), strict=True)
        step = -(-len(sources) // ROUNDS)
        parts = (
            [sources] * 2
            if contenders is lstm
            else [sources[first:][:step] for first in range(0, len(sources), step)]
        )
        seconds, texts = in_turns(runs, parts)
        points[title], rows = {}, []
        for name, run in runs.items():
            speed = sum(map(len, parts)) / sum(seconds[name])
            score = bleu(list(chain(*texts[name]))[: len(sources)], references)
            nodes = f"{run(sources, nodes=True)[1]:.1f}" if contenders is lstm else ""
            points[title][name] = speed, score
            rows.append(
                [
                    name,
                    f"{speed:.1f}",
                    f"{score:.2f}",
                    nodes,
                    f"{run.func.megabytes - run.func.resting_megabytes:.0f}",
                ]
            )
        table([title, "Sentences a second", "BLEU", "Nodes", "Peak MB over idle"], *rows)
        print(
            "",
            *(f"{name} over {other}: {ratio(seconds[other], seconds[name])}" for name, other in ratios),
            "",
            sep="\n",
            flush=True,
        )
        if options.points:
            options.points.write_text(json.dumps(points, indent=1))
