"""Scores of text: for corpora, for rewards, and for significance. One file for each metric."""

from bleuprint.metrics.base import Metric
from bleuprint.metrics.bleu import Bleu, Ter
from bleuprint.metrics.chrf import Chrf
from bleuprint.metrics.cider import Cider
from bleuprint.metrics.java import Meteor, Spice
from bleuprint.metrics.rouge import RougeL

__all__ = ["METRICS", "Metric"]

METRICS: dict[str, type[Metric]] = {
    "bleu": Bleu,
    "chrf": Chrf,
    "ter": Ter,
    "rouge_l": RougeL,
    "meteor": Meteor,
    "cider": Cider,
    "spice": Spice,
}
