from pathlib import Path
from typing import Annotated

from typer import Option

import bleuprint
from bleuprint.cli import options


def tune(
    model: options.Model,
    valid: Annotated[list[str], Option(metavar="DATA", help=options.DATA)],
    train: Annotated[
        list[str] | None,
        Option(metavar="DATA", help="Pairs for the length predictors, or for the shortlist."),
    ] = None,
    minutes: Annotated[float, Option(metavar="N", help="End within this time.")] = 5.0,
    out: Annotated[Path | None, Option(metavar="FOLDER", help="Save a tuned copy here.")] = None,
    goal: Annotated[
        str, Option("--for", metavar="quality|speed", help="Speed keeps the score of beam search.")
    ] = "quality",
    memory: options.Memory = None,
    metric: options.Metric = None,
    prompt: options.Prompt = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
    encoding: options.Encoding = None,
    images: options.Images = None,
    device: options.Device = None,
) -> None:
    """Find the best search and its weights, and make them the model's default."""
    bleuprint.tune(
        model,
        valid=valid,
        train=train,
        minutes=minutes,
        out=out,
        memory=memory,
        goal=goal,
        metric=metric,
        prompt=prompt,
        source_lang=source_lang,
        target_lang=target_lang,
        source_column=source_column,
        target_column=target_column,
        images=images,
        encoding=encoding,
        device=device,
    )
