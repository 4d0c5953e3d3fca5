"""Checks on what is not language."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import regex

from bleuprint.checks.base import Comparison, Finding, Side, listed
from bleuprint.checks.numbers import check_numbers
from bleuprint.languages.number_words import spells_out
from bleuprint.languages.plurals import cldr_rule
from bleuprint.markup import icu
from bleuprint.markup.placeholders import NUMERIC, POSITION
from bleuprint.markup.spans import (
    Span,
    empty_pairs,
    find_identifiers,
    tag_structure,
)

_DELIMITERS = regex.compile(r"^(?:`+|<\w+(?:\s[^<>]*)?>|<)|(?:[`']+|</\w+>|>)$")
_LOCAL_STYLE = regex.compile(r",number(?=\})|(?<=^\{\w+,(?:date|time|choice)),.*(?=\})")
_FREE_IN_TAG = regex.compile(r"""(?<=\s(?:alt|aria-label|placeholder|title)=")[^"]*|(?<=^<[bh]r)\s?/""")
_ALIKE_KEYS = {"one": ("one", "=1"), "=1": ("=1", "one"), "zero": ("zero", "=0"), "=0": ("=0", "zero")}
_COUNTS = {"zero": 0, "=0": 0, "one": 1, "=1": 1, "two": 2, "=2": 2}
_DATE_FIELD = regex.compile(r"%[-_]?[A-Za-z]")
_ONLY_IN_DATES = {f"%{letter}" for letter in "YyBbHIM"}
_LARGEST_SPELT_COUNT = 2
_MOST_BRANCHES_CHECKED = 30  # each takes a pass over the whole message


def check_icu(texts: Comparison) -> Iterator[Finding]:
    source, output = texts.source, texts.output
    if source.error:
        yield Finding("icu", f"the source is not a valid ICU message: {source.error}")
    elif source.message is not None and output.message is None:
        yield Finding("icu", f"the ICU message is broken: {output.error or 'its choices are gone'}")
    elif source.message and (
        missing := _structure(source.message) - _structure(output.message or [], is_output=True)
    ):
        yield Finding("icu", f"the ICU message lacks {listed(sorted(missing))}")
    elif source.message and output.message:
        yield from _branch_faults(texts, source.message, output.message)


def _structure(message: icu.Message, is_output: bool = False) -> set[str]:
    """Plural categories are left out, since each language has its own. An output's `one` will do for `=1`."""
    names = set()
    for node in icu.walk(message):
        if isinstance(node, icu.Choice):
            keys = [
                key
                for key in node.branches
                if node.variable.kind == "select" or key[0] == "=" or key == "other"
            ]
            if is_output:
                keys += [alike for key in node.branches for alike in _ALIKE_KEYS.get(key, ())]
            names |= {f"{node.variable.name}, {node.variable.kind}, {key}" for key in keys}
    return names


def _branch_faults(texts: Comparison, source: icu.Message, output: icu.Message) -> Iterator[Finding]:
    """In the branches but `other`, which is what all other checks read."""
    choices = [node for node in icu.walk(output) if isinstance(node, icu.Choice)]
    keys = dict.fromkeys(key for choice in choices for key in choice.branches if key != "other")
    names = {choice.variable.name for choice in choices if choice.variable.kind != "select"}
    counts = {f"{{{name}}}" for name in names}  # a branch may show its count, or say it in words
    for key in islice(keys, _MOST_BRANCHES_CHECKED):
        branch = Side(icu.general_form(output, key))
        faults = []
        # Russian's `one` is for 21 too, and may follow the source's `other`.
        for alike in (_ALIKE_KEYS.get(key, (key,)), () if names else (key,)):
            pair = replace(
                texts, source=Side(icu.general_form(source, *alike)), output=branch, count=_COUNTS.get(key)
            )
            ours, theirs = (
                [text for text in _placeholders(side) if text not in counts] for side in (pair.source, branch)
            )
            faults.append([*_differences("icu", ours, theirs), *check_tags(pair), *check_numbers(pair)])
        if all(faults):
            yield Finding(faults[0][0].kind, f"the branch `{key}` {faults[0][0].message}")


