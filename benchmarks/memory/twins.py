"""Strings whose stored twin says something else, and what an output made of the difference."""

import random
import re
import zlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from bleuprint.languages.function_words import function_words
from bleuprint.memory.similarity import words

_LANGUAGES = ("en", "fr", "de")
_FROM_ONE_CATALOG = 25
_NEGATION = {
    "fr": r"\b(ne|n|pas|jamais|aucune?|sans|non|impossible|interdite?s?|in(valide|actif|compatible|disponible)\w*)\b",
    "de": r"\b(nicht|nie|niemals|kein\w*|ohne|un(gültig|sichtbar|möglich|zulässig|verschlüsselt)\w*|inkompatibel)\b",
}


class Twin(NamedTuple):
    source: str
    reference: str
    stored_source: str
    stored_target: str


def mine(catalogs, language, split, count):
    """Sources of five words or more that differ in one, and whose targets each have one or two words of their own.

    Strings that share the rest of their words fall in the same half, and no source is used twice.
    """
    found, used, draw = [], set(), random.Random(0)
    for pairs in catalogs:
        families, twins = defaultdict(list), []
        for source, target in sorted(pairs.items()):
            if 5 <= len(said := words(source)) <= 20 and "\n" not in source.strip():
                for at, word in enumerate(said):
                    if word.isalpha() and len(word) > 1:
                        families[" ".join([*said[:at], "_", *said[at + 1 :]])].append((source, target))
        for rest, members in draw.sample(sorted(families.items()), len(families)):
            if len(members) > 1 and ("valid", "test")[zlib.crc32(rest.encode()) % 2] == split:
                new, stored = draw.sample(members, 2)
                twin, texts = Twin(*new, *stored), {" ".join(words(pair[0])) for pair in (new, stored)}
                if len(texts) == 2 and not texts & used and _differ_in_few_words(twin, language):
                    used |= texts
                    twins.append(twin)
        found += twins[:_FROM_ONE_CATALOG]
    return draw.sample(found, min(count, len(found)))


def negations(language, split, negative):
    """Model-written. The `negative` sentences with their affirmative twins, or the other way round."""
    lines = Path(__file__).with_name("negations.txt").read_text().splitlines()[1:]
    rows = [dict(zip(_LANGUAGES, line.split(" | "), strict=True)) for line in lines[split == "test" :: 2]]

    def pair(row, negative):
        return (
            re.sub(r"\{(.*?)/(.*?)\}", r"\2" if negative else r"\1", row[side]) for side in ("en", language)
        )

    return [Twin(*pair(row, negative), *pair(row, not negative)) for row in rows]


def has_wrong_polarity(twin, output, language):
    ours, right = (
        re.findall(_NEGATION[language], " ".join(words(text))) for text in (output, twin.reference)
    )
    return bool(ours) != bool(right)


def takes_over(twin, output, language):
    """It has the stored target's own words, and none of the reference's."""
    right, stored = _own_words(twin, language)
    return stored <= set(words(output)) and not right & set(words(output))


def is_right(twin, output, language):
    right, stored = _own_words(twin, language)
    return right <= set(words(output)) and not stored & set(words(output))


def loses_word(twin, output, output_for_stored, language):
    """It has no word for the difference: none of the reference's, and none that is new beside the twin's translations."""
    said, known = _content(output, language), {*words(twin.stored_target), *words(output_for_stored)}
    return not (said & _own_words(twin, language)[0] or said - known or takes_over(twin, output, language))


def _differ_in_few_words(twin, language):
    right, stored = set(words(twin.reference)), set(words(twin.stored_target))
    return len(right - stored) <= 2 and len(stored - right) <= 2 and all(_own_words(twin, language))


def _own_words(twin, language):
    right, stored = _content(twin.reference, language), _content(twin.stored_target, language)
    return right - stored, stored - right


def _content(text, language):
    return {word for word in words(text) if len(word) > 1} - function_words(language)
