"""Drop-ins for transformers: the search for `generate`, and the objectives for its trainers.

Each is imported when first used, so that the search needs none of the trainers' libraries.
"""

import re
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bleuprint.hf.generation import SQD, sqd
    from bleuprint.hf.trainer import SequenceTrainer, with_objective
    from bleuprint.hf.tuning import tune

__all__ = ["SQD", "SequenceTrainer", "sqd", "tune", "with_objective"]

_HOMES = {
    "SQD": "generation",
    "sqd": "generation",
    "SequenceTrainer": "trainer",
    "with_objective": "trainer",
    "tune": "tuning",
}
_OLDEST_TRANSFORMERS = (5, 27)  # an install without dependencies has not checked it

if tuple(map(int, re.findall(r"\d+", version("transformers"))[:2])) < _OLDEST_TRANSFORMERS:
    raise ImportError(
        "bleuprint.hf needs transformers {}.{} or later, and this is {}: pip install -U transformers".format(
            *_OLDEST_TRANSFORMERS, version("transformers")
        )
    )


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bleuprint.hf' has no attribute {name!r}")
    return getattr(import_module(f"bleuprint.hf.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
