from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bleuprint
from bleuprint.cli import options


@options.forwarded(
    train=Annotated[
        list[str], Option(metavar="DATA", help="Pairs for the length predictors, or for the shortlist.")
    ],
    minutes=Annotated[float, Option(metavar="N", help="End within this time. By default, 5.")],
    out=Annotated[Path, Option(metavar="FOLDER", help="Save a tuned copy here.")],
    goal=Annotated[
        str,
        Option(
            "--for",
            metavar="quality|speed",
            help="The best score (the default), or the fastest search that keeps it.",
        ),
    ],
    memory=options.Memory,
    metric=options.Metric,
    prompt=options.Prompt,
    **options.READING,
    images=options.Images,
    device=options.Device,
)
def tune(
    model: options.Model,
    valid: Annotated[list[str], Option(metavar="DATA", help=options.DATA)],
    **arguments: Any,
) -> None:
    """Find the best or the fastest search, and make it the model's default."""
    bleuprint.tune(model, valid=valid, **arguments)
