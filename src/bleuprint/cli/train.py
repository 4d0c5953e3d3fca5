"""The commands that make or change a model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bleuprint
from bleuprint.cli import options


def demo(out: Annotated[Path, Option(metavar="RUN", help="The run folder.")] = Path("runs/demo")) -> None:
    """Train on real data, score each phase and search, and translate. Under five minutes."""
    bleuprint.demo(out)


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
    assignments: options.Set = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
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
        settings=options.parse_settings(assignments),
        source_lang=source_lang,
        target_lang=target_lang,
        source_column=source_column,
        target_column=target_column,
        images=images,
        device=device,
    )


def tune(
    model: options.Model,
    valid: Annotated[list[str], Option(metavar="DATA", help=options.DATA)],
    train: Annotated[
        list[str] | None, Option(metavar="DATA", help="Pairs for the length predictors.")
    ] = None,
    minutes: Annotated[float, Option(metavar="N", help="End within this time.")] = 5.0,
    out: Annotated[Path | None, Option(metavar="FOLDER", help="Save a tuned copy here.")] = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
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
        source_lang=source_lang,
        target_lang=target_lang,
        source_column=source_column,
        target_column=target_column,
        images=images,
        device=device,
    )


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
