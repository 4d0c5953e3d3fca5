"""Next-token distributions [B, T, V], for losses that read a few of their columns.

With the output layer at hand, a log-probability is one dot product less its row's log-sum-exp.
Only the log-sum-exp touches the vocabulary. It keeps one tensor [rows, V], and its backward pass is
two matrix products: the logits have no gradient of their own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from bleuprint.devices import as_autocast
from bleuprint.losses.log_probs import chunks, largest, log_probs_at, smoothed_log_probs, top_k


class Distributions(Protocol):
    def at(self, columns: Tensor) -> Tensor:
        """Log-probabilities [B, T, K] of each sentence's `columns` [B, K], at every position."""

    def among(self, ids: Tensor) -> Tensor:
        """Log-probabilities [B, T, K] of each position's own `ids` [B, T, K]."""

    def likeliest(self, count: int) -> Tensor:
        """Ids [B, T, count], best first."""


class Softmax(Distributions, Protocol):
    @property
    def size(self) -> int:
        """V."""

    def of(self, labels: Tensor, smoothing: float = 0.0) -> Tensor:
        """Log-probabilities [B, T] of `labels` [B, T], mixed with the mean over all tokens not banned."""


class LogitSoftmax(NamedTuple):
    logits: Tensor

    @property
    def size(self) -> int:
        return self.logits.shape[-1]

    def at(self, columns: Tensor) -> Tensor:
        return log_probs_at(self.logits, columns[:, None].expand(-1, self.logits.shape[1], -1))

    def of(self, labels: Tensor, smoothing: float = 0.0) -> Tensor:
        return smoothed_log_probs(self.logits, labels, smoothing)

    def among(self, ids: Tensor) -> Tensor:
        return log_probs_at(self.logits, ids)

    def likeliest(self, count: int) -> Tensor:
        return top_k(self.logits.detach(), count)[1]


class OutputLayer(NamedTuple):
    weight: Tensor  # [V, D]
    bias: Tensor  # [V]; minus infinity bans a token

    def rows(self, ids: Tensor) -> "OutputLayer":
        return OutputLayer(F.embedding(ids, self.weight, sparse=self.weight.is_cpu), self.bias[ids])

    def likeliest(self, hidden: Tensor, count: int) -> Tensor:
        """Ids [R, count] after `hidden` [R, D], best first."""
        return largest(F.linear(hidden.detach(), self.weight.detach(), self.bias.detach()), count)[1]

    def logits_at(self, hidden: Tensor, columns: Tensor) -> Tensor:
        """[..., T, D] and [..., K] to [..., T, K], in float32 or better."""
        # The log-sum-exp gives the weights a dense gradient, and a sparse one is cheaper to add to it.
        rows = F.embedding(columns, self.weight, sparse=self.weight.is_cpu)
        bias = self.bias.gather(0, columns.flatten()).view(columns.shape)
        with torch.autocast(hidden.device.type, enabled=False):
            return hidden.to(rows.dtype) @ rows.mT + bias[..., None, :]


@dataclass
class FactoredSoftmax:
    layer: OutputLayer
    hidden: Tensor  # [B, T, D]
    real: Tensor  # [B, T]; elsewhere, the results mean nothing
    vocabulary: Tensor | None = None
    """The ids that share the probability, if not all do. Only their columns may be read."""

    @property
    def size(self) -> int:
        return len(self.layer.bias)

    def at(self, columns: Tensor) -> Tensor:
        return self.layer.logits_at(self.hidden, columns) - self._over_vocabulary[..., :1]

    def of(self, labels: Tensor, smoothing: float = 0.0) -> Tensor:
        picked = self.layer.logits_at(self.hidden[..., None, :], labels[..., None])[..., 0, 0]
        normalizers, means = self._over_vocabulary.unbind(-1)
        return (1 - smoothing) * picked + smoothing * means - normalizers

    def among(self, ids: Tensor) -> Tensor:
        return (
            self.layer.logits_at(self.hidden[..., None, :], ids)[..., 0, :] - self._over_vocabulary[..., :1]
        )

    def likeliest(self, count: int) -> Tensor:
        ids = self._used_layer.likeliest(self.hidden[self.real], count)
        ids = ids if self.vocabulary is None else self.vocabulary[ids]
        return ids.new_zeros(*self.real.shape, ids.shape[1]).index_put_((self.real,), ids)

    @cached_property
    def _used_layer(self) -> OutputLayer:
        return self.layer if self.vocabulary is None else self.layer.rows(self.vocabulary)

    @cached_property
    def _over_vocabulary(self) -> Tensor:
        rows = _over_vocabulary(self.hidden[self.real].to(self.layer.weight.dtype), *self._used_layer)
        return rows.new_zeros(*self.real.shape, 2).index_put((self.real,), rows)


class _OverVocabulary(torch.autograd.Function):
    """Hidden states [R, D] to [R, 2]: the log-sum-exp of their logits, and the mean of those not banned."""

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        low = as_autocast(weight)
        with torch.autocast(hidden.device.type, enabled=False):
            exponentials = hidden.to(low.dtype) @ low.T
            tops, totals = hidden.new_empty(2, len(hidden), 1)
            for rows in chunks(exponentials):
                chunk = exponentials[rows].to(bias.dtype).add_(bias)
                chunk.sub_(torch.amax(chunk, 1, keepdim=True, out=tops[rows])).exp_()
                torch.sum(chunk, 1, keepdim=True, out=totals[rows])
                exponentials[rows].copy_(chunk)  # nothing to do, unless it is of a lower precision
            allowed = bias.isfinite()
            uniform = allowed.to(bias.dtype) / allowed.sum()
            mean_weight = uniform @ weight
            means = hidden @ mean_weight + uniform @ bias.masked_fill(~allowed, 0)
        ctx.save_for_backward(hidden, low, exponentials, totals, uniform, mean_weight)
        return torch.cat([tops + totals.log(), means[:, None]], dim=1)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, Tensor | None]:
        hidden, low, exponentials, totals, uniform, mean_weight = ctx.saved_tensors
        factors, by_mean = gradient[:, :1] / totals, gradient[:, 1]
        by_hidden = (factors * (exponentials @ low)).addr_(by_mean, mean_weight)
        by_weight = by_bias = None
        if ctx.needs_input_grad[1]:
            by_weight = (exponentials.T @ (factors * hidden).to(low.dtype)).to(hidden.dtype)
            by_weight.addmm_(uniform[:, None], by_mean[None] @ hidden)
        if ctx.needs_input_grad[2]:
            by_bias = (factors.T.to(low.dtype) @ exponentials)[0] + by_mean.sum() * uniform
        return by_hidden, by_weight, by_bias


_over_vocabulary: Callable[[Tensor, Tensor, Tensor], Tensor] = _OverVocabulary.apply
