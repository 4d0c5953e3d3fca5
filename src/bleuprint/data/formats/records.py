"""Records with named fields to examples, for JSON and Parquet."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bleuprint.data.examples import Example, ReadOptions, ReadReport
from bleuprint.data.formats.table import Row, choose_columns
from bleuprint.errors import InputError


def read_records(
    path: Path, records: Iterable[tuple[int, Any]], options: ReadOptions, report: ReadReport
) -> Iterator[Example]:
    """`records` come with their lines. The first one's fields are the columns."""
    columns: list[str] = []
    for line, record in records:
        if not isinstance(record, Mapping):
            raise InputError(path, "each record must be an object with a source and a target", line)
        # Hugging Face's data sets hold the languages under `translation`.
        fields = record["translation"] if isinstance(record.get("translation"), Mapping) else record
        if not columns:
            names = list(fields)
            source, targets = choose_columns(path, Row(line, names), options, report)
            columns = [names[index] for index in (source, *targets)]
        by_name = {name.lower(): value for name, value in fields.items()}
        sources, *rest = (_texts(path, line, name, by_name.get(name.lower())) for name in columns)
        if len(sources) > 1:
            raise InputError(path, f"the field {columns[0]} must be one text, not a list", line)
        yield Example("".join(sources), tuple(text for texts in rest for text in texts))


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
