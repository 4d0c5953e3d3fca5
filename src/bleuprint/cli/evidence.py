"""The commands that say how good a model or an output is."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bleuprint
from bleuprint.cli import options

_METRICS = "Any of bleu, chrf, ter, rouge_l, meteor, cider and spice."
_Tokenize = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="none, 13a, intl, char, zh, ja-mecab or coco. By default, the language's usual one.",
    ),
]
_Lowercase = Annotated[bool, Option("--lowercase", help="Ignore case.")]


def score(
    references: Annotated[
        list[Path], Option("--ref", metavar="FILE", help="One set of references. May be repeated.")
    ],
    hypotheses: Annotated[
        list[Path] | None, Argument(metavar="HYPOTHESES...", help="By default, standard input.")
    ] = None,
    metrics: Annotated[str, Option(metavar="NAMES", help=_METRICS)] = "bleu,chrf",
    tokenize: _Tokenize = None,
    lowercase: _Lowercase = False,
    as_json: options.Json = False,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
) -> None:
    """Score translations or captions. Several files are tested against the first."""
    from bleuprint.api.score import Reading, score_files

    reading = Reading(source_lang, target_lang, source_column, target_column)
    _print(
        score_files(hypotheses or [], references, reading, _names(metrics), tokenize, lowercase),
        "file",
        as_json,
    )


def evaluate(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="The first is the baseline.")],
    test: Annotated[list[str], Option(metavar="DATA", help=options.DATA)],
    search: options.Search = None,
    beam_size: options.BeamSize = None,
    batch_size: options.BatchSize = None,
    max_length: options.MaxLength = None,
    assignments: options.Set = None,
    metrics: Annotated[str | None, Option(metavar="NAMES", help=_METRICS)] = None,
    tokenize: _Tokenize = None,
    lowercase: _Lowercase = False,
    as_json: options.Json = False,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
    images: options.Images = None,
    device: options.Device = None,
    precision: options.Precision = "float32",
) -> None:
    """Score models on test data, with intervals and paired tests."""
    settings = options.parse_settings(
        assignments,
        search=search,
        beam_size=beam_size,
        batch_size=batch_size,
        max_length=max_length,
        test=test,
        metrics=metrics and _names(metrics),
        tokenize=tokenize,
        lowercase=lowercase,
        source_lang=source_lang,
        target_lang=target_lang,
        source_column=source_column,
        target_column=target_column,
        images=images,
        device=device,
        precision=precision,
    )
    _print(bleuprint.evaluate(models, **settings), "model", as_json)


def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Several are compared with the first.")],
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE")] = None,
) -> None:
    """Write a run's report as one HTML file, and print its path."""
    print(bleuprint.write_report(runs, output))


def _names(metrics: str) -> list[str]:
    return [name.strip().lower().replace("-", "_") for name in metrics.split(",")]


def _print(results: list[dict[str, Any]], label: str, as_json: bool) -> None:
    from bleuprint.api.score import result_lines

    print(
        json.dumps(results, indent=2, ensure_ascii=False)
        if as_json
        else "\n".join(result_lines(results, label))
    )
