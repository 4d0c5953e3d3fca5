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
    search: options.Search = None,
    beam_size: options.BeamSize = None,
    n_best: options.NBest = None,
    batch_size: options.BatchSize = None,
    max_length: options.MaxLength = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
    strict: Annotated[
        bool, Option("--strict", help="Leave outputs with findings empty, and fail if there are any.")
    ] = False,
    trace: Annotated[
        Path | None, Option(metavar="FILE.svg", help="Draw the first line's search trees.")
    ] = None,
    memory: options.Memory = None,
    no_memory: options.NoMemory = False,
    glossary: options.Glossary = None,
    prompt: options.Prompt = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    encoding: options.Encoding = None,
    device: options.Device = None,
    precision: options.Precision = "float32",
) -> None:
    """Translate lines of text, or fill the gaps in a catalog."""
    from bleuprint.api.translate import Output, translate_file
    from bleuprint.formats.reading import files_of
    from bleuprint.runs.folder import Run
    from bleuprint.translation.loading import load_generator

    settings = options.parse_settings(
        assignments,
        search=search,
        beam_size=beam_size,
        n_best=n_best,
        batch_size=batch_size,
        max_length=max_length,
    )

    def load(source: str | None, target: str | None) -> Any:
        return load_generator(
            model,
            source_lang=source_lang or source,
            target_lang=target_lang or target,
            device=device,
            precision=precision,
            memory=options.memory_choice(memory, no_memory),
            glossary=glossary,
            prompt=prompt,
        )

    named = (path for name in (*(memory or ()), *(glossary or ())) for path in files_of(name))
    inputs = [*Run(Path(model)).files(), *named]
    translate_file(load, inputs, file, encoding, Output(output, as_json, trace, strict), settings)
