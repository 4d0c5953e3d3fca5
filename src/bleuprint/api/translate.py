"""The files behind `bleuprint translate`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Protocol, TextIO

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checks.language import other_language
from bleuprint.chunks import in_chunks
from bleuprint.errors import InputError
from bleuprint.files import atomic_file, check_output, is_stream, text_output
from bleuprint.formats.apps.layouts import languages_in_names
from bleuprint.formats.catalogs.catalog import catalog_type, input_format
from bleuprint.formats.catalogs.entries import Catalog
from bleuprint.formats.catalogs.state import StateFiles
from bleuprint.formats.corpora import tmx
from bleuprint.formats.corpora.plain import read_texts
from bleuprint.formats.detect import imported
from bleuprint.formats.examples import Example, ReadReport
from bleuprint.formats.io import stdin
from bleuprint.formats.io.containers import STANDARD_INPUT
from bleuprint.formats.io.lines import DataFile
from bleuprint.languages.tags import english_name
from bleuprint.projects.filling import Filler, report_on
from bleuprint.projects.model_choice import ModelChoice
from bleuprint.projects.reports import FileReport
from bleuprint.projects.translated_file import Languages, TranslatedFile
from bleuprint.stored import json_line
from bleuprint.tokenization.tokenizer import one_line
from bleuprint.translation.filling import Draft
from bleuprint.translation.journal import journal_for
from bleuprint.translation.streaming import FileTranslator, Line
from bleuprint.translation.translation import Translation


@dataclass(frozen=True)
class Output:
    path: Path | None
    as_json: bool
    trace: Path | None
    strict: bool
    """An output with findings stays empty."""
    redo: bool
    """A catalog's unreviewed drafts are written again."""

    @property
    def is_tmx(self) -> bool:
        return self.path is not None and self.path.suffix.lower() == ".tmx"

    def withholds(self, translation: Translation) -> bool:
        return self.strict and bool(translation.findings)


class Listener(Protocol):
    """Hears of the work as it goes on."""

    resumed: int
    """How many texts an interrupted command had translated."""

    def warn(self, message: str) -> None: ...

    def add_line(self, path: Path, line: Line) -> None: ...


@dataclass(frozen=True)
class FileJob:
    model: ModelChoice
    source: Path
    languages: Languages
    encoding: str | None
    output: Output
    report: ReadReport
    listener: Listener

    def run(self) -> FileReport | None:
        """Only a catalog has a report."""
        is_arriving = self.source == STANDARD_INPUT and stdin.is_plain_text()
        data = None if is_arriving else DataFile(self.source, self.encoding)
        kind = catalog_type(data) if data else None
        self._check_outputs(kind)
        if kind is not None:
            return self._fill(kind)
        self._translate_lines(data)
        return None

    def _check_outputs(self, kind: type[Catalog] | None) -> None:
        path, trace = self.output.path, self.output.trace
        inputs = [Path("/dev/stdin") if self.source == STANDARD_INPUT else self.source, *self.model.inputs]
        may_fill_in_place = kind is not None and kind.is_bilingual and not self.output.is_tmx
        check_output(path, self.model.inputs if may_fill_in_place else inputs)
        check_output(trace, inputs)
        if trace and kind is not None:
            raise InputError(self.source, "--trace applies to lines of text, not to a catalog")
        if trace and path and path.resolve() == trace.resolve():
            raise InputError(path, "-o and --trace name the same file")
        if path and not (kind and kind.has_keys) and _holds_translations(path):
            raise InputError(path, "this would overwrite a catalog and its translations; choose another name")

    def _translate_lines(self, data: DataFile | None) -> None:
        model, path = self.model.load(self.languages), self.output.path
        if model.memory is None or data is None:  # a faulty model is refused before any input is waited for
            model.load()
        files = FileTranslator(model, self.source)
        if data:
            chunks = in_chunks(read_texts(data, self.report), files.chunk_size)
        else:
            chunks = stdin.arriving_lines(self.report, encoding=self.encoding)
        chunks = chain([first := next(chunks, [])], chunks)
        self._check_source_language(first, model.config)
        if self.output.trace is not None:
            from bleuprint.translation.tracing import write_trace  # it imports torch

            write_trace(model.loaded, "".join(first[:1]), self.model.settings, self.output.trace)
        with ExitStack() as stack:
            # The output is opened first, since it keeps a second command away from the journal.
            out = (
                self._open_tmx(stack, model.config)
                if self.output.is_tmx
                else stack.enter_context(text_output(path))
            )
            if path and not is_stream(path):
                files = replace(
                    files, journal=stack.enter_context(journal_for(path, self.model.setup(model)))
                )
            lines = self._heard(files.lines(chunks))
            if isinstance(out, Path):
                _write_tmx(lines, self.output, out, model.config)
            else:
                _write_lines(lines, self.output, out, int(self.model.settings.get("n_best", 1)))
        self.listener.resumed = files.journal.resumed if files.journal else 0

    def _fill(self, kind: type[Catalog]) -> FileReport:
        output, states = self.output, StateFiles()
        file = TranslatedFile(
            kind, self.source, None if output.is_tmx else output.path, self.languages, self.encoding
        )
        if output.path and not kind.is_bilingual:
            names = languages_in_names(self.source, output.path)
            file = replace(file, languages=(self.languages[0] or names[0], self.languages[1] or names[1]))
        tracked = file.open(states, self.report)
        named = tracked.catalog.languages
        model = self.model.load((file.languages[0] or named[0], file.languages[1] or named[1]))
        if (languages := (model.config.source_lang, model.config.target_lang)) != file.languages:
            file = replace(file, languages=languages)
            tracked = file.open(states, self.report)
        sources = (source for entry in tracked.due(output.redo) for source in entry.sources)
        self._check_source_language(sources, model.config)
        filler = Filler(
            model,
            self.model.setup(model),
            output.strict,
            output.redo,
            self.model.has_close_matches,
        )
        if self.model.uses_memory:
            filler = filler.with_memory_of([tracked])
        if file.target is not None:
            report, drafts, self.listener.resumed = filler.fill(file, tracked, states)
            states.save()
            _echo(_lines_of(drafts), output)
            return report
        drafts = filler.drafts(tracked, tracked.due(output.redo))
        with ExitStack() as stack:
            if output.is_tmx:
                _write_tmx(_lines_of(drafts), output, self._open_tmx(stack, model.config), model.config)
            elif output.as_json:
                _echo(_lines_of(drafts), output)
            else:
                content = tracked.catalog.write({draft.entry.key: draft.edit for draft in drafts})
                stack.enter_context(text_output(None)).buffer.write(content)
        return report_on(tracked, drafts)

    def _open_tmx(self, stack: ExitStack, config: ModelConfig) -> Path:
        assert self.output.path is not None
        if not config.source_lang or not config.target_lang:
            raise InputError(self.output.path, "a translation memory needs --source-lang and --target-lang")
        return stack.enter_context(atomic_file(self.output.path))

    def _check_source_language(self, texts: Iterable[str], config: ModelConfig) -> None:
        if found := other_language(texts, config.source_lang):
            self.listener.warn(
                f"{self.source} seems to be in {english_name(found)}, not in {config.source_lang}"
            )

    def _heard(self, lines: Iterable[Line]) -> Iterator[Line]:
        for line in lines:
            self.listener.add_line(self.source, line)
            yield line


