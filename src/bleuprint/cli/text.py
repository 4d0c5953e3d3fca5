"""The commands that read text and print text."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bleuprint.cli import options


def translate(
    model: options.Model,
    file: Annotated[
        Path | None,
        Argument(metavar="FILE", help="Lines of text, or a PO or XLIFF file. By default, standard input."),
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="FILE.tmx writes a translation memory.")
    ] = None,
    search: Annotated[
        str | None,
        Option(metavar="NAME", help="greedy, beam, sqd, sample or mbr. By default, the model's own."),
    ] = None,
    beam_size: Annotated[int | None, Option(metavar="N", min=1)] = None,
    n_best: Annotated[int | None, Option(metavar="N", min=1, help="Outputs for each line.")] = None,
    batch_size: Annotated[int | None, Option(metavar="N", min=1)] = None,
    max_length: Annotated[int | None, Option(metavar="N", min=1, help="Tokens in an output.")] = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
    trace: Annotated[
        Path | None, Option(metavar="FILE.svg", help="Draw the first line's search trees.")
    ] = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    device: options.Device = None,
) -> None:
    """Translate lines of text, or fill the gaps in a catalog."""
    import bleuprint
    from bleuprint.api.translating import Output, translate_file

    flags = {
        "search": search,
        "beam_size": beam_size,
        "n_best": n_best,
        "batch_size": batch_size,
        "max_length": max_length,
    }
    settings = options.parse_settings(assignments) | {
        key: value for key, value in flags.items() if value is not None
    }

    def load(source: str | None, target: str | None) -> Any:
        return bleuprint.load(
            model, source_lang=source_lang or source, target_lang=target_lang or target, device=device
        )

    translate_file(load, file, Output(output, as_json, trace), settings)


def score(
    references: Annotated[
        list[Path], Option("--ref", metavar="FILE", help="One set of references. May be repeated.")
    ],
    hypotheses: Annotated[
        list[Path] | None, Argument(metavar="HYPOTHESES...", help="By default, standard input.")
    ] = None,
    metrics: Annotated[str, Option(metavar="NAMES")] = "bleu,chrf",
    tokenize: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="none, 13a, intl, char, zh or ja-mecab. By default, the language's usual one.",
        ),
    ] = None,
    lowercase: Annotated[bool, Option("--lowercase", help="Ignore case.")] = False,
    as_json: options.Json = False,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
) -> None:
    """Score translations with BLEU and chrF, as sacreBLEU does."""
    from bleuprint.api.scoring import Reading, score_files

    names = [name.strip().lower() for name in metrics.split(",")]
    reading = Reading(source_lang, target_lang, source_column, target_column)
    results = score_files(hypotheses or [], references, reading, names, tokenize, lowercase)
    if as_json:
        print(json.dumps(results, indent=2, ensure_ascii=False))
        return
    for result in results:
        for name in names:
            label = f"{result['file']}  " if len(results) > 1 else ""
            print(
                f"{label}{ {'bleu': 'BLEU', 'chrf': 'chrF'}[name] } {result[name]:.2f}  {result[f'{name}_signature']}"
            )


def data(
    names: Annotated[list[str], Argument(metavar="DATA...", help=options.DATA)],
    valid: options.Valid = None,
    test: options.Test = None,
    assignments: options.Set = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
) -> None:
    """Print data as JSON lines, as training would read it, with an account of what was left out."""
    from bleuprint.api.reading import Reading, json_line, read_and_tell

    reading = Reading(source_lang, target_lang, source_column, target_column)
    others = {"valid": valid or [], "test": test or []}
    for example in read_and_tell(names, others, reading, options.parse_settings(assignments)):
        print(json_line(example._asdict()))
