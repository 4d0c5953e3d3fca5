from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bleuprint.cli import options


def score(
    references: Annotated[
        list[Path], Option("--ref", metavar="FILE", help="One set of references. May be repeated.")
    ],
    hypotheses: Annotated[
        list[Path] | None, Argument(metavar="HYPOTHESES...", help="By default, standard input.")
    ] = None,
    metrics: Annotated[str, Option(metavar="NAMES", help=options.METRICS)] = "bleu,chrf",
    tokenize: options.Tokenize = None,
    lowercase: options.Lowercase = False,
    as_json: options.Json = False,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
    encoding: options.Encoding = None,
) -> None:
    """Score translations or captions. Several files are tested against the first."""
    from bleuprint.api.score import print_results, score_files
    from bleuprint.formats.examples import ReadOptions

    reading = ReadOptions(source_lang, target_lang, source_column, target_column, encoding=encoding)
    print_results(
        score_files(
            hypotheses or [], references, reading, options.metric_names(metrics), tokenize, lowercase
        ),
        "file",
        as_json,
    )
