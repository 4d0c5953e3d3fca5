"""Training objectives, one file each. They see a model only through `bleuprint.interface`."""

from bleuprint.objectives.base import Objective, Step
from bleuprint.objectives.cross_entropy import CrossEntropy
from bleuprint.objectives.debleu import Debleu
from bleuprint.objectives.minimum_risk import MinimumRisk
from bleuprint.objectives.mixture import Mixture
from bleuprint.objectives.policy_gradient import PolicyGradient

__all__ = ["CrossEntropy", "Debleu", "MinimumRisk", "Mixture", "Objective", "PolicyGradient", "Step"]
