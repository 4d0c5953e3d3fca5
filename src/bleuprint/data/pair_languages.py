"""Telling that pairs are plainly in other languages than stated, even from a few words.

Names and loan words say nothing of a text's language, so words that both sides have are ignored. A margin
of log-probability is divided by the root of the text's bytes, which calibrates it across lengths.
"""

import math
from collections import Counter
from collections.abc import Sequence

import regex

from bleuprint.checks.language import other_language
from bleuprint.languages.function_words import telling_words
from bleuprint.languages.identification import language_scores
from bleuprint.languages.scripts import is_chinese_or_japanese
from bleuprint.languages.tags import english_name, language_of
from bleuprint.markup.accelerators import without_accelerator
from bleuprint.markup.spans import mask_markup

Languages = tuple[str | None, str | None]

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_MOST_CHARACTERS = 300
_MOST_PAIRS = 200
# Rare names pass for small languages, so only a language that is often translated into can be named.
_RIVALS = "ar bg cs da de el en es fa fi fr he hi hu it ja ko nl pl pt ro ru sv th tr uk vi zh".split()  # noqa: SIM905
_SWAPPED_MARGIN, _OTHER_MARGIN = 3, 7
_MARGIN_WITH_FUNCTION_WORD = 3
_FUNCTION_WORDS_OF_A_SENTENCE = 2


def wrong_languages(pairs: Sequence[tuple[str, str]], languages: Languages) -> str | None:
    """Says what the first of `pairs` are plainly in, if that is not `languages`."""
    return described(seen_together(pairs, languages), languages, "the sources are", "the targets are") or None


def seen_together(pairs: Sequence[tuple[str, str]], stated: Languages) -> Languages:
    """For each side of the first of `pairs`, taken together: the other language that it is plainly in."""
    pairs = pairs[:_MOST_PAIRS]
    source, target = (other_language((pair[side] for pair in pairs), stated[side]) for side in (0, 1))
    if source or target:
        return source, target
    votes = Counter(filter(None, (seen_languages(*pair, stated) for pair in pairs)))
    return votes.most_common(1)[0][0] if 2 * votes.total() > len(pairs) else (None, None)


def described(seen: Languages, stated: Languages, *subjects: str) -> str:
    sides = zip(subjects, seen, stated, strict=True)
    return ", and ".join(
        f"{subject} in {english_name(found)}, not in {english_name(tag)}"
        for subject, found, tag in sides
        if found and tag
    )


def seen_languages(source: str, target: str, stated: Languages) -> Languages | None:
    """For each side, the other language that it is plainly in. None if both may be as stated."""
    first, second = (language_of(tag or "") for tag in stated)
    texts = source[:_MOST_CHARACTERS], target[:_MOST_CHARACTERS]
    if _has_own_word(texts[0], first) and _has_own_word(texts[1], second):
        return None
    words = [_WORD.findall(mask_markup(without_accelerator(text)).lower()) for text in texts]
    shared = set(words[0]) & set(words[1]) if first != second else set()
    if shared and second and len(shared & telling_words(first, second)) >= _FUNCTION_WORDS_OF_A_SENTENCE:
        shared.clear()  # it is no name, but may be a sentence that was left untranslated
    ours, theirs = (_Evidence([word for word in side if word not in shared]) for side in words)
    if first and second:
        lead = ours.lead(second, first) + theirs.lead(first, second)
        if lead > _SWAPPED_MARGIN * math.sqrt(ours.size + theirs.size):
            return second, first
    seen = ours.other_than(first, second), theirs.other_than(second, first)
    return seen if any(seen) else None


def _has_own_word(text: str, language: str | None) -> bool:
    """Most sentences have a function word that no other language has, and are spared the identifier."""
    return language is None or not telling_words(language).isdisjoint(text.lower().split())


class _Evidence:
    def __init__(self, words: list[str]) -> None:
        text = f" {' '.join(words)} "
        self._words, self.size = set(words), len(text.encode())
        self._scores = language_scores(text) if words else {}

    def lead(self, language: str, rival: str) -> float:
        """0 if the identifier lacks one of them."""
        if language not in self._scores or rival not in self._scores:
            return 0
        return self._scores[language] - self._scores[rival]

    def other_than(self, language: str | None, partner: str | None) -> str | None:
        best = next((code for code in self._scores if code and code in (*_RIVALS, partner)), None)
        if not (language and best) or (is_chinese_or_japanese(language) and is_chinese_or_japanese(best)):
            return None
        has_its_word = len(self._words) > 1 and any(
            len(word) > 1 for word in self._words & telling_words(best, language)
        )
        margin = _MARGIN_WITH_FUNCTION_WORD if has_its_word else _OTHER_MARGIN
        return best if self.lead(best, language) > margin * math.sqrt(self.size) else None
