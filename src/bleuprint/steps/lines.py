"""Line breaks. Those that mean something stay where they are; those that only wrap a paragraph are redone."""

from bisect import bisect_left
from collections.abc import Sequence

import regex

from bleuprint.languages.function_words import function_words
from bleuprint.languages.scripts import HAN_AND_KANA
from bleuprint.markup.spans import has_words, mask_markup
from bleuprint.steps.base import Split, StepContext, TextStep, Unchanged

_LAYOUT = regex.compile(r"[\n\r\t\v\f\x85\u2028\u2029]|  |^\s|\s$|^\|")
_SPACE = regex.compile(r"\s+")
_BREAK = regex.compile(r"\r\n|[\n\r\v\f\x85\u2028\u2029]")
_WRAP = regex.compile(r"(?<![ \t])[ \t]*+(?:\r\n|[\n\r\v\f\x85\u2028\u2029])\s*")
_ENDS_LINE = regex.compile(r"""(?:[\p{Sentence_Terminal}:：…]["'”»)]*|^\#.*|```)$""")
_STARTS_ITEM = regex.compile(r"[-*+•>\#|$]+\s|--?[\w?]|\w{1,2}[.)]\s|```|[\w ]{1,20}:\s")
# In a program's help: the column of options, or of commands, before their descriptions.
_FIRST_COLUMN = regex.compile(r"(?m)^[ \t]*(?:--?[\w?]|\\\w)\S*(?: \S+){0,6}(?: {2,}|\t)")
_TABLE_ROW, _CELL_BORDER = regex.compile(r"(?m)^\|.*"), regex.compile(r"\|")
_UNSPACED = regex.compile(f"[{HAN_AND_KANA}、。，]")
_FULL_LINE = 45  # characters, from which a line may have been broken for its length


class Lines(Split):
    """Paragraphs, items and columns are translated apart."""

    @staticmethod
    def cut(text: str, language: str | None) -> list[tuple[int, int]]:
        if not _LAYOUT.search(text):
            return [(0, len(text))]
        plain = mask_markup(text, "X")  # nothing is cut inside a tag or a block of code
        gaps = [space.span() for space in _SPACE.finditer(plain) if _separates(text, *space.span(), language)]
        gaps += [column.span() for column in _FIRST_COLUMN.finditer(text) if plain[column.end() - 1] != "X"]
        for row in _TABLE_ROW.finditer(plain):
            gaps += [border.span() for border in _CELL_BORDER.finditer(plain, *row.span())]
        cuts, start = [], 0
        for gap_start, gap_end in [*sorted(gaps), (len(text), len(text))]:
            if has_words(part := text[start:gap_start]):
                cuts.append((gap_start - len(part.lstrip()), start + len(part.rstrip())))
            start = max(start, gap_end)
        return cuts


def _separates(text: str, start: int, end: int, language: str | None) -> bool:
    space = text[start:end]
    breaks = len(_BREAK.findall(space))
    if not breaks:
        return "\t" in space or len(space) > 2 or (len(space) == 2 and text[start - 1] == ":")
    before = text[max(0, start - 200) : start].rpartition("\n")[2].strip()
    after = text[end : end + 200].partition("\n")[0]
    if breaks > 1 or not (before and after) or _ENDS_LINE.search(before) or _STARTS_ITEM.match(after):
        return True
    if _UNSPACED.match(before[-1]):
        return False
    if (
        len(before) >= _FULL_LINE
        or before[-1] in ",;"
        or before.rpartition(" ")[2] in function_words(language)
    ):
        return False
    # Lines of a word or two, with no closing punctuation, are a list.
    return not after[0].islower() or (" " not in before and " " not in after.strip() and after[-1] != ".")


class Wrapping(TextStep):
    """A wrapped paragraph is one text. Its translation is broken into as many lines, in the same proportions."""

    def __init__(self, text: str, wraps: Sequence[tuple[int, int]]) -> None:
        self._wraps: list[tuple[float, str]] = []
        joined, at = "", 0
        for start, end in wraps:
            joined += text[at:start]
            self._wraps.append((len(joined), text[start:end]))
            if not (_UNSPACED.match(joined[-1:]) and _UNSPACED.match(text, end)):
                joined += " "
            at = end
        super().__init__(text, [joined + text[at:]])

    @classmethod
    def prepare(cls, text: str, context: StepContext) -> TextStep:
        if not _BREAK.search(text):
            return Unchanged(text, [text])
        return cls(text, [wrap.span() for wrap in _WRAP.finditer(mask_markup(text, "X"))])

    def training_pairs(self, target: str) -> list[tuple[str, str]]:
        return [(self.parts[0], self.prepare(target, StepContext()).parts[0])]

    def restore(self, outputs: Sequence[str]) -> str:
        output = outputs[0]
        if output == self.parts[0]:
            return self.text
        # Not before French punctuation, nor inside a tag.
        spaces = [
            space.start() for space in regex.finditer(r"(?<![« ]) (?![:;!?»% ])", mask_markup(output, "X"))
        ]
        pieces, at = [], 0
        for place, wrap in self._wraps:
            wanted = place * len(output) / len(self.parts[0])
            index = bisect_left(spaces, wanted)
            if near := [space for space in spaces[max(0, index - 1) : index + 1] if space > at]:
                space = min(near, key=lambda space: abs(space - wanted))
                pieces += [output[at:space], wrap]
                at = space + 1
        return "".join(pieces) + output[at:]
