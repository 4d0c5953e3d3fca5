"""Expected chrF as a training objective: a feed, and the loss of `losses/chrf.py`."""

from torch import Tensor

from bleuprint.interface import IGNORE
from bleuprint.losses.chrf import expected_counts, loss_from_counts
from bleuprint.objectives.base import Step, Sums
from bleuprint.objectives.rollout import Feed, roll_out
from bleuprint.settings import Settings


class ExpectedChrf(Settings):
    """Minus the logarithm of expected chrF. The decoder reads `feed`, as for DEBLEU."""

    feed: Feed = "reference"

    def sums(self, step: Step) -> Sums:
        softmax = roll_out(step, self.feed)
        spellings = step.data.spellings(step.detokenize, softmax.size, step.model.tokens)
        return {"counts": expected_counts(softmax, step.batch.labels, spellings, IGNORE)}

    def loss(self, sums: Sums) -> Tensor:
        return loss_from_counts(sums["counts"])
