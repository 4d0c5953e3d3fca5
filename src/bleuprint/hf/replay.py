"""Any model and inputs that `generate` takes, behind the model interface.

The model is called as `generate` calls it: through its `prepare_inputs_for_generation`, with the
caller's arguments, on one row for each source and beam. So images, audio and PEFT's virtual tokens
reach it without our knowing them. Only the prompt is cached; a step reads each node's output anew.
"""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from bleuprint.interface import Source, Tokens
from bleuprint.models.attention import TreeMask


def has_virtual_tokens(model: Any) -> bool:
    """PEFT generates with its base model, and adds a learnt prompt or prefix by replacing this one method."""
    owner = getattr(model.prepare_inputs_for_generation, "__self__", None)
    return bool(getattr(getattr(owner, "active_peft_config", None), "is_prompt_learning", False))


@dataclass
class ReplayState:
    lengths: Tensor
    rows: Tensor  # [B]: each source's place in the caller's batch
    tokens: Tensor  # [B, nodes]
    tree_mask: TreeMask
    selects_cheaply = True

    @property
    def summary(self) -> Tensor:
        return self.lengths.new_empty(len(self.lengths), 0)

    def select(self, rows: Tensor) -> "ReplayState":
        tree_mask = self.tree_mask.select(rows)
        return ReplayState(self.lengths[rows], self.rows[rows], self.tokens[rows], tree_mask)


@dataclass
class ReplayedModel:
    """It grows trees only, by at most `num_beams` nodes a step. Inputs are ids, and hidden states are logits."""

    model: Any
    tokens: Tokens
    prompts: Tensor  # [sources × beams, P]
    generation_config: Any
    arguments: dict[str, Any]
    output_layer = None

    def start(self, source: Source) -> ReplayState:
        lengths = source.mask.sum(1).clamp(min=1)
        rows = torch.arange(len(lengths), device=lengths.device)
        return ReplayState(
            lengths, rows, rows.new_empty(len(rows), 0), TreeMask.empty(len(rows), rows.device)
        )

    def embed(self, tokens: Tensor) -> Tensor:
        return tokens

    def head(self, hidden: Tensor) -> Tensor:
        return hidden

    def extend(
        self, state: ReplayState, inputs: Tensor, parents: Tensor | None = None, live: Tensor | None = None
    ) -> Tensor:
        depths, visible = state.tree_mask.add(inputs.shape[1], parents)
        state.tokens = torch.cat([state.tokens, inputs], dim=1)
        deepest, beams = int(depths.max()), self.generation_config.num_beams
        # A shorter path is padded on the right with other nodes, which a causal model does not see.
        ancestors = (~visible).int().argsort(dim=-1, stable=True)[..., 1 : deepest + 1]
        rows = state.rows[:, None] * beams + torch.arange(inputs.shape[1], device=inputs.device)
        outputs = inputs.new_full((len(self.prompts), deepest), self.tokens.end)
        outputs[rows] = state.tokens[:, None].take_along_dim(ancestors, dim=-1)
        skipped = int(depths.masked_fill(depths == 0, max(deepest, 1)).min()) - 1
        return self.logits(outputs, skipped)[rows, (depths - skipped).clamp(min=0)]

    def logits(self, outputs: Tensor, skipped: int = 0) -> Tensor:
        """[rows, 1 + T - skipped, V]: after the prompt, and after all but the first `skipped` of `outputs` [rows, T]."""
        model, length = self.model, outputs.shape[1]
        first = self._prefilled.logits[:, -1:]
        if length == 0:
            return first.clone()  # type: ignore[no-any-return]
        arguments = self.arguments.copy()
        for _ in range(length):
            arguments = model._update_model_kwargs_for_generation(
                self._prefilled, arguments, is_encoder_decoder=model.config.is_encoder_decoder
            )
        if "logits_to_keep" in arguments:
            arguments["logits_to_keep"] = length - skipped
        # PEFT and recurrent models go on from a cache by one token only.
        cache = arguments.get("cache")
        if cache is None or any(cache.is_linear) or has_virtual_tokens(model):
            arguments |= {"cache": None, "is_first_iteration": True}
            if "inputs_embeds" in arguments and not model.config.is_encoder_decoder:
                embedded = model.get_input_embeddings()(outputs)
                arguments["inputs_embeds"] = torch.cat([arguments["inputs_embeds"], embedded], dim=1)
        else:
            arguments |= {"cache": copy.deepcopy(cache), "next_sequence_length": length}
        inputs = model.prepare_inputs_for_generation(torch.cat([self.prompts, outputs], dim=1), **arguments)
        later = model(**inputs, return_dict=True).logits[:, skipped - length :]
        return torch.cat([first, later], dim=1).to(outputs.device)

    @cached_property
    def _prefilled(self) -> Any:
        return self.model._prefill(self.prompts, self.generation_config, self.arguments.copy())
