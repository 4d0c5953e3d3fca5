"""gettext's plural rules: which of an entry's forms is used for which numbers."""

import re
from collections.abc import Sequence
from functools import lru_cache
from gettext import c2py

from bleuprint.formats.catalogs.entries import Form
from bleuprint.languages.tags import standard_tag
from bleuprint.markup.spans import find_placeholders

_MOST_FORMS = 20
_LIKE_ENGLISH = "nplurals=2; plural=(n != 1);"
_NUMBERS = (*range(1, 200), 0, 1000, 1_000_000)


class PluralRule:
    def __init__(self, declaration: str) -> None:
        """From the value of `Plural-Forms`. Raises ValueError if that is no rule."""
        parts = re.search(r"nplurals\s*=\s*(\d+)\s*;\s*plural\s*=([^;]+)", declaration)
        if parts is None or not 0 < int(parts[1]) <= _MOST_FORMS:
            raise ValueError(declaration)
        self.declaration = declaration
        self.numbers: list[list[int]] = [[] for _ in range(int(parts[1]))]
        """For each form, the numbers that take it, the plainest first."""
        try:
            form_of = c2py(parts[2].strip())
            for number in _NUMBERS:
                self.numbers[form_of(number)].append(number)
        except (ArithmeticError, IndexError, SyntaxError) as error:
            raise ValueError(declaration) from error

    def forms(self, singular: str, plural: str, targets: Sequence[str]) -> tuple[Form, ...]:
        forms = []
        for slot, numbers in enumerate(self.numbers):
            source, count = source_of_form(numbers, singular, plural, is_only=len(self.numbers) == 1)
            forms.append(Form(source, targets[slot] if slot < len(targets) else "", count, str(slot)))
        return tuple(forms)


def source_of_form(
    numbers: Sequence[int], singular: str, plural: str, is_only: bool = False
) -> tuple[str, int | None]:
    """The source for the form that these numbers take, and the number to translate it with.

    "One file" cannot stand for a form that also serves 21, nor for a language's only form.
    """
    if 1 in numbers and not is_only:
        shows_number = count_placeholders(singular) >= count_placeholders(plural)
        if shows_number or max(numbers) == 1:
            return singular, 1
    return plural, next((number for number in numbers if number != 1), None)


@lru_cache(maxsize=256)
def plural_rule(declaration: str, language: str | None, forms: int | None) -> PluralRule:
    """The declared rule; or else the language's, unless the entries have another number of `forms`."""
    try:
        return PluralRule(declaration)
    except ValueError:
        rule = PluralRule(_usual_declaration(language))
    if not forms or forms == len(rule.numbers):
        return rule
    return PluralRule(f"nplurals={min(forms, _MOST_FORMS)}; plural={'(n != 1)' if forms > 1 else 0};")


def _usual_declaration(language: str | None) -> str:
    from babel import UnknownLocaleError
    from babel.messages.plurals import get_plural

    try:
        declaration = get_plural(standard_tag(language or "en").replace("-", "_")).plural_forms
    except (UnknownLocaleError, ValueError):
        return _LIKE_ENGLISH
    if "1000000" in declaration and declaration.startswith("nplurals=3"):
        # CLDR gives the Romance languages a form for millions, which gettext catalogs do without.
        return "nplurals=2; plural=(n > 1);" if 0 in PluralRule(declaration).numbers[0] else _LIKE_ENGLISH
    return declaration


def count_placeholders(text: str) -> int:
    return len(find_placeholders(text))
