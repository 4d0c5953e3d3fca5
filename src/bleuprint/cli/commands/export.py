from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bleuprint
from bleuprint.cli import options


@options.forwarded(
    precision=Annotated[str, Option(metavar="NAME", help="float32 (the default), or int8 for CTranslate2.")],
    sample=Annotated[Path, Option(metavar="FILE", help="Source lines to compare the export on.")],
    **options.LANGUAGES,
)
def export(
    model: options.Model,
    format: Annotated[str, Option(metavar="NAME", help="ctranslate2 or transformers.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="A new or empty folder.")],
    **arguments: Any,
) -> None:
    """Convert a model for deployment, check the result, and print the lines that load it."""
    print(bleuprint.export_model(model, format=format, out=out, **arguments).usage)
