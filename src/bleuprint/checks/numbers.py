"""Checks on numbers, times of day and units."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

import regex

from bleuprint.checks.base import Comparison, Finding, Side, listed
from bleuprint.languages.number_words import MOST_SPELT_OUT, spells_out
from bleuprint.languages.units import names_of, unit_name, units_by_name

_DIGITS = regex.compile(r"\d+")
_NUMBER = regex.compile(r"\d+(?:[.,'’\s]\d{3}(?!\d))*(?:[.,]\d+)?")
_THOUSANDS_SEPARATOR = regex.compile(r"(?<!^0)\D(?=\d{3}(?!\d))")
_MYRIADS = regex.compile("[千万萬亿億천만억]")
_TIME = regex.compile(
    r"""(?<![\d.,:])(?P<hour>[01]?\d|2[0-4])
    (?: (?:[:.](?P<minute>[0-5]\d))?(?:\s?(?:-|–|to)\s?[\d:.]{1,5})??\s?(?P<half>[ap])\.?m\b
      | :(?P<minute>[0-5]\d)(?![\d:])
      | (?:\.(?P<minute>[0-5]\d))?(?:\s?(?:-|–|bis)\s?[\d:.]{1,5})??\s?u[hu]r\b
      | \s?h\s?(?P<minute>[0-5]\d)\b | (?<=1[3-9]|2[0-3])\s?h(?:eures)?\b
    )""",
    regex.VERBOSE | regex.IGNORECASE,
)
_CURRENCY_BEFORE = regex.compile(r"(?r)([$€£¥])\s?")
_UNIT_AFTER = regex.compile(r"\s?-?([$€£¥]|°?\s?\p{L}{1,20})(?:\s(\p{L}{1,20}))?")
_PERCENT_SIGN = regex.compile("[%％٪]")
_ENDINGS = ("n", "en", "s")  # of a unit in another case: in 8 Metern


def check_numbers(texts: Comparison) -> Iterator[Finding]:
    """Separators differ between languages, a small number may be spelt out, and 4 PM is 16.00."""
    source, output = texts.source, texts.output
    if _DIGITS.findall(source.language) == _DIGITS.findall(output.language):
        return
    ours, theirs = _NUMBER.findall(source.language), _NUMBER.findall(output.language)
    missing, added = _without(ours, theirs), _without(theirs, ours)
    if _MYRIADS.search(source.language + output.language):  # 10,000 is 1万, and 1.5 million 150万
        missing, added = _without_alike(missing, added), _without_alike(added, missing)
    said, written = _same_times(source.language, output.language)
    missing = [number for number in missing if not said.issuperset(_groups(number))]
    added = [number for number in added if not written.issuperset(_groups(number))]
    if not added:
        missing = [number for number in _absent(missing, theirs) if not _is_spelt_out(number, texts)]
    if missing:
        yield Finding("numbers", f"lacks the number {listed(missing)}")
    elif added := _invented(_absent(added, ours), texts):
        yield Finding("numbers", f"has the number {listed(added)}, which the source lacks")


def _value(number: str) -> str:
    """The same in each language and script: `1,250.50` and `1 250,5` are `1250.5`."""
    if not number.isascii():
        number = "".join(str(unicodedata.decimal(character, character)) for character in number)
    whole, _, fraction = _THOUSANDS_SEPARATOR.sub("", number).replace(",", ".").partition(".")
    return f"{whole.lstrip('0') or 0}.{fraction}".rstrip("0").rstrip(".")


def _groups(number: str) -> list[str]:
    return list(map(_value, _DIGITS.findall(number)))


def _without(numbers: list[str], others: list[str]) -> list[str]:
    """The `numbers` that `others` lack. `1,2` may be two numbers, and a date's parts may be joined by dots."""
    left, unmatched = Counter(map(_value, others)), []
    for number in numbers:
        left[value := _value(number)] -= 1
        if left[value] < 0:
            unmatched.append(number)
    apart = {value for value, count in left.items() if count > 0}
    joined = {group for other in others if _value(other) in apart for group in _groups(other)}
    return [
        number
        for number in unmatched
        if not (apart if len(_groups(number)) > 1 else joined) >= {*_groups(number)}
    ]


def _without_alike(numbers: list[str], others: list[str]) -> list[str]:
    def significant(number: str) -> str:
        return _value(number).replace(".", "").strip("0")

    alike = set(map(significant, others))
    return [number for number in numbers if significant(number) not in alike]


