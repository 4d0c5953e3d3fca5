"""Causal language models, which a prompt makes translators or summarizers."""

from typing import Any

import torch

from bleuprint.errors import BleuprintError
from bleuprint.interface import Tokens
from bleuprint.models.families.base import FineTuning, LanguagePair
from bleuprint.models.network import Network
from bleuprint.tokenization.chat import ChatTokenizer
from bleuprint.tokenization.prompts import Prompt

_RATE_TIMES_WIDTH = 0.06  # 1e-4 for SmolLM2-135M, where it was tried, and 1.5e-5 at a width of 4,096
_CLEAR_PREFERENCE = 5.0  # nats


def prompted(model: Any, tokenizer: Any, pair: LanguagePair) -> tuple[Network, ChatTokenizer]:
    from bleuprint.models.wrapped.causal import CausalModel  # it imports much of transformers

    chat = ChatTokenizer(tokenizer, pair.prompt or Prompt(), pair.source_lang, pair.target_lang)
    chat.end = _end_token(model, chat)
    size = len(model.get_output_embeddings().weight)
    banned = {*chat.special, *chat.thinking, *range(len(tokenizer), size)} - {chat.end, chat.unknown}
    tokens = Tokens(chat.end, chat.end, banned=tuple(sorted(token for token in banned if token < size)))
    return CausalModel(model, tokens, len(chat.encode_sources([""])[0]) - 1).eval(), chat


def fine_tuning(model: Any) -> FineTuning:
    return FineTuning(float(f"{_RATE_TIMES_WIDTH / model.get_input_embeddings().weight.shape[1]:.2g}"))


@torch.no_grad()
def _end_token(model: Any, chat: ChatTokenizer) -> int:
    """The token that closes a turn of its chat template, unless the model has never learnt to write that.

    Qwen's base models have not, and Gemma's chat models have. Neither lists it as an end token, so the weights decide.
    """
    listed = model.generation_config.eos_token_id
    stated = [chat.tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])]
    ends = [int(token) for token in stated if token is not None]
    if not ends and chat.end_of_turn is None:
        raise BleuprintError("its tokenizer has no end token")
    if chat.end_of_turn is None:
        return ends[0]
    if not ends or chat.end_of_turn in ends:
        return chat.end_of_turn
    exchange = chat.encode_sources(["OK."])[0] + chat.encode_targets(["OK."])[0][:-1]
    logits = model(torch.tensor([exchange], device=model.device)).logits[0, -1]
    if logits[chat.end_of_turn] - logits[ends[0]] < _CLEAR_PREFERENCE:
        return ends[0]
    model.generation_config.eos_token_id = [chat.end_of_turn, *dict.fromkeys(ends)]  # a saved copy lists it
    return chat.end_of_turn
