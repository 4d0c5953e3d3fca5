"""Train text generators on BLEU, and search them with a single queue.

Names are imported when first used, so that `import bleuprint` loads no heavy library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bleuprint.errors import BleuprintError, InputError

if TYPE_CHECKING:
    from bleuprint.api.check import check
    from bleuprint.api.data import read
    from bleuprint.api.demo import demo
    from bleuprint.api.evaluate import evaluate
    from bleuprint.api.export import export_model
    from bleuprint.api.learn import export_memory, learn
    from bleuprint.api.report import write_report
    from bleuprint.api.score import score
    from bleuprint.api.train import train
    from bleuprint.api.tune import tune
    from bleuprint.api.update import update
    from bleuprint.losses.bare import debleu_loss, expected_matches, pooled_debleu_losses
    from bleuprint.losses.chrf import chrf_loss
    from bleuprint.losses.cider import Rarities, cider_loss
    from bleuprint.translation.loading import load

__version__ = "0.3.0"

__all__ = [
    "BleuprintError",
    "InputError",
    "Rarities",
    "check",
    "chrf_loss",
    "cider_loss",
    "debleu_loss",
    "demo",
    "evaluate",
    "expected_matches",
    "export_memory",
    "export_model",
    "learn",
    "load",
    "pooled_debleu_losses",
    "read",
    "score",
    "train",
    "tune",
    "update",
    "write_report",
]

_HOMES = {
    "Rarities": "losses.cider",
    "check": "api.check",
    "chrf_loss": "losses.chrf",
    "cider_loss": "losses.cider",
    "debleu_loss": "losses.bare",
    "demo": "api.demo",
    "evaluate": "api.evaluate",
    "expected_matches": "losses.bare",
    "export_memory": "api.learn",
    "export_model": "api.export",
    "learn": "api.learn",
    "load": "translation.loading",
    "pooled_debleu_losses": "losses.bare",
    "read": "api.data",
    "score": "api.score",
    "train": "api.train",
    "tune": "api.tune",
    "update": "api.update",
    "write_report": "api.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bleuprint' has no attribute {name!r}")
    return getattr(import_module(f"bleuprint.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
