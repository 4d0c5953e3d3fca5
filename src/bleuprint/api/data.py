"""`bleuprint.read`, and the summary behind `bleuprint data`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from bleuprint.api.arguments import Data, as_name, as_names
from bleuprint.console import Console
from bleuprint.data.cleaning import Cleaning
from bleuprint.data.tasks import TRANSLATION, task_of
from bleuprint.errors import BleuprintError, InputError, unknown
from bleuprint.formats.examples import Example, ReadOptions, Split
from bleuprint.formats.reading import open_data


def read(
    data: Data,
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
    images: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    split: Split | None = None,
) -> Iterator[Example]:
    """The examples in any data that `train` reads, each with a `source` and its `targets`.

    Args:
        data: A file, a folder, a prefix or two files joined by a comma; or a list of those.
        source_lang, target_lang: The direction, where the data leaves a choice.
        source_column, target_column: A table's columns, by name or by number from 1.
        images: The folder of the photos, if it is not that of their captions.
        encoding: That of files that are not Unicode. By default, it is detected.
        split: One part of a file with predefined splits.
    """
    if split not in (None, *get_args(Split)):
        raise BleuprintError(unknown("split", str(split), get_args(Split)))
    options = ReadOptions(
        source_lang, target_lang, source_column, target_column, as_name(images), split, encoding=encoding
    )
    return open_data(as_names(data), options)[0]


def read_and_summarize(
    names: Sequence[str],
    held_out: Mapping[Split, Sequence[str]],
    options: ReadOptions,
    settings: Mapping[str, Any],
) -> Iterator[Example]:
    """The cleaned examples of `names`; then a summary of them, and of their overlap with the other splits."""
    if stray := [key for key in settings if not key.startswith("cleaning.")]:
        raise BleuprintError(f"{stray[0]}: only the settings under `cleaning.` apply here")
    cleaning = Cleaning.parse({key.removeprefix("cleaning."): value for key, value in settings.items()})
    examples, report = open_data(names, options)
    options = replace(options, source_lang=report.source_lang, target_lang=report.target_lang)
    others = {
        split: open_data(data, replace(options, split=split)) for split, data in held_out.items() if data
    }
    key = TRANSLATION.key  # photos go by their names here, since they need not be there
    keys = {split: [key(example.source) for example in found] for split, (found, _) in others.items()}
    task, unseen, missing = task_of(report), set[int]().union(*keys.values()), []
    for example in cleaning.clean(examples, report):
        if task.sources_are_files and not os.path.isfile(example.source):  # noqa: PTH113 (it bears any name)
            missing.append(example.source)
        if unseen:
            unseen.discard(key(example.source))
        yield task.rewritten(example, cleaning)
    if not report.kept:
        raise InputError(", ".join(names), f"nothing to use: {report.summary()}")
    if missing:
        report.warn(f"{len(missing):,} of the photos are not there, such as {missing[0]}; see --images")
    console = Console()
    console.summarize(", ".join(names), report)
    for split, (_, other) in others.items():
        console.summarize(split, other)
        console.info(
            f"{split}: {sum(key not in unseen for key in keys[split]):,} sources are also in the training data"
        )
    if len(keys) == 2:
        console.info(f"valid and test share {len(set(keys['valid']) & set(keys['test'])):,} sources")
