"""Languages as clients see them: codes and names to list, and the language of a text that comes without one."""

from functools import cache
from typing import Any

from bleuprint.languages.tags import english_name, language_of

_MAX_CHARACTERS = 2_000


def bare_code(tag: str) -> str:
    return language_of(tag) or tag.lower()


def listed_codes(tag: str) -> list[str]:
    """`pt-BR` is listed as `pt` too, since most clients look for their own code and no other."""
    return list(dict.fromkeys([tag, bare_code(tag)]))


def language_name(tag: str) -> str:
    name, variety = english_name(tag) or tag, tag.partition("-")[2]
    return f"{name} ({variety})" if variety else name


def identify(text: str) -> dict[str, float]:
    """Each language's probability, the greatest first."""
    probabilities: dict[str, float] = {}
    for label, probability in _identifier().rank(text[:_MAX_CHARACTERS]):
        probabilities.setdefault(bare_code(label), probability)
    return probabilities


@cache
def _identifier() -> Any:
    """It takes most of a second to load, and most clients never need it."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
