"""`bleuprint.json`: what a model folder says beside its weights and tokenizer."""

import json
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveInt

from bleuprint.data.cleaning import Rewriting
from bleuprint.errors import InputError
from bleuprint.files import replacing_file
from bleuprint.settings import SettingError, Settings

CONFIG_FILE = "bleuprint.json"
FORMAT = 1


class ModelConfig(Settings):
    source_lang: str | None = None
    target_lang: str | None = None
    rewriting: Rewriting = Rewriting()
    tokenize: str | None = None
    """BLEU's tokenizer, where the recipe chose one."""
    lowercase: bool = False
    """Whether BLEU ignores case."""
    longest_source: PositiveInt | None = None
    """In tokens. Longer lines are split. None for a model that must read its source whole."""
    search: str = "sqd"
    """The default search."""
    searches: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Settings by search, where they differ from the defaults."""

    @staticmethod
    def is_in(folder: Path) -> bool:
        return (folder / CONFIG_FILE).exists()

    @classmethod
    def read(cls, folder: Path) -> "ModelConfig":
        path = folder / CONFIG_FILE
        values = read_versioned(path, FORMAT)
        try:
            return cls.parse(values)
        except SettingError as error:
            raise InputError(path, str(error)) from None

    def write(self, folder: Path) -> None:
        write_json(folder / CONFIG_FILE, {"format": FORMAT, **self.model_dump()})


def read_json(path: Path) -> dict[str, Any]:
    try:
        values = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise InputError(path, f"this is not valid JSON: {error.msg}", error.lineno) from None
    except UnicodeError:
        raise InputError(path, "this is not text") from None
    if not isinstance(values, dict):
        raise InputError(path, "a JSON object is expected")
    return values


def read_versioned(path: Path, known: int) -> dict[str, Any]:
    """A JSON object of this format version, without its key `format`."""
    values = read_json(path)
    if (version := values.pop("format", None)) != known:
        raise InputError(path, f"has format {version}, and this bleuprint reads format {known}; upgrade it")
    return values


def write_json(path: Path, values: dict[str, Any]) -> None:
    with replacing_file(path) as draft:
        draft.write_text(json.dumps(values, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
