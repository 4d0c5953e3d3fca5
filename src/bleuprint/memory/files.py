"""From the user's files and lists to the examples that a memory takes."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

from bleuprint.errors import BleuprintError, InputError, unknown
from bleuprint.formats.examples import Example, ReadOptions, ReadReport, SourceText
from bleuprint.formats.reading import open_data
from bleuprint.formats.side_files import reading_side_file, warn_of_side_file
from bleuprint.memory.pair import stored_pairs
from bleuprint.memory.retrieval import Memory
from bleuprint.memory.store import MEMORY_FILE, Languages, Store

Memories = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | Literal[False] | None
Matches = Literal["close", "exact"]

MEMORY_SUFFIXES = (".sqlite", ".sqlite3", ".db")


def read_for_memory(
    names: Sequence[str], options: ReadOptions, report: ReadReport | None = None
) -> tuple[Iterator[Example], ReadReport]:
    examples, report = open_data(names, replace(options, every_plural_form=True), report)
    if report.photos:
        raise InputError(", ".join(names), "these are captions of photos, and a memory holds pairs of texts")
    return examples, report


def given_examples(pairs: Iterable[Any], report: ReadReport) -> Iterator[Example]:
    """From a caller's `(source, target)`, `(source, target, context)` or examples."""
    for number, pair in enumerate(pairs, start=1):
        report.kept += 1
        if isinstance(pair, Example):
            yield pair
            continue
        sound = isinstance(pair, tuple | list) and len(pair) in (2, 3)
        if not (sound and all(isinstance(text, str) and text.strip() for text in pair[:2])):
            raise BleuprintError(f"pair {number} must be a source and a target, both with text, not {pair!r}")
        context = pair[2] if len(pair) == 3 else None
        if not isinstance(context, str | None) or re.search("[\ud800-\udfff]", "".join(filter(None, pair))):
            raise BleuprintError(f"pair {number} holds something other than Unicode text: {pair!r}")
        yield Example(SourceText(pair[0].strip(), context or None), (pair[1].strip(),))


@reading_side_file()
def open_store(name: str | os.PathLike[str], languages: Languages) -> Store:
    """A memory file is read in place. Any other data is copied into a temporary memory."""
    if Store.is_at(Path(name)) or (Path(name).suffix in MEMORY_SUFFIXES and Path(name).is_file()):
        return Store(Path(name))
    examples, report = read_for_memory([os.fspath(name)], ReadOptions(*languages))
    store = Store.of(stored_pairs(examples))
    if not report.kept:
        raise InputError(name, f"nothing for a memory: {report.summary()}")
    warn_of_side_file(name, report)
    return store


def open_memory(model: Path, given: Memories, languages: Languages, matches: Matches) -> Memory | None:
    """That of `model`, if it is a run, with those that are `given`."""
    if matches not in get_args(Matches):
        raise BleuprintError(unknown("kind of matches", matches, get_args(Matches)))
    if given is False:
        return None
    names = [given] if isinstance(given, str | os.PathLike) else list(given or ())
    # A run's memory may be made while this model is loaded.
    stores = [Store(model.absolute() / MEMORY_FILE)] if (model / "model").is_dir() else []
    stores += (open_store(name, languages) for name in names)
    memory = Memory(stores, languages, has_close_matches=matches == "close")
    with memory.open():  # which refuses a damaged one, or one of other languages
        return memory if stores else None
