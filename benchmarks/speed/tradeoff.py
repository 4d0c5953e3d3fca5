"""BLEU against speed on the test set, for us and both peers. All choices are made on the validation set."""

from functools import cache, partial
from itertools import chain, product

import sacrebleu
from engines import (
    ROUNDS,
    ctranslate2_translator,
    exported,
    lines_of,
    ours,
    transformers_generate,
    vocabulary_map,
)
from race import remembered
from turns import Contender, in_turns, ratio, table

TOLERANCE = 0.2
RATIOS = [
    ("Ours, beam 5", "CTranslate2, beam 5"),
    ("Ours, beam 5", "transformers, beam 5"),
    ("Our fastest", "CTranslate2's fastest"),
]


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


def their_fastest(options):
    """CTranslate2's folder, and the first of its ever slower settings that keeps the validation BLEU of beam 5 in float32.

    Both stay in `--keep`, since finding them takes minutes and times nothing.
    """
    model = options.fine_tuned
    folder = exported(model, (options.keep or options.scratch) / f"ctranslate2-{model.name}")
    sources, references = lines_of(options, "valid.en"), lines_of(options, "valid.de")

    def choose():
        Contender(vocabulary_map, model, folder)
        engine = cache(partial(Contender, ctranslate2_translator, folder))
        floor = bleu(peer_run(engine("float32"), 5, options)(sources)[1], references) - TOLERANCE
        # It has no bfloat16 on a CPU.
        for precision, shortlist, size in product(("int8", "float32"), (True, False), range(1, 6)):
            run = peer_run(engine(precision), size, options, shortlist=shortlist)
            score = bleu(run(sources)[1], references)
            print(f"{precision} {run.keywords}: validation BLEU {score:.2f} for {floor:.2f}", flush=True)
            if score >= floor:
                break
        return precision, run.keywords

    return folder, *remembered(folder / "fastest.json", choose)


def prepare(options):
    their_fastest(options)


def rivals(options, cores):
    """Ours at its fastest has the search and the precision that `tune --for speed` chose."""
    folder, precision, settings = their_fastest(options)
    exact, rounded = (
        Contender(ctranslate2_translator, folder, name, cores) for name in ("float32", precision)
    )
    return {
        "Ours, beam 5": partial(Contender(ours, options.fine_tuned, "float32", cores=cores), search="beam"),
        "CTranslate2, beam 5": peer_run(exact, 5, options),
        "Our fastest": partial(Contender(ours, options.fine_tuned, None, cores=cores)),
        "CTranslate2's fastest": partial(rounded, **settings),
    }


def tradeoff(options):
    if options.fine_tuned:
        plain = peer_run(Contender(transformers_generate, options.fine_tuned / "model"), 5, options)
        compare(
            "t5-small, fine-tuned",
            rivals(options, 1) | {"transformers, beam 5": plain},
            ("en", "de"),
            options,
        )
    if options.run:
        own = Contender(ours, options.run, "float32", ("de", "en"))
        runs = {"Beam 5": partial(own, search="beam"), "Tuned for speed": partial(own)}
        compare("The default LSTM", runs, ("de", "en"), options)


def cores(options):
    """CTranslate2 searches a batch on each core, which its guide advises for throughput."""
    runs = rivals(options, 2)
    for run in runs.values():
        run.func.clock = "perf_counter"
    compare("t5-small, fine-tuned, on two cores", runs, ("en", "de"), options)


def compare(title, runs, languages, options):
    # Every engine sorts a file by length, so each round gets a part of the sorted file.
    pairs = zip(
        *(lines_of(options, f"test.{language}")[: options.sentences] for language in languages), strict=True
    )
    sources, references = zip(*sorted(pairs, key=lambda pair: len(pair[0])), strict=True)
    step = -(-len(sources) // ROUNDS)
    seconds, texts = in_turns(runs, [sources[first:][:step] for first in range(0, len(sources), step)])
    rows = (
        [
            name,
            f"{len(sources) / sum(seconds[name]):.1f}",
            f"{bleu(list(chain(*texts[name])), references):.2f}",
            f"{run.func.megabytes - run.func.resting_megabytes:.0f}",
        ]
        for name, run in runs.items()
    )
    table([title, "Sentences a second", "BLEU", "Peak MB over idle"], *rows)
    for name, other in RATIOS:
        if other in runs:
            print(f"\n{name} over {other}: {ratio(seconds[other], seconds[name])}", flush=True)
