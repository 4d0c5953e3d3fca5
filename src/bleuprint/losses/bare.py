"""DEBLEU on bare tensors, for anyone's training loop. The equations are in `debleu.py`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple, TypeVar

import torch
from torch import Tensor

from bleuprint.losses.debleu import PAPER_WEIGHTS, log_counts, loss_from_counts
from bleuprint.losses.examples import by_example, check_shapes
from bleuprint.losses.softmax import LogitSoftmax, Softmax

_Part = TypeVar("_Part")
_LABEL_SMOOTHING = 0.1  # as the objective `CrossEntropy` has


class Counts(NamedTuple):
    """Per sentence and order, [B, N]: the numerator and the denominator of Eq. 15."""

    matches: Tensor
    slots: Tensor


class _Sums(NamedTuple):
    """For each sentence, or for a whole batch."""

    log_matches: Tensor  # [..., N]
    slots: Tensor  # [..., N]
    log_prob: Tensor  # [...]

    def pooled(self) -> "_Sums":
        return _Sums(self.log_matches.logsumexp(0), self.slots.sum(0), self.log_prob.sum(0))

    def loss(self, weights: Sequence[float], cross_entropy: float) -> Tensor:
        loss = loss_from_counts(self.log_matches, self.slots, weights)
        if cross_entropy:
            loss = loss - cross_entropy * self.log_prob / self.slots[..., 0].clamp(min=1)
        return loss


def debleu_loss(
    logits: Tensor,
    labels: Tensor,
    *,
    weights: Sequence[float] = PAPER_WEIGHTS,
    ignore_index: int = -100,
    reduction: Literal["corpus", "sentence", "none"] = "corpus",
    segments: Tensor | None = None,
    references: Tensor | None = None,
    mask: Tensor | None = None,
    overhang: bool = False,
    cross_entropy: float = 0.0,
    label_smoothing: float = _LABEL_SMOOTHING,
) -> Tensor:
    """Minus the logarithm of the expected BLEU of `logits` [B, T, V] against `labels` [B, T].

    The defaults are the paper's. No n-gram crosses a position without a label.

    Args:
        logits, labels: Aligned, so that `logits[b, t]` predicts `labels[b, t]`.
        weights: One for each n-gram order.
        ignore_index: The label of padding, in `references` too.
        reduction: "corpus" pools the counts over the batch before the logarithm, as BLEU does; "none" gives
            each sentence's loss; "sentence" is the mean of those over the sentences with a label.
        segments: [B, T], in a packed batch: which example of its row each position belongs to. Each is a sentence.
        references: [sentences, R, T'], matched in place of the labels.
        mask: [T], the teacher mask: where it is true, the label takes the place of the distribution.
        overhang: Whether n-grams may run past a sentence's end, which strengthens the end token.
        cross_entropy, label_smoothing: The weight of cross-entropy per token beside it, and its smoothing.
    """
    if reduction not in ("corpus", "sentence", "none"):
        raise ValueError(f"reduction must be 'corpus', 'sentence' or 'none', not {reduction!r}")
    _check_weights(weights, cross_entropy, label_smoothing)
    sums = _sums(
        logits,
        labels,
        orders=len(weights),
        ignore_index=ignore_index,
        segments=segments,
        references=references,
        mask=mask,
        overhang=overhang,
        smoothing=label_smoothing if cross_entropy else None,
    )
    if reduction == "corpus":
        return sums.pooled().loss(weights, cross_entropy)
    losses = sums.loss(weights, cross_entropy)
    return losses if reduction == "none" else losses.sum() / (sums.slots[:, 0] > 0).sum().clamp(min=1)


def expected_matches(
    logits: Tensor,
    labels: Tensor,
    *,
    orders: int = 4,
    ignore_index: int = -100,
    segments: Tensor | None = None,
) -> Counts:
    """The counts behind `debleu_loss` of `logits`, `labels`, `ignore_index` and `segments`, for n-grams of 1 to `orders`."""
    sums = _sums(logits, labels, orders=orders, ignore_index=ignore_index, segments=segments)
    return Counts(sums.log_matches.exp(), sums.slots)


def pooled_debleu_losses(
    forward: Callable[[_Part], Mapping[str, Any]],
    parts: Iterable[_Part],
    *,
    weights: Sequence[float] = PAPER_WEIGHTS,
    ignore_index: int = -100,
    overhang: bool = False,
    cross_entropy: float = 0.0,
    label_smoothing: float = _LABEL_SMOOTHING,
) -> Iterator[Tensor]:
    """A loss for each micro-batch of `parts`. Their values and gradients add up to `debleu_loss` of the whole batch.

    `forward(part)` returns a dict with `logits` and `labels`, and any of `segments`, `references` and `mask`.
    It runs twice for each part, with the same dropout, since a first pass without gradients finds the total counts.
    `weights`, `ignore_index`, `overhang`, `cross_entropy` and `label_smoothing` are those of `debleu_loss`.
    """
    _check_weights(weights, cross_entropy, label_smoothing)
    parts, smoothing = list(parts), label_smoothing if cross_entropy else None

    def sums_of(part: _Part) -> _Sums:
        return _sums(
            **forward(part),
            orders=len(weights),
            ignore_index=ignore_index,
            overhang=overhang,
            smoothing=smoothing,
        ).pooled()

    if not parts:
        return
    with torch.no_grad(), _restoring_random_state():
        total = _Sums(*map(torch.stack, zip(*map(sums_of, parts), strict=True))).pooled()
    torch.clear_autocast_cache()  # weights cast without gradients would pass none
    for part in parts:
        sums = sums_of(part)
        # The total enters as a constant, and each part adds 0 with its own gradient.
        share = (sums.log_matches - total.log_matches).exp()
        log_matches = total.log_matches + (share - share.detach())
        log_prob = total.log_prob + (sums.log_prob - sums.log_prob.detach())
        loss = _Sums(log_matches, total.slots, log_prob).loss(weights, cross_entropy)
        yield loss - loss.detach() * (1 - 1 / len(parts))


def _restoring_random_state() -> AbstractContextManager[object]:
    if not torch.accelerator.is_available():
        return torch.random.fork_rng([])
    return torch.random.fork_rng(
        [torch.accelerator.current_device_index()], device_type=str(torch.accelerator.current_accelerator())
    )


def _check_weights(weights: Sequence[float], cross_entropy: float, label_smoothing: float) -> None:
    if len(weights) == 0 or min(weights) < 0 or sum(weights) <= 0:
        raise ValueError(f"weights must be at least 0, and not all 0: {tuple(weights)}")
    if cross_entropy < 0:
        raise ValueError(f"cross_entropy is a weight, and must be at least 0: {cross_entropy}")
    if not 0 <= label_smoothing < 1:
        raise ValueError(f"label_smoothing must be at least 0, and under 1: {label_smoothing}")


def _sums(
    logits: Tensor,
    labels: Tensor,
    *,
    orders: int,
    ignore_index: int,
    segments: Tensor | None = None,
    references: Tensor | None = None,
    mask: Tensor | None = None,
    overhang: bool = False,
    smoothing: float | None = None,
) -> _Sums:
    """Without `smoothing`, no log-probability is computed."""
    check_shapes(logits, labels, segments)
    real = labels != ignore_index
    if mask is not None:
        if mask.shape != labels.shape[1:]:
            raise ValueError(
                f"mask must be [{labels.shape[1]}], one for each position, not {list(mask.shape)}"
            )
        mask = mask.to(real)
    softmax: Softmax
    if torch.compiler.is_compiling() and segments is None:
        # Skipping the padding would make the graph's shapes depend on the labels.
        softmax = LogitSoftmax(torch.where(real[..., None], logits, 0))
    else:
        softmax, labels = by_example(logits, labels, ignore_index, segments)
        if mask is not None:
            mask = softmax.examples.spread(mask.expand_as(real)[real])
    if references is not None and (references.dim() != 3 or len(references) != len(labels)):
        raise ValueError(f"references must be [{len(labels)}, R, T'], not {list(references.shape)}")
    log_matches, slots = log_counts(softmax, labels, orders, ignore_index, mask, overhang, references)
    if smoothing is None:
        return _Sums(log_matches, slots, slots.new_zeros(len(slots)))
    padding = labels == ignore_index
    log_probs = softmax.of(labels.long().masked_fill(padding, 0), smoothing)
    return _Sums(log_matches, slots, log_probs.masked_fill(padding, 0).sum(1))
