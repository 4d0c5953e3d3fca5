"""A causal language model in its own format, with the prompt that makes it a translator or a summarizer."""

from dataclasses import dataclass
from typing import Any, Self

from bleuprint.checkpoints.hub_files import read_tokenizer
from bleuprint.checkpoints.pretrained import TransformersFormat
from bleuprint.errors import BleuprintError, InputError
from bleuprint.interface import Tokens
from bleuprint.models.families.base import FineTuning
from bleuprint.models.wrapped.causal import CausalModel
from bleuprint.tokenization.chat import ChatTokenizer
from bleuprint.tokenization.prompts import Prompt

_RATE_TIMES_WIDTH = 0.06  # 1e-4 for SmolLM2-135M, where it was tried, and 1.5e-5 at a width of 4,096


@dataclass(frozen=True)
class CausalCheckpoint(TransformersFormat):
    network: CausalModel
    tokenizer: ChatTokenizer
    model: Any
    """The transformers model inside `network`."""

    @classmethod
    def of(cls, model: Any, name: str, prompt: Prompt, revision: str | None = None) -> Self:
        """Around the `model` that was read from there."""
        theirs = read_tokenizer(name, revision, model.config)
        try:
            tokenizer = ChatTokenizer(theirs, prompt)
        except BleuprintError as error:
            raise InputError(name, str(error)) from None
        size = len(model.get_output_embeddings().weight)
        banned = {*tokenizer.special, *range(len(theirs), size)} - {tokenizer.end, tokenizer.unknown}
        tokens = Tokens(
            tokenizer.end, tokenizer.end, banned=tuple(sorted(token for token in banned if token < size))
        )
        return cls(
            CausalModel(model, tokens, len(tokenizer.encode_sources([""])[0]) - 1).eval(), tokenizer, model
        )

    @property
    def frame(self) -> Prompt:
        return self.tokenizer.frame

    @property
    def positions(self) -> int | None:
        """A prompt and its completion share the model's."""
        positions: int | None = getattr(self.model.config, "max_position_embeddings", None)
        return positions and positions // 2

    @property
    def fine_tuning(self) -> FineTuning:
        return FineTuning(
            float(f"{_RATE_TIMES_WIDTH / self.model.get_input_embeddings().weight.shape[1]:.2g}")
        )

    def search_settings(self, translates: bool) -> dict[str, Any]:
        """Its generation settings are for sampling in a chat, so none is taken."""
        return {}