def _holds_translations(path: Path) -> bool:
    """Whether it is a catalog in the format that its name says. JSON may be an earlier output of `--json`."""
    if is_stream(path) or not path.is_file() or not path.stat().st_size:
        return False
    format = input_format(DataFile(path))
    return bool(format.catalog and imported(format.catalog).has_keys and format.detect(DataFile(path)))


def _lines_of(drafts: Sequence[Draft]) -> Iterator[Line]:
    for draft in drafts:
        for translation in draft.translations:
            yield Line(draft.entry.source_line, translation, draft.entry.label or draft.entry.key)


def _as_json(line: Line, output: Output) -> str:
    values = line.translation.as_dict() | {"line": line.number}
    if line.label:
        values["place"] = line.label
    if output.withholds(line.translation):
        values["text"] = ""
    return json_line(values)


def _echo(lines: Iterable[Line], output: Output) -> None:
    """Where `-o` has a format of its own, `--json` goes to standard output."""
    if output.as_json:
        with text_output(None) as file:
            _write_lines(lines, output, file, 1)


def _write_lines(lines: Iterable[Line], output: Output, file: TextIO, n_best: int) -> None:
    """Plain output has exactly `n_best` lines for each line in, blank ones where the search found fewer."""
    for line in lines:
        if output.as_json:
            print(_as_json(line, output), file=file, flush=True)
            continue
        hypotheses = () if output.withholds(line.translation) else line.translation.hypotheses
        texts = [_on_one_line(found.text) for found in hypotheses]
        print(*texts, *[""] * (n_best - len(texts)), sep="\n", file=file, flush=True)


def _on_one_line(text: str) -> str:
    """Indentation and tabs stay, unless the text holds something that a reader might take for a line break."""
    return text if text.splitlines() == [text] else one_line(text)


def _write_tmx(lines: Iterable[Line], output: Output, path: Path, config: ModelConfig) -> None:
    def pairs() -> Iterator[Example]:
        for line in lines:
            _echo([line], output)
            if line.translation.source.strip() and not output.withholds(line.translation):
                yield Example(line.translation.source, (line.translation.text,))

    assert config.source_lang and config.target_lang
    tmx.write(path, pairs(), (config.source_lang, config.target_lang), by_machine=True)
