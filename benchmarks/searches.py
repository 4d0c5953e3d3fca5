"""The SQD paper's table, for any model and data.

    python benchmarks/searches.py RUN --valid DATA --test DATA

Every tuned row gets the same minutes on `valid`, at beam size 5, and keeps its settings at the other
sizes. Scores are on `test`, with paired bootstrap p-values. The searches take turns on each batch,
and times are this process's CPU time as a ratio to beam search's. `--results` keeps what is done,
so an interrupted benchmark goes on from there.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from sacrebleu.significance import PairedTest

import bleuprint
from bleuprint.data.corpus import Corpus
from bleuprint.runs.folder import Run
from bleuprint.search import Beam, Sqd
from bleuprint.translation.loading import load_generator
from bleuprint.tuning import spaces, tuner
from bleuprint.tuning.dev_set import DevSet
from bleuprint.tuning.study import tune_search

PLAIN, TUNED = "beam search", "beam search, tuned"


def tuned_settings(model, valid, minutes):
    seen, unseen = tuner.split(valid)
    quantiles = model.predictor.quantiles.tolist()
    rows = {
        TUNED: (Beam(), spaces.BEAM),
        "SQD with PG": (Sqd(), spaces.sqd_space(quantiles, matching=False, beyond=False)),
        "SQD with PG and LMP": (Sqd(beta=-0.04), spaces.sqd_space(quantiles, matching=True, beyond=False)),
        "SQD with PG and our terms": (Sqd(), spaces.sqd_space(quantiles, matching=False)),
    }
    settings = {PLAIN: {}}
    for name, (start, space) in rows.items():
        dev_sets = DevSet(tuner.encoded(model, seen), "bleu"), DevSet(tuner.encoded(model, unseen), "bleu")
        tuned = tune_search(start, space, dev_sets, 60 * minutes)
        settings[name] = tuned.search.model_dump(exclude_unset=True)
        print(
            f"{name}: {tuned.trials} trials, {tuned.start.score:.2f} to {tuned.winner.score:.2f} on the unseen part of valid; {settings[name]}",
            flush=True,
        )
    settings["SQD without PG"] = settings["SQD with PG"] | {"alpha": 0}
    return settings


def measure(model, test, settings, size):
    searches = {
        name: (Beam if name in (PLAIN, TUNED) else Sqd)(beam_size=size, **own)
        for name, own in settings.items()
    }
    network, context, references = model.engine.packed, model.engine.context, []
    found, seconds = {name: [] for name in searches}, dict.fromkeys(searches, 0.0)
    for number, (places, source) in enumerate(
        model.engine.batches(model.encode([example.source for example in test]), Beam.usual_batch_size)
    ):
        references += [test[place].targets[0] for place in places]
        names = list(searches)
        for name in names[number % len(names) :] + names[: number % len(names)]:
            started = time.process_time()
            found[name] += searches[name](network, source, context)
            seconds[name] += time.process_time() - started
    texts = {
        name: [context.detokenize(each.hypotheses[0].tokens) for each in own] for name, own in found.items()
    }
    against = {baseline: p_values(model, texts, references, baseline) for baseline in (PLAIN, TUNED)}
    rows = {}
    for name, outcomes in found.items():
        score = model.config.scoring.bleu().corpus_score(texts[name], [references])
        back = [steps for outcome in outcomes for steps in outcome.trace.recoveries().values()]
        rows[name] = {
            "BLEU": f"{score.score:.2f}",
            "p, beam": against[PLAIN].get(name, ""),
            "p, tuned": against[TUNED].get(name, ""),
            "length": f"{score.ratio:.3f}",
            "ms": f"{1000 * seconds[name] / len(test):.1f}",
            "time": f"{seconds[name] / seconds[PLAIN]:.2f}",
            "recovered": f"{len(back) / len(test):.1f}",
            "steps back": f"{fmean(back):.1f}" if back else "",
        }
    return rows


def p_values(model, texts, references, baseline):
    systems = [(baseline, texts[baseline]), *((name, own) for name, own in texts.items() if name != baseline)]
    test = PairedTest(systems, {"BLEU": model.config.scoring.bleu(references=[references])}, None, "bs")
    results = zip(systems[1:], test()[1]["BLEU"][1:], strict=True)
    # The bootstrap has nothing to resample where two outputs are the same.
    return {
        name: "same" if own == texts[baseline] else f"{result.p_value:.3f}" for (name, own), result in results
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", type=Path)
    parser.add_argument("--valid", required=True)
    parser.add_argument("--test", required=True)
    parser.add_argument("--tokenize")
    parser.add_argument("--minutes", type=float, default=2, help="of tuning, for each row")
    parser.add_argument("--sizes", type=int, nargs="+", default=[5, 3, 8, 12])
    parser.add_argument("--results", type=Path, help="a JSON file; RUN/searches.json by default")
    arguments = parser.parse_args()

    model = load_generator(arguments.run)
    model = replace(model, config=model.config.replace(tokenize=arguments.tokenize or model.config.tokenize))
    languages = {"source_lang": model.config.source_lang, "target_lang": model.config.target_lang}
    valid = tuner.tuning_examples(model, list(bleuprint.read(arguments.valid, **languages)))
    test = list(model.prepare(bleuprint.read(arguments.test, **languages)))
    if model.predictor is None:
        corpus = Corpus.open(Run(arguments.run).corpus)
        model = replace(
            model, predictor=tuner.fit_length_predictors(model, corpus, tuner.split(valid)[0], 30)
        )

    path = arguments.results or arguments.run / "searches.json"
    results = (
        json.loads(path.read_text())
        if path.exists()
        else {"settings": tuned_settings(model, valid, arguments.minutes)}
    )
    path.write_text(json.dumps(results, indent=1))
    for size in arguments.sizes:
        if str(size) not in results:
            results[str(size)] = measure(model, test, results["settings"], size)
            path.write_text(json.dumps(results, indent=1))
    columns = ["size", "search", *results[str(arguments.sizes[0])][PLAIN]]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for size in sorted(arguments.sizes):
        for name, row in results[str(size)].items():
            print("| " + " | ".join([str(size), name, *row.values()]) + " |")


if __name__ == "__main__":
    main()
