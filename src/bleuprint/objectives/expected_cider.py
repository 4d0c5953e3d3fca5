"""Expected CIDEr-D as a training objective: a feed, and the loss of `losses/cider.py` on all references."""

from torch import Tensor

from bleuprint.interface import IGNORE
from bleuprint.losses.cider import expected_cider
from bleuprint.objectives.base import Step, Sums
from bleuprint.objectives.rollout import Feed, roll_out
from bleuprint.settings import Settings


class ExpectedCider(Settings):
    """Minus the logarithm of the mean expected CIDEr-D. The decoder reads `feed`, as for DEBLEU."""

    feed: Feed = "reference"

    def sums(self, step: Step) -> Sums:
        batch = step.batch
        scores = expected_cider(
            roll_out(step, self.feed), batch.labels, batch.references, step.data.rarities, IGNORE
        )
        return {"cider": scores.sum(), "sentences": batch.labels.new_tensor(len(scores))}

    def loss(self, sums: Sums) -> Tensor:
        return -(sums["cider"] / sums["sentences"]).clamp(min=1e-20).log()
