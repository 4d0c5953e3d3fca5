from typing import Annotated, Literal

from typer import Argument, Option

from bleuprint.cli import options


def data(
    names: Annotated[list[str], Argument(metavar="DATA...", help=options.DATA)],
    valid: options.Valid = None,
    test: options.Test = None,
    assignments: options.Set = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
    encoding: options.Encoding = None,
    images: options.Images = None,
    split: Annotated[
        Literal["train", "valid", "test"] | None, Option(help="One part of a file with predefined splits.")
    ] = None,
) -> None:
    """Print data as JSON lines, as training would read it, with a summary of what was left out."""
    from bleuprint.api.data import read_and_summarize
    from bleuprint.formats.examples import ReadOptions, Split
    from bleuprint.stored import json_line

    reading = ReadOptions(
        source_lang, target_lang, source_column, target_column, images, split, encoding=encoding
    )
    others: dict[Split, list[str]] = {"valid": valid or [], "test": test or []}
    for example in read_and_summarize(names, others, reading, options.parse_settings(assignments)):
        print(json_line(example._asdict()))
