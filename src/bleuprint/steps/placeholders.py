"""Placeholders and tags (`%s`, `%1`, `{name}`, `<b>`), which must pass through a model whole.

Each is swapped for a stand-in such as `Z1`, which any tokenizer can spell and translation models
copy. Training pairs get the same swap, so a model that we train has practised it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bleuprint.steps.base import Skipped, StepContext, TextStep

_PLACEHOLDER = re.compile(
    r"""
      %(?:\d+\$|\(\w+\))?[-+\#0]?\d*(?:\.\d+)?(?:hh?|ll?|z)?[sdiufgexXcr@]  # printf
    | %\w+% | %L?\d+ | %%                                                # Symfony, Qt, a literal %
    | \{\{[^{}]{0,80}\}\} | [$%]?\{[\w.\[\]]{0,80}(?:[!:,][^{}]{0,80})?\}   # templates
    | </?[A-Za-z][\w:.-]*(?:\s[^<>]{0,300})?/?>                          # tags
    """,
    re.VERBOSE,
)
STAND_IN_LETTERS = "ZYXW123456789"

STAND_INS = [letter + digit for letter in "ZYXW" for digit in "123456789"]
_STAND_IN = re.compile("( ?)([W-Z][1-9])( ?)", re.IGNORECASE)
# Text that looks like a stand-in travels as a placeholder, so that the two cannot be confused.
_PROTECTED = re.compile(f"({_PLACEHOLDER.pattern}| [W-Zw-z][1-9])", re.VERBOSE)
_MOVABLE = re.compile(r"%(\d+\$|\(|L?\d+$|\w+%|%)|[$%]?\{[^}]|[^%<{]")


class Placeholders(TextStep):
    def __init__(self, text: str, masked: "Masked") -> None:
        super().__init__(text, [masked.text])
        self._masked = masked

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> TextStep:
        masked = Masked.of(text)
        has_words = any(map(_has_words, masked.parts[0::2]))
        return cls(text, masked) if has_words or context.training else Skipped.prepare(text, context)

    def training_pairs(self, target: str) -> list[tuple[str, str]]:
        return [(self._masked.text, self._masked.mask_target(target))]

    def restore(self, outputs: Sequence[str]) -> str | None:
        return self._masked.restore(outputs[0])

    def fallback(self) -> TextStep:
        return _Piecewise(self.text, self._masked.parts)


class _Piecewise(TextStep):
    """The stretches between the placeholders, each translated alone."""

    flag = "pieced"

    def __init__(self, text: str, pieces: list[str]) -> None:
        self._pieces = pieces
        self._places = [place for place in range(0, len(pieces), 2) if _has_words(pieces[place])]
        super().__init__(text, [pieces[place].strip() for place in self._places])

    def restore(self, outputs: Sequence[str]) -> str:
        pieces = list(self._pieces)
        for place, part, output in zip(self._places, self.parts, outputs, strict=True):
            pieces[place] = pieces[place].replace(part, output)  # within its spacing
        return "".join(pieces).strip()


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, text))


@dataclass(frozen=True)
class Masked:
    parts: list[str]
    """Text and placeholders in turn; the first and the last are text."""

    @classmethod
    def of(cls, text: str) -> "Masked":
        return cls(_PROTECTED.split(text) if _PLACEHOLDER.search(text) else [text])

    @property
    def placeholders(self) -> list[str]:
        return self.parts[1::2]

    @property
    def text(self) -> str:
        """What the model reads."""
        return self._join(self.parts, list(range(len(self.placeholders))))

    def mask_target(self, target: str) -> str:
        """A translation of this text, with the same stand-ins."""
        if not self.placeholders:
            return target
        parts, free = _PROTECTED.split(target), dict(enumerate(self.placeholders))
        numbers: list[int | None] = []
        for placeholder in parts[1::2]:
            numbers.append(next((number for number, own in free.items() if own == placeholder), None))
            free.pop(numbers[-1], None)  # type: ignore[arg-type]
        return self._join(parts, numbers)

    def restore(self, output: str) -> str | None:
        """A model's `output` with the placeholders back; None if one is lost, doubled or misplaced."""
        if not self.placeholders:
            return output
        numbers = [STAND_INS.index(match[2].upper()) for match in _STAND_IN.finditer(output)]
        if sorted(numbers) != list(range(len(self.placeholders))):
            return None
        # `%s` and `{}` take their values in order, and tags must still nest.
        fixed = [number for number in numbers if not _MOVABLE.match(self.placeholders[number])]
        if fixed != sorted(fixed):
            return None
        restored = _STAND_IN.sub(self._put_back, output)
        return restored if self.has_same_placeholders(restored) else None

    def has_same_placeholders(self, text: str) -> bool:
        return sorted(Masked.of(text).placeholders) == sorted(self.placeholders)

    @cached_property
    def _glued(self) -> list[tuple[bool, bool]]:
        """For each placeholder: whether a word touches it on the left, and on the right."""
        pairs = zip(self.parts[0::2], self.parts[2::2], strict=False)
        last = len(self.placeholders) - 1
        return [
            (
                before[-1:].isalnum() or (not before and number > 0),
                after[:1].isalnum() or (not after and number < last),
            )
            for number, (before, after) in enumerate(pairs)
        ]

    def _join(self, parts: list[str], numbers: list[int] | list[int | None]) -> str:
        text = parts[0]
        for number, placeholder, after in zip(numbers, parts[1::2], parts[2::2], strict=True):
            if number is not None and number < len(STAND_INS):
                left, right = self._glued[number]
                placeholder = " " * left + STAND_INS[number] + " " * right
            text += placeholder + after
        return text

    def _put_back(self, match: re.Match[str]) -> str:
        number = STAND_INS.index(match[2].upper())
        left, right = self._glued[number]
        return ("" if left else match[1]) + self.placeholders[number] + ("" if right else match[3])
