"""`bleuprint.export_model`."""

import os
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from bleuprint.checkpoints.transformer import TransformerCheckpoint
from bleuprint.console import Console
from bleuprint.data.cleaning import Rewriting
from bleuprint.data.examples import ReadReport
from bleuprint.data.io.lines import read_lines
from bleuprint.errors import BleuprintError, InputError, unknown
from bleuprint.export import ctranslate2, transformers
from bleuprint.files import atomic_folder
from bleuprint.hub import quiet_transformers
from bleuprint.inference.loading import open_model
from bleuprint.text.languages import language_of
from bleuprint.text.tokenizer import one_line

_FORMATS = {"ctranslate2": ctranslate2, "transformers": transformers}
_MOST_COMPARED = 200
_SENTENCES = {
    "en": [
        "A dog runs across the field.",
        "Two women are talking in the street.",
        "The old man reads a book.",
    ],
    "de": [
        "Ein Hund läuft über die Wiese.",
        "Zwei Frauen reden auf der Straße.",
        "Der alte Mann liest ein Buch.",
    ],
    "fr": [
        "Un chien court dans le champ.",
        "Deux femmes parlent dans la rue.",
        "Le vieil homme lit un livre.",
    ],
}


@dataclass(frozen=True)
class Exported:
    usage: str
    """Python that loads the export and defines `translate(lines)`. It is what was run for the comparison."""
    compared: int
    same: int
    """Sentences whose greedy translation is the same text as ours."""


def export_model(
    model: str | os.PathLike[str],
    *,
    format: str,
    out: str | os.PathLike[str],
    precision: str = "float32",
    sample: str | os.PathLike[str] | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    quiet: bool = False,
) -> Exported:
    """Convert a model for deployment, and check the result against ours.

    Args:
        model, source_lang, target_lang: As for `bleuprint.load`.
        format: "ctranslate2" or "transformers".
        out: A new or empty folder.
        precision: "float32", or "int8" for CTranslate2.
        sample: A file of source lines to compare on. By default, three built-in sentences.
        quiet: Print nothing.
    """
    console, out = Console(quiet), Path(out)
    if format not in _FORMATS:
        raise BleuprintError(unknown("format", format, _FORMATS))
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(out, "holds other files; choose a new or empty folder")
    generator = open_model(model, (source_lang, target_lang))
    checkpoint, config, writer = generator.checkpoint, generator.config, _FORMATS[format]
    if not isinstance(checkpoint, TransformerCheckpoint):
        advice = "a translator trained with the recipe `transformer` or with --from can be exported"
        raise InputError(model, f"this is an LSTM, and {format} runs Transformers only; {advice}")
    lines = _SENTENCES.get(language_of(config.source_lang or "") or "", _SENTENCES["en"])
    if sample is not None:
        lines = list(islice(filter(str.strip, read_lines(Path(sample), ReadReport())), _MOST_COMPARED))
    lines = [one_line(config.rewriting.rewrite(line)) for line in lines]

    with atomic_folder(out) as draft:
        writer.write(checkpoint, draft, precision)
        program: dict[str, Any] = {}
        with quiet_transformers():
            exec(writer.usage(checkpoint, draft), program)
            theirs = [one_line(text) for text in program["translate"](lines)] if lines else []
    outcomes = generator.engine.search(generator.encode(lines), generator.search("greedy"))
    ours = [checkpoint.tokenizer.decode(outcome.hypotheses[0].tokens) for outcome in outcomes]
    differing = [(text, other) for text, other in zip(ours, theirs, strict=True) if text != other]
    console.info(
        f"Wrote {out}. Its greedy text is the same as ours on {len(lines) - len(differing)} of {len(lines)} sentences."
    )
    for text, other in differing[:3]:
        console.info(f"  ours:   {text}\n  export: {other}")
    if config.rewriting != Rewriting():
        console.warn(
            f"this model expects its input rewritten ({config.rewriting}), which the export does not do"
        )
    return Exported(writer.usage(checkpoint, out), len(lines), len(lines) - len(differing))
