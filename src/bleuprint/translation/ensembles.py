"""Loaded models as one, which has the first's text steps, searches and prompt."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bleuprint.checkpoints.lstm import CaptionerCheckpoint
from bleuprint.errors import InputError
from bleuprint.models.ensemble import Ensemble
from bleuprint.translation.generator import Generator

_PROBE = "A quick test, für Größe et café: 1 + 23 = 24."


def ensemble_of(members: Sequence[Generator], names: Sequence[str]) -> Generator:
    first, wanted = members[0], _what_must_agree(members[0])
    for member, name in zip(members, names, strict=True):
        if differing := [part for part, value in _what_must_agree(member).items() if value != wanted[part]]:
            raise InputError(
                name, f"cannot be in an ensemble with {names[0]}: they differ in their {differing[0]}"
            )
    checkpoint: Any = first.checkpoint
    network = Ensemble([member.checkpoint.network for member in members])
    config = first.config.replace(pruning=first.config.pruning | {"shortlist": 0}, precision="float32")
    return replace(first, checkpoint=replace(checkpoint, network=network), config=config, lexicon=None)


def _what_must_agree(generator: Generator) -> dict[str, object]:
    checkpoint, config = generator.checkpoint, generator.config
    tokenizer, layer = checkpoint.tokenizer, checkpoint.network.output_layer
    features = None
    if isinstance(checkpoint, CaptionerCheckpoint):
        features = checkpoint.network.settings.model_dump(include={"encoder", "side", "grid"})
    return {
        "task": generator.task,
        "languages": (config.source_lang, config.target_lang),
        "vocabularies": (
            layer and list(map(tokenizer.piece, range(len(layer[0])))),
            tokenizer.encode_targets([_PROBE]),
        ),
        "prompts": (tokenizer.encode_sources([_PROBE]), checkpoint.network.tokens.prompt),
        "rewriting of text": config.rewriting,
        "image encoders": features,
    }
