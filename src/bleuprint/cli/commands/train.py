from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bleuprint
from bleuprint.cli import options


def train(
    out: Annotated[Path, Option(metavar="RUN", help="The run folder.")],
    recipe: Annotated[
        str | None, Argument(metavar="RECIPE", help="A TOML file, or a built-in recipe's name.")
    ] = None,
    train: Annotated[
        list[str] | None, Option(metavar="DATA", help=f"{options.DATA} May be repeated.")
    ] = None,
    valid: options.Valid = None,
    test: options.Test = None,
    start_from: Annotated[str | None, Option("--from", metavar="MODEL", help="A model to fine-tune.")] = None,
    minutes: Annotated[float | None, Option(metavar="N", help="End within this time.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Take at most this many steps.")] = None,
    seed: Annotated[int | None, Option(metavar="N")] = None,
    with_memory: Annotated[
        bool, Option("--with-memory", help="Keep the training pairs as a translation memory.")
    ] = False,
    metric: options.Metric = None,
    prompt: options.Prompt = None,
    lora: Annotated[
        int | None, Option(metavar="RANK", help="Train adapters in place of the weights.")
    ] = None,
    assignments: options.Set = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
    encoding: options.Encoding = None,
    images: options.Images = None,
    device: options.Device = None,
) -> None:
    """Train with cross-entropy, then on BLEU. The same command again resumes."""
    bleuprint.train(
        recipe,
        out=out,
        train=train,
        valid=valid,
        test=test,
        start_from=start_from,
        minutes=minutes,
        steps=steps,
        seed=seed,
        with_memory=with_memory,
        metric=metric,
        prompt=prompt,
        lora=lora,
        settings=options.parse_settings(assignments),
        source_lang=source_lang,
        target_lang=target_lang,
        source_column=source_column,
        target_column=target_column,
        images=images,
        encoding=encoding,
        device=device,
    )
