"""Training objectives, one file each. They see a model only through `bleuprint.interface`."""

from bleuprint.objectives.base import Objective, Step
from bleuprint.objectives.cross_entropy import CrossEntropy
from bleuprint.objectives.debleu import Debleu
from bleuprint.objectives.minimum_risk import MinimumRisk
from bleuprint.objectives.mixture import Mixture
from bleuprint.objectives.policy_gradient import PolicyGradient
from bleuprint.settings import Settings

OBJECTIVES: dict[str, type[Settings]] = {
    "cross_entropy": CrossEntropy,
    "debleu": Debleu,
    "policy_gradient": PolicyGradient,
    "minimum_risk": MinimumRisk,
}
"""By the name of their table in a recipe. Each is its own settings."""

__all__ = [
    "OBJECTIVES",
    "CrossEntropy",
    "Debleu",
    "MinimumRisk",
    "Mixture",
    "Objective",
    "PolicyGradient",
    "Step",
]
