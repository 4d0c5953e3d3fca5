"""A text in capitals is translated in ordinary case, which is what a model has learnt from."""

from collections.abc import Sequence

import regex

from bleuprint.languages.tags import language_of
from bleuprint.steps.base import StepContext, TextStep, Unchanged

# Neither a stand-in nor a name such as MP3 or HTML.
_WORD = regex.compile(r"\b(?![B-DF-HJ-NP-TV-XZ]+\b(?<!['’].{1,2}))\p{Lu}+\b")
_SHORTEST_LONE_WORD = 4


class Capitals(TextStep):
    def __init__(self, text: str, context: StepContext) -> None:
        super().__init__(text, [_ordinary_case(text, context.source_lang)])
        self._target_lang = context.target_lang

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> TextStep:
        words = [word for word in _WORD.findall(text) if len(word) > 1] if text.isupper() else []
        has_language = len(words) > 1 or any(len(word) >= _SHORTEST_LONE_WORD for word in words)
        return cls(text, context) if has_language else Unchanged(text, [text])

    def training_pairs(self, target: str) -> list[tuple[str, str]]:
        return [(self.parts[0], _ordinary_case(target, self._target_lang) if target.isupper() else target)]

    def restore(self, outputs: Sequence[str]) -> str:
        if outputs[0] == self.parts[0]:
            return self.text
        return (outputs[0].replace("i", "İ") if _has_dotless_i(self._target_lang) else outputs[0]).upper()


def _has_dotless_i(language: str | None) -> bool:
    return language_of(language or "") in ("tr", "az")


def _ordinary_case(text: str, language: str | None) -> str:
    def lowered(word: regex.Match[str]) -> str:
        if word[0] == "I" and language_of(language or "") == "en":
            return "I"
        capital, rest = (word[0][0], word[0][1:]) if word.start() == first else ("", word[0])
        if _has_dotless_i(language):
            rest = rest.replace("I", "ı").replace("İ", "i")
        return capital + rest.lower()

    first = next((place for place, character in enumerate(text) if character.isupper()), None)
    return _WORD.sub(lowered, text)
