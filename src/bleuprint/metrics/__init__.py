"""Scores of text: for corpora, for rewards, and for significance. One file for each metric."""

from typing import Literal

from bleuprint.metrics.base import Custom, Metric
from bleuprint.metrics.bleu import Bleu, Ter
from bleuprint.metrics.chrf import Chrf
from bleuprint.metrics.cider import Cider
from bleuprint.metrics.java import Meteor, Spice
from bleuprint.metrics.rouge import Rouge1, Rouge2, RougeL, RougeLF1

__all__ = ["METRICS", "Metric", "TrainingMetric"]

METRICS: dict[str, type[Metric]] = {
    "bleu": Bleu,
    "chrf": Chrf,
    "ter": Ter,
    "rouge_l": RougeL,
    "rouge_1": Rouge1,
    "rouge_2": Rouge2,
    "rouge_l_f1": RougeLF1,
    "meteor": Meteor,
    "cider": Cider,
    "spice": Spice,
    "custom": Custom,
}

TrainingMetric = Literal["bleu", "chrf", "rouge_l", "cider", "custom"]
"""Those that can choose a model, and have a loss and a reward."""
