"""Drop-ins for transformers: the search for `generate`, and the objectives for its trainers."""

from bleuprint.hf.generation import SQD, sqd
from bleuprint.hf.trainer import SequenceTrainer, with_objective
from bleuprint.hf.tuning import tune

__all__ = ["SQD", "SequenceTrainer", "sqd", "tune", "with_objective"]
