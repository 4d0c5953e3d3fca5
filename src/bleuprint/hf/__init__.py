"""Drop-ins for transformers: the search for `generate`, and the objectives for `Seq2SeqTrainer`."""

from bleuprint.hf.generation import SQD, sqd
from bleuprint.hf.trainer import SequenceTrainer
from bleuprint.hf.tuning import tune

__all__ = ["SQD", "SequenceTrainer", "sqd", "tune"]
