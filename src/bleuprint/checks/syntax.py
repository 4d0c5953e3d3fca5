"""Checks on what is not language."""

from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from bleuprint.checks.base import Comparison, Finding, listed
from bleuprint.markup import icu
from bleuprint.markup.placeholders import POSITION
from bleuprint.markup.spans import (
    Span,
    empty_pairs,
    find_identifiers,
    find_placeholders,
    position_of,
    tag_structure,
)

_DELIMITERS = regex.compile(r"^(?:`+|<\w+(?:\s[^<>]*)?>|<)|(?:[`']+|</\w+>|>)$")


def check_icu(texts: Comparison) -> Iterator[Finding]:
    source, output = texts.source, texts.output
    if source.error:
        yield Finding("icu", f"the source is not a valid ICU message: {source.error}")
    elif source.message is not None and output.message is None:
        yield Finding("icu", f"the ICU message is broken: {output.error or 'its choices are gone'}")
    elif source.message and (missing := _structure(source.message) - _structure(output.message or [])):
        yield Finding("icu", f"the ICU message lacks {listed(sorted(missing))}")


def _structure(message: icu.Message) -> set[str]:
    """Plural categories are left out, since each language has its own."""
    names = set()
    for node in icu.walk(message):
        if isinstance(node, icu.Choice):
            keys = [
                key
                for key in node.branches
                if node.variable.kind == "select" or key[0] == "=" or key == "other"
            ]
            names |= {f"{node.variable.name}, {node.variable.kind}, {key}" for key in keys}
        elif isinstance(node, str):
            names |= {span.text for span in find_placeholders(node)}
    return names


def check_placeholders(texts: Comparison) -> Iterator[Finding]:
    if not (texts.source.spans or texts.output.spans):
        return
    ours, theirs = _in_order_of_values(texts.source.spans), _in_order_of_values(texts.output.spans)
    if findings := list(
        _differences("placeholders", [span.text for span in ours], [span.text for span in theirs])
    ):
        yield from findings
    elif [span.text for span in ours if span.takes_next_value] != [
        span.text for span in theirs if span.takes_next_value
    ]:
        yield Finding("placeholders", "the placeholders take their values in order, and that has changed")


def _in_order_of_values(spans: Sequence[Span]) -> list[Span]:
    """`%2$s %1$d` as `%d %s`."""
    placeholders = sorted((span for span in spans if span.kind == "placeholder"), key=position_of)
    return [Span(span.start, span.end, POSITION.sub("", span.text), span.kind) for span in placeholders]


def check_tags(texts: Comparison) -> Iterator[Finding]:
    source, output = texts.source, texts.output
    if not (source.spans or output.spans):
        return
    if findings := list(_differences("tags", source.texts_of("tag"), output.texts_of("tag"))):
        yield from findings
    elif tag_structure(source.spans) != tag_structure(output.spans):
        yield Finding("tags", "the tags are not nested as in the source")
    elif emptied := Counter(empty_pairs(output.text)) - Counter(empty_pairs(source.text)):
        yield Finding("tags", f"no words are left inside {listed(emptied)}")


def _differences(kind: str, ours: Sequence[str], theirs: Sequence[str]) -> Iterator[Finding]:
    if missing := Counter(ours) - Counter(theirs):
        yield Finding(kind, f"lacks {listed(missing)}")
    if added := Counter(theirs) - Counter(ours):
        yield Finding(kind, f"has {listed(added)} more often than the source")


def check_addresses(texts: Comparison) -> Iterator[Finding]:
    """A translator may put other quotes around code, and translate the `FILE` of `--log=FILE`."""
    source = texts.source
    wanted = [_DELIMITERS.sub("", text) for text in source.texts_of("address", "code")]
    wanted += [text.partition("=")[0] for text in source.texts_of("option")]
    wanted += [span.text.removesuffix("()") for span in find_identifiers(source.text)]
    if missing := [text for text in wanted if text not in texts.output.text]:
        yield Finding("addresses", f"lacks {listed(missing)}, or has changed it")


def check_symbols(texts: Comparison) -> Iterator[Finding]:
    if missing := [
        text for text in texts.source.texts_of("symbol", "entity") if text not in texts.output.text
    ]:
        yield Finding("characters", f"lacks {listed(missing)}")
    if stray := [
        mark
        for mark in ("\ufffd", "⁇", "<unk>")
        if mark in texts.output.text and mark not in texts.source.text
    ]:
        yield Finding("characters", f"has {listed(stray)} in place of a character or word")


def check_accelerator(texts: Comparison) -> Iterator[Finding]:
    ours, theirs = texts.source.accelerators, texts.output.accelerators
    if ours and len(theirs) != 1:
        yield Finding("accelerator", f"needs one `{ours[0]}` before a letter, and has {len(theirs)}")
