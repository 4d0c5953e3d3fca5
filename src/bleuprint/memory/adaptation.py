"""Reusing a stored translation for a source that differs only in numbers, placeholders or outer spaces."""

from collections import Counter
from collections.abc import Sequence

import regex

from bleuprint.languages.plurals import cldr_rule
from bleuprint.languages.scripts import CJK
from bleuprint.markup.placeholders import NUMERIC
from bleuprint.markup.spans import between, find_spans

# Runs of digits, so that a target keeps its own separators: 2.5 and 2,5 hold the same two.
# An ordinal's ending depends on its number, in the target too.
_DIGITS = regex.compile(r"(\d++)(?!(?:st|nd|rd|th)\b)")
_ENDING = regex.compile(rf"[-.:']?[^\W\d_{CJK}]+|[°º]|\.(?= \p{{L}})")
_NAME = regex.compile(r"[{(<$]\W*[^\W\d]|\p{L}{4}")
_MANY_FORMS = ("ar", "en", "ru")  # for a target language that is not known


def template(text: str) -> str:
    """What two sources must share for one's translation to serve the other."""
    parts = _split(text.strip())
    parts[1::2] = map(_kind, parts[1::2])
    return "\0".join(parts)


def adapt(stored_source: str, stored_target: str, source: str, target_lang: str | None = None) -> str | None:
    """`stored_target` with the values of `source`; None unless each has one place, and the words around it fit."""
    if template(stored_source) != template(source):
        return None
    stored, parts = _split(stored_source), _split(stored_target.strip())
    old, new = stored[1::2], _split(source)[1::2]
    replacements = dict(zip(old, new, strict=True))
    if [replacements[value] for value in old] != new:  # equal values do not say which goes where
        return None
    in_source, in_target = Counter(old), Counter(parts[1::2])
    for value, replacement in replacements.items():
        if value == replacement:
            continue
        if in_target[value] != in_source[value] or not _is_same_kind(value, replacement, target_lang):
            return None
        if value.isdecimal() and not _endings(value, parts) <= _endings(value, stored) | {""}:
            return None
    parts[1::2] = (replacements.get(value, value) for value in parts[1::2])
    return source.replace(source.strip(), "".join(parts), 1)


def _is_same_kind(value: str, other: str, target_lang: str | None) -> bool:
    if value.isdecimal():
        languages = [target_lang] if cldr_rule(target_lang) else _MANY_FORMS
        rules = filter(None, map(cldr_rule, languages))
        return all(category(int(value[-9:])) == category(int(other[-9:])) for category in rules)
    return value.startswith("<") or _placeholder_kind(value) == _placeholder_kind(other)


def _placeholder_kind(text: str) -> tuple[bool, bool]:
    """Whether it is a number, and whether it has a name, which could say that it is a person or a date."""
    is_number = bool(NUMERIC.fullmatch(text))
    return is_number, not is_number and bool(_NAME.search(text))


def _endings(number: str, parts: Sequence[str]) -> set[str]:
    """What is written onto `number`, as onto an ordinal: 1er, 2-й, der 3. Stock."""
    after = (text for value, text in zip(parts[1::2], parts[2::2], strict=True) if value == number)
    return {found[0] if (found := _ENDING.match(text)) else "" for text in after}


def _split(text: str) -> list[str]:
    """Text and values in turn; the first and the last are text."""
    spans = [span for span in find_spans(text) if span.kind in ("placeholder", "tag")]
    first, *rest = between(text, spans)
    parts = _DIGITS.split(first)
    for span, after in zip(spans, rest, strict=True):
        parts += [span.text, *_DIGITS.split(after)]
    return parts


def _kind(value: str) -> str:
    if value.startswith("<"):
        return "</" if value.startswith("</") else "<"
    return "0" if value.isdecimal() else "%"
