"""Where two outputs differ: by the length of the source, and sentence by sentence."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein

from bleuprint.languages.scripts import UNSPACED
from bleuprint.metrics.rewards import Rewards
from bleuprint.report.results import Outputs

_BANDS, _SHOWN = 4, 8
_PIECE = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[^\W{UNSPACED}]+|\s+|.")

Marked = list[tuple[str, bool]]
"""A text in stretches, each with whether the other output lacks it."""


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


def effort(outputs: Outputs, texts: Sequence[str]) -> Effort:
    nearest = [
        min((Levenshtein.distance(text.strip(), reference), len(reference)) for reference in references)
        for text, references in zip(texts, outputs.references, strict=True)
    ]
    distances, lengths = np.array(nearest).T
    return Effort(100 * float(np.mean(distances == 0)), 100 * float(distances.sum() / max(lengths.sum(), 1)))


def by_length(outputs: Outputs, before: Sequence[str], after: Sequence[str]) -> list[Band]:
    """Scores in bands of about equal size, by the source's words; for photos, by the first reference's."""
    texts = [references[0] for references in outputs.references] if outputs.photos else outputs.sources
    lengths = np.array([sum(piece[0].isalnum() for piece in _PIECE.findall(text)) for text in texts])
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
    outputs: Outputs, before: Sequence[str], after: Sequence[str]
) -> tuple[list[Change], list[Change]]:
    """The sentences whose BLEU rose most, and those whose BLEU fell most."""
    bleu = Rewards(outputs.scoring).bleu
    gains = 100 * (np.array(bleu(after, outputs.references)) - bleu(before, outputs.references))

    def most(sign: int) -> list[Change]:
        places = [
            place for place in np.argsort(-sign * gains, kind="stable")[:_SHOWN] if sign * gains[place] > 0
        ]
        return [
            Change(outputs.sources[at], outputs.references[at], *marked(before[at], after[at]), gains[at])
            for at in places
        ]

    return most(1), most(-1)


def marked(before: str, after: str) -> tuple[Marked, Marked]:
    old, new = _PIECE.findall(before), _PIECE.findall(after)
    edits = SequenceMatcher(str.isspace, old, new, autojunk=False).get_opcodes()
    return (
        [("".join(old[start:end]), tag != "equal") for tag, start, end, _, _ in edits if end > start],
        [("".join(new[start:end]), tag != "equal") for tag, _, _, start, end in edits if end > start],
    )
