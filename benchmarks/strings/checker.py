"""Judges outputs without any of bleuprint's code, so that a blind spot of the text steps shows."""

import re
from collections import Counter

from lxml import etree
from pyicumessageformat import Parser

_PRINTF = r"%(?:\d+\$)?[-+#0]*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|h|ll|l|z|j|t)?[a-zX]"
_VARIABLE = r"%%|%[A-Z][A-Z_\d]+%?|%\d(?![\d$.]*[a-z])|\$\(\w+\)|\$\w+\$|\$[A-Z]\w+|\$\d\b|\{\w+\}"
_KEPT = re.compile(
    "|".join(
        [
            r"`[^`]+`",
            r"\w+://[^\s<>\"]*[\w/]|[\w.]+@[\w.]+\w",
            r"</?[a-z]\w*(?: \w+=\"[^\"]*\")*/?>|&\w+;",
            _VARIABLE,
            rf"(?<!\d){_PRINTF}",
            r"(?:^|(?<=[\s(\"]))(?:--[a-z][\w-]*|-[A-Za-z](?![\w'’])|/\w+(?:/[\w.]*\w)+)",
        ]
    )
)
_CHOICE = re.compile(r"\{\s*\w+\s*,\s*(plural|select)")
_MARKER = re.compile(r"[&_~](?=[^\W_])")


def kept(text):
    """Placeholders, options, addresses and tags, with `%2$s` as the second `%s`."""
    found = _KEPT.findall(text)
    found.sort(key=lambda item: int(match[1]) if (match := re.match(r"%(\d+)\$", item)) else 0)
    return [re.sub(r"^%\d+\$", "%", item) for item in found]


def has_structure(source):
    return bool(kept(source) or _CHOICE.search(source))


def is_intact(source, output):
    if _CHOICE.search(source):
        return _icu_structure(output) == _icu_structure(source)
    ours, theirs = kept(source), kept(output)
    in_order = [[item for item in items if re.fullmatch(_PRINTF, item)] for items in (ours, theirs)]
    nests = _as_xml(source) is None or _as_xml(output) is not None or not any("<" in item for item in ours)
    return Counter(ours) == Counter(theirs) and in_order[0] == in_order[1] and nests


def _icu_structure(text):
    """Arguments, tags, and the keys of each choice but the plural categories; None if it does not parse."""

    def names(nodes):
        for node in nodes:
            if isinstance(node, dict):
                yield node["name"]
                yield from names(node.get("contents", []))
                for key, branch in node.get("options", {}).items():
                    if node["type"] == "select" or key == "other" or key.startswith("="):
                        yield node["name"], node["type"], key
                    if any(isinstance(part, dict) and part.get("hash") for part in branch):
                        yield node["name"], "shown"
                    yield from names(branch)
                if node.get("type") in (None, "number"):
                    yield node["name"], "shown"

    try:
        return set(names(Parser({"allow_tags": True}).parse(text)))
    except SyntaxError:
        return None


def _as_xml(text):
    try:
        return etree.fromstring(f"<text>{text}</text>")
    except etree.XMLSyntaxError:
        return None


def tagged_words(text):
    """The text inside each `<g>`, by its id, and under None that of the whole."""
    if (root := _as_xml(text)) is None:
        return {}
    return {node.get("id"): " ".join("".join(node.itertext()).split()) for node in (root, *root.iter("g"))}


def markers(text):
    """The places of `&`, `_` and `~` before a letter or digit, outside placeholders and addresses."""
    return [marker.start() for marker in _MARKER.finditer(_KEPT.sub(lambda item: " " * len(item[0]), text))]


def unmarked(text):
    (place,) = markers(text)
    return text[:place] + text[place + 1 :]


def is_sound(source, reference):
    """Whether a translator's text keeps the structure, the numbers and the accelerator. Not all do."""
    numbers = [
        set(re.findall(r"\d+", re.sub(r"(?<=\d)[.,\s](?=\d)|<[^>]*>", "", text)))
        for text in (source, reference)
    ]
    return (
        is_intact(source, reference)
        and numbers[0] <= numbers[1]
        and len(markers(source)) <= len(markers(reference))
    )
