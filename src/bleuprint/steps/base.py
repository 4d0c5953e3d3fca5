"""A text step takes a text apart before the model, and puts the model's outputs together after it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from bleuprint.markup.spans import interleave
from bleuprint.tokenization.alphabet import Alphabet


@dataclass(frozen=True)
class StepContext:
    source_lang: str | None = None
    target_lang: str | None = None
    fits: Callable[[str], bool] | None = None
    """Whether a text is short enough for the model. None if it must get its source whole."""
    training: bool = False
    """The text comes with a reference, so nothing is skipped or split unless the reference can follow."""
    alphabet: Alphabet | None = None
    """The model's. What it lacks is carried past the model; training extends the vocabulary instead."""
    count: int | None = None
    """For one plural form of a message: a number that takes this form."""


class TextStep:
    """An instance is one prepared text. Its `parts` go through the later steps, and then through the model."""

    flag: str | None = None
    """Raised on a translation that was put together this way."""

    def __init__(self, text: str, parts: list[str]) -> None:
        self.text, self.parts = text, parts

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> "TextStep":
        raise NotImplementedError

    def training_pairs(self, target: str) -> list[tuple[str, str]]:
        """What the model should read and write, to learn that `text` translates as `target`."""
        return [(part, target) for part in self.parts]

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


class Blank(TextStep):
    """Keeps only blank texts from the model."""

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> TextStep:
        return (Unchanged if text.strip() or context.training else Skipped).prepare(text, context)


class Split(TextStep):
    """Parts that are translated apart, with what stood around and between them kept as it was."""

    def __init__(self, text: str, cuts: Sequence[tuple[int, int]], context: StepContext) -> None:
        super().__init__(text, [text[start:end] for start, end in cuts])
        edges = [0, *(place for cut in cuts for place in cut), len(text)]
        self._gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        self._context = context

    @staticmethod
    def cut(text: str, language: str | None) -> list[tuple[int, int]]:
        """Where each part starts and ends."""
        raise NotImplementedError

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> TextStep:
        cuts = cls.cut(text, context.source_lang)
        return Unchanged(text, [text]) if cuts == [(0, len(text))] else cls(text, cuts, context)

    def training_pairs(self, target: str) -> list[tuple[str, str]]:
        """Part by part where the target has as many, of lengths that fit; or else whole."""
        targets = [target[start:end] for start, end in self.cut(target, self._context.target_lang)]
        if targets and len(targets) == len(self.parts):
            pairs = list(zip(self.parts, targets, strict=True))
            shares = [
                (len(part) / max(len(self.text), 1), len(written) / max(len(target), 1))
                for part, written in pairs
            ]
            if len(pairs) == 1 or all(abs(ours - theirs) < 0.2 for ours, theirs in shares):
                return pairs
        return [(self.text, target)]

    def restore(self, outputs: Sequence[str]) -> str:
        return interleave(self._gaps, outputs)
