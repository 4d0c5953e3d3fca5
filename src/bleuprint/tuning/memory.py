"""Fitting how far a memory's close matches guide a model, on pairs that neither of them holds."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch

from bleuprint.console import Console
from bleuprint.formats.examples import Example
from bleuprint.interface import pad
from bleuprint.memory.fitting import Reference, fit_weights
from bleuprint.memory.guide import MATCHES, MatchState
from bleuprint.translation.translator import Translator

_MAX_TOKENS = 3000  # of references: plenty for so few weights
_BATCH_SIZE = 16


def fit_memory(model: Translator, valid: Sequence[Example], console: Console) -> Translator:
    """The model with weights for its memory guide. It is returned as it is if no source has a close match."""
    fit = fit_weights(model.guides.memory, _references(model, valid))
    if fit is None:
        console.info("No validation source has a close match, so the memory guides by its default weights.")
        return model
    console.info(
        f"Close matches lower the cross-entropy of {fit.tokens:,} validation tokens"
        f" from {fit.model_loss:.2f} to {fit.guided_loss:.2f}."
    )
    return replace(model, config=model.config.replace(memory_weights=fit.weights))


def _references(model: Translator, valid: Sequence[Example]) -> Iterator[Reference]:
    if not (chosen := _chosen(model, valid)):
        return
    starts, sources, targets = zip(*chosen, strict=True)
    engine, temperature = model.engine, model.search().temperature
    network, prompt = engine.network.eval(), engine.network.tokens.prompt
    for places, source in engine.batches(sources, _BATCH_SIZE):
        inputs = pad(([*prompt, *targets[place][:-1]] for place in places), network.tokens.end)
        with torch.no_grad():
            hidden = network.extend(network.start(source), network.embed(inputs.to(engine.device)))
        for place, states in zip(places, hidden[:, len(prompt) - 1 :], strict=True):
            with torch.no_grad():
                logits = network.head(states[: len(targets[place])]).float()
            yield Reference(starts[place], targets[place], (logits / temperature).log_softmax(-1).cpu())


def _chosen(model: Translator, valid: Sequence[Example]) -> list[tuple[MatchState, list[int], list[int]]]:
    """Each with the guide's first state, its source and its reference. Sources that need no search are left out."""
    assert model.memory is not None
    tokenizer, limit = model.checkpoint.tokenizer, model.checkpoint.positions or _MAX_TOKENS
    chosen, tokens = [], 0
    with model.memory.without(valid).open() as lookup:
        for example in random.Random(0).sample(valid, len(valid)):
            if tokens >= _MAX_TOKENS:
                break
            matches = [] if lookup.reuse(example.source) else lookup.close(example.source, MATCHES)
            for part in model.prepare([example] if matches else []):
                (source,), (target,) = model.encode([part.source]), tokenizer.encode_targets(part.targets[:1])
                if max(len(source), len(target) + 2) <= limit:
                    chosen.append((model.guides.follow(part.source, matches), source, target))
                    tokens += len(target)
    return chosen
