"""Outputs in detail: by the length of the source, by confidence, and sentence by sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rapidfuzz.distance import Levenshtein

from bleuprint.markup.marking import PIECE, Marked, marked
from bleuprint.report.results import Outputs

_BANDS, _CONFIDENCE_BANDS = 4, 5


class Band(NamedTuple):
    shortest: int
    longest: int
    size: int
    before: float
    after: float


class Change(NamedTuple):
    source: str
    references: Sequence[str]
    before: Marked
    after: Marked
    gain: float


class Effort(NamedTuple):
    """What is left for a translator to do, in per cent."""

    unedited: float
    """Outputs that equal a reference."""
    edit_distance: float
    """Characters to insert, delete or replace, of those in the nearest references."""


class ConfidenceBand(NamedTuple):
    size: int
    confidence: float
    """The mean, in per cent."""
    effort: Effort


def effort(outputs: Outputs, texts: Sequence[str]) -> Effort:
    return _effort(_edits(outputs, texts))


def _edits(outputs: Outputs, texts: Sequence[str]) -> NDArray[np.int64]:
    """For each text, its distance to the nearest reference, and that one's length."""
    return np.array(
        [
            min((Levenshtein.distance(text.strip(), reference), len(reference)) for reference in references)
            for text, references in zip(texts, outputs.references, strict=True)
        ]
    )


def _effort(edits: NDArray[np.int64]) -> Effort:
    distances, lengths = edits.T
    return Effort(100 * float(np.mean(distances == 0)), 100 * float(distances.sum() / max(lengths.sum(), 1)))


def by_confidence(
    outputs: Outputs, texts: Sequence[str], confidences: Sequence[float]
) -> tuple[list[ConfidenceBand], float | None]:
    """Fifths from the most confident down, and the area under the ROC curve for needing no edit."""
    edits, values = _edits(outputs, texts), np.array(confidences)
    fifths = np.array_split(np.argsort(-values, kind="stable"), min(_CONFIDENCE_BANDS, len(values)))
    bands = [
        ConfidenceBand(len(part), 100 * float(values[part].mean()), _effort(edits[part])) for part in fifths
    ]
    return bands, area_under_roc(values, edits[:, 0] == 0)


def area_under_roc(scores: ArrayLike, is_positive: ArrayLike) -> float | None:
    """How often a positive scores above a negative, where a tie counts half. None without both kinds."""
    values, positive = np.asarray(scores), np.asarray(is_positive, dtype=bool)
    if positive.all() or not positive.any():
        return None
    negatives = np.sort(values[~positive])
    below, not_above = (np.searchsorted(negatives, values[positive], side) for side in ("left", "right"))
    return float((below + not_above).mean() / 2 / len(negatives))


def by_length(outputs: Outputs, before: Sequence[str], after: Sequence[str]) -> list[Band]:
    """Scores in bands of about equal size, by the source's words; for photos, by the first reference's."""
    texts = [references[0] for references in outputs.references] if outputs.photos else outputs.sources
    lengths = np.array([sum(piece[0].isalnum() for piece in PIECE.findall(text)) for text in texts])
    bands = np.searchsorted(np.quantile(lengths, np.arange(1, _BANDS) / _BANDS), lengths)
    old, new = outputs.statistics(before), outputs.statistics(after)
    return [
        Band(
            int(lengths[members].min()),
            int(lengths[members].max()),
            int(members.sum()),
            outputs.score(old[members]),
            outputs.score(new[members]),
        )
        for members in (bands == band for band in np.unique(bands))
    ]


def changes(
    outputs: Outputs, before: Sequence[str], after: Sequence[str], gains: NDArray[np.float64]
) -> list[Change]:
    """The sentences that changed in score, from the greatest loss to the greatest gain."""
    ignore_case = outputs.lowercase or outputs.tokenize == "coco"
    return [
        Change(
            outputs.sources[at],
            outputs.references[at],
            marked(before[at], after[at], outputs.references[at], ignore_case),
            marked(after[at], before[at], outputs.references[at], ignore_case),
            gains[at],
        )
        for at in np.argsort(gains, kind="stable")
        if gains[at]
    ]
