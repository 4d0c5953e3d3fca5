"""A user's own transformers model behind the model interface, with its adapters, hooks and wrappers.

Where the architecture is known, its cache holds the whole tree: a step feeds N nodes per source
behind an ancestor mask. Any other model reads each node's prefix anew, which is slow and exact.
A node's hidden state is its logits, since the model's own forward pass ends there.
"""

import copy
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache
from transformers.modeling_outputs import BaseModelOutput

from bleuprint.hf.positions import can_hold_a_tree, decoder_positions
from bleuprint.interface import Source, Tokens
from bleuprint.models.attention import Lineage
from bleuprint.models.layers import masked_mean


@dataclass
class UserState:
    lengths: Tensor
    summary: Tensor
    prompt: Tensor  # [B, P, D]; its last token is the input of a node without a parent
    prompt_mask: Tensor  # [B, P], padded on the left
    encoded: Tensor | None
    source_mask: Tensor | None
    inputs: Tensor  # [B, nodes, D], kept only where there is no cache
    lineage: Lineage
    cache: Any = None

    def select(self, rows: Tensor) -> "UserState":
        tensors = {name: value[rows] for name, value in vars(self).items() if isinstance(value, Tensor)}
        return replace(self, lineage=self.lineage.select(rows), cache=_selected(self.cache, rows), **tensors)


def _selected(cache: Any, rows: Tensor) -> Any:
    if cache is None:
        return None
    if isinstance(cache, EncoderDecoderCache):
        return EncoderDecoderCache(
            _selected(cache.self_attention_cache, rows), _selected(cache.cross_attention_cache, rows)
        )
    selected = copy.copy(cache)
    selected.layers = [copy.copy(layer) for layer in cache.layers]
    selected.batch_select_indices(rows)
    return selected