def _same_times(source: str, output: str) -> tuple[set[str], set[str]]:
    """For the source's times of day that the output has: the groups of digits that say them on each side."""
    written = set(map(_value, _DIGITS.findall(output)))
    said, allowed = set[str](), set[str]()
    for time in _TIME.finditer(source, overlapped=True):
        hour, minute = int(time["hour"]), _value(time["minute"] or "0")
        if time["half"] in ("a", "A"):
            hours = {hour, hour % 12, hour % 12 or 24}
        elif time["half"]:
            hours = {hour, hour % 12 + 12}
        else:
            hours = {hour, hour % 12 or 12}
        hours_written = written.intersection(map(str, hours))
        is_noon_or_midnight = hour % 12 == 0 and minute == "0"
        if is_noon_or_midnight or (hours_written and (minute == "0" or minute in written)):
            said |= {str(hour), minute}
            allowed |= {*hours_written, minute}
    return said, allowed


def _absent(numbers: list[str], others: list[str]) -> list[str]:
    """Each once. What one side says twice, the other may say once."""
    values = set(map(_value, others))
    return [number for number in dict.fromkeys(numbers) if _value(number) not in values]


def _is_spelt_out(number: str, texts: Comparison) -> bool:
    source, output, value = texts.source, texts.output, _value(number)
    if not (len(value) <= 2 and value.isdecimal() and int(value) <= MOST_SPELT_OUT):
        return False
    if int(value) == texts.count and output.texts_of("placeholder"):  # the form for 1 may show the count
        return True
    if (is_spelt_out := spells_out(int(value), output.folded, texts.target_lang)) is not None:
        return is_spelt_out
    return len(output.words) > 0.9 * len(source.words)


def _invented(numbers: list[str], texts: Comparison) -> list[str]:
    """A small number may stand for a month, and any for a word of the source."""
    if not numbers or spells_out(MOST_SPELT_OUT + 1, texts.source.folded, texts.source_lang) is not False:
        return []
    return [number for number in numbers if float(_value(number)) > MOST_SPELT_OUT]


def check_units(texts: Comparison) -> Iterator[Finding]:
    """A number that stays must keep its unit. A word that is not known as a unit passes."""
    ours = _source_quantities(texts.source)
    theirs = _quantities(texts.output) if ours else {}
    for value, said in ours.items():
        if (written := theirs.get(value, {})).keys() <= said.keys():
            continue
        meant = {text: units for words, text in said.items() if (units := _units(words, texts.source_lang))}
        if not meant:
            continue
        found = {text: _units(words, texts.target_lang, texts.source_lang) for words, text in written.items()}
        lost = [text for text, units in meant.items() if all(map(units.isdisjoint, found.values()))]
        new = [text for text, units in found.items() if units and all(map(units.isdisjoint, meant.values()))]
        if lost and new:
            yield Finding("units", f"has {listed(new)} for {listed(lost)}")
            return


def _quantities(side: Side) -> dict[str, dict[tuple[str, ...], str]]:
    """For each number and placeholder: the words beside it that may be its unit, and how it is written with them."""
    places = [(_value(number[0]), *number.span()) for number in _NUMBER.finditer(side.language)]
    places += [(span.text, span.start, span.end) for span in side.spans if span.kind == "placeholder"]
    quantities = defaultdict[str, dict[tuple[str, ...], str]](dict)
    for value, start, end in places:
        if currency := _CURRENCY_BEFORE.match(side.language, 0, start):
            quantities[value][currency[1],] = side.text[currency.start() : end]
        elif unit := _UNIT_AFTER.match(side.text, end):
            quantities[value][tuple(filter(None, unit.groups()))] = side.text[start : unit.end(1)]
    return quantities


_source_quantities = lru_cache(maxsize=1 << 14)(_quantities)  # a source comes with each language


@lru_cache(maxsize=1 << 12)
def _units(words: tuple[str, ...], *languages: str | None) -> frozenset[str]:
    """What the first two words or the first may mean, in the first of `languages` that knows them."""
    first = unit_name(words[0])
    stems = [first.removesuffix(ending) for ending in _ENDINGS if len(first) > 4]
    for language in languages:
        for name in (unit_name("".join(words)), first, *stems):
            if units := units_by_name(language).get(name):
                return units
    return frozenset()


def check_percent_signs(texts: Comparison) -> Iterator[Finding]:
    source, output = texts.source, texts.output
    if "%" not in source.language:
        return
    ends = [number.end() for number in _NUMBER.finditer(source.language)] + [
        span.end for span in source.spans
    ]
    wanted = sum(source.language[end : end + 2].lstrip().startswith("%") for end in ends)
    if (lost := min(wanted, source.language.count("%")) - len(_PERCENT_SIGN.findall(output.language))) <= 0:
        return
    words = unit_name(output.language)
    # Without its last letter, the word is the start of each of its forms.
    stems = {name[:-1] for name in names_of("concentr-percent", texts.target_lang) if name[:-1].isalpha()}
    if max(map(words.count, stems), default=0) < lost:
        yield Finding("units", "lacks a `%` sign")
