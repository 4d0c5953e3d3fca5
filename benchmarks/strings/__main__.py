"""Are translations of real catalogs mechanically sound? This checkout against another, as it is and fine-tuned.

    python benchmarks/strings DATA --baseline OTHER/src --runs FOLDER [--sentences 400] [--only quality catalogs time]

FOLDER holds the fine-tuned runs, `new-NAME` by this checkout and `old-NAME` by the baseline, for the names
postgresql, libreoffice and emea-tags. Without it, only t5-small as it is is measured. Outputs are kept in --cache.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "speed"))

import checker
import filling
import outputs
import sets
from turns import Contender, in_turns, ratio, table

PRETRAINED = "google-t5/t5-small"
HERE = Path(__file__).parents[2] / "src"


def share(results):
    return f"{100 * sum(results) / len(results):.1f}% ({sum(results)} of {len(results)})" if results else ""


def measure(checkout, model_of, test_sets, options):
    """One column of the table."""
    import sacrebleu

    counted, inside, column = defaultdict(list), defaultdict(list), {}
    for test_set in test_sets:
        if (model := model_of(test_set)) is None:
            continue
        pairs = test_set.sample(options.sentences)
        marked = test_set.accelerated(pairs)
        sources = [source for source, _ in pairs] + list(map(checker.unmarked, marked))
        made = outputs.translate(checkout, model, test_set.language, sources, options.cache)
        output_of = dict(zip(sources, made, strict=True))
        scored = [(output_of[source]["text"], reference) for source, reference in pairs if reference]
        texts, references = zip(*scored, strict=True)
        column[f"BLEU, {test_set.name} ({len(scored)})"] = (
            f"{sacrebleu.corpus_bleu(texts, [references]).score:.1f}"
        )
        if test_set.run is None:
            continue
        for source, reference in pairs:
            output = output_of[source]
            counted["Translated piece by piece"].append("pieced" in output["flags"])
            counted["Outputs with a finding"] += [bool(output["findings"])]
            if checker.has_structure(source):
                counted["Structure intact"].append(intact := checker.is_intact(source, output["text"]))
                if not intact:
                    counted["Of the others, with a finding"].append(bool(output["findings"]))
                    if options.show and checkout == HERE:
                        print("not intact:", output)
            ours, words = checker.tagged_words(output["text"]), checker.tagged_words(source)
            for number, theirs in checker.tagged_words(reference or "").items():
                if number and theirs and number in words:
                    inside["every pair"].append((ours.get(number, ""), theirs))
                    inside["part of a sentence"] += inside["every pair"][-1:] * (words[number] != words[None])
        for source in marked:
            text, plain = output_of[source]["text"], output_of[checker.unmarked(source)]["text"]
            counted["Accelerators"].append(
                len(checker.markers(text)) == 1 and checker.unmarked(text) == plain
            )
            if options.show and checkout == HERE and not counted["Accelerators"][-1]:
                print("accelerator:", source, text, plain, sep=" | ")
    for which, pairs in inside.items():
        texts, references = zip(*pairs, strict=True)
        column[f"chrF inside tags, {which} ({len(pairs)})"] = (
            f"{sacrebleu.corpus_chrf(texts, [references]).score:.1f}"
        )
    return {name: share(results) for name, results in counted.items()} | column


def left_out(runs):
    import json

    events = [json.loads((run / "log.jsonl").read_text().partition("\n")[0]) for run in runs]
    return sum(
        count for event in events for why, count in event["train"]["left_out"].items() if "characters" in why
    )


def quality(test_sets, options):
    checkouts = {"old": options.baseline, "new": HERE}
    columns = {
        f"{name}, as it is": measure(path, lambda _: PRETRAINED, test_sets, options)
        for name, path in checkouts.items()
    }
    for name, path in checkouts.items() if options.runs else ():
        runs = {
            test_set.run: options.runs / f"{name}-{test_set.run}" for test_set in test_sets if test_set.run
        }
        column = measure(
            path, lambda test_set, runs=runs: test_set.run and str(runs[test_set.run]), test_sets, options
        )
        columns[f"{name}, fine-tuned"] = column | {
            "Pairs left out for their characters": left_out(runs.values())
        }
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    table(
        ["", *columns],
        *([row, *(column.get(row, "") for column in columns.values())] for row in sorted(rows)),
    )
    print()
    differences(test_sets, options)
    false_alarms(test_sets)


def differences(test_sets, options):
    """Between the two checkouts, with the model as it is."""
    count, differing = 0, 0
    for test_set in test_sets:
        sources = [source for source, _ in test_set.sample(options.sentences)]
        both = (
            outputs.translate(path, PRETRAINED, test_set.language, sources, options.cache)
            for path in (options.baseline, HERE)
        )
        for old, new in zip(*both, strict=True):
            count, differing = count + 1, differing + (old["text"] != new["text"])
            if options.show and old["text"] != new["text"]:
                kinds = ([finding["kind"] for finding in one["findings"]] for one in (old, new))
                print(
                    repr(old["source"]), *map("  {!r} {}".format, (old["text"], new["text"]), kinds), sep="\n"
                )
    print(f"{differing:,} of {count:,} outputs differ.\n")


def false_alarms(test_sets):
    """The checks on every reference. Some references do lack a number or a marker, so the sound are counted apart."""
    sys.path.insert(0, str(HERE))
    from bleuprint.checks import check

    rows = {}
    for test_set in test_sets:
        pairs = [pair for pair in test_set.pairs if pair[1]]
        rows[test_set.name] = [
            (checker.is_sound(*pair), bool(check(*pair, "en", test_set.language))) for pair in pairs
        ]
    rows["All but Multi30k"] = [result for name in rows if name != "Multi30k" for result in rows[name]]
    table(
        ["References with a finding", "Of the sound", "Of all"],
        *(
            [
                name,
                share([found for sound, found in results if sound]),
                share([found for _, found in results]),
            ]
            for name, results in rows.items()
        ),
    )


def _translator(checkout, model):
    sys.path.insert(0, str(checkout))
    import bleuprint

    translator = bleuprint.load(model, source_lang="en", target_lang="de")
    translator.translate(["The first call packs the weights."])
    return translator.translate


def timing(test_sets, options):
    sentences = [source for source, _ in test_sets[-1].pairs]
    rounds = [sentences[start : start + 24] for start in range(0, 24 * 8, 24)]
    contenders = {
        name: Contender(_translator, path, PRETRAINED)
        for name, path in (("old", options.baseline), ("new", HERE))
    }
    seconds, _ = in_turns(contenders, rounds)
    print(
        f"CPU time on {sum(map(len, rounds))} plain sentences, new to old: {ratio(seconds['new'], seconds['old'])}"
    )


def catalogs(test_sets, options):
    for name, run in (("as it is", None), ("fine-tuned", options.runs))[: 1 + bool(options.runs)]:
        models = [str(run / f"new-{data}") if run else PRETRAINED for data in ("postgresql", "emea-tags")]
        print(f"Filled catalogs, {name}:", *filling.fill(HERE, *models, test_sets, options.sentences // 8))


# Timing forks, so it comes before anything heavy is imported.
PARTS = {"time": timing, "quality": quality, "catalogs": catalogs}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder with memories/, tags/ and multi30k/")
    parser.add_argument("--baseline", type=Path, required=True, help="the src folder of the other checkout")
    parser.add_argument("--runs", type=Path)
    parser.add_argument("--cache", type=Path, default=Path("runs/strings"))
    parser.add_argument(
        "--sentences", type=int, default=400, help="of each catalog; fewer of the sets with long ones"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--show", action="store_true", help="print this checkout's failures")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    for name, part in PARTS.items():
        if name in options.only:
            part(sets.read(options.data), options)
            print()
