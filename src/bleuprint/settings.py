"""The base of every settings class: frozen, checked, and helpful about misspelt keys."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from bleuprint.errors import BleuprintError, unknown


class SettingError(BleuprintError):
    """A setting is unknown or out of range. `keys` leads to it from the outermost table."""

    def __init__(self, keys: tuple[str | int, ...], cause: str) -> None:
        super().__init__(keys, cause)
        self.keys, self.cause = keys, cause

    def __str__(self) -> str:
        # Users count the items of a list from 1, as the run folder numbers its phases.
        name = ".".join(str(key + 1) if isinstance(key, int) else key for key in self.keys)
        return f"{name}: {self.cause}" if name else self.cause


class _UnknownKeyError(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(unknown("setting", key, known))
        self.key = key


def refuse_unknown_keys(values: Any, known: list[str]) -> None:
    for key in values if isinstance(values, Mapping) else ():
        if key not in known:
            raise _UnknownKeyError(key, known)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        refuse_unknown_keys(values, list(cls.model_fields))
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Build the settings from a user's values, or raise a `SettingError` for the first fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            keys, reason = fault["loc"], fault.get("ctx", {}).get("error")
            if isinstance(reason, _UnknownKeyError):
                keys = (*keys, reason.key)
            cause = fault["msg"][0].lower() + fault["msg"][1:]
            if isinstance(fault["input"], str | int | float):
                cause += f", not {fault['input']!r}"
            raise SettingError(keys, str(reason or cause)) from None

    def replace(self, **changes: Any) -> Self:
        """A checked copy with other values."""
        return self.parse({name: getattr(self, name) for name in self.model_fields_set} | changes)
