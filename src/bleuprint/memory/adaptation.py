"""Reusing a stored translation for a source that differs only in numbers, placeholders or outer spaces."""

import re
from collections import Counter

from bleuprint.markup.spans import between, find_spans

# Runs of digits, so that a target keeps its own separators: 2.5 and 2,5 hold the same two.
# An ordinal's ending depends on its number, in the target too.
_DIGITS = re.compile(r"(\d++)(?!(?:st|nd|rd|th)\b)")


def template(text: str) -> str:
    """What two sources must share for one's translation to serve the other."""
    parts = _split(text.strip())
    parts[1::2] = map(_kind, parts[1::2])
    return "\0".join(parts)


def adapt(stored_source: str, stored_target: str, source: str) -> str | None:
    """`stored_target` with the values of `source`; None unless it is certain where each belongs."""
    if template(stored_source) != template(source):
        return None
    old, new, parts = _split(stored_source)[1::2], _split(source)[1::2], _split(stored_target.strip())
    if parts[1::2] == old:
        parts[1::2] = new
    else:
        replacements = dict(zip(old, new, strict=True))
        in_source, in_target = Counter(old), Counter(parts[1::2])
        if [replacements[value] for value in old] != new or any(
            in_target[value] != in_source[value] for value in old if replacements[value] != value
        ):
            return None
        parts[1::2] = (replacements.get(value, value) for value in parts[1::2])
    return source.replace(source.strip(), "".join(parts), 1)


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
