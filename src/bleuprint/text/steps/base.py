"""A text step takes a text apart before the model, and puts the model's outputs together after it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self


@dataclass(frozen=True)
class StepContext:
    source_lang: str | None = None
    target_lang: str | None = None
    fits: Callable[[str], bool] | None = None
    """Whether a text is short enough for the model. None if it must get its source whole."""
    training: bool = False
    """The text comes with a reference, so nothing is skipped or split unless the reference can follow."""


class TextStep:
    """An instance is one prepared text. Its `parts` go through the later steps, and then through the model."""

    flag: ClassVar[str | None] = None
    """Raised on a translation that was put together this way."""

    def __init__(self, text: str, parts: list[str]) -> None:
        self.text, self.parts = text, parts

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> "TextStep":
        raise NotImplementedError

    def prepare_target(self, target: str) -> list[str] | None:
        """For training: what the model should write for each part. None leaves the pair out."""
        return [target]

    def restore(self, outputs: Sequence[str]) -> str | None:
        """The translation of `text`, given one output for each part. None rejects them for the next best."""
        raise NotImplementedError

    def fallback(self) -> "TextStep":
        """Another preparation of `text`, for when every hypothesis was rejected."""
        return Skipped.prepare(self.text, StepContext())


class Unchanged(TextStep):
    """What `prepare` returns when its step has nothing to do."""

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> Self:
        return cls(text, [text])

    def restore(self, outputs: Sequence[str]) -> str:
        return outputs[0]


class Skipped(TextStep):
    """The model does not see the text, which is its own translation."""

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> Self:
        return cls(text, [])

    def restore(self, outputs: Sequence[str]) -> str:
        return self.text
