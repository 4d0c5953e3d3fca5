"""A run's phases by searches, beside a control: cross-entropy continued in place of DEBLEU.

    python benchmarks/phases.py RUN --test DATA [--control]

The control starts from the same checkpoint as the run's last phase, and has the same seconds, the
same averaging and as many validations. It is trained at two learning rates, and the better on
validation data is reported. Searches run at their shipped defaults, with beam size 5.
"""

import argparse
import tomllib
from pathlib import Path

import bleuprint
from bleuprint.api.run_folder import Run

SEARCHES = ("greedy", "beam", "sqd")


def control(run, recipe):
    *_, before, last = run.phases
    ends = {event["phase"]: event for event in run.log if event["event"] == "phase"}
    seconds = ends[last]["seconds"] - ends[before]["seconds"]
    first, phase = recipe["phases"][0], recipe["phases"][-1]
    shared = {key: value for key, value in phase.items() if not isinstance(value, dict)}
    shared |= {"name": "control", "cross_entropy": first["cross_entropy"], "patience": 1000}
    controls = []
    for factor in (1, 3):
        settings = {
            "phases": [shared | {"learning_rate": factor * phase["learning_rate"]}],
            "tuning.minutes": 0,
        }
        # Preparing and scoring the start come on top, so that the phase itself has no less time.
        controls.append(
            bleuprint.train(
                run.recipe,
                start_from=run.phases[before],
                settings=settings,
                minutes=(seconds + 20) / 60,
                out=f"{run.folder}-control-{factor}",
            )
        )
    best = max(controls, key=lambda own: max(e["bleu"] for e in own.log if e["event"] == "phase"))
    return best.phases["control"]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", type=Path)
    parser.add_argument("--test", required=True)
    parser.add_argument("--control", action="store_true")
    parser.add_argument("--splits", nargs="+", default=["valid", "test"])
    parser.add_argument(
        "--searched", nargs="+", help="the phases that get beam search and SQD; all by default"
    )
    arguments = parser.parse_args()
    run = Run(arguments.run)
    recipe = tomllib.loads(run.recipe.read_text())
    languages = {key: recipe["data"].get(key) for key in ("source_lang", "target_lang")}
    data = {"valid": recipe["data"]["valid"], "test": arguments.test}
    folders = run.phases | ({"control": control(run, recipe)} if arguments.control else {})

    print("| split | phase | greedy | beam | SQD | SQD differs from beam |\n|---|---|---|---|---|---|")
    for split in arguments.splits:
        examples = list(bleuprint.read(data[split], **languages))
        sources, references = [each.source for each in examples], [each.targets[0] for each in examples]
        for name, folder in folders.items():
            model = bleuprint.load(folder)
            searches = SEARCHES if name in (arguments.searched or folders) else SEARCHES[:1]
            texts = {search: model.translate(sources, search=search, beam_size=5) for search in searches}
            cells = [
                f"{bleuprint.score(own, [references], tokenize=model.scoring.tokenize)['bleu']:.2f}"
                for own in texts.values()
            ]
            if "sqd" in texts:
                cells.append(
                    f"{sum(a != b for a, b in zip(texts['beam'], texts['sqd'], strict=True)) / len(sources):.1%}"
                )
            print("| " + " | ".join([split, name, *cells, *[""] * (4 - len(cells))]) + " |", flush=True)


if __name__ == "__main__":
    main()
