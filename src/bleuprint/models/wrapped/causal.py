"""A causal language model that is ours to train and pack. Its source is a whole prompt, and its output the completion."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any, cast

from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from bleuprint.interface import Source, Tokens
from bleuprint.models.cpu.products import Precision, packed_linear
from bleuprint.models.layers import ban_bias, look_up
from bleuprint.models.network import Network
from bleuprint.models.wrapped.model import WrappedModel, WrappedState
from bleuprint.models.wrapped.probing import can_cache_a_tree, has_plain_head, warn_of_rereading

_LONGEST_PLAIN_ATTENTION = (
    256  # on a CPU, the fused kernel's backward pass is the slower for such short inputs
)


class CausalModel(WrappedModel):
    ban: Tensor
    batch_share = 0.4  # its cache holds each prompt, and is copied at every step

    def __init__(self, model: Any, tokens: Tokens, prompt_length: int) -> None:
        """`prompt_length` tokens of every source are the prompt's, and do not count towards its length."""
        super().__init__(model, tokens, can_cache_a_tree(model))
        self.prompt_length, self._plain_head = prompt_length, has_plain_head(model)
        size = len(model.get_output_embeddings().weight)
        self.register_buffer("ban", ban_bias(size, tokens.banned), persistent=False)

    @property
    def output_layer(self) -> tuple[Tensor, Tensor] | None:
        head = self.model.get_output_embeddings()
        return (
            (head.weight, self.ban if head.bias is None else head.bias + self.ban)
            if self._plain_head
            else None
        )

    def start(self, source: Source, encoded: Tensor | None = None) -> WrappedState:
        if not self.caches:
            warn_of_rereading(f"the cache of {self.model.config.model_type} cannot hold a tree")
        state = super().start(source)
        return replace(state, lengths=(state.lengths - self.prompt_length).clamp(min=1))

    def embed(self, tokens: Tensor) -> Tensor:
        table = self.model.get_input_embeddings()
        if type(table) is not nn.Embedding:  # which may scale its rows
            return super().embed(tokens)
        return look_up(tokens, table.weight, tied=self._plain_head)

    def head(self, hidden: Tensor) -> Tensor:
        return Network.head(self, hidden) if self._plain_head else super().head(hidden)

    def pack(self, precision: Precision) -> None:
        """Each layer keeps its weights, which the model's code may read, and multiplies by a packed copy."""
        head = self.model.get_output_embeddings() if self._plain_head else None
        for module in self.model.modules():
            if type(module) is nn.Linear and module is not head:
                vars(module)["forward"] = packed_linear(module.weight, module.bias, precision).forward
        if layer := self.output_layer:
            self.packed_head = packed_linear(*layer, precision)

    def _call(self, arguments: dict[str, Any], keep: int) -> Tensor:
        inputs = arguments["inputs_embeds"]
        plainly = self.training and inputs.is_cpu and inputs.shape[1] <= _LONGEST_PLAIN_ATTENTION
        with sdpa_kernel(SDPBackend.MATH) if plainly else nullcontext():
            if not self._plain_head:
                return super()._call(arguments, keep)
            return cast(Tensor, self.model.base_model(**arguments)[0])
