"""Ancestral sampling: `n_best` independent draws from the model. One node per draw and step."""

import zlib

import numpy as np
import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor

from bleuprint.search.base import Search
from bleuprint.search.nodes import Nodes
from bleuprint.search.outcome import Outcome
from bleuprint.search.tree import Tree


class Sample(Search):
    epsilon: float = Field(0.0, ge=0, lt=1)
    """Tokens less probable than this are never drawn, except the likeliest (Hewitt et al. 2022)."""
    seed: NonNegativeInt | None = 0
    """The draws depend on this and on the source alone. None takes them from torch's generator."""

    @property
    def width(self) -> int:
        return self.n_best

    def explore(self, tree: Tree) -> list[Outcome]:
        uniforms = self._uniforms(tree)
        nodes = last = tree.root().take(tree.rows.new_zeros(len(tree.rows), self.n_best))
        while tree.searching:
            log_probs = tree.expand(nodes)
            tokens = self._draw(log_probs, uniforms[tree.rows, :, tree.step - 1])
            nodes = tree.grow(nodes, tokens, log_probs.gather(-1, tokens))
            last = Nodes._make(
                torch.where(nodes.alive, new, old) for new, old in zip(nodes, last, strict=True)
            )
            nodes = nodes.without(tree.is_final(nodes))
            # A source's draws finish together, so that they keep their order.
            done = ~nodes.alive.any(1)
            tree.finish(last.without(~done[:, None]), tree.terms(last))
            kept = tree.retire(done)
            nodes, last = nodes.select(kept), last.without(done[:, None]).select(kept)
        return tree.outcomes(ranked=False)

    def _uniforms(self, tree: Tree) -> Tensor:
        """[B, N, T], in [0, 1)."""
        shape = (len(tree.rows), self.n_best, int(tree.limits.max()))
        if self.seed is None:
            return torch.rand(shape, device=tree.rows.device)
        uniforms = np.zeros(shape, dtype=np.float32)
        for row, limit in enumerate(tree.limits.tolist()):
            source = tree.source.values[row][tree.source.mask[row]].cpu().numpy()
            generator = np.random.default_rng([self.seed, zlib.crc32(source.tobytes())])
            uniforms[row, :, :limit] = generator.random((self.n_best, limit), dtype=np.float32)
        return torch.from_numpy(uniforms).to(tree.rows.device)

    def _draw(self, log_probs: Tensor, uniforms: Tensor) -> Tensor:
        """Invert each cumulative distribution: [B, N, V] and [B, N] to tokens [B, N, 1]."""
        top = log_probs.amax(-1, keepdim=True)
        weights = (log_probs - top).exp_()
        if self.epsilon:
            weights.masked_fill_(log_probs < top.clamp(max=np.log(self.epsilon)), 0)
        cumulative = weights.cumsum_(-1)
        # The target is above 0 and at most the total, so a token of no weight is never found.
        tokens = torch.searchsorted(cumulative, (1 - uniforms[..., None]) * cumulative[..., -1:])
        return tokens.clamp_(max=log_probs.shape[-1] - 1)
