"""`bleuprint.score`, and the files behind `bleuprint score`."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bleuprint.data.alignment import aligned
from bleuprint.data.examples import Reading
from bleuprint.data.io.containers import STANDARD_INPUT
from bleuprint.errors import BleuprintError
from bleuprint.metrics.comparison import compare
from bleuprint.metrics.corpus import METRICS, TITLES, Scorer
from bleuprint.metrics.scoring import Scoring, guess_unspaced_language, tokenizer_for
from bleuprint.metrics.significance import p_in_words
from bleuprint.text.languages import language_of

__all__ = ["Reading", "result_lines", "score", "score_files"]


def score(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    *,
    metrics: Sequence[str] = METRICS,
    tokenize: str | None = None,
    lowercase: bool = False,
    target_lang: str | None = None,
) -> dict[str, Any]:
    """Corpus scores on the 0-100 scale, with their signatures.

    `references` is a list of sets, as for sacrebleu: each set has one line for each hypothesis.
    """
    if (
        isinstance(hypotheses, str)
        or isinstance(references, str)
        or any(isinstance(own, str) for own in references)
    ):
        raise BleuprintError(
            "pass a list of hypotheses, and a list of sets of references: score(texts, [references])"
        )
    if not hypotheses or not references:
        raise BleuprintError("there is nothing to score")
    for number, own in enumerate(references, start=1):
        if len(own) != len(hypotheses):
            raise BleuprintError(
                f"set {number} of the references has {len(own)} lines for {len(hypotheses)} hypotheses; "
                "references go by set, not by sentence"
            )
    scorer = _scorer(list(zip(*references, strict=True)), metrics, tokenize, lowercase, target_lang)
    (result,) = compare(scorer, [hypotheses], tests=False)
    for fault in scorer.faults.values():
        warnings.warn(fault, stacklevel=2)
    return result


def score_files(
    hypotheses: Sequence[Path],
    references: Sequence[Path],
    reading: Reading,
    metrics: Sequence[str],
    tokenize: str | None,
    lowercase: bool,
) -> list[dict[str, Any]]:
    """Several files also get intervals, and paired tests against the first."""
    hypotheses = hypotheses or [STANDARD_INPUT]
    outputs, by_sentence = aligned(hypotheses, references, reading)
    scorer = _scorer(by_sentence, metrics, tokenize, lowercase, reading.target_lang)
    results = compare(scorer, outputs, tests=len(outputs) > 1)
    if set(metrics) == scorer.faults.keys():
        raise BleuprintError("; ".join(scorer.faults.values()))
    for note in (*reading.report.warnings, *scorer.faults.values()):
        print(f"warning: {note}", file=sys.stderr)
    return [{"file": str(path), **result} for path, result in zip(hypotheses, results, strict=True)]


def result_lines(results: Sequence[dict[str, Any]], label: str) -> Iterator[str]:
    """For people. With intervals, each metric has a heading, and a line for each result's `label`."""
    first, width = results[0], max(len(result[label]) for result in results)
    for name in (name for name in first if name in TITLES):
        title, signature = TITLES[name], first[f"{name}_signature"]
        if len(results) == 1 and label == "file":
            yield f"{title} {first[name]:.2f}  {signature}"
            continue
        yield f"{title}{' (lower is better)' * (name == 'ter')}  {signature}"
        for result in results:
            line = f"  {result[label]:<{width}}  {result[name]:6.2f}"
            if interval := result.get(f"{name}_interval"):
                line += "  (95%: {:.2f} to {:.2f})".format(*interval)
            if (p := result.get(f"{name}_p")) is not None:
                line += f"  {result[name] - first[name]:+.2f}, {p_in_words(p)}"
            yield line


def _scorer(
    references: Sequence[Sequence[str]],
    metrics: Sequence[str],
    tokenize: str | None,
    lowercase: bool,
    language: str | None,
) -> Scorer:
    code = (
        language_of(language)
        if language
        else guess_unspaced_language(["".join(texts) for texts in references[:200]])
    )
    return Scorer(references, Scoring(tokenize or tokenizer_for(code), lowercase), metrics)