@dataclass
class UserModel:
    model: Any
    """The transformers model, or a PEFT model around one."""
    tokens: Tokens
    wrapper: Any = None
    """What to call in its place, such as the model under DistributedDataParallel."""
    prompts: Tensor | None = None
    """[B, P]: what the decoder of an encoder-decoder reads first, if not `tokens.start`."""
    prefixes: tuple[tuple[int, ...], ...] = ()
    """Task prefixes, which do not count towards a source's length."""

    def start(self, source: Source, encoded: Tensor | None = None) -> UserState:
        lengths, device = source.mask.sum(1), source.mask.device
        source_mask: Tensor | None = None
        if self.model.config.is_encoder_decoder:
            if encoded is None:
                encoded = self.model.get_encoder()(input_ids=source.values, attention_mask=source.mask)[0]
            source_mask, summary = source.mask, masked_mean(encoded, source.mask)
            ids = (
                lengths.new_full((len(lengths), 1), self.tokens.start)
                if self.prompts is None
                else self.prompts
            )
            prompt, prompt_mask = self.embed(ids), torch.ones_like(ids, dtype=torch.bool)
            for prefix in self.prefixes:
                if source.values.shape[1] > len(prefix):
                    prefixed = (source.values[:, : len(prefix)] == lengths.new_tensor(prefix)).all(1)
                    lengths = lengths - len(prefix) * prefixed
        else:
            padding_first = source.mask.int().argsort(dim=1, stable=True)
            prompt_mask = source.mask.gather(1, padding_first)
            prompt = self.embed(source.values.gather(1, padding_first))
            summary = masked_mean(prompt, prompt_mask)
        lineage = Lineage.empty(len(lengths), device)
        state = UserState(
            lengths.clamp(min=1), summary, prompt, prompt_mask, encoded, source_mask, prompt[:, :0], lineage
        )
        if can_hold_a_tree(self.model):
            state.cache = (
                DynamicCache() if encoded is None else EncoderDecoderCache(DynamicCache(), DynamicCache())
            )
            if prompt.shape[1] > 1:
                mask = prompt_mask[:, :-1]
                self._logits(state, prompt[:, :-1], mask, (mask.cumsum(1) - 1).clamp(min=0), last_only=True)
        return state

    def embed(self, tokens: Tensor) -> Tensor:
        decoder = self.model.get_decoder() if self.model.config.is_encoder_decoder else self.model
        table = decoder.get_input_embeddings()
        if not tokens.is_floating_point():
            embedded: Tensor = table(tokens)
            return embedded
        soft: Tensor = tokens.to(table.weight.dtype) @ table.weight * getattr(table, "embed_scale", 1.0)
        return soft

    def extend(self, state: UserState, inputs: Tensor, parents: Tensor | None = None) -> Tensor:
        depths, visible = state.lineage.add(inputs.shape[1], parents)
        inputs = torch.where(depths[..., None] == 0, state.prompt[:, -1:], inputs.to(state.prompt.dtype))
        if state.cache is None:
            state.inputs = torch.cat([state.inputs, inputs], dim=1)
            return self._read_anew(state, depths, None if parents is None else visible)
        earlier = state.prompt_mask[:, :-1]
        first = earlier.sum(1, keepdim=True)
        visible = torch.cat([earlier[:, None].expand(-1, inputs.shape[1], -1), visible], dim=-1)
        mask = torch.zeros_like(visible, dtype=inputs.dtype).masked_fill_(
            ~visible, torch.finfo(inputs.dtype).min
        )
        cached = torch.cat([earlier.cumsum(1) - 1, first + state.lineage.depths], dim=1)
        with (
            nullcontext() if state.encoded is None else decoder_positions(self.model, first + depths, cached)
        ):
            return self._logits(state, inputs, mask[:, None], first + depths)

    def head(self, hidden: Tensor) -> Tensor:
        if not self.tokens.banned:
            return hidden
        return hidden.index_fill(-1, torch.tensor(self.tokens.banned, device=hidden.device), -torch.inf)

    def _read_anew(self, state: UserState, depths: Tensor, visible: Tensor | None) -> Tensor:
        """Each new node's whole prefix as a row of its own, padded on the right; a chain is one such row."""
        count, rows = depths.shape[1], torch.arange(len(depths), device=depths.device)
        paths, places = state.inputs, depths
        if visible is not None:
            rows, places = rows.repeat_interleave(count), depths.reshape(-1, 1)
            ancestors = (~visible).int().argsort(dim=-1, stable=True)[..., : int(depths.max()) + 1]
            paths, state = paths[rows[:, None], ancestors.flatten(0, 1)], state.select(rows)
        mask = F.pad(state.prompt_mask[:, :-1], (0, paths.shape[1]), value=True)
        logits = self._logits(
            state, torch.cat([state.prompt[:, :-1], paths], dim=1), mask, (mask.cumsum(1) - 1).clamp(min=0)
        )
        own = torch.arange(len(rows), device=rows.device)[:, None]
        return logits[own, places + state.prompt.shape[1] - 1].view(len(depths), count, -1)

    def _logits(
        self, state: UserState, inputs: Tensor, mask: Tensor, positions: Tensor, last_only: bool = False
    ) -> Tensor:
        arguments: dict[str, Any] = {"cache": state.cache, "use_cache": state.cache is not None}
        mask = mask.long() if mask.dim() == 2 else mask
        if state.encoded is None:
            arguments |= {"inputs_embeds": inputs, "attention_mask": mask, "position_ids": positions}
            arguments |= {"logits_to_keep": 1} if last_only else {}
        else:
            encoded = BaseModelOutput(last_hidden_state=state.encoded)
            arguments |= {"decoder_inputs_embeds": inputs, "decoder_attention_mask": mask}
            arguments |= {"encoder_outputs": encoded, "attention_mask": state.source_mask}
        logits: Tensor = (self.model if self.wrapper is None else self.wrapper)(**arguments).logits
        return logits
