"""The commands that print text: translations, captions and data."""

from pathlib import Path
from typing import Annotated, Any, Literal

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
    search: options.Search = None,
    beam_size: options.BeamSize = None,
    n_best: options.NBest = None,
    batch_size: options.BatchSize = None,
    max_length: options.MaxLength = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
    trace: Annotated[
        Path | None, Option(metavar="FILE.svg", help="Draw the first line's search trees.")
    ] = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    device: options.Device = None,
    precision: options.Precision = "float32",
) -> None:
    """Translate lines of text, or fill the gaps in a catalog."""
    import bleuprint
    from bleuprint.api.translate import Output, translate_file

    settings = options.parse_settings(
        assignments,
        search=search,
        beam_size=beam_size,
        n_best=n_best,
        batch_size=batch_size,
        max_length=max_length,
    )

    def load(source: str | None, target: str | None) -> Any:
        return bleuprint.load(
            model,
            source_lang=source_lang or source,
            target_lang=target_lang or target,
            device=device,
            precision=precision,
        )

    translate_file(load, file, Output(output, as_json, trace), settings)


def caption(
    model: options.Model,
    places: Annotated[list[Path], Argument(metavar="IMAGE_OR_FOLDER...")],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="FILE.csv, FILE.json (COCO's results) or FILE.html."),
    ] = None,
    search: options.Search = None,
    beam_size: options.BeamSize = None,
    n_best: options.NBest = None,
    batch_size: options.BatchSize = None,
    max_length: options.MaxLength = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Leave out missing and damaged photos.")] = False,
    device: options.Device = None,
    precision: options.Precision = "float32",
) -> None:
    """Caption photos, and folders of them."""
    import bleuprint
    from bleuprint.api.caption import caption_files

    settings = options.parse_settings(
        assignments,
        search=search,
        beam_size=beam_size,
        n_best=n_best,
        batch_size=batch_size,
        max_length=max_length,
    )
    caption_files(
        bleuprint.load(model, device=device, precision=precision), places, output, as_json, skip_bad, settings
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
    images: options.Images = None,
    split: Annotated[
        Literal["train", "valid", "test"] | None, Option(help="One part of a file that divides itself.")
    ] = None,
) -> None:
    """Print data as JSON lines, as training would read it, with an account of what was left out."""
    from bleuprint.api.data import Reading, Split, json_line, read_and_tell

    reading = Reading(source_lang, target_lang, source_column, target_column, images, split)
    others: dict[Split, list[str]] = {"valid": valid or [], "test": test or []}
    for example in read_and_tell(names, others, reading, options.parse_settings(assignments)):
        print(json_line(example._asdict()))
