"""gettext's plural rules: which of an entry's forms is used for which numbers."""

import re
from gettext import c2py

from bleuprint.languages.tags import standard_tag

_MOST_FORMS = 20
_LIKE_ENGLISH = "nplurals=2; plural=(n != 1);"
_NUMBERS = (*range(1, 200), 0, 1000, 1_000_000)
_PLACEHOLDER = re.compile(r"%(?!%)[\w($.'-]|\{")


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
        self.singular = form_of(1)

    def sources(self, singular: str, plural: str) -> list[str]:
        """The source of each form. "One file" cannot stand for a form that also serves 21."""
        is_for_many = max(self.numbers[self.singular]) > 1
        fits = len(self.numbers) > 1 and not (is_for_many and _placeholders(singular) < _placeholders(plural))
        return [singular if form == self.singular and fits else plural for form in range(len(self.numbers))]

    def pairs(self, singular: str, plural: str, forms: list[str]) -> list[tuple[str, str]]:
        """Each source with the form that translates it. One that counts is never paired with one that does not."""
        forms = forms + [""] * (len(self.numbers) - len(forms))
        one = forms[self.singular]
        by_number = sorted((numbers[0] or 1000, form) for form, numbers in enumerate(self.numbers) if numbers)
        others = [forms[form] for _, form in by_number if form != self.singular] or [one]
        many = next((text for text in others if _placeholders(text) == _placeholders(plural)), others[0])
        has_no_singular = _placeholders(singular) < min(_placeholders(one), _placeholders(plural))
        return [(plural, many)] if has_no_singular else [(singular, one), (plural, many)]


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


def _placeholders(text: str) -> int:
    return len(_PLACEHOLDER.findall(text))
