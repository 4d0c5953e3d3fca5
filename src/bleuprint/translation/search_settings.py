"""From what a caller asks for and what a model has stored to the search that runs."""

from collections.abc import Mapping
from typing import Any, TypedDict

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.errors import BleuprintError, unknown
from bleuprint.search import SEARCHES, Mbr, Search


class SearchSettings(TypedDict, total=False):
    """Those of all searches, for editors to show. docs/search.md says which search takes which."""

    beam_size: int
    n_best: int
    temperature: float
    max_length: int | None
    max_length_ratio: float
    min_length: int
    no_repeat_ngram: int
    shortlist: int
    margin: float | None
    recombine: bool
    token_reward: float
    length_exponent: float
    early_stopping: bool
    alpha: float
    gamma: float
    beta: float
    tau: float | None
    length_weight: float
    repeat_weight: float
    max_lag: int
    seed: int | None
    epsilon: float
    metric: str
    candidates: str
    samples: int
    candidate_settings: dict[str, Any]


def search_for(config: ModelConfig, name: str | Search | None, settings: Mapping[str, Any]) -> Search:
    """A search with the model's own settings, and `settings` other than None on top of them."""
    given = {key: value for key, value in settings.items() if value is not None}
    if isinstance(name, Search):
        return name.replace(**given)
    # A margin would leave too few hypotheses for a list.
    pruning = {} if name or (settings.get("n_best") or 1) > 1 else config.pruning
    name = name or config.search
    if name not in SEARCHES:
        raise BleuprintError(unknown("search", name, SEARCHES))
    search = SEARCHES[name].parse(config.searches.get(name, {}) | pruning | given)
    if isinstance(search, Mbr):
        inner = config.searches.get(search.candidates, {}) | search.candidate_settings
        return search.replace(candidate_settings=inner)
    return search
