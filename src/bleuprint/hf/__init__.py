"""Drop-ins for transformers: the search for `generate`, and the objectives for its trainers.

The trainers and `tune` are imported when first used, so that the search needs none of their libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bleuprint.hf.generation import SQD, sqd

if TYPE_CHECKING:
    from bleuprint.hf.trainer import SequenceTrainer, with_objective
    from bleuprint.hf.tuning import tune

__all__ = ["SQD", "SequenceTrainer", "sqd", "tune", "with_objective"]

_HOMES = {"SequenceTrainer": "trainer", "with_objective": "trainer", "tune": "tuning"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bleuprint.hf' has no attribute {name!r}")
    return getattr(import_module(f"bleuprint.hf.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
