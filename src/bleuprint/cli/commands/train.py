from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bleuprint
from bleuprint.cli import options


@options.forwarded(
    train=Annotated[list[str], Option(metavar="DATA", help=f"{options.DATA} May be repeated.")],
    valid=options.Valid,
    test=options.Test,
    start_from=Annotated[str, Option("--from", metavar="MODEL", help="A model to fine-tune.")],
    minutes=Annotated[float, Option(metavar="N", help="End within this time.")],
    steps=Annotated[int, Option(metavar="N", help="Take at most this many steps.")],
    seed=Annotated[int, Option(metavar="N", help="For the weights, the batches and dropout.")],
    seeds=Annotated[int, Option(metavar="N", help="Compare the recipe's branches, each trained N times.")],
    with_memory=Annotated[
        bool, Option("--with-memory", help="Keep the training pairs as a translation memory.")
    ],
    metric=options.Metric,
    prompt=options.Prompt,
    lora=Annotated[int, Option(metavar="RANK", help="Train adapters in place of the weights.")],
    **options.READING,
    images=options.Images,
    device=options.Device,
)
def train(
    out: Annotated[Path, Option(metavar="RUN", help="The run folder.")],
    recipe: Annotated[
        str | None, Argument(metavar="RECIPE", help="A TOML file, or a built-in recipe's name.")
    ] = None,
    assignments: options.Set = None,
    **arguments: Any,
) -> None:
    """Train or fine-tune a model on your metric. Repeat the command to resume."""
    bleuprint.train(recipe, out=out, settings=options.parse_settings(assignments), **arguments)
