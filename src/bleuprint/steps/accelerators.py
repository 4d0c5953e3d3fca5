"""A label is translated without its accelerator's marker, which then goes before a letter of the translation."""

from collections.abc import Sequence

from bleuprint.markup.accelerators import (
    find_accelerator,
    find_markers,
    with_accelerator,
    without_accelerator,
)
from bleuprint.steps.base import StepContext, TextStep, Unchanged


class Accelerator(TextStep):
    def __init__(self, text: str, place: int) -> None:
        super().__init__(text, [without_accelerator(text, place)])
        self._marker, self._key = text[place], text[place + 1]

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> TextStep:
        place = find_accelerator(text)
        return Unchanged(text, [text]) if place is None else cls(text, place)

    def training_pairs(self, target: str) -> list[tuple[str, str]]:
        places = find_markers(target, self._marker)
        place = places[0] if len(places) == 1 else None
        return [(self.parts[0], without_accelerator(target, place))]

    def restore(self, outputs: Sequence[str]) -> str:
        if outputs[0] == self.parts[0]:
            return self.text
        if not any(map(str.isalnum, outputs[0])):
            return outputs[0]
        return with_accelerator(outputs[0], self._marker, self._key)
