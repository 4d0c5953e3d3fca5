"""What a transformers model can do, found by trying it on a few tokens beside the plain way."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from bleuprint.hub import quiet_transformers
from bleuprint.interface import ROOT, Source, Tokens
from bleuprint.models.wrapped.model import WrappedModel
from bleuprint.models.wrapped.positions import has_known_windows

_PROMPTS = [[0, 1, 2, 3, 4, 1, 0, 2], [0, 1, 2, 3, 0, 4]]
_PARENTS = [[ROOT], [0, 0], [2, 1], [3, 0]]  # the last step goes back
_TOLERANCE = {torch.float16: 0.02, torch.bfloat16: 0.05}

_VERDICTS: WeakKeyDictionary[Any, dict[str, bool]] = WeakKeyDictionary()
_LOCK = Lock()


def can_cache_a_tree(model: Any) -> bool:
    """Whether the model's cache can hold nodes of mixed depths behind a mask. It is tried once."""
    with _LOCK:
        verdicts, attention = _VERDICTS.setdefault(model, {}), model.config._attn_implementation
        if attention not in verdicts:
            takes_masks = attention in ("eager", "sdpa") and has_known_windows(model)
            verdicts[attention] = takes_masks and _passes(_tree_equals_its_paths, model)
        return verdicts[attention]


def has_plain_head(model: Any) -> bool:
    """Whether a causal model's logits are one matrix product of its body's output, and no more."""

    def same(model: Any) -> bool:
        ids, head = torch.tensor(_PROMPTS[:1], device=model.device), model.get_output_embeddings()
        return type(head) is nn.Linear and bool(head(model.base_model(ids)[0]).equal(model(ids).logits))

    return _passes(same, model)


@cache
def warn_of_rereading(cause: str) -> None:
    """Once in a process for each cause."""
    warnings.warn(
        f"{cause}, so each step of a search reads every hypothesis anew; that is exact, and slow",
        stacklevel=2,
    )


def _tree_equals_its_paths(model: Any) -> bool:
    # The first ids are often special tokens, among which a trained model amplifies rounding errors.
    first = min(1000, len(model.get_input_embeddings().weight) // 3)
    source, encoded = (
        Source.of_ids([first + token for token in row] for row in _PROMPTS).to(model.device),
        None,
    )

    def logits(caches: bool) -> Tensor:
        wrapped = WrappedModel(model, Tokens(3, 4), caches)
        state, steps = wrapped.start(source, encoded), []
        for step, parents in enumerate(_PARENTS):
            inputs = wrapped.embed(source.values[:, step : step + len(parents)])
            steps.append(wrapped.extend(state, inputs, source.values.new_tensor([parents] * len(_PROMPTS))))
        return torch.cat(steps, dim=1).float()

    if model.config.is_encoder_decoder:  # whatever its encoder reads, the decoder gets vectors like these
        encoded = model.get_decoder().get_input_embeddings()(source.values)
    plain = logits(False)
    spread = (plain - plain.mean(-1, keepdim=True)).norm()
    return bool((logits(True) - plain).norm() <= _TOLERANCE.get(model.dtype, 3e-4) * spread)


def _passes(check: Callable[[Any], bool], model: Any) -> bool:
    try:
        with (
            _evaluating(model),
            quiet_transformers(),
            torch.no_grad(),
            torch.autocast(model.device.type, enabled=False),
        ):
            return check(model)
    except Exception:  # each architecture has its own way of refusing an argument
        return False


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    training = [module for module in model.modules() if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True
