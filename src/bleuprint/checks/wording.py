"""Checks on the words. They know no grammar, and are set to pass nearly all of what translators write."""

import unicodedata
from collections.abc import Iterator, Sequence

import regex

from bleuprint.checks.base import Comparison, Finding, listed
from bleuprint.languages.function_words import telling_words
from bleuprint.languages.scripts import CJK
from bleuprint.languages.tags import language_of
from bleuprint.markup.sentences import find_sentences

_NUMBER = regex.compile(r"\d+(?:[.,'’\s]\d{3}(?!\d))*(?:[.,]\d+)?")
_DIGITS = regex.compile(r"\d+")
_MOST_SPELT_OUT = 12
_DENSE = regex.compile(f"[{CJK}]")
_STUTTER = regex.compile(r"([^\d\s]{1,12}?)\1{4}")
_TOKEN = regex.compile(r"\w+|\S|\n|\s\s")
_LEAST_COPIED_RUN = 5  # words


def check_numbers(texts: Comparison) -> Iterator[Finding]:
    """Separators differ between languages, and a small number may be spelt out."""
    ours = _NUMBER.findall(texts.source.language)
    if not ours:
        return
    output = texts.output.language
    theirs, groups = set(map(_digits, _NUMBER.findall(output))), set(map(_digits, _DIGITS.findall(output)))
    missing = [
        number
        for number in ours
        if _digits(number) not in theirs | groups
        and not (set(map(_digits, _DIGITS.findall(number))) <= groups and _is_list(number))
    ]
    has_new = bool(groups - set(map(_digits, [*ours, *_DIGITS.findall(texts.source.language)])))
    may_be_spelt_out = not has_new and len(texts.output.words) > len(texts.source.words) * 0.9
    if missing := [number for number in missing if not (may_be_spelt_out and _is_small(number))]:
        yield Finding("numbers", f"lacks the number {listed(missing)}")


def _digits(number: str) -> str:
    return "".join(str(unicodedata.digit(character)) for character in number if character.isdecimal()).lstrip(
        "0"
    )


def _is_list(number: str) -> bool:
    """`1,2` and `3 100` may be two numbers."""
    return "." not in number


def _is_small(number: str) -> bool:
    return number.isdecimal() and len(number) <= 2 and int(number) <= _MOST_SPELT_OUT


def check_omission(texts: Comparison) -> Iterator[Finding]:
    source, output = texts.source, texts.output
    if not source.words:
        return
    if not output.words and not any(map(str.isalnum, output.language)):
        yield Finding("omission", "has none of the source's words")
        return
    length = _length(source.words)
    ratio = _length(output.words) / length
    if ratio >= 0.9:
        return
    sentences = find_sentences(source.text, texts.source_lang)
    written = len(find_sentences(output.text, texts.target_lang))
    if written < len(sentences):
        yield Finding("omission", f"has {written} of the source's {len(sentences)} sentences, and is shorter")
    elif length >= 25 and ratio < 0.5:
        yield Finding("omission", "is under half as long as the source")


def _length(words: Sequence[str]) -> int:
    """In letters, of which a Chinese, Japanese or Korean character is worth about three."""
    letters = "".join(words)
    return len(letters) + (0 if letters.isascii() else 2 * len(_DENSE.findall(letters)))


def check_repetition(texts: Comparison) -> Iterator[Finding]:
    source, output = texts.source, texts.output
    if (
        len(set(output.folded)) < len(output.folded)
        and (repeated := _repeated(output.text))
        and not _repeated(source.text)
    ):
        yield Finding("repetition", f"repeats {listed([repeated])}")
    elif (
        len(output.text) > 1.5 * len(source.text)
        and (stutter := _STUTTER.search(output.text))
        and not _STUTTER.search(source.text)
    ):
        yield Finding("repetition", f"repeats {listed([stutter[1]])}")
    elif (
        len(output.text) > 3 * len(source.text) + 25
        and _length(output.words) > 3 * _length(source.words) + 25
    ):
        yield Finding("repetition", "is over three times as long as the source")


def _repeated(text: str) -> str | None:
    """Words that come again at once. Grammar doubles short ones: "vous vous", "die die"."""
    words = _TOKEN.findall(text.casefold())
    last_seen: dict[str, int] = {}
    for place, word in enumerate(words):
        if word in last_seen:
            phrase = words[last_seen[word] : place]
            if (
                words[place : place + len(phrase)] == phrase
                and (
                    len("".join(phrase)) > 4 or words[place + len(phrase) : place + 2 * len(phrase)] == phrase
                )
                and any(map(str.isalpha, phrase))
            ):
                return " ".join(phrase)
        last_seen[word] = place
    return None


def check_untranslated(texts: Comparison) -> Iterator[Finding]:
    """Names and terms rightly stay as they are, so a copy must look like a phrase of the source language."""
    source, output = texts.source, texts.output
    if texts.source_lang and language_of(texts.source_lang) == language_of(texts.target_lang or ""):
        return
    telling = telling_words(texts.source_lang, texts.target_lang)
    if source.folded == output.folded:
        lower = sum(word.islower() and len(word) > 2 for word in source.words)
        is_phrase = len(source.words) > 1 and (lower or not telling.isdisjoint(source.folded))
        if (
            is_phrase
            or sum(len(word) > 2 for word in source.words) > 2 - source.text.isupper()
            or _length(source.words) > 24
        ):
            yield Finding("untranslated", "is the same as the source")
    elif not telling.isdisjoint(output.folded) and (run := _copied_run(texts, telling)):
        yield Finding("untranslated", f"leaves {listed([run])} in the source language")


def _copied_run(texts: Comparison, telling: frozenset[str]) -> str | None:
    def runs(words: Sequence[str]) -> list[tuple[str, ...]]:
        return list(zip(*(words[start:] for start in range(_LEAST_COPIED_RUN)), strict=False))

    ours = set(runs(texts.source.words))
    for run in runs(texts.output.words):
        # Titles, and keywords in capitals, are quoted on purpose.
        if (
            run in ours
            and not telling.isdisjoint(run)
            and sum(map(str.islower, run)) >= _LEAST_COPIED_RUN - 1
        ):
            return " ".join(run)
    return None
