"""The files behind `bleuprint translate`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from bleuprint.console import Console
from bleuprint.data.examples import ReadReport
from bleuprint.data.formats import tmx
from bleuprint.data.formats.detect import FORMATS, format_of, imported
from bleuprint.data.formats.plain import read_texts
from bleuprint.data.io import stdin
from bleuprint.data.io.containers import STANDARD_INPUT
from bleuprint.data.io.lines import DataFile
from bleuprint.errors import InputError
from bleuprint.files import atomic_file, check_output, text_output
from bleuprint.inference.generator import Generator
from bleuprint.inference.streaming import Catalog, StreamTranslator
from bleuprint.inference.tracing import write_trace
from bleuprint.inference.translation import Translation
from bleuprint.runs.folder import Run
from bleuprint.stored import json_line
from bleuprint.text.tokenizer import one_line


@dataclass(frozen=True)
class Output:
    path: Path | None
    as_json: bool
    trace: Path | None

    @property
    def is_memory(self) -> bool:
        return self.path is not None and self.path.suffix.lower() == ".tmx"


def translate_file(
    model: str,
    load: Callable[[str | None, str | None], Generator],
    file: Path | None,
    output: Output,
    settings: dict[str, Any],
) -> None:
    """`load` opens the model, given the languages that the file names."""
    path = STANDARD_INPUT if file is None or file == Path("-") else file
    report, console = ReadReport(), Console()
    data = None if path == STANDARD_INPUT and stdin.is_plain_text() else DataFile(path)
    catalog = _catalog(data, report, output) if data else None
    inputs = [Path("/dev/stdin") if path == STANDARD_INPUT else path, *Run(Path(model)).files()]
    fills_in_place = catalog is not None and not output.is_memory
    check_output(output.path, inputs[fills_in_place:])
    check_output(output.trace, inputs)
    if output.path and output.trace and output.path.resolve() == output.trace.resolve():
        raise InputError(output.path, "-o and --trace name the same file")
    generator = load(*catalog.languages if catalog else (None, None))
    translator = StreamTranslator(generator, settings, path)
    generator.translations([], **translator.options)  # faulty settings are refused before any output
    if catalog is None:
        chunks = translator.in_chunks(read_texts(data, report)) if data else stdin.arriving_lines(report)
        _translate_lines(translator, chunks, output)
    elif output.is_memory:
        _translate_lines(translator, translator.in_chunks(chain.from_iterable(catalog.gaps)), output)
    else:
        filled, gaps = translator.fill(catalog), len(catalog.gaps)
        with text_output(output.path) as out:
            out.write(catalog.write(generator.config.target_lang).decode())
        console.info(
            f"{filled:,} of {gaps:,} missing entries were filled and marked for review; {gaps - filled:,} stay empty."
        )
    console.warn(*report.warnings)
    translator.summary.print(console)


def _catalog(file: DataFile, report: ReadReport, output: Output) -> Catalog | None:
    format = format_of(file)
    if format.side or format in (FORMATS["table"], FORMATS["json"]):
        return None
    if format.catalog is None:
        raise InputError(file.path, f"this is {format}; translate takes lines of text, PO or XLIFF")
    if output.as_json or output.trace:
        raise InputError(file.path, "--json and --trace apply to lines of text, not to a catalog")
    catalog: Catalog = imported(format.catalog)(file, report)
    return catalog


def _translate_lines(translator: StreamTranslator, chunks: Iterator[list[str]], output: Output) -> None:
    config = translator.generator.config
    if output.trace is not None:
        first = next(chunks, [])
        write_trace(translator.generator, "".join(first[:1]), translator.options, output.trace)
        chunks = chain([first], chunks)
    translations = translator.stream(chunks)
    if output.path is not None and output.is_memory:
        _write_memory(translations, output.path, config.source_lang, config.target_lang)
    else:
        with text_output(output.path) as out:
            _write_lines(translations, out, int(translator.options.get("n_best", 1)), output.as_json)


def _write_memory(
    translations: Iterable[Translation], path: Path, source: str | None, target: str | None
) -> None:
    if not source or not target:
        raise InputError(path, "a translation memory needs --source-lang and --target-lang")
    with atomic_file(path) as draft:
        pairs = ((each.source, each.text) for each in translations if each.source.strip())
        tmx.write(draft, pairs, (source, target), version("bleuprint"))


def _write_lines(translations: Iterable[Translation], file: TextIO, n_best: int, as_json: bool) -> None:
    """Plain output has exactly `n_best` lines for each line in, blank ones where the search found fewer."""
    for translation in translations:
        if as_json:
            print(json_line(translation.as_dict()), file=file, flush=True)
        else:
            texts = [one_line(each.text) for each in translation.hypotheses]
            print(*texts, *[""] * (n_best - len(texts)), sep="\n", file=file, flush=True)
