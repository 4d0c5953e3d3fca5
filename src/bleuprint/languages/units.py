"""What units of measure and currencies are called. The units' names are CLDR's."""

from collections import defaultdict
from functools import cache

import regex

from bleuprint.languages.function_words import function_words
from bleuprint.languages.tags import cldr_locale

_UNITS = {
    "length": "kilometer meter centimeter millimeter mile yard foot inch",
    "mass": "kilogram gram milligram microgram pound ounce",
    "volume": "liter milliliter gallon",
    "duration": "year month week day hour minute second millisecond",
    "temperature": "celsius fahrenheit",
    "digital": "bit byte kilobyte megabyte gigabyte terabyte",
}
_IN_ANY_LANGUAGE = {
    "dollar": "$ usd dollar dollars dólar dólares dollari",
    "euro": "€ eur euro euros",
    "pound": "£ gbp lbs",
    "yen": "¥ jpy yen",
    "mile": "mph",
    "minute": "m",
    "celsius": "celsius",
    "fahrenheit": "fahrenheit",
}
_OF_EACH_PLURAL_FORM = (1, 2, 5)
_NUMBER = regex.compile(r"[\d.]")


@cache
def units_by_name(language: str | None) -> dict[str, frozenset[str]]:
    """For each name and symbol, as `unit_name` writes it: the units that it may mean, such as `foot`."""
    units = defaultdict[str, set[str]](set)
    for unit, names in _IN_ANY_LANGUAGE.items():
        for name in names.split():
            units[name].add(unit)
    for kind, of_kind in _UNITS.items():
        for unit in of_kind.split():
            for name in names_of(f"{kind}-{unit}", language) - function_words(language):  # 5 in all
                units[name].add(unit)
    return {name: frozenset(meant) for name, meant in units.items()}


@cache
def names_of(unit: str, language: str | None) -> frozenset[str]:
    """Long and short, in each plural form. `unit` is CLDR's, such as `length-foot`."""
    from babel.units import format_unit

    if (locale := cldr_locale(language)) is None:
        return frozenset()
    numbers = {locale.plural_form(number): number for number in _OF_EACH_PLURAL_FORM}.values()
    return frozenset(
        unit_name(format_unit(number, unit, length, locale=locale))
        for number in numbers
        for length in ("long", "short")
    )


def unit_name(text: str) -> str:
    """Without its number, spaces and case: `5 °F` is `°f`."""
    return "".join(_NUMBER.sub("", text).casefold().split())
