"""Recipes as TOML: finding one, applying `--set`, and saying where a fault is."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import tomli_w

from bleuprint.errors import BleuprintError, InputError, unknown
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io.lines import read_lines
from bleuprint.recipes.schema import Recipe
from bleuprint.settings import SettingError
from bleuprint.stored import Format

_FORMAT = Format()
BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*.toml"))}


def load_recipe(name: str | Path, changes: Mapping[str, Any]) -> Recipe:
    """A file or a built-in recipe, with `changes` by dotted key (`phases.debleu.patience`)."""
    path = Path(name) if Path(name).is_file() else BUILT_IN.get(str(name))
    if path is None:
        if Path(name).suffix:
            raise InputError(name, "no such file")
        raise BleuprintError(unknown("recipe", str(name), BUILT_IN))
    lines = list(read_lines(path, ReadReport()))
    try:
        values = tomllib.loads("\n".join(lines) + "\n")
    except tomllib.TOMLDecodeError as error:
        cause, line = re.match(r"(.*?)(?: \(at (?:line (\d+))?.*)?$", str(error)).groups()  # type: ignore[union-attr]
        raise InputError(path, f"this is not valid TOML: {cause}", int(line or len(lines))) from None
    values = _FORMAT.upgrade(path, values, values.get("format", 1))
    kind = values.get("model", {}).get("kind") if path in BUILT_IN.values() else None
    if kind and changes.get("model.kind", kind) != kind:
        del values["model"]  # its settings are for the other kind
    changed = [_set(values, key, value) for key, value in changes.items()]
    try:
        return Recipe.parse(values)
    except SettingError as error:
        if any(keys[: len(error.keys)] == error.keys[: len(keys)] for keys in changed):
            raise
        raise InputError(path, str(error), _line_of(error.keys, lines)) from None


def as_toml(recipe: Recipe) -> str:
    return tomli_w.dumps(recipe.model_dump(mode="json", exclude_none=True))


def by_dotted_key(recipe: Recipe) -> dict[str, Any]:
    return dict(_flatten(recipe.model_dump(mode="json")))


def differences(old: Recipe, new: Recipe) -> list[str]:
    """Each setting that differs, as `key: old, now new`."""
    before, after = by_dotted_key(old), by_dotted_key(new)
    keys = [key for key in before | after if before.get(key) != after.get(key)]
    return [f"{key}: {before.get(key)}, now {after.get(key)}" for key in keys]


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if key == "phases":
            value = {str(number): phase for number, phase in enumerate(value, start=1)}
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _set(values: dict[str, Any], key: str, value: Any) -> tuple[str | int, ...]:
    """Set a dotted key, where a phase goes by its name or its number. Returns the path taken."""
    table: Any = values
    path: list[str | int] = []
    for part in key.split("."):
        if path:
            table = table[int(path[-1])] if isinstance(table, list) else table.setdefault(path[-1], {})
        if isinstance(table, list) and path == ["phases"]:
            names = [str(phase.get("name")) for phase in table]
            if part not in names and not (part.isdecimal() and 1 <= int(part) <= len(names)):
                raise BleuprintError(f"{key}: {unknown('phase', part, names)}")
            path.append(names.index(part) if part in names else int(part) - 1)
        elif isinstance(table, dict):
            path.append(part)
        else:
            raise BleuprintError(f"{key}: {path[-1]} is a value, not a table of settings")
    table[path[-1]] = deepcopy(value)  # a later key may change a table
    return tuple(path)


def _line_of(keys: tuple[str | int, ...], lines: list[str]) -> int | None:
    """The first line by which the file holds as much of the path `keys` as it ever does."""

    def depth(text: str) -> int:
        try:
            table: Any = tomllib.loads(text)
        except tomllib.TOMLDecodeError:  # cut in the middle of a value
            return 0
        for reached, key in enumerate(keys):
            try:
                table = table[key]
            except (LookupError, TypeError):
                return reached
        return len(keys)

    depths = [depth("\n".join(lines[:count])) for count in range(len(lines) + 1)]
    return depths.index(max(depths)) or None
