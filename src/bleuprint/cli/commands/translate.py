from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bleuprint.cli import options
from bleuprint.errors import BleuprintError


@options.forwarded(**options.SEARCHING, n_best=options.NBest)
def translate(
    model: options.Model,
    file: Annotated[
        Path | None,
        Argument(metavar="FILE", help="Lines of text, a catalog or a document. By default, standard input."),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "-o",
            "--output",
            metavar="FILE",
            help="An existing catalog is merged into. FILE.tmx writes a translation memory.",
        ),
    ] = None,
    as_json: options.Json = False,
    strict: options.Strict = False,
    redo: options.Redo = False,
    trace: Annotated[
        Path | None,
        Option(metavar="FILE.svg", help="Draw the first line's search trees, and count what SQD recovered."),
    ] = None,
    memory: options.Memory = None,
    no_memory: options.NoMemory = False,
    matches: options.Matches = "close",
    glossary: options.Glossary = None,
    prompt: options.Prompt = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    encoding: options.Encoding = None,
    device: options.Device = None,
    precision: options.Precision = None,
    assignments: options.Set = None,
    **searching: Any,
) -> None:
    """Translate lines of text or a document, or fill the gaps in a catalog."""
    from bleuprint.api.translate import FileJob, Output
    from bleuprint.cli.file_reports import fail_if_left_empty, show_file, show_filled
    from bleuprint.cli.summary import Summary
    from bleuprint.console import Console
    from bleuprint.formats.examples import ReadReport
    from bleuprint.formats.io.containers import STANDARD_INPUT
    from bleuprint.projects.model_choice import ModelChoice

    loading = {"device": device, "precision": precision, "glossary": glossary, "prompt": prompt}
    choice = ModelChoice(
        model,
        loading | {"memory": options.memory_choice(memory, no_memory), "matches": matches},
        options.parse_settings(assignments, **searching),
    )
    source = STANDARD_INPUT if file is None or file == Path("-") else file
    console, reading = Console(), ReadReport()
    summary, wanted = Summary(console, "line"), Output(output, as_json, trace, strict, redo)
    report = FileJob(choice, source, (source_lang, target_lang), encoding, wanted, reading, summary).run()
    console.notify(reading)
    summary.print(with_recoveries=trace is not None)
    if report is not None:
        show_file(console, report)
        show_filled(console, [report])
        if strict:
            fail_if_left_empty([report])
    elif strict and summary.flagged:
        raise BleuprintError(f"--strict left {summary.flagged:,} of {summary.count:,} lines empty")
