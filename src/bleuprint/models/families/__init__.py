"""Checkpoint families, one file each, by the `model_type` in a checkpoint's configuration."""

from bleuprint.models.families.bart import BART, MBART
from bleuprint.models.families.base import Family
from bleuprint.models.families.m2m100 import M2M100
from bleuprint.models.families.marian import MARIAN
from bleuprint.models.families.t5 import T5

FAMILIES: dict[str, Family] = {
    "marian": MARIAN,
    "t5": T5,
    "mt5": T5,
    "bart": BART,
    "mbart": MBART,
    "m2m_100": M2M100,
}
