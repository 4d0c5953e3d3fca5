"""METEOR and SPICE, through the Java programs that pycocoevalcap bundles."""

import shutil
import subprocess
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from bleuprint.errors import BleuprintError

_PARSER = "stanford-corenlp-3.6.0-models.jar"


class NotInstalledError(BleuprintError):
    """A metric cannot run here. The message says what to install."""


def java_score(name: str, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """The corpus score of tokenized texts, from 0 to 100. `name` is "meteor" or "spice"."""
    _check_installed(name)
    program = getattr(import_module(f"pycocoevalcap.{name}.{name}"), name.title())()
    try:
        score, _ = program.compute_score(
            {number: list(map(_harmless, texts)) for number, texts in enumerate(references)},
            {number: [_harmless(text)] for number, text in enumerate(hypotheses)},
        )
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        if name == "meteor" and program.lock.locked():
            program.lock.release()  # its destructor would wait for ever
        advice = "; it is known to need Java 8 to 14" if name == "spice" else "; it needs 2 GB of memory"
        raise NotInstalledError(f"{name.upper()}'s Java program failed ({error}){advice}") from None
    return 100 * float(score)


def _harmless(text: str) -> str:
    """METEOR reads one line for each sentence, divided at `|||`."""
    return " ".join(text.replace("|", " ").split())


def _check_installed(name: str) -> None:
    package = find_spec("pycocoevalcap")
    if package is None:
        raise NotInstalledError(f"{name.upper()} needs pycocoevalcap: pip install 'bleuprint[coco]'")
    if shutil.which("java") is None:
        raise NotInstalledError(f"{name.upper()} needs Java: install a runtime such as default-jre-headless")
    folders = package.submodule_search_locations or ()
    if name == "spice" and not any(Path(folder, "spice", "lib", _PARSER).exists() for folder in folders):
        command = "python -c 'from pycocoevalcap.spice.spice import Spice; Spice()'"
        raise NotInstalledError(
            f"SPICE needs Stanford's CoreNLP 3.6.0 parser, which this downloads: {command}"
        )
