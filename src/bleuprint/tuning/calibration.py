"""Calibrating a model's confidence on pairs that it was not trained on."""

import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bleuprint.chunks import in_chunks
from bleuprint.formats.examples import Example
from bleuprint.translation.confidence import DEFAULT_WEIGHTS, INTERCEPT
from bleuprint.translation.generator import Generator

_FEWEST, _MOST = 32, 512  # pairs
# Of the prior around each default weight. Few pairs can tell how good a model is, but not what each sign is worth.
_PRECISION, _INTERCEPT_PRECISION = 2.0, 0.1
_NEWTON_STEPS = 30


def calibrated(model: Generator, examples: Sequence[Example], seconds: float) -> Generator:
    """`model` with the weights of its confidence, from as many of `examples` as it translates in `seconds`.

    With a memory, half of them are translated without it, since users do both.
    """
    if len(examples) < _FEWEST:
        return model
    deadline, sample = (
        time.monotonic() + seconds,
        random.Random(0).sample(examples, min(len(examples), _MOST)),
    )
    setups = [
        replace(model, memory=model.memory and model.memory.without(examples)),
        replace(model, memory=None),
    ]
    evidence, is_right = [], []
    for number, chunk in enumerate(in_chunks(sample, _FEWEST)):
        outputs = setups[number % 2].generate([example.source for example in chunk])
        for output, example in zip(outputs, chunk, strict=True):
            evidence.append(output.evidence)
            is_right.append(output.text.strip() in map(model.config.rewriting.rewrite, example.targets))
        if time.monotonic() > deadline:
            break
    return replace(model, config=model.config.replace(confidence=fit_weights(evidence, is_right)))


def fit_weights(evidence: Sequence[Mapping[str, float]], is_right: Sequence[bool]) -> dict[str, float]:
    """The likeliest weights under a Gaussian prior, by Newton's method in damped steps."""
    prior = DEFAULT_WEIGHTS
    features = np.array([[known.get(name, 0.0) for name in prior] for known in evidence])
    precision = np.array([_INTERCEPT_PRECISION if name == INTERCEPT else _PRECISION for name in prior])
    weights = usual = np.array(list(prior.values()))
    for _ in range(_NEWTON_STEPS):
        chances = 0.5 + 0.5 * np.tanh(features @ weights / 2)
        gradient = features.T @ (chances - np.array(is_right)) + precision * (weights - usual)
        hessian = (features.T * chances * (1 - chances)) @ features + np.diag(precision)
        step = np.linalg.solve(hessian, gradient)
        weights = weights - step / max(1, np.abs(step).max())
    return dict(zip(prior, weights.round(3).tolist(), strict=True))
