"""Fitting the length predictors by Gaussian likelihood, with the generator frozen.

The source's head learns the references' lengths. The prefix's head learns where the model's columns
greedy output ends, from each of its prefixes.
"""

import copy
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bleuprint.interface import IGNORE, Batch, Gaussian, Model, Source, pad
from bleuprint.models.length import WIDEST, LengthHeads, PrefixHead, SourceHead
from bleuprint.search import Greedy
from bleuprint.search.sqd import length_cross_entropy
from bleuprint.search.tree import SearchContext

_MOST_PREFIXES = 30_000
_ROWS_PER_STEP, _STEPS_PER_CHECK, _CHECKS, _PATIENCE = 256, 25, 40, 4


class _Prefixes(NamedTuple):
    """One row per prefix of a greedy output, short of its end."""

    hidden: Tensor
    embedded: Tensor
    lengths: Tensor
    totals: Tensor
    summaries: Tensor
    source_lengths: Tensor


def fit_predictors(
    model: Model, batches: Iterable[Batch], valid: Sequence[Batch], context: SearchContext, seconds: float
) -> LengthHeads:
    """Fit on as many of `batches` as `seconds` allow.

    The `valid` batches set the quantiles of H, and correct the source's head for how their lengths
    differ from the training data's.
    """
    started = time.monotonic()

    def spent() -> float:
        return (time.monotonic() - started) / seconds

    sources = []
    prefixes: list[_Prefixes] = []
    for batch in batches:
        sources.append(_source_rows(model, batch))
        # Decoding costs far more than encoding, so it stops first.
        if not prefixes or (spent() < 0.35 and sum(len(part.totals) for part in prefixes) < _MOST_PREFIXES):
            prefixes.append(_greedy_prefixes(model, batch.source, context))
        if spent() > 0.55:
            break
    summaries, lengths, totals = _joined(sources)
    observed = _Prefixes(*_joined(prefixes))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        heads = LengthHeads(
            SourceHead(summaries.shape[1]), PrefixHead(observed.hidden.shape[1], observed.embedded.shape[1])
        )
        heads.to(summaries.device)
        heads.source.calibrate(summaries, lengths, totals)
        _fit(heads.source, (summaries, lengths), totals, rate=1e-2)
        expected = heads.source(observed.summaries, observed.source_lengths).mean
        heads.prefix.calibrate(observed.hidden, observed.embedded)
        _fit(
            heads.prefix,
            (observed.hidden, observed.embedded, observed.lengths, expected),
            observed.totals,
            rate=3e-3,
        )
    heads.source.recalibrate(*_joined([_source_rows(model, batch) for batch in valid]))
    _set_quantiles(heads, model, [batch.source for batch in valid[:4]], context, lambda: spent() > 1)
    return heads


@torch.no_grad()
def _source_rows(model: Model, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    state = model.start(batch.source)
    return state.summary.float(), state.lengths, (batch.labels != IGNORE).sum(1)


@torch.no_grad()
def _greedy_prefixes(model: Model, source: Source, context: SearchContext) -> _Prefixes:
    outcomes = Greedy()(model, source, replace(context, constraints=()))
    outputs = [outcome.hypotheses[0].tokens for outcome in outcomes]
    device, prompt = source.mask.device, model.tokens.prompt
    tokens = pad((prompt + output for output in outputs), model.tokens.end).to(device)
    totals = torch.tensor([len(output) + 1 for output in outputs], device=device)
    state = model.start(source)
    inputs = model.embed(tokens)
    hidden = model.extend(state, inputs[:, :-1])[:, len(prompt) - 1 :, :WIDEST]
    lengths = torch.arange(1, hidden.shape[1] + 1, device=device)
    rows, places = (lengths < totals[:, None]).nonzero(as_tuple=True)
    columns = (hidden[rows, places].float(), inputs[rows, places + len(prompt)].float(), lengths[places])
    return _Prefixes(*columns, totals[rows], state.summary[rows].float(), state.lengths[rows])


def _joined(parts: Sequence[Sequence[Tensor]]) -> list[Tensor]:
    return [torch.cat(column) for column in zip(*parts, strict=True)]


def _fit(head: torch.nn.Module, inputs: Sequence[Tensor], totals: Tensor, rate: float) -> None:
    """Adam, stopped early on every eighth run of rows (a run mostly keeps a sentence's prefixes together)."""
    rows = torch.arange(len(totals), device=totals.device)
    is_held = (rows // max(1, min(100, len(rows) // 64))) % 8 == 0
    held, used = rows[is_held], rows[~is_held] if len(rows) > 1 else rows

    def loss(chosen: Tensor) -> Tensor:
        belief = head(*(values[chosen] for values in inputs))
        return F.gaussian_nll_loss(belief.mean, totals[chosen].float(), belief.deviation**2)

    optimizer = torch.optim.AdamW(head.parameters(), lr=rate)
    best_loss, best, stalls = torch.inf, copy.deepcopy(head.state_dict()), 0
    for _ in range(_CHECKS):
        with torch.enable_grad():
            for _ in range(_STEPS_PER_CHECK):
                optimizer.zero_grad()
                loss(used[torch.randint(len(used), (_ROWS_PER_STEP,))]).backward()
                torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
                optimizer.step()
        with torch.no_grad():
            held_loss = float(loss(held))
        if held_loss < best_loss:
            best_loss, best, stalls = held_loss, copy.deepcopy(head.state_dict()), 0
        elif (stalls := stalls + 1) == _PATIENCE:
            break
        else:
            optimizer.param_groups[0]["lr"] /= 2
    head.load_state_dict(best)
    head.requires_grad_(False)


def _set_quantiles(
    heads: LengthHeads,
    model: Model,
    sources: Sequence[Source],
    context: SearchContext,
    late: Callable[[], bool],
) -> None:
    entropies = []
    for source in sources:
        observed = _greedy_prefixes(model, source, context)
        expected = heads.source(observed.summaries, observed.source_lengths)
        likely = heads.prefix(observed.hidden, observed.embedded, observed.lengths, expected.mean)
        likely = Gaussian(likely.mean[:, None, None], likely.deviation[:, None, None])
        entropies.append(length_cross_entropy(expected, likely).flatten())
        if late():
            break
    joined = torch.cat(entropies)
    heads.quantiles = joined.quantile(torch.linspace(0, 1, 101, device=joined.device))
