"""`bleuprint.read`, and the account behind `bleuprint data`."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from bleuprint.api.arguments import Data, as_name, as_names
from bleuprint.console import Display
from bleuprint.data.cleaning import Cleaning
from bleuprint.data.examples import Example, Reading, ReadReport, Split
from bleuprint.data.reading import read_examples
from bleuprint.data.survey import source_key
from bleuprint.errors import BleuprintError, InputError, unknown
from bleuprint.vision.decoding import Photo

__all__ = ["Reading", "Split", "json_line", "read", "read_and_tell"]

_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def json_line(values: Mapping[str, Any]) -> str:
    """Readable JSON on one line, also for readers that break lines where Unicode does."""
    return json.dumps(values, ensure_ascii=False).translate(_LINE_BREAKS)


def read(
    data: Data,
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
    images: str | os.PathLike[str] | None = None,
    split: Split | None = None,
) -> Iterator[Example]:
    """The examples in any data that `train` reads, each with a `source` and its `targets`."""
    if split not in (None, *get_args(Split)):
        raise BleuprintError(unknown("split", str(split), get_args(Split)))
    return read_examples(
        as_names(data),
        Reading(source_lang, target_lang, source_column, target_column, as_name(images), split),
    )


def read_and_tell(
    names: Sequence[str], others: Mapping[Split, Sequence[str]], reading: Reading, settings: Mapping[str, Any]
) -> Iterator[Example]:
    """The cleaned examples of `names`; then an account of them, and of their overlap with other splits."""
    if stray := [key for key in settings if not key.startswith("cleaning.")]:
        raise BleuprintError(f"{stray[0]}: only the settings under `cleaning.` apply here")
    cleaning = Cleaning.parse({key.removeprefix("cleaning."): value for key, value in settings.items()})
    readings = {
        split: replace(reading, split=split, report=ReadReport()) for split, own in others.items() if own
    }
    keys = {
        split: [source_key(example.source) for example in read_examples(others[split], own)]
        for split, own in readings.items()
    }
    unseen = {key for own in keys.values() for key in own}
    missing = []
    for example in cleaning.clean(read_examples(names, reading), reading.report):
        if reading.photos and not os.path.isfile(example.source):  # noqa: PTH113 (it bears any name)
            missing.append(example.source)
        if unseen:
            unseen.discard(source_key(example.source))
        yield cleaning.rewritten(
            example._replace(source=Photo(example.source)) if reading.photos else example
        )
    if not reading.report.kept:
        raise InputError(", ".join(names), f"nothing to use: {reading.report.summary()}")
    if missing:
        reading.report.warn(
            f"{len(missing):,} of the photos are not there, such as {missing[0]}; see --images"
        )
    display = Display()
    display.tell(", ".join(names), reading.report)
    for split, own in readings.items():
        display.tell(split, own.report)
        display.say(
            f"{split}: {sum(key not in unseen for key in keys[split]):,} sources are also in the training data"
        )
    if len(keys) == 2:
        display.say(f"valid and test share {len(set(keys['valid']) & set(keys['test'])):,} sources")
