"""What stands at the ends of a text: tags around it, a bullet, emoji; a closing colon or ellipsis."""

from collections.abc import Sequence

import regex

from bleuprint.languages.scripts import is_chinese_or_japanese
from bleuprint.languages.tags import language_of
from bleuprint.markup.spans import Span, find_spans, has_words, is_half_tag, mask_markup
from bleuprint.steps.base import StepContext, TextStep, Unchanged

_BARE_SENTENCE = regex.compile(r"\p{L}[^<]*(?<![.\s])[.!?。]")
_BULLET = regex.compile(r"\s*(?:(?:[-*+•–]|\#{1,6}|>(?= \p{L})|\[[ x]\])\s+)*")
_ENDING = regex.compile(r"(?r)\s*(?:[:：]|…+|\.\.\.)$")
_EMOJI = regex.compile(r"\p{Extended_Pictographic}|\p{Regional_Indicator}")
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}")
_MOST_TAKEN_OFF = 50  # each costs a look at the whole text; what is left gets stand-ins


class Edges(TextStep):
    def __init__(self, text: str, start: int, end: int, target_lang: str | None) -> None:
        self._before, self._after, self._target_lang = text[:start], text[end:], target_lang
        self._inside = text[start:end]
        ending = _ENDING.search(self._inside)
        self._ending = ending[0].strip() if ending else ""
        # Given an ellipsis, a model is apt to continue the sentence.
        self._is_ellipsis = self._ending not in ("", ":", "：")
        super().__init__(
            text, [self._inside[: ending.start()] if ending and self._is_ellipsis else self._inside]
        )

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> TextStep:
        if _BARE_SENTENCE.fullmatch(text) or not has_words(text):
            return Unchanged(text, [text])
        return cls(text, *_inside(text), context.target_lang)

    def training_pairs(self, target: str) -> list[tuple[str, str]]:
        if has_words(target):
            target = (
                target[slice(*_inside(target))] if (self._before + self._after).strip() else target.strip()
            )
            target = _ENDING.sub("", target) if self._is_ellipsis else target
        return [(self.parts[0], target)]

    def restore(self, outputs: Sequence[str]) -> str:
        if (output := outputs[0]) == self.parts[0] and self._ending not in (":", "："):
            return self.text
        if self._is_ellipsis:
            output = _ENDING.sub("", output).removesuffix("。") + self._inside[len(self.parts[0]) :]
        elif self._ending:
            output = self._with_colon(output)
        elif output.endswith(":") and self._inside[-1].isalnum():
            output = _ENDING.sub("", output)
        if mask_markup(self._after).strip().startswith(".") and not self._inside.endswith("."):
            output = output.removesuffix(".")
        return self._before + output + self._after

    def _with_colon(self, output: str) -> str:
        language = language_of(self._target_lang or "")
        words = _ENDING.sub("", output)
        if words == output:
            words = output.removesuffix(".").removesuffix("。")
        elif language != "fr" or output[len(words)].isspace():
            return output
        if language == "fr" and not str(self._target_lang).upper().endswith("CH"):
            return words + " :"
        return words + ("：" if is_chinese_or_japanese(language) else ":")


def _inside(text: str) -> tuple[int, int]:
    """The stretch that the model needs to see. `text` has words."""
    spans, start, end = list(find_spans(text)), 0, len(text.rstrip())
    for _ in range(_MOST_TAKEN_OFF):
        start = next(_BULLET.finditer(text, start)).end()
        first = spans[0] if spans and not any(map(str.isalpha, text[start : spans[0].start])) else None
        last = spans[-1] if spans and spans[-1].end == end else None
        if (
            first
            and first.start == start
            and first.partner == spans[-1].start
            and text[spans[-1].end : end] in ("", ".")
        ):
            start, end = spans.pop(0).end, spans.pop().start
        elif first and _leads(first, text[start : first.start], text[first.end : first.end + 1]):
            start = spans.pop(0).end
        elif (
            last
            and last.closes
            and spans[-2].partner == last.start
            and not text[spans[-2].end : last.start].strip(" .")
        ):
            end = spans[-2].start
            del spans[-2:]
        elif last and _trails(last, text[: last.start]):
            end = spans.pop().start
        else:
            break
        end = len(text[:end].rstrip())
    return start, end


def _leads(span: Span, before: str, after: str) -> bool:
    """A lone tag may be a name in the sentence, as in `<x/> is online`; not if a sentence starts at its end."""
    if span.kind == "tag" and span.partner is None:
        return after.isupper() or (not before and (after == "<" or is_half_tag(span.text)))
    return not before and _is_emoji(span)


def _trails(span: Span, before: str) -> bool:
    if span.kind == "tag" and span.partner is None:
        return (
            is_half_tag(span.text)
            or not before[-1].isspace()
            or bool(_SENTENCE_END.match(before.rstrip()[-1]))
        )
    return _is_emoji(span)


def _is_emoji(span: Span) -> bool:
    return span.kind == "symbol" and bool(_EMOJI.match(span.text)) and span.text[0] not in "®™©"
