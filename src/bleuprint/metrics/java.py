"""METEOR and SPICE, through the Java programs that pycocoevalcap bundles."""

import shutil
import subprocess
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

import numpy as np

from bleuprint.metrics.base import CannotScoreError, Metric, Statistics

_PARSER = "stanford-corenlp-3.6.0-models.jar"


class _JavaMetric(Metric):
    by_sentence, package = False, "pycocoevalcap"
    advice: ClassVar[str]

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        name = self.title.lower()
        _check_installed(name)
        program = getattr(import_module(f"pycocoevalcap.{name}.{name}"), name.title())()
        try:
            score, _ = program.compute_score(
                {number: list(map(_as_line, texts)) for number, texts in enumerate(self.reference_words)},
                {number: [_as_line(self.scoring.words(text))] for number, text in enumerate(hypotheses)},
            )
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            if name == "meteor" and program.lock.locked():
                program.lock.release()  # its destructor would wait for ever
            raise CannotScoreError(f"{self.title}'s Java program failed ({error}); {self.advice}") from None
        return np.array([(score, 1)])


class Meteor(_JavaMetric):
    title, advice = "METEOR", "it needs 2 GB of memory"


class Spice(_JavaMetric):
    title, advice = "SPICE", "it is known to need Java 8 to 14"


def _as_line(words: Sequence[str]) -> str:
    """METEOR reads one line for each sentence, divided at `|||`."""
    return " ".join(" ".join(words).replace("|", " ").split())


def _check_installed(name: str) -> None:
    package = find_spec("pycocoevalcap")
    if package is None:
        raise CannotScoreError(
            f"{name.upper()} needs pycocoevalcap: install the extra `coco`, or pip install pycocoevalcap"
        )
    if shutil.which("java") is None:
        raise CannotScoreError(f"{name.upper()} needs Java: install a runtime such as default-jre-headless")
    folders = package.submodule_search_locations or ()
    if name == "spice" and not any(Path(folder, "spice", "lib", _PARSER).exists() for folder in folders):
        command = "python -c 'from pycocoevalcap.spice.spice import Spice; Spice()'"
        raise CannotScoreError(
            f"SPICE needs Stanford's CoreNLP 3.6.0 parser, which this downloads: {command}"
        )
