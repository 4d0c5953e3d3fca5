from pathlib import Path
from typing import Annotated

from typer import Option

import bleuprint
from bleuprint.cli import options


def export(
    model: options.Model,
    format: Annotated[str, Option(metavar="NAME", help="ctranslate2 or transformers.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="A new or empty folder.")],
    precision: Annotated[str, Option(metavar="NAME", help="float32, or int8 for CTranslate2.")] = "float32",
    sample: Annotated[
        Path | None, Option(metavar="FILE", help="Source lines to compare the export on.")
    ] = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
) -> None:
    """Convert a model for deployment, check the result, and print the lines that load it."""
    exported = bleuprint.export_model(
        model,
        format=format,
        out=out,
        precision=precision,
        sample=sample,
        source_lang=source_lang,
        target_lang=target_lang,
    )
    print(exported.usage)
