"""How well does confidence order outputs, and is it the chance that it claims to be?

    python benchmarks/confidence.py DATA [--sentences 400] [--show]

DATA holds `memories/` and `apps/`. t5-small translates sources that are not stored, with each set's training part as
its memory; an app's entries are dealt out to training, validation and test. Confidence is calibrated on validation
data.
"""

import argparse
import os
import random
import sys
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

os.environ["OMP_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parent / "speed"))

import numpy as np
import sacrebleu
from turns import table

import bleuprint
from bleuprint.memory.pair import stored_pairs
from bleuprint.memory.retrieval import Memory
from bleuprint.memory.store import Store
from bleuprint.report.analysis import area_under_roc
from bleuprint.translation.confidence import confidence, with_confidence
from bleuprint.translation.loading import load_generator
from bleuprint.tuning.calibration import fit_weights

CORPORA = {"PostgreSQL": ("postgresql-en-fr", "fr"), "LibreOffice": ("libreoffice-en-de", "de")}
APPS = {
    "Mihon": ("mihon/res/values/strings.xml", "mihon/res/values-de/strings.xml", "de"),
    "JMeter": ("jmeter/messages.properties", "jmeter/messages_fr.properties", "fr"),
}


def sets(data):
    """Each with its name, its language, and its training, validation and test examples."""
    for name, (folder, language) in CORPORA.items():
        paths = (data / "memories" / folder / f"{split}.jsonl" for split in ("train", "valid", "test"))
        yield (
            name,
            language,
            *(list(bleuprint.read(path, source_lang="en", target_lang=language)) for path in paths),
        )
    for name, (source, target, language) in APPS.items():
        examples = list(bleuprint.read(f"{data / 'apps' / source},{data / 'apps' / target}"))
        random.Random(0).shuffle(examples)
        yield name, language, examples[0::3], examples[1::3], examples[2::3]


def translated(model, examples):
    outputs = model.generate([example.source for example in examples])
    return outputs, np.array(
        [one.text in example.targets for one, example in zip(outputs, examples, strict=True)]
    )


def largest_gap(confidences, is_right):
    """Between a fifth's mean confidence and its share of right outputs."""
    fifths = np.array_split(np.argsort(confidences), 5)
    return max(abs(confidences[fifth].mean() - is_right[fifth].mean()) for fifth in fifths)


def measure(name, model, valid, test, show):
    outputs, is_right = translated(model, valid)
    weights = fit_weights([output.evidence for output in outputs], is_right)
    started = time.process_time()
    with patch("bleuprint.translation.job.with_confidence", wraps=with_confidence) as spy:
        outputs, is_right = translated(replace(model, config=model.config.replace(confidence=weights)), test)
    ended = time.process_time()
    for call in spy.call_args_list:
        with_confidence(*call.args)
    cost = (time.process_time() - ended) / (ended - started)
    ours, defaults = (
        np.array([confidence(one.evidence, chosen) for one in outputs]) for chosen in (weights, {})
    )
    log_probs = [output.hypotheses[0].log_prob for output in outputs]
    chrf = [
        sacrebleu.sentence_chrf(one.text, example.targets).score
        for one, example in zip(outputs, test, strict=True)
    ]
    areas = [
        f"{area_under_roc(ours, labels):.2f} / {area_under_roc(log_probs, labels):.2f}"
        for labels in (is_right, np.array(chrf) >= 40)
    ]
    for output in sorted(outputs[:50], key=lambda output: output.confidence) if show else ():
        print(f"{name} {output.confidence:.3f} {output.source!r} -> {output.text!r}")
    gaps = (f"{largest_gap(values, is_right):.2f}" for values in (ours, defaults))
    return name, len(test), f"{is_right.mean():.0%}", *areas, *gaps, f"{cost:.1%}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--sentences", type=int, default=400, help="of each validation and test set")
    parser.add_argument("--show", action="store_true", help="list the first 50 test outputs of each set")
    options, rows = parser.parse_args(), []
    for name, language, train, *held_out in sets(options.data):
        alone = load_generator("google-t5/t5-small", source_lang="en", target_lang=language)
        model = replace(alone, memory=Memory([Store.of(stored_pairs(train))], ("en", language)))
        stored = {example.source for example in train}
        valid, test = (
            [one for one in split if one.source not in stored][: options.sentences] for split in held_out
        )
        rows.append(measure(name, model, valid, test, options.show))
    areas = "Needs no edit: confidence / log-probability", "chrF under 40"
    table(
        (
            "Set",
            "Sources",
            "Need no edit",
            *areas,
            "Largest gap of a fifth",
            "With defaults",
            "Share of the time",
        ),
        *rows,
    )


if __name__ == "__main__":
    main()
