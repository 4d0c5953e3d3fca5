"""`bleuprint.score`, and the files behind `bleuprint score`."""

import json
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bleuprint.console import Console
from bleuprint.errors import BleuprintError
from bleuprint.formats.alignment import align
from bleuprint.formats.examples import ReadOptions
from bleuprint.formats.io.containers import STANDARD_INPUT
from bleuprint.metrics import METRICS
from bleuprint.metrics.corpus import DEFAULT_METRICS, Scorer
from bleuprint.metrics.scoring import Scoring, tokenizer_for
from bleuprint.metrics.significance import p_in_words


def score(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    *,
    metrics: Sequence[str] = DEFAULT_METRICS,
    tokenize: str | None = None,
    lowercase: bool = False,
    target_lang: str | None = None,
) -> dict[str, Any]:
    """Corpus scores on the 0-100 scale, with their signatures.

    Args:
        hypotheses: The outputs to score.
        references: A list of sets, as for sacreBLEU: each set has one line for each hypothesis.
        metrics: Any of "bleu", "chrf", "ter", "rouge_l", "meteor", "cider" and "spice".
        tokenize: BLEU's tokenizer. By default, it follows `target_lang` or the script of the references.
        lowercase: Ignore case.
    """
    if (
        isinstance(hypotheses, str)
        or isinstance(references, str)
        or any(isinstance(lines, str) for lines in references)
    ):
        raise BleuprintError(
            "pass a list of hypotheses, and a list of sets of references: score(texts, [references])"
        )
    if not hypotheses or not references:
        raise BleuprintError("there is nothing to score")
    for number, lines in enumerate(references, start=1):
        if len(lines) != len(hypotheses):
            raise BleuprintError(
                f"set {number} of the references has {len(lines)} lines for {len(hypotheses)} hypotheses; "
                "references go by set, not by sentence"
            )
    scorer = _scorer(list(zip(*references, strict=True)), metrics, tokenize, lowercase, target_lang)
    (result,) = scorer.compare([hypotheses], tests=False)
    for fault in scorer.warnings:
        warnings.warn(fault, stacklevel=2)
    return result


def score_files(
    hypotheses: Sequence[Path],
    references: Sequence[Path],
    options: ReadOptions,
    metrics: Sequence[str],
    tokenize: str | None,
    lowercase: bool,
) -> list[dict[str, Any]]:
    """Several files also get intervals, and paired tests against the first."""
    hypotheses = hypotheses or [STANDARD_INPUT]
    outputs, by_sentence, report = align(hypotheses, references, options)
    scorer = _scorer(by_sentence, metrics, tokenize, lowercase, report.target_lang)
    results = scorer.compare(outputs, tests=len(outputs) > 1)
    if not scorer.metrics:
        raise BleuprintError("; ".join(scorer.warnings))
    console = Console()
    console.notify(report)
    console.warn(*scorer.warnings)
    return [{"file": str(path), **result} for path, result in zip(hypotheses, results, strict=True)]


def print_results(results: Sequence[dict[str, Any]], label: str, as_json: bool) -> None:
    print(json.dumps(results, indent=2, ensure_ascii=False) if as_json else "\n".join(_lines(results, label)))


def _lines(results: Sequence[dict[str, Any]], label: str) -> Iterator[str]:
    """For people. With intervals, each metric has a heading, and a line for each result's `label`."""
    first, width = results[0], max(len(result[label]) for result in results)
    for name in (name for name in first if name in METRICS):
        title, signature = METRICS[name].title, first[f"{name}_signature"]
        if len(results) == 1 and label == "file":
            yield f"{title} {first[name]:.2f}  {signature}"
            continue
        yield f"{title}{' (lower is better)' * METRICS[name].lower_is_better}  {signature}"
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
    texts = ["".join(texts) for texts in references[:200]]
    return Scorer(references, Scoring(tokenize or tokenizer_for(language, texts), lowercase), metrics)
