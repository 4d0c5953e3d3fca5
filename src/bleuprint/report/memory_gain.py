"""What a memory adds to a model's score, by how similar each source is to a stored one."""

from collections.abc import Sequence
from typing import Any

from bleuprint.metrics.base import Metric
from bleuprint.metrics.significance import p_value
from bleuprint.report.results import Takeovers

_CLOSE_BANDS = {"85 to 99%": 0.85, "70 to 84%": 0.7, "50 to 69%": 0.5, "under 50%": 0.0}
BANDS = ("exact", "adapted", *_CLOSE_BANDS)


def band_of(kind: str, similarity: float) -> str:
    return kind if kind in BANDS else next(band for band, low in _CLOSE_BANDS.items() if similarity >= low)


def gain_by_band(
    metric: Metric, alone: Sequence[str], guided: Sequence[str], bands: Sequence[str]
) -> list[dict[str, Any]]:
    """For all sentences, and then for each band that has any: both scores, and the paired test."""
    before, after, rows = metric.statistics(alone), metric.statistics(guided), []
    for band in ("all", *BANDS):
        if places := [place for place, found in enumerate(bands) if band in ("all", found)]:
            scores = {
                "alone": metric.score(before[places].sum(0)),
                "guided": metric.score(after[places].sum(0)),
            }
            p = p_value(metric, after[places], before[places])
            rows.append({"band": band, "sentences": len(places), **scores, "p": p})
    return rows


def takeovers_in_words(counts: Takeovers) -> str:
    share, alone = (counts[key] / max(counts["sentences"], 1) for key in ("taken", "alone"))
    return (
        f"Of {counts['sentences']:,} outputs whose close match differs, {counts['taken']:,} ({share:.1%}) took over"
        f" its differing words, {counts['unflagged']:,} with no finding. Without the memory, {alone:.1%} have them."
    )
