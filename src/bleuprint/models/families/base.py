"""What a checkpoint family must say, and how its weights become our Transformer's."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, cast

from torch import nn

from bleuprint.errors import BleuprintError
from bleuprint.interface import Tokens
from bleuprint.languages.tags import matching
from bleuprint.models.transformer import Transformer, TransformerConfig
from bleuprint.tokenization.prompts import Prompt

_ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "swish": nn.SiLU,
    "gelu": nn.GELU,
    "gelu_new": partial(nn.GELU, "tanh"),
}


@dataclass(frozen=True)
class LanguagePair:
    """The languages that a user asked for."""

    source_lang: str | None = None
    target_lang: str | None = None
    for_training: bool = False
    """Training can teach a pair that the checkpoint does not know yet."""
    prompt: Prompt | None = None
    """The user's, in place of a task prefix."""


@dataclass(frozen=True)
class PromptFormat:
    """The ids around a text, for one pair of languages."""

    start: int
    source_prefix: tuple[int, ...] = ()
    source_suffix: tuple[int, ...] = ()
    forced: tuple[int, ...] = ()
    prefix_text: str = ""
    """`source_prefix` as text, where the tokenizer does not add it by itself."""


@dataclass(frozen=True)
class FineTuning:
    """Where fine-tuning starts. The defaults were chosen on t5-small and on models trained from scratch."""

    learning_rate: float = 5e-4
    warmup_steps: int = 10
    relative_rate: float | None = None
    """For a short run, where weights differ so much in size that no one rate suits them all."""


class UnknownLanguageError(BleuprintError):
    """A checkpoint does not translate the languages asked for."""


@dataclass(frozen=True)
class Family:
    config: Callable[[Any], TransformerConfig]
    """From a transformers configuration."""
    names: Callable[[Any], Mapping[str, str]]
    """From a configuration: patterns that, applied in order, turn our weights' names into theirs."""
    prompt_format: Callable[[Any, Any, LanguagePair], PromptFormat]
    """From a transformers model and tokenizer. It also sets both up to be saved for that pair."""
    fine_tuning: FineTuning

    def network(self, model: Any, tokens: Tokens, prefix_length: int = 0) -> Transformer:
        """Our Transformer on the very parameters of `model`: training one trains the other."""
        network = Transformer(self.config(model.config), tokens, len(model.lm_head.weight), prefix_length)
        for name, _ in list(network.named_parameters()):
            owner, _, field = name.rpartition(".")
            for pattern, replacement in self.names(model.config).items():
                name = re.sub(pattern, replacement, name)
            weight = attrgetter(name)(model)
            shared = weight if isinstance(weight, nn.Parameter) else nn.Parameter(weight, requires_grad=False)
            setattr(network.get_submodule(owner), field, shared)
        if not network.config.learnt_positions:
            # transformers loads Marian's sinusoids as trainable, and then leaves them out when it saves.
            network.encoder.positions.requires_grad = network.decoder.positions.requires_grad = False
        if hasattr(model, "final_logits_bias"):
            network.output_bias += model.final_logits_bias[0].cpu()
        return network.eval()


def activation(name: str) -> nn.Module:
    """By transformers' name for it. Importing its table takes a second, which the usual ones are spared."""
    if name in _ACTIVATIONS:
        return _ACTIVATIONS[name]()
    from transformers.activations import ACT2FN

    return cast(nn.Module, ACT2FN[name])


def choose_code(option: str, wanted: str | None, codes: Iterable[str]) -> str:
    """The one of a checkpoint's language `codes` that the user means by `wanted`. The commonest come first."""
    codes = list(codes)
    if wanted in codes:
        return str(wanted)
    matches = matching(wanted, _without_twins(codes)) if wanted else []
    if len(matches) == 1:
        return matches[0]
    if matches:
        choices = ", ".join(sorted(matches))
        raise BleuprintError(f"{option} {wanted} is ambiguous for this model; choose from {choices}")
    supported = f"it supports {', '.join(sorted(codes))}"
    if wanted:
        raise UnknownLanguageError(f"this model does not know {option} {wanted}; {supported}")
    raise BleuprintError(f"this model needs {option}; {supported}")


def _without_twins(codes: list[str]) -> list[str]:
    """OPUS-MT may have `pt_BR` after `pt_br`; and beside `cmn_Hans`, a `cmn` that writes in either script."""
    spellings: dict[str, str] = {}
    for code in codes:
        spellings.setdefault(code.lower(), code)
    scripted = [code for code in codes if re.fullmatch(r"[a-z]+_[A-Z][a-z]{3}", code)]
    vague = {
        bare for code in scripted if (bare := code.partition("_")[0]) in spellings and matching(code, [bare])
    }
    return [code for code in spellings.values() if code not in vague]
