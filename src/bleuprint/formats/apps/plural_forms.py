"""The plural forms that an entry needs in the target language, by CLDR's categories."""

from collections.abc import Mapping
from functools import lru_cache

from bleuprint.formats.catalogs.entries import Form
from bleuprint.formats.catalogs.plurals import source_of_form
from bleuprint.languages.plurals import CATEGORIES, cldr_rule

_MILLION = 1_000_000


def plural_forms(
    sources: Mapping[str, str],
    targets: Mapping[str, str],
    language: str | None,
    kind: str = "plural",
    has_zero: bool = True,
    adds_rare: bool = True,
) -> tuple[Form, ...]:
    """`sources` and `targets` are by category. The forms of the language, and any others that `targets` has.

    `has_zero`: the platform takes `zero` for 0 in every language.
    `adds_rare`: a new translation also gets the forms that only millions or fractions take, such as French `many`.
    No translation is incomplete for lack of either.
    """
    numbers = _numbers_by_category(language, kind)
    names = {name for name, taking in numbers.items() if taking and taking[0] < _MILLION} | {"other"}
    if not all(map(targets.get, names)):
        if adds_rare:
            names |= numbers.keys()
        if has_zero and "zero" in sources:
            names.add("zero")
    plural = sources.get("other") or list(sources.values())[-1]
    forms = []
    for name in (name for name in CATEGORIES if name in names or name in targets):
        taking = numbers.get(name, {"zero": (0,), "one": (1,), "two": (2,)}.get(name, ()))
        source, count = source_of_form(
            taking, sources.get("one", plural), plural, len(numbers) == 1 and name == "other"
        )
        if taking == (0,) and "zero" in sources:
            source = sources["zero"]
        forms.append(Form(source, targets.get(name, ""), count, name))
    return tuple(forms)


@lru_cache(maxsize=1024)
def _numbers_by_category(language: str | None, kind: str) -> dict[str, tuple[int, ...]]:
    """The whole numbers that take each, the plainest first."""
    rule = cldr_rule(language, kind) or (lambda number: "one" if number == 1 else "other")
    numbers: dict[str, tuple[int, ...]] = {"other": (), rule(1.5): ()}
    for number in (*range(1, 200), 0, _MILLION):
        numbers[rule(number)] = (*numbers.get(rule(number), ()), number)
    return numbers
