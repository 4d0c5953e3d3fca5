"""`bleuprint.learn` and `bleuprint.export_memory`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from bleuprint.checkpoints.folders import CAPTIONER_FILE, trained_languages
from bleuprint.console import Console
from bleuprint.data.screening import screen
from bleuprint.errors import BleuprintError, InputError
from bleuprint.files import atomic_file, check_output
from bleuprint.formats.corpora import tmx
from bleuprint.formats.examples import Example, ReadOptions, ReadReport
from bleuprint.formats.safe_xml import FORBIDDEN
from bleuprint.memory.files import MEMORY_SUFFIXES, given_examples, read_for_memory
from bleuprint.memory.pair import StoredPair, stored_pairs
from bleuprint.memory.store import Languages, Store
from bleuprint.recipes.loading import load_recipe
from bleuprint.runs.folder import Run

Name = str | os.PathLike[str]

_MOST_SHOWN = 5


def learn(
    run: Name,
    data: Name | Iterable[Name] | Iterable[Sequence[str] | Example],
    forget: bool = False,
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
    encoding: str | None = None,
    quiet: bool = False,
) -> int:
    """Add corrections to a memory: all of them, or on an error none. Returns how many pairs were added or removed.

    Args:
        run: A run folder, or a memory file such as `team.sqlite`. The memory is made if there is none.
        data: Data by name, or pairs: `(source, target)` or `(source, target, context)`.
        forget: Remove these pairs instead.
        source_lang, target_lang, source_column, target_column, encoding: As for `bleuprint.read`.
        quiet: Print nothing.
    """
    console, (store, known) = Console(quiet), _memory_at(Path(run), must_exist=forget)
    languages = source_lang or known[0], target_lang or known[1]
    options, report = ReadOptions(*languages, source_column, target_column, encoding=encoding), ReadReport()
    report.source_lang, report.target_lang = languages
    batches = _batches(data, options, report)
    if not forget:
        batches = ((file, screen(examples, report, file)) for file, examples in batches)
    file, examples = next(batches)
    first = (
        file,
        chain(list(islice(examples, 1)), examples),
    )  # data that is refused leaves no new memory behind
    count, unaffected = 0, list[StoredPair]()
    with store.writing() as memory:
        memory.claim(known)
        for file, examples in chain([first], batches):
            memory.claim((report.source_lang, report.target_lang))
            if forget:
                done, others = memory.forget(stored_pairs(examples))
            else:
                done, others = memory.correct(examples, file)
            count, unaffected = count + done, unaffected + others
        if not report.kept:
            raise BleuprintError(
                f"there are no pairs to {'forget' if forget else 'learn'}: {report.summary()}"
            )
        total = len(memory)
    console.summarize("read", report)
    if unaffected:
        what = "not in the memory" if forget else "unchanged since a later correction, which stays"
        shown = ", ".join(f"{pair.source!r} as {pair.target!r}" for pair in unaffected[:_MOST_SHOWN])
        console.info(f"{len(unaffected):,} {what}: {shown}")
    verb = "Removed" if forget else "Learnt"
    console.info(f"{verb} {count:,}; {store.path} holds {total:,} pair{'s' * (total != 1)}.")
    return count


def export_memory(
    run: Name,
    out: Name,
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    quiet: bool = False,
) -> None:
    """Write a memory as TMX, the oldest pair first.

    Args:
        run: A run folder or a memory file.
        out: The TMX file.
        source_lang, target_lang: For a memory whose data named no languages.
        quiet: Print nothing.
    """
    console, (store, known) = Console(quiet), _memory_at(Path(run), must_exist=True)
    check_output(Path(out), [Path(run), *Run(Path(run)).files()])
    source_lang, target_lang = source_lang or known[0], target_lang or known[1]
    if not source_lang or not target_lang:
        raise InputError(
            run, "this memory names no languages, which TMX needs; give --source-lang and --target-lang"
        )
    with store.reading() as memory:
        memory.require((source_lang, target_lang))
        with atomic_file(Path(out)) as draft:
            tmx.write(draft, map(StoredPair.as_example, memory), (source_lang, target_lang), by_machine=False)
        if altered := sum(any(FORBIDDEN.search(text or "") for text in pair[:3]) for pair in memory):
            console.warn(
                f"{altered:,} pairs hold a control character that XML forbids; it was written as a space"
            )
        console.info(f"Wrote {len(memory):,} pairs to {out}.")


def _memory_at(path: Path, must_exist: bool) -> tuple[Store, Languages]:
    """With the languages that it is known to have."""
    languages: Languages = (None, None)
    if path.is_dir():
        run = Run(path)
        if not run.log:
            advice = "name its run folder, or a memory file such as team.sqlite, which `--memory` takes"
            raise InputError(path, f"this is no run, and a model folder never holds a memory; {advice}")
        recipe = load_recipe(run.recipe, {})
        if (run.model / CAPTIONER_FILE).exists():
            raise InputError(path, "this run captions photos, and a memory holds pairs of texts")
        languages = (
            trained_languages(run)
            if run.model.exists()
            else (recipe.data.source_lang, recipe.data.target_lang)
        )
        path = run.memory
    elif not Store.is_at(path) and path.suffix not in MEMORY_SUFFIXES:
        raise InputError(path, "this is neither a run folder nor a memory file, whose name ends in .sqlite")
    if must_exist and not path.exists():
        raise InputError(path, "there is no such memory")
    with (store := Store(path)).reading() as memory:
        stored = memory.languages
    return store, (stored[0] or languages[0], stored[1] or languages[1])


def _batches(
    data: Any, options: ReadOptions, report: ReadReport
) -> Iterator[tuple[str | None, Iterator[Example]]]:
    """The examples of each name in turn, with its full path; or the caller's own pairs, with None."""
    items: Iterator[Any] = iter(data if isinstance(data, Iterable) and not isinstance(data, str) else [data])
    first = list(islice(items, 1))
    if not (first and isinstance(first[0], str | os.PathLike)):
        yield None, given_examples(chain(first, items), report)
        return
    for name in map(os.fspath, chain(first, items)):
        yield os.path.realpath(name), read_for_memory([name], options, report)[0]
