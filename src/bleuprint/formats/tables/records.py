"""Records with named fields to examples, for JSON and Parquet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, ReadOptions, ReadReport, SourceText
from bleuprint.formats.tables.column_choice import ColumnChoice
from bleuprint.formats.tables.headers import ROWS_SAMPLED, Row


def read_records(
    path: Path, records: Iterable[tuple[int, Any]], options: ReadOptions, report: ReadReport
) -> Iterator[Example]:
    """`records` come with their lines. The usual fields of the first ones are the columns."""
    flat = ((line, _fields(path, line, record)) for line, record in records)
    if not (top := list(islice(flat, ROWS_SAMPLED))):
        return
    header = Row(top[0][0], list(Counter(tuple(fields) for _, fields in top).most_common(1)[0][0]))
    rows = [Row(line, [_sample(fields.get(name)) for name in header.cells]) for line, fields in top]
    chooser = ColumnChoice(path, header, rows, options, report)
    source, targets = chooser.by_name(in_order=False)
    context = None if chooser.context is None else header.cells[chooser.context]
    columns = [header.cells[index] for index in (source, *targets)]
    for line, fields in chain(top, flat):
        by_name = {name.lower(): value for name, value in fields.items()}
        sources, *rest = (_texts(path, line, name, by_name.get(name.lower())) for name in columns)
        if len(sources) > 1:
            raise InputError(path, f"the field {columns[0]} must be one text, not a list", line)
        text = (
            "".join(sources)
            if context is None
            else SourceText("".join(sources), _sample(fields.get(context)) or None)
        )
        yield Example(text, tuple(text for texts in rest for text in texts))


def _fields(path: Path, line: int, record: Any) -> Mapping[str, Any]:
    if not isinstance(record, Mapping):
        raise InputError(path, "each record must be an object with a source and a target", line)
    # Hugging Face's data sets hold the languages under `translation`.
    fields: Mapping[str, Any] = (
        record["translation"] if isinstance(record.get("translation"), Mapping) else record
    )
    return fields


def _sample(value: Any) -> str:
    first = value[0] if isinstance(value, list) and value else value
    return str(first) if isinstance(first, str | int | float) else ""


def _texts(path: Path, line: int, name: str, value: Any) -> list[str]:
    values = [item for item in (value if isinstance(value, list) else [value]) if item is not None]
    if not all(isinstance(item, str | int | float) for item in values):
        raise InputError(path, f"the field {name} must be text, or a list of texts", line)
    texts = list(map(str, values))
    try:
        "".join(texts).encode()
    except UnicodeError:
        raise InputError(path, f"the field {name} holds half of a surrogate pair", line) from None
    return texts
