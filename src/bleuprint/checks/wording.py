"""Checks on the words. They know no grammar, and are set to pass nearly all of what translators write."""

import unicodedata
from collections.abc import Iterator, Sequence

import regex

from bleuprint.checks.base import Comparison, Finding, Side, listed
from bleuprint.languages.foreign_words import find_foreign_words
from bleuprint.languages.function_words import function_words, telling_words
from bleuprint.languages.scripts import CJK
from bleuprint.languages.tags import english_name, language_of
from bleuprint.markup.sentences import find_sentences

_DENSE = regex.compile(f"[{CJK}]")
_STUTTER = regex.compile(r"([^\d\s]{1,12}?)\1{4}")
_TOKEN = regex.compile(r"\w+|\S|\n|\s\s")
_ACCENT = regex.compile(r"\p{M}")
_JAVA_CHOICE = regex.compile(r"\{\d+, ?choice,.*\p{L}{3}")
_LEAST_COPIED_RUN = 5  # words
_LONGEST_REPEATED = 60  # words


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
        if word in last_seen and place - last_seen[word] <= _LONGEST_REPEATED:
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
    if texts.kept:
        names = "|".join(regex.escape(name) for name in sorted(texts.kept, key=len, reverse=True))
        source, output = (
            Side(regex.sub(rf"(?i)(?<!\w)(?:{names})(?!\w)", " ", side.text)) for side in (source, output)
        )
    telling = telling_words(texts.source_lang, texts.target_lang)
    added = function_words(texts.target_lang).difference(
        source.folded
    )  # an article does not translate a name
    if source.folded == [word for word in output.folded if word not in added] and _is_phrase(
        source, output, telling
    ):
        yield Finding("untranslated", "is the same as the source")
    elif not telling.isdisjoint(output.folded) and (run := _copied_run(source, output, telling)):
        yield Finding("untranslated", f"leaves {listed([run])} in the source language")
    elif copied := set(filter(_JAVA_CHOICE.match, output.texts_of("placeholder"))) & {
        *source.texts_of("placeholder")
    }:
        yield Finding("untranslated", f"leaves the words of {listed(sorted(copied))} in the source language")


def _is_phrase(source: Side, copy: Side, telling: frozenset[str]) -> bool:
    """Not a name, nor a term that the target language has borrowed."""
    words = [word for word in source.words if len(word) > 2]
    if not words:
        return False
    if len(source.words) > 1 and any(word in telling for word in source.folded if len(word) > 1):
        return True
    if len(words) <= 3 and copy.language.count("-") > source.language.count("-"):  # Debug info, Debug-Info
        return False
    if (len(source.words) > 1 and any(map(str.islower, words))) or _length(source.words) > 24:
        return True
    if source.text.isupper():
        return len(words) > 1
    return len(words) > 2 + source.language.count(",")  # Machu Picchu, Peru


def check_third_language(texts: Comparison) -> Iterator[Finding]:
    """A model that knows several languages may slip into another one for a word."""
    if found := find_foreign_words(texts.output.words, texts.target_lang):
        ours = _without_accents(texts.source.text)  # a name may get its accents back
        if found := [word for word in dict.fromkeys(found) if _without_accents(word) not in ours]:
            language = english_name(texts.target_lang or "")
            yield Finding("language", f"has {listed(found)}, which seems not to be {language}")


def _without_accents(text: str) -> str:
    return _ACCENT.sub("", unicodedata.normalize("NFD", text.casefold()))


def _copied_run(source: Side, output: Side, telling: frozenset[str]) -> str | None:
    def runs(words: Sequence[str]) -> list[tuple[str, ...]]:
        return list(zip(*(words[start:] for start in range(_LEAST_COPIED_RUN)), strict=False))

    ours = set(runs(source.words))
    for run in runs(output.words):
        # Titles, and keywords in capitals, are quoted on purpose.
        if (
            run in ours
            and not telling.isdisjoint(run)
            and sum(map(str.islower, run)) >= _LEAST_COPIED_RUN - 1
        ):
            return " ".join(run)
    return None
