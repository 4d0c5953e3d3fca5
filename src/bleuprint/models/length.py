"""The two Gaussian length predictors of single-queue decoding.

The SQD paper does not describe them. Here each is a small head on the frozen generator. A child that
is pushed has no decoder state yet, so the second head reads its parent's state and its own token.
"""

from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bleuprint.interface import Gaussian, State

WIDEST = 1024
"""Of a hidden state's columns, the most that are read. A model may hand over its logits instead."""

_UNITS = 32
_LEAST_DEVIATION = 0.5  # in tokens; lengths are whole numbers


class _Projection(nn.Module):
    """A projection of standardized vectors, since generators' activations come in any scale."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, units)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def calibrate(self, vectors: Tensor) -> None:
        self.mean, self.scale = vectors.mean(0), 1 / (vectors.std(0, correction=0) + 1e-3)

    def forward(self, vectors: Tensor) -> Tensor:
        weight = self.linear.weight * self.scale  # cheaper than scaling every vector
        return F.linear(vectors.float(), weight, self.linear.bias - weight @ self.mean)


class SourceHead(nn.Module):
    """The output's length as a multiple of the source's, with a variance that grows with it."""

    typical: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.summary = _Projection(width, 2)
        self.by_length = nn.Linear(1, 2)
        self.register_buffer("typical", torch.zeros(2))  # log |X| and log(|y| / |X|)
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def calibrate(self, summaries: Tensor, lengths: Tensor, totals: Tensor) -> None:
        self.summary.calibrate(summaries)
        self.typical = torch.stack([lengths.log().mean(), (totals.sum() / lengths.sum()).log()])

    def recalibrate(self, summaries: Tensor, lengths: Tensor, totals: Tensor) -> None:
        """Scale the means so that they add up to `totals`."""
        self.typical[1] += (totals.sum() / self.forward(summaries, lengths).mean.sum()).log()

    def forward(self, summaries: Tensor, lengths: Tensor) -> Gaussian:
        by_summary = self.summary(summaries) * summaries.shape[-1] ** -0.5
        ratio, spread = (by_summary + self.by_length(lengths.log()[:, None] - self.typical[0])).unbind(-1)
        mean = lengths * (self.typical[1] + ratio).exp()
        return Gaussian(mean, _LEAST_DEVIATION + F.softplus(spread) * mean.detach().sqrt() / 2)


class PrefixHead(nn.Module):
    """The tokens still to come, as a correction to what the source's head leaves for them."""

    def __init__(self, hidden_width: int, embedding_width: int) -> None:
        super().__init__()
        self.hidden = _Projection(hidden_width, _UNITS)
        self.embedded = _Projection(embedding_width, _UNITS)
        self.by_length = nn.Linear(2, _UNITS)
        self.output = nn.Linear(_UNITS, 2)
        nn.init.zeros_(self.output.weight)

    def calibrate(self, hidden: Tensor, embedded: Tensor, *_: Tensor) -> None:
        self.hidden.calibrate(hidden)
        self.embedded.calibrate(embedded)

    def forward(self, hidden: Tensor, embedded: Tensor, lengths: Tensor, expected: Tensor) -> Gaussian:
        """All four broadcast against each other, the first two with one more axis, D."""
        left = 1 + F.softplus(expected - lengths)
        progress = torch.stack([left.log(), lengths / expected], dim=-1)
        units = self.hidden(hidden) + self.embedded(embedded) + self.by_length(progress)
        factor, spread = self.output(units.relu()).unbind(-1)
        left = left * factor.clamp(max=3).exp()
        return Gaussian(lengths + left, _LEAST_DEVIATION + F.softplus(spread) * left.detach().sqrt())


class LengthHeads(nn.Module):
    """A `bleuprint.interface.LengthPredictor`."""

    quantiles: Tensor
    """[101]: the percentiles of H over the model's own prefixes on validation data."""

    def __init__(self, source: SourceHead, prefix: PrefixHead) -> None:
        super().__init__()
        self.source, self.prefix = source, prefix
        self.register_buffer("quantiles", torch.zeros(101))

    @property
    def threshold(self) -> float:
        return float(self.quantiles[90])

    def from_source(self, state: State) -> Gaussian:
        return self.source.forward(state.summary, state.lengths)

    def from_prefix(self, hidden: Tensor, embedded: Tensor, lengths: Tensor, expected: Tensor) -> Gaussian:
        hidden, embedded = (
            hidden[..., : len(self.prefix.hidden.mean)],
            embedded[..., : len(self.prefix.embedded.mean)],
        )
        return self.prefix.forward(hidden[:, :, None], embedded, lengths, expected[:, None, None])

    @classmethod
    def from_weights(cls, weights: dict[str, Tensor]) -> Self:
        names = ("source.summary", "prefix.hidden", "prefix.embedded")
        source, *prefix = (len(weights[f"{name}.mean"]) for name in names)
        heads = cls(SourceHead(source), PrefixHead(*prefix))
        heads.load_state_dict(weights)
        return heads.requires_grad_(False)
