"""The files behind `bleuprint translate`."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from bleuprint.api.display import Display
from bleuprint.api.reading import json_line
from bleuprint.api.tracing import write_trace
from bleuprint.data.containers import STANDARD_INPUT
from bleuprint.data.corpus import in_chunks
from bleuprint.data.examples import Tally
from bleuprint.data.formats import gettext, tmx, xliff
from bleuprint.data.formats.plain import ONE_SIDED, read_texts
from bleuprint.data.kinds import Kind, kind_of
from bleuprint.errors import InputError
from bleuprint.files import replacing_file
from bleuprint.inference.generator import BATCH_SIZE, Generator
from bleuprint.inference.lines import TooLongError
from bleuprint.inference.translation import FLAGS, Translation
from bleuprint.text.tokenizer import one_line

Catalog = gettext.Catalog | xliff.Catalog

_CATALOGS: dict[Kind, type[Catalog]] = {Kind.PO: gettext.Catalog, Kind.XLIFF: xliff.Catalog}
_BATCHES_SORTED_TOGETHER = 16
_LINE_BREAK = re.compile(r"(\A\s+|\s*[\n\t]\s*|\s+\Z)")


@dataclass
class Account:
    """What happened to the lines, and the poster's analysis of what the search went back to."""

    lines: int = 0
    flags: Counter[str] = field(default_factory=Counter)
    first_flagged: dict[str, int] = field(default_factory=dict)
    steps_back: Counter[int] = field(default_factory=Counter)

    def add(self, translation: Translation) -> None:
        self.lines += 1
        self.flags.update(translation.flags)
        self.first_flagged = dict.fromkeys(translation.flags, self.lines) | self.first_flagged
        self.steps_back.update(translation.recovered)

    def tell(self, display: Display) -> None:
        for flag, meaning in FLAGS.items():
            if self.flags[flag]:
                display.warn(
                    f"{self.flags[flag]:,} of {self.lines:,} lines {meaning} (the first is {self.first_flagged[flag]})"
                )
        if recovered := self.steps_back.total():
            mean = sum(steps * count for steps, count in self.steps_back.items()) / recovered
            display.say(
                f"The search recovered {recovered / self.lines:.1f} hypotheses per line, "
                f"from {mean:.1f} steps back on average and {max(self.steps_back)} at most."
            )


@dataclass
class Translator:
    """A model with the user's search options, translating a stream in bounded memory."""

    generator: Generator
    options: dict[str, Any]
    """For `Generator.translations`."""
    display: Display
    account: Account = field(default_factory=Account)

    def stream(self, path: Path, texts: Iterable[str], at_once: bool = False) -> Iterator[Translation]:
        size = 1 if at_once else _BATCHES_SORTED_TOGETHER * self.options["batch_size"]
        for chunk in in_chunks(texts, size):
            try:
                translations = self.generator.translations(chunk, **self.options)
            except TooLongError as error:
                raise InputError(path, error.cause, self.account.lines + error.index + 1) from None
            for translation in translations:
                self.account.add(translation)
                yield translation

    def catalog(self, path: Path, catalog: Catalog) -> None:
        """Fill a catalog's gaps. A text's lines are translated one by one, and its spacing is kept."""
        splits = [[_LINE_BREAK.split(text) for text in texts] for texts in catalog.gaps]
        translations = self.stream(
            path, (line for texts in splits for parts in texts for line in parts[0::2])
        )
        empty = 0
        for number, texts in enumerate(splits):
            found = [[next(translations) for _ in parts[0::2]] for parts in texts]
            if any(
                "cut" in each.flags or (not each.text.strip() and each.source.strip())
                for own in found
                for each in own
            ):
                empty += 1
                continue
            for parts, own in zip(texts, found, strict=True):
                parts[0::2] = [each.text for each in own]
            catalog.fill(number, ["".join(parts) for parts in texts])
        filled = len(splits) - empty
        self.display.say(
            f"{filled:,} of {len(splits):,} missing entries were filled and marked for review; {empty:,} stay empty."
        )


def translate_file(
    load: Callable[[str | None, str | None], Generator],
    file: Path | None,
    output: Path | None,
    settings: dict[str, Any],
    as_json: bool,
    trace: Path | None,
) -> None:
    """`load` opens the model, given the languages that the file names."""
    path, tally, display = (
        STANDARD_INPUT if file in (None, Path("-")) else Path(file or ""),
        Tally(),
        Display(),
    )
    typed = path == STANDARD_INPUT and sys.stdin.isatty()
    kind = Kind.TEXT if typed else kind_of(path)
    catalog = _CATALOGS[kind](path, tally) if kind in _CATALOGS else None
    if catalog is None and kind not in (*ONE_SIDED, Kind.TABLE, Kind.JSON):
        raise InputError(path, f"this is {kind}; translate takes lines of text, PO or XLIFF")
    to_memory = output is not None and output.suffix.lower() == ".tmx"
    if output is not None and output.is_dir():
        raise InputError(output, "is a folder; -o takes a file")
    if catalog and (as_json or trace):
        raise InputError(path, "--json and --trace apply to lines of text, not to a catalog")
    generator = load(*catalog.languages if catalog else (None, None))
    options = {"batch_size": BATCH_SIZE, **settings}
    generator.translations([], **options)  # faulty settings are refused before any output
    translator, card = Translator(generator, options, display), generator.card
    if catalog is not None and not to_memory:
        translator.catalog(path, catalog)
        with text_output(output) as out:
            out.write(catalog.write(card.target_lang).decode())
    else:
        texts: Iterator[str] = (
            (line.rstrip("\n") for line in sys.stdin) if typed else read_texts(path, tally, card.source_lang)
        )
        if catalog is not None:
            texts = (text for own in catalog.gaps for text in own)
        if trace is not None:
            first = list(islice(texts, 1))
            write_trace(generator, "".join(first), settings, trace)
            texts = chain(first, texts)
        translations = translator.stream(path, texts, at_once=typed)
        if output is not None and to_memory:
            _write_memory(translations, output, card.source_lang, card.target_lang)
        else:
            with text_output(output) as out:
                write_lines(translations, out, int(settings.get("n_best", 1)), as_json)
    for note in tally.notes:
        display.warn(note)
    translator.account.tell(display)


def _write_memory(
    translations: Iterable[Translation], path: Path, source: str | None, target: str | None
) -> None:
    if not source or not target:
        raise InputError(path, "a translation memory needs --source-lang and --target-lang")
    with replacing_file(path) as draft:
        pairs = ((each.source, each.text) for each in translations if each.source.strip())
        tmx.write(draft, pairs, (source, target), version("bleuprint"))


def write_lines(translations: Iterable[Translation], file: TextIO, n_best: int, as_json: bool) -> None:
    """Plain output has exactly `n_best` lines for each line in, blank ones where the search found fewer."""
    for translation in translations:
        if as_json:
            record = {"text": translation.text, **asdict(translation), "flags": sorted(translation.flags)}
            print(json_line(record), file=file, flush=True)
        else:
            texts = [one_line(each.text) for each in translation.hypotheses]
            print(*texts, *[""] * (n_best - len(texts)), sep="\n", file=file, flush=True)


@contextmanager
def text_output(path: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that appears only when it is whole."""
    if path is None:
        yield sys.stdout
        return
    with replacing_file(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        yield file
