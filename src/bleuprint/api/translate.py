"""The files behind `bleuprint translate`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.chunks import in_chunks
from bleuprint.console import Console
from bleuprint.data.tasks import TRANSLATION
from bleuprint.errors import BleuprintError, InputError
from bleuprint.files import atomic_file, check_output, text_output
from bleuprint.formats.catalogs.catalog import Catalog, open_catalog
from bleuprint.formats.corpora import tmx
from bleuprint.formats.corpora.plain import read_texts
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io import stdin
from bleuprint.formats.io.containers import STANDARD_INPUT
from bleuprint.formats.io.lines import DataFile
from bleuprint.stored import json_line
from bleuprint.tokenization.tokenizer import one_line
from bleuprint.translation.generator import Generator
from bleuprint.translation.streaming import Entry, FileTranslator, fill_gap
from bleuprint.translation.summary import Summary
from bleuprint.translation.tracing import write_trace
from bleuprint.translation.translation import Translation
from bleuprint.translation.translator import Translator

_Results = Iterable[tuple[Entry, Translation]]


@dataclass(frozen=True)
class Output:
    path: Path | None
    as_json: bool
    trace: Path | None
    strict: bool
    """An output with findings stays empty."""

    @property
    def is_tmx(self) -> bool:
        return self.path is not None and self.path.suffix.lower() == ".tmx"

    def withholds(self, translation: Translation) -> bool:
        return self.strict and bool(translation.findings)


def translate_file(
    load: Callable[[str | None, str | None], Generator],
    model_inputs: list[Path],
    file: Path | None,
    encoding: str | None,
    output: Output,
    settings: dict[str, Any],
) -> None:
    """`load` opens the model, given the languages that the file names. It reads the files in `model_inputs`."""
    path = STANDARD_INPUT if file is None or file == Path("-") else file
    report, console = ReadReport(), Console()
    data = None if path == STANDARD_INPUT and stdin.is_plain_text() else DataFile(path, encoding)
    catalog = open_catalog(data, report) if data else None
    _check(output, Path("/dev/stdin") if path == STANDARD_INPUT else path, model_inputs, catalog is not None)
    model = load(*catalog.languages if catalog else (None, None))
    model.require(TRANSLATION, "translate text")
    model.generate([], **settings)  # faulty settings are refused before any output
    assert isinstance(model, Translator)
    summary = Summary(console, "text" if catalog else "line")
    translator = FileTranslator(model, settings, path, summary)
    if catalog is not None:
        results = translator.gaps(catalog.find_gaps(model.config.target_lang))
    else:
        chunks = (
            in_chunks(read_texts(data, report), translator.chunk_size)
            if data
            else stdin.arriving_lines(report, encoding=encoding)
        )
        if output.trace is not None:
            chunks = chain([first := next(chunks, [])], chunks)
            write_trace(model, "".join(first[:1]), settings, output.trace)
        results = translator.lines(chunks)
    if output.is_tmx:
        _write_tmx(results, output, model.config)
    elif catalog is not None and (output.path or not output.as_json):
        _write_catalog(results, output, catalog, console)
    else:
        _write_lines(results, output, int(settings.get("n_best", 1)))
    console.notify(report)
    summary.print()
    if output.strict and summary.flagged:
        raise BleuprintError(f"--strict left {summary.flagged:,} of {summary.count:,} {summary.noun}s empty")


def _check(output: Output, source: Path, model_inputs: list[Path], is_catalog: bool) -> None:
    fills_in_place = is_catalog and not output.is_tmx
    check_output(output.path, model_inputs if fills_in_place else [source, *model_inputs])
    check_output(output.trace, [source, *model_inputs])
    if output.trace and is_catalog:
        raise InputError(source, "--trace applies to lines of text, not to a catalog")
    if output.trace and output.path and output.path.resolve() == output.trace.resolve():
        raise InputError(output.path, "-o and --trace name the same file")


def _as_json(entry: Entry, translation: Translation, output: Output) -> str:
    place = {"line": entry.line} | ({"place": entry.gap.place} if entry.gap else {})
    return json_line(translation.as_dict() | place | ({"text": ""} if output.withholds(translation) else {}))


def _echoed(results: _Results, output: Output) -> Iterator[tuple[Entry, Translation]]:
    """Where `-o` has a format of its own, `--json` goes to standard output."""
    for entry, translation in results:
        if output.as_json:
            print(_as_json(entry, translation, output), flush=True)
        yield entry, translation


def _write_lines(results: _Results, output: Output, n_best: int) -> None:
    """Plain output has exactly `n_best` lines for each line in, blank ones where the search found fewer."""
    with text_output(output.path) as file:
        for entry, translation in results:
            if output.as_json:
                print(_as_json(entry, translation, output), file=file, flush=True)
            else:
                texts = (
                    []
                    if output.withholds(translation)
                    else [_on_one_line(found.text) for found in translation.hypotheses]
                )
                print(*texts, *[""] * (n_best - len(texts)), sep="\n", file=file, flush=True)


def _on_one_line(text: str) -> str:
    """Indentation and tabs stay, unless the text holds something that a reader might take for a line break."""
    return text if text.splitlines() == [text] else one_line(text)


def _write_catalog(results: _Results, output: Output, catalog: Catalog, console: Console) -> None:
    with text_output(output.path) as file:
        filled = [
            fill_gap(catalog, gap, [translation for _, translation in forms], output.strict)
            for gap, forms in groupby(_echoed(results, output), key=lambda result: result[0].gap)
            if gap is not None
        ]
        file.write(catalog.write().decode())
    empty = filled.count(False)
    console.info(
        f"{sum(filled):,} of {len(filled):,} missing entries were filled and marked for review; {empty:,} stay empty."
    )
    if output.strict and empty:
        raise BleuprintError(f"--strict left {empty:,} of {len(filled):,} entries empty")


def _write_tmx(results: _Results, output: Output, config: ModelConfig) -> None:
    assert output.path is not None
    if not config.source_lang or not config.target_lang:
        raise InputError(output.path, "a translation memory needs --source-lang and --target-lang")
    kept = (
        found for _, found in _echoed(results, output) if found.source.strip() and not output.withholds(found)
    )
    with atomic_file(output.path) as draft:
        tmx.write(
            draft,
            ((found.source, found.text) for found in kept),
            (config.source_lang, config.target_lang),
            version("bleuprint"),
        )
