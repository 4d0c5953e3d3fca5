"""Stored JSON, and the one check of format versions."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bleuprint.errors import InputError
from bleuprint.files import atomic_file, reading

Values = dict[str, Any]

_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


class Format:
    """A stored format. Version 1 has no `migrations`; each later version adds the one that leads to it."""

    def __init__(self, *migrations: Callable[[Values], Values]) -> None:
        self._migrations, self.version = migrations, 1 + len(migrations)

    def upgrade(self, path: Path, values: Values, version: Any) -> Values:
        if not isinstance(version, int) or version < 1:
            raise InputError(path, "this file is damaged: it has no format version")
        if version > self.version:
            raise InputError(
                path, f"has format {version}, and this bleuprint reads up to {self.version}; upgrade it"
            )
        for migrate in self._migrations[version - 1 :]:
            values = migrate(values)
        return values

    def read(self, path: Path) -> Values:
        values = read_json(path)
        return self.upgrade(path, values, values.pop("format", None))

    def write(self, path: Path, values: Values) -> None:
        write_json(path, {"format": self.version, **values})


def json_line(values: Mapping[str, Any]) -> str:
    """Readable JSON on one line, also for readers that break lines where Unicode does."""
    return json.dumps(values, ensure_ascii=False).translate(_LINE_BREAKS)


def read_json(path: Path) -> Values:
    try:
        with reading(path):
            content = path.read_bytes()
        values = json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(path, f"this is not valid JSON: {error.msg}", error.lineno) from None
    except UnicodeError:
        raise InputError(path, "this is not text") from None
    if not isinstance(values, dict):
        raise InputError(path, "a JSON object is expected")
    return values


def write_json(path: Path, values: Values) -> None:
    with atomic_file(path) as draft:
        draft.write_text(json.dumps(values, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
