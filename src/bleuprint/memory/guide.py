"""The guide that lets close matches steer an output.

Every position j of every match's target votes for its token y_j, and the votes are added to the
model's probabilities:

    p'(y) ∝ p(y) + Σ_j [y = y_j] exp(w · φ_j)

The features φ_j say how similar the match is, whether the output so far ends as the target does
before j, and whether y_j seems to translate a word that the source has. A hypothesis may so leave
a match and rejoin it. The guide's term is log p' - log p.
The weights w were fitted by maximum likelihood on validation data.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bleuprint.errors import BleuprintError, unknown
from bleuprint.interface import pad
from bleuprint.memory.similarity import character_similarity, words
from bleuprint.memory.vetting import Loan
from bleuprint.search.outcome import EMPTY
from bleuprint.tokenization.tokenizer import Tokenizer

DEFAULT_WEIGHTS = {
    # Of a position, whatever the output.
    "bias": -3.5,
    "similarity": 2.4,  # of the two sources, in characters
    "coverage": 2.0,  # the share of the source's words that the match has
    "supported": 3.4,  # among the matches, the token goes with a word that the source has
    "unsupported": -1.6,  # or with one that it lacks
    "copied": -1.8,  # the match copies the token from its own source, and ours lacks it
    "matches": -1.2,  # the logarithm of how many hold the token
    "end": -1.7,
    # Of a position and an output so far.
    "log_prob": 0.7,  # the model's, for the token
    "follows": 1.1,  # the output ends in the token before the position
    "follows_log_prob": -0.2,
    "run_similarity": 1.2,  # how many tokens agree without a gap, times the similarity
    "context": 1.4,  # how many of the tokens before that agree
    "repeat": -0.9,  # the output has the token already
    "start": -1.3,
    "distance": -2.3,  # between the position and the output's, each as a share of the whole
}

_CORRECTION_BIAS = 3.0
_FORGIVEN, _FORGIVEN_IN_CORRECTIONS = 0.2, 0.5
_HISTORY = 4  # tokens before a position
_WINDOW = 32  # of an output's last tokens
_BEFORE_START = -2
_MIN_LOG_PROB = -30.0
_LENGTH_RATIO = 1.2  # of a usual target to its source, for `distance`

Floats = NDArray[np.float32]
Ids = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Positions:
    """The M positions in the targets of one source's matches."""

    tokens: Ids
    history: Ids
    """[M, _HISTORY]: the tokens before each, nearest first."""
    fixed_features: Floats
    """[F', M]: the features that do not depend on the output."""
    progress: Floats
    offsets: Floats
    """Added to the logarithm of each vote."""
    expected_length: float
    distinct_tokens: Tensor


class MatchState(NamedTuple):
    positions: Positions | None
    window: tuple[int, ...] = (_BEFORE_START,) * _WINDOW
    """The output's last tokens, nearest first."""
    length: int = 0


class MemoryGuide:
    name = "memory"

    def __init__(self, tokenizer: Tokenizer, weights: Mapping[str, float] | None = None) -> None:
        if strange := [name for name in weights or () if name not in DEFAULT_WEIGHTS]:
            raise BleuprintError(unknown("memory weight", strange[0], DEFAULT_WEIGHTS))
        self._tokenizer = tokenizer
        self.weights = np.array(list({**DEFAULT_WEIGHTS, **(weights or {})}.values()), np.float32)

    def start(self, source: str, loans: Sequence[Loan], bias: float = 0.0) -> MatchState:
        """`source` is as the model sees it. Each vote is multiplied by exp(`bias`)."""
        if not loans:
            return MatchState(None)
        stored = [loan.source for loan in loans]
        source_ids, *stored_ids = self._tokenizer.encode_targets([source, *stored])
        lengths = np.array([len(loan.tokens) for loan in loans])
        tokens = np.concatenate([loan.tokens for loan in loans])
        owners, places = (
            np.repeat(np.arange(len(loans)), lengths),
            np.concatenate(list(map(np.arange, lengths))),
        )
        back = np.arange(1, _HISTORY + 1)
        history = tokens[(np.arange(len(tokens))[:, None] - back).clip(0)]
        history[places[:, None] < back] = _BEFORE_START

        similarities = np.array([character_similarity(source, other) for other in stored])
        foreign = [set(ids).difference(source_ids) for ids in stored_ids]
        copied = [token in ids for ids, loan in zip(foreign, loans, strict=True) for token in loan.tokens]
        coverage, supported, unsupported, holders = _associations(source, stored, tokens, owners)
        columns = (np.ones(len(tokens)), similarities[owners], coverage, supported, unsupported, copied)
        fixed = np.stack([*columns, np.log(holders), tokens == source_ids[-1]]).astype(np.float32)
        progress = ((places + 0.5) / lengths[owners]).astype(np.float32)
        offsets = bias + np.concatenate(list(map(_offsets, loans)))

        # Neither a character that the model cannot write, nor what is left of its word.
        lent = (tokens != self._tokenizer.unknown) & (history[:, 0] != self._tokenizer.unknown)
        lent |= [loan.is_draft for loan in loans for _ in loan.tokens]
        lent &= [place not in loan.barred for loan in loans for place in range(len(loan.tokens))]
        if not lent.any():
            return MatchState(None)
        distinct, expected_length = torch.from_numpy(np.unique(tokens[lent])), _LENGTH_RATIO * len(source_ids)
        return MatchState(
            Positions(
                tokens[lent],
                history[lent],
                fixed[:, lent],
                progress[lent],
                offsets[lent],
                expected_length,
                distinct,
            )
        )

    def advance(self, state: MatchState, token: int) -> MatchState:
        return MatchState(state.positions, (token, *state.window[:-1]), state.length + 1)

    def proposals(self, states: Sequence[MatchState]) -> Tensor:
        groups = [
            (positions, len(list(run))) for positions, run in groupby(state.positions for state in states)
        ]
        tokens = pad((positions.distinct_tokens if positions else [] for positions, _ in groups), EMPTY)
        return tokens.repeat_interleave(torch.tensor([count for _, count in groups]), 0)

    def advise(
        self, states: Sequence[MatchState], tokens: Tensor, log_probs: Tensor
    ) -> tuple[Tensor, Tensor]:
        candidates, scores = tokens.numpy(), log_probs.numpy()
        votes, end = np.zeros(tokens.shape), 0
        for positions, run in groupby(states, lambda state: state.positions):
            group = list(run)
            rows, end = slice(end, end + len(group)), end + len(group)
            if positions is not None:
                columns = np.stack([row.searchsorted(positions.tokens) for row in candidates[rows]])
                places = columns + tokens.shape[1] * np.arange(len(group))[:, None]
                voted = scores[rows].take(places)
                cast = np.exp(
                    np.tensordot(self.weights, features(positions, group, voted), 1) + positions.offsets,
                    dtype=np.float64,
                )
                votes[rows] = np.bincount(places.ravel(), cast.ravel(), votes[rows].size).reshape(
                    len(group), -1
                )
        chances = np.exp(scores.clip(_MIN_LOG_PROB))
        rewards = np.log1p(votes / chances) - np.log1p(votes.sum(1, keepdims=True))
        return torch.from_numpy(rewards).float(), torch.zeros_like(tokens)


