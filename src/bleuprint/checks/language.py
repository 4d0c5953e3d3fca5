"""Telling when texts are plainly in another language than stated."""

from collections.abc import Iterable
from itertools import islice

import regex

from bleuprint.languages.function_words import telling_words
from bleuprint.languages.identification import language_scores
from bleuprint.languages.tags import language_of
from bleuprint.markup.spans import mask_markup

_MOST_TEXTS, _MOST_CHARACTERS = 200, 500
_LEAST_LETTERS = 30
_LEAST_TELLING_SHARE = 0.03  # of words
_LEAST_MARGIN = 0.3  # of log-probability a byte


def other_language(texts: Iterable[str], stated: str | None) -> str | None:
    """The code of the language that the first of `texts` are plainly in, if that is not `stated`."""
    expected = language_of(stated or "")
    sample = [mask_markup(text[:_MOST_CHARACTERS]) for text in islice(texts, _MOST_TEXTS)]
    words = regex.findall(r"[\p{L}\p{M}]+", " ".join(sample).lower())
    if expected is None or sum(map(len, words)) < _LEAST_LETTERS:
        return None
    # The identifier takes most of a second to load, which text with the right function words is spared.
    telling = telling_words(expected)
    if sum(word in telling and len(word) > 1 for word in words) >= _LEAST_TELLING_SHARE * len(words):
        return None
    text = " ".join(words)
    scores = language_scores(text)
    best = next(iter(scores))
    if expected not in scores:
        return None
    return best if scores[best] - scores[expected] > 15 + _LEAST_MARGIN * len(text.encode()) else None
