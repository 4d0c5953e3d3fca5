"""`bleuprint.export_model`."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from operator import eq
from pathlib import Path
from typing import Any

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.transformer import TransformerCheckpoint
from bleuprint.console import Console
from bleuprint.data.cleaning import Rewriting
from bleuprint.errors import BleuprintError, InputError, unknown
from bleuprint.export import ctranslate2, transformers
from bleuprint.files import atomic_folder
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.lines import read_lines
from bleuprint.formats.side_files import reading_side_file
from bleuprint.hub import quiet_transformers
from bleuprint.languages.tags import language_of
from bleuprint.tokenization.tokenizer import one_line
from bleuprint.translation.loading import open_model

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
    """Lines for which that gives the text that `translate` gives."""
    converted: int
    """Lines for which it gives the bare network's greedy output, as all should in float32."""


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
        advice = "a translator trained with the recipe `transformer` or with `train --from` can be exported"
        raise InputError(model, f"this is an LSTM, and {format} runs Transformers only; {advice}")
    lines = _SENTENCES.get(language_of(config.source_lang or "") or "", _SENTENCES["en"])
    if sample is not None:
        with reading_side_file():
            lines = list(islice(filter(str.strip, read_lines(Path(sample), ReadReport())), _MOST_COMPARED))
    with atomic_folder(out) as draft, quiet_transformers():
        writer.write(checkpoint, draft, precision)
        program: dict[str, Any] = {}
        exec(writer.usage(checkpoint, draft), program)
        theirs = [one_line(text) for text in program["translate"](lines)] if lines else []
    ours = [translation.text for translation in generator.generate(lines)]
    outcomes = generator.engine.search(checkpoint.tokenizer.encode_sources(lines), generator.search("greedy"))
    bare = [checkpoint.tokenizer.decode(outcome.hypotheses[0].tokens) for outcome in outcomes]
    exported = Exported(
        writer.usage(checkpoint, out), len(lines), sum(map(eq, ours, theirs)), sum(map(eq, bare, theirs))
    )
    console.info(
        f"Wrote {out}. Used as printed, it gives the text of `translate` on {exported.same} of {len(lines)} lines."
    )
    for line, text, other in islice(
        (row for row in zip(lines, ours, theirs, strict=True) if row[1] != row[2]), 3
    ):
        console.info(f"  source:    {line}\n  translate: {text}\n  export:    {other}")
    console.info(
        f"The conversion itself is exact on {exported.converted}, by the bare network's greedy output."
    )
    console.info(f"The export lacks {'; '.join(_lacking(config))}.")
    return exported


def _lacking(config: ModelConfig) -> Iterator[str]:
    if config.search != "greedy":
        yield f"the model's search ({config.search}), and decodes greedily as printed"
    yield "the text steps, which protect placeholders and markup and split long lines"
    if config.rewriting != Rewriting():
        yield f"the rewriting of its input that this model expects ({config.rewriting})"
    yield "the checks, and any translation memory or glossary"
