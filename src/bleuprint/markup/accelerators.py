"""Keyboard accelerators: `&Open`, `Save _As`, `~Select`. Not `R&D`, `snake_case` or `~5`."""

from itertools import islice

import regex

from bleuprint.languages.scripts import CJK
from bleuprint.markup.spans import mask_markup

_MARKER = regex.compile(r"[&_][\p{L}\d]|~\p{L}")
_MARKED_WORD = regex.compile(r"(?<![\w&~])([\p{L}\p{M}\d]*)([&_~])([\p{L}\p{M}\d]+)(?![\w&~]|\(\))")
_APPENDED = regex.compile(r" ?\([&_~][A-Za-z\d]\)")
_INITIALS = regex.compile(r"\p{Lu}{1,2}&\p{Lu}{1,2}s?")
_NOT_A_LABEL = regex.compile(r"""^\P{L}*\p{Ll}(?!\S*:$)|(?<!\.)\.$|["“„«\n]""")
_WORD_OF_IDENTIFIERS = regex.compile(
    "(?i)case|code|count|data|date|dir|file|id|index|info|key|level|list|max|min|mode|name|num|path|pg|size"
    "|time|type|url|user|value"
)
_LONGEST_LABEL = 15  # words
_ENDING = regex.compile(r"(?r)\s*(?:[:：…]|\.\.\.)?\s*$")
_MOST_LETTERS_TRIED = 30


def find_accelerator(text: str) -> int | None:
    """Where the marker is, if `text` has exactly one."""
    if not _MARKER.search(text):
        return None
    plain = mask_markup(text, "\0")
    if not (marked := list(_MARKED_WORD.finditer(plain))):
        return None
    length = len(plain.split())
    is_label = length <= _LONGEST_LABEL and not _NOT_A_LABEL.search(plain)
    places = [word.start(2) for word in marked if _is_accelerator(word, is_label, length)]
    return places[0] if len(places) == 1 else None


def _is_accelerator(word: regex.Match[str], is_label: bool, length: int) -> bool:
    """`is_label` and `length`, in words, are those of the whole text."""
    before, marker, after = word.groups()
    if marker == "~":
        return bool(after[0].isalpha())
    if marker == "&":
        is_entity = word.string.startswith(";", word.end())
        return not is_entity and (before + after in ("OK", "URL") or not _INITIALS.fullmatch(word[0]))
    if not before:
        return is_label or not after.islower() or length <= 2 or word.start() == 0
    if min(len(before), len(after)) > 1 and any(map(_WORD_OF_IDENTIFIERS.fullmatch, (before, after))):
        return False
    if after[1:] != after[1:].lower():  # MAX_LENGTH, but U_RL and HT_ML
        return is_label and (min(len(before), len(after)) == 1 or len(before + after) <= 4)
    return is_label or (word.start() == 0 and before[0].isupper())


def find_markers(text: str, marker: str) -> list[int]:
    """Where `marker` may be an accelerator's, in the translation of a text that has one."""
    return [word.start(2) for word in _MARKED_WORD.finditer(mask_markup(text, "\0")) if word[2] == marker]


def without_accelerator(text: str, place: int | None = None) -> str:
    """Without the marker at `place`; by default, the one that `find_accelerator` finds, if any."""
    if place is None and (place := find_accelerator(text)) is None:
        return text
    appended = _APPENDED.search(text)
    if appended and appended.start() <= place < appended.end():
        return text[: appended.start()] + text[appended.end() :]
    return text[:place] + text[place + 1 :]


def with_accelerator(text: str, marker: str, key: str) -> str:
    """Mark the source's `key` if `text` has it, at the start of a word if possible; else its first letter.

    A key must be on the keyboard: accents come last, and Chinese, Japanese and Korean get `(&F)`.
    """
    plain, same = mask_markup(text, "\0"), f"(?i:{regex.escape(key)})"
    if not regex.search(f"[{CJK}]", plain):
        for pattern in (rf"\b{same}", same, r"\b[A-Za-z]", "[A-Za-z]", r"\p{L}"):
            for letter in islice(regex.finditer(pattern, plain), _MOST_LETTERS_TRIED):
                marked = text[: letter.start()] + marker + text[letter.start() :]
                if letter.start() in find_markers(marked, marker):
                    return marked
    ending = next(_ENDING.finditer(text)).start()
    return f"{text[:ending]}({marker}{key.upper()}){text[ending:]}"
