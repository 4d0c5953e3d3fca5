"""Training objectives, one file each. They see a model only through `bleuprint.interface`."""

from bleuprint.objectives.base import Objective, Step
from bleuprint.objectives.cross_entropy import CrossEntropy
from bleuprint.objectives.debleu import Debleu
from bleuprint.objectives.expected_chrf import ExpectedChrf
from bleuprint.objectives.expected_cider import ExpectedCider
from bleuprint.objectives.minimum_risk import MinimumRisk
from bleuprint.objectives.mixture import Mixture
from bleuprint.objectives.policy_gradient import PolicyGradient
from bleuprint.settings import Settings

OBJECTIVES: dict[str, type[Settings]] = {
    "cross_entropy": CrossEntropy,
    "debleu": Debleu,
    "expected_chrf": ExpectedChrf,
    "expected_cider": ExpectedCider,
    "policy_gradient": PolicyGradient,
    "minimum_risk": MinimumRisk,
}
"""By the name of their table in a recipe. Each is its own settings."""

__all__ = [
    "OBJECTIVES",
    "CrossEntropy",
    "Debleu",
    "ExpectedChrf",
    "ExpectedCider",
    "MinimumRisk",
    "Mixture",
    "Objective",
    "PolicyGradient",
    "Step",
]