def check_placeholders(texts: Comparison) -> Iterator[Finding]:
    if not (texts.source.spans or texts.output.spans):
        return
    if texts.source.texts_of("placeholder") == texts.output.texts_of("placeholder"):
        return
    ours, theirs = _placeholders(texts.source), _placeholders(texts.output)
    if sorted(ours) == sorted(theirs) or _is_date_format(texts):
        return
    # These two crash no program, and a person may mean them.
    if set(ours) == set(theirs):
        yield from _differences("repetition" if len(theirs) > len(ours) else "omission", ours, theirs)
        return
    if _differ_in_count_alone(texts, ours, theirs):
        if (
            len(theirs) < len(ours)
            and spells_out(texts.count or 0, texts.output.folded, texts.target_lang) is False
        ):
            yield Finding("omission", "neither shows its count nor says it in words")
        return
    if sorted(map(_without_position, ours)) == sorted(map(_without_position, theirs)):
        yield Finding(
            "placeholders", "the placeholders take other values: their order or their numbers have changed"
        )
        return
    # Where one of several `%s` is lost, each later one takes another value, and only the first is worth naming.
    written = (
        [_without_position(text) for text in side.texts_of("placeholder")]
        for side in (texts.source, texts.output)
    )
    yield from _differences("placeholders", *written)


def _placeholders(side: Side) -> list[str]:
    """As a program reads them: `%s %d` as `%1$s %2$d`, `{{ name }}` as `{{name}}`, and `{n, number}` as `{n}`."""
    placeholders, position = [], 0
    for span in side.spans:
        if span.takes_next_value:
            position += 1
            placeholders.append(f"%{position}${span.text.removeprefix('%')}")
        elif span.kind == "placeholder":
            placeholders.append(_LOCAL_STYLE.sub("", span.text.replace(" ", "")))
    return placeholders


def _is_date_format(texts: Comparison) -> bool:
    """Each language writes dates with fields of its own choice."""
    ours, theirs = (set(side.texts_of("placeholder")) for side in (texts.source, texts.output))
    return bool(theirs and ours & _ONLY_IN_DATES) and all(map(_DATE_FIELD.fullmatch, ours | theirs))


def _without_position(placeholder: str) -> str:
    return POSITION.sub("", placeholder)


def _differ_in_count_alone(texts: Comparison, ours: list[str], theirs: list[str]) -> bool:
    """The plural form for 1 may say it in words, and may show a count that the source says in words."""
    if texts.count is None or texts.count > _LARGEST_SPELT_COUNT:
        return False
    lost, added = Counter(ours) - Counter(theirs), Counter(theirs) - Counter(ours)
    has_number = any(span.is_number for span in texts.source.spans)
    if not lost:
        return added.total() == 1 and not has_number
    if added or lost.total() > 1 or (has_number and not NUMERIC.fullmatch(next(iter(lost)))):
        return False
    form_of = cldr_rule(texts.target_lang, "plural")
    # Russian's form for 1 is that for 21 too.
    return form_of is None or all(form_of(number) != form_of(texts.count) for number in range(3, 103))


def check_tags(texts: Comparison) -> Iterator[Finding]:
    ours, theirs = _tags(texts.source), _tags(texts.output)
    if not (ours or theirs):
        return
    if findings := list(_differences("tags", [tag.text for tag in ours], [tag.text for tag in theirs])):
        yield from findings
    elif tag_structure(ours) != tag_structure(theirs):
        yield Finding("tags", "the tags are not nested as in the source")
    elif emptied := Counter(empty_pairs(texts.output.text)) - Counter(empty_pairs(texts.source.text)):
        yield Finding("tags", f"no words are left inside {listed(emptied)}")


def _tags(side: Side) -> list[Span]:
    """Without what a translator may change in them: a `title`, or `<br>` for `<br />`."""
    tags = (span for span in side.spans if span.kind == "tag")
    return [replace(tag, text=_FREE_IN_TAG.sub("", tag.text)) for tag in tags]


def _differences(kind: str, ours: Sequence[str], theirs: Sequence[str]) -> Iterator[Finding]:
    if missing := Counter(ours) - Counter(theirs):
        yield Finding(kind, f"lacks {listed(missing)}")
    if added := Counter(theirs) - Counter(ours):
        yield Finding(kind, f"has {listed(added)} more often than the source")


def check_addresses(texts: Comparison) -> Iterator[Finding]:
    """A translator may put other quotes around code, and translate the `FILE` of `--log=FILE`."""
    source = texts.source
    if not (source.spans or "_" in source.text or "()" in source.text):
        return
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
