"""Which of a search's runners-up are worth showing to a person."""

from itertools import pairwise

from bleuprint.memory.similarity import words
from bleuprint.serve.models import ServedModel
from bleuprint.translation.translation import Candidate, Translation

_MOST_SHOWN = 3
_MARGIN = 3.0  # nats behind the best
_STEM = 3  # letters


def real_alternatives(translation: Translation, model: ServedModel) -> list[str]:
    """Those that the model finds nearly as good, that have no new fault, and that say something in other words."""
    best, *others = translation.hypotheses
    known, shown = {finding.kind for finding in translation.findings}, {_said(best): best.text}
    for other in others:
        if other.match is None and (best.match or not _is_plausible(other, best, translation.source)):
            continue
        if known.issuperset(finding.kind for finding in model.check(translation.source, other).findings):
            shown.setdefault(_said(other), other.text)
    return list(shown.values())[1 : 1 + _MOST_SHOWN]


def _said(candidate: Candidate) -> tuple[str, ...]:
    return tuple(words(candidate.text))


def _is_plausible(other: Candidate, best: Candidate, source: str) -> bool:
    """A beam's runners-up are often its best with a word too many, cut short, or with a source word in disguise."""
    ours, theirs = _said(other), _said(best)
    shared = min(len(ours), len(theirs))
    stems = tuple(word for word in words(source) if len(word) > _STEM)
    if any(word.startswith(stems) for word in set(ours) - set(theirs)):
        return False
    is_ragged = ours[:shared] == theirs[:shared]
    return other.log_prob > best.log_prob - _MARGIN and not is_ragged and _stutters(ours) <= _stutters(theirs)


def _stutters(said: tuple[str, ...]) -> int:
    return sum(len(first) > _STEM and first[:_STEM] == second[:_STEM] for first, second in pairwise(said))
