"""CLDR's plural rules, which name a language's forms `zero`, `one`, `two`, `few`, `many` and `other`."""

from collections.abc import Callable
from functools import lru_cache

from bleuprint.languages.tags import cldr_locale

CATEGORIES = ("zero", "one", "two", "few", "many", "other")


@lru_cache(maxsize=1024)
def cldr_rule(language: str | None, kind: str = "plural") -> Callable[[float], str] | None:
    """From a number to its category, for a `plural` or else an ordinal. None if CLDR lacks the language."""
    if (locale := cldr_locale(language)) is None:
        return None
    return locale.plural_form if kind == "plural" else locale.ordinal_form
