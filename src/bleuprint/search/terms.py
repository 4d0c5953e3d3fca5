"""A user's own score terms, which rank finished outputs."""

from collections.abc import Callable, Sequence

from bleuprint.errors import BleuprintError

ScoreTerm = Callable[[Sequence[str], Sequence[str]], Sequence[float]]
"""Takes sources and as many outputs, and returns what to add to each output's score."""


def term_values(name: str, term: ScoreTerm, sources: Sequence[str], outputs: Sequence[str]) -> list[float]:
    if len(values := list(map(float, term(sources, outputs)))) != len(outputs):
        raise BleuprintError(f"the term {name} gave {len(values)} scores for {len(outputs)} outputs")
    return values
