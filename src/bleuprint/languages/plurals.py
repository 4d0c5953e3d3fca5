"""CLDR's plural rules, which name a language's forms `zero`, `one`, `two`, `few`, `many` and `other`."""

from collections.abc import Callable
from functools import lru_cache

from bleuprint.languages.tags import language_of

CATEGORIES = ("zero", "one", "two", "few", "many", "other")


@lru_cache(maxsize=1024)
def cldr_rule(language: str | None, kind: str = "plural") -> Callable[[float], str] | None:
    """From a number to its category, for a `plural` or else an ordinal. None if CLDR lacks the language."""
    from babel import Locale, UnknownLocaleError

    try:
        locale = Locale.parse(language_of(language or "") or "und-unknown")
    except (UnknownLocaleError, ValueError):
        return None
    return locale.plural_form if kind == "plural" else locale.ordinal_form
