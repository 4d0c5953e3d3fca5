"""`bleuprint.score`, and the files behind `bleuprint score`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bleuprint.data.containers import STANDARD_INPUT
from bleuprint.data.examples import Reading
from bleuprint.data.reading import read_side
from bleuprint.errors import BleuprintError, InputError
from bleuprint.metrics.corpus import METRICS, Scorer
from bleuprint.metrics.scoring import Scoring, guess_unspaced_language, tokenizer_for
from bleuprint.text.languages import language_of

__all__ = ["Reading", "score", "score_files"]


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
    by_sentence = list(zip(*references, strict=True))
    return _result(_scorer(by_sentence, metrics, tokenize, lowercase, target_lang), hypotheses)


def score_files(
    hypotheses: Sequence[Path],
    references: Sequence[Path],
    reading: Reading,
    metrics: Sequence[str],
    tokenize: str | None,
    lowercase: bool,
) -> list[dict[str, Any]]:
    hypotheses = hypotheses or [STANDARD_INPUT]
    files = _aligned({path: list(read_side(path, reading)) for path in (*references, *hypotheses)})
    rows = zip(*(files[path] for path in references), strict=True)
    by_sentence = [[text for texts in row for text in texts] for row in rows]
    scorer = _scorer(by_sentence, metrics, tokenize, lowercase, reading.target_lang)
    results = [
        {"file": str(path), **_result(scorer, [texts[0] for texts in files[path]])} for path in hypotheses
    ]
    for note in reading.tally.notes:
        print(f"warning: {note}", file=sys.stderr)
    return results


def _aligned(files: dict[Path, list[tuple[str, ...]]]) -> dict[Path, list[tuple[str, ...]]]:
    """The files at one length. Lines that are blank to the end of every file shift nothing, and go."""
    first = next(iter(files))
    filled = (
        number for lines in files.values() for number, texts in enumerate(lines, start=1) if texts[0].strip()
    )
    length = max(filled, default=0)
    for path, lines in files.items():
        if len(lines) != len(files[first]) and min(len(lines), len(files[first])) < length:
            raise InputError(path, f"{len(lines):,} lines, but {first} has {len(files[first]):,}")
    if length == 0:
        raise InputError(first, "there is nothing to score")
    return {path: lines[:length] for path, lines in files.items()}


def _scorer(
    references: Sequence[Sequence[str]],
    metrics: Sequence[str],
    tokenize: str | None,
    lowercase: bool,
    language: str | None,
) -> Scorer:
    code = language_of(language) if language else guess_unspaced_language([texts[0] for texts in references])
    return Scorer(references, Scoring(tokenize or tokenizer_for(code), lowercase), metrics)


def _result(scorer: Scorer, hypotheses: Sequence[str]) -> dict[str, Any]:
    return {
        **scorer.scores(hypotheses),
        **{f"{name}_signature": text for name, text in scorer.signatures().items()},
    }