def _offsets(loan: Loan) -> Floats:
    """What vetting adds to the logarithm of each position's vote."""
    if loan.own is None:
        return np.zeros(len(loan.tokens), np.float32)
    # The model may dislike a word of the memory whatever the source, which is little reason against it.
    if loan.overrules:
        return _CORRECTION_BIAS - _FORGIVEN_IN_CORRECTIONS * loan.own.log_probs
    return -_FORGIVEN * loan.own.log_probs


def features(positions: Positions, states: Sequence[MatchState], log_probs: Floats) -> Floats:
    """[F, R, M] in the order of `DEFAULT_WEIGHTS`, given the model's `log_probs` [R, M] of the positions' tokens."""
    windows = np.array([state.window for state in states])
    lengths = np.array([state.length for state in states], np.float32)[:, None]
    log_probs = log_probs.clip(_MIN_LOG_PROB)
    agrees = windows.T[:_HISTORY, :, None] == positions.history.T[:, None]  # [_HISTORY, R, M]
    run = np.logical_and.accumulate(agrees).mean(0, dtype=np.float32)
    varying = (
        log_probs,
        agrees[0],
        agrees[0] * log_probs,
        run * positions.fixed_features[1],
        agrees[1:].mean(0, dtype=np.float32),
        (windows.T[:, :, None] == positions.tokens).any(0),
        lengths == 0,
        np.abs(positions.progress - ((lengths + 0.5) / positions.expected_length).clip(max=1)),
    )
    found = np.empty((len(DEFAULT_WEIGHTS), *log_probs.shape), np.float32)
    found[: -len(varying)] = positions.fixed_features[:, None]
    for number, values in enumerate(varying, start=-len(varying)):
        found[number] = values
    return found


def _associations(
    source: str, stored: Sequence[str], tokens: Ids, owners: Ids
) -> tuple[NDArray[np.float64], ...]:
    """For each position: its match's coverage, how it is supported and unsupported, and the matches with its token.

    With no word alignment at hand, a token is taken to translate the word that occurs in the same matches.
    """
    ours, theirs = set(words(source)), [set(words(other)) for other in stored]
    vocabulary = list(set().union(*theirs))
    has_word = np.array([[word in held for word in vocabulary] for held in theirs], float)  # [K, W]
    shared = np.array([word in ours for word in vocabulary], bool)
    distinct, columns = np.unique(tokens, return_inverse=True)
    has_token = np.zeros((len(stored), len(distinct)))
    has_token[owners, columns] = 1
    dice = 2 * (has_token.T @ has_word) / (has_token.sum(0)[:, None] + has_word.sum(0) + 1)
    in_match = dice[columns] * has_word[owners]  # [M, W]
    coverage = has_word[:, shared].sum(1) / max(1, len(ours))
    supported, unsupported = (in_match[:, side].max(1, initial=0) for side in (shared, ~shared))
    return coverage[owners], supported, unsupported, has_token.sum(0)[columns]
