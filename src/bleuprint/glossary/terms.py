"""A glossary's entries, and the forms in which a translation may use or must avoid their targets."""

from dataclasses import dataclass
from functools import cached_property

import regex

from bleuprint.languages.scripts import UNSPACED

VOWELS = "aeiouyáàâäãåéèêëęěíìîïóòôöõúùûüůýąаеёиіїйоуыьэюяαάεέηήιίοόυύωώ"

_LETTER = rf"[^\W\d_{UNSPACED}]"
_ENDING = rf"{_LETTER}{{0,3}}"
_INFLECTED = regex.compile(rf"(?<={_LETTER}{{4}})[{VOWELS}]{{1,2}}[mnrsς]?$")
_LAST_BACK_VOWEL = regex.compile(rf"[aou](?=u?[^{VOWELS}]+$)")
_SHORT = 4  # letters: such a word lies inside many others by chance


@dataclass(frozen=True)
class Term:
    source: str
    targets: tuple[str, ...] = ()
    """Any of them will do."""
    forbidden: tuple[str, ...] = ()

    @cached_property
    def stems(self) -> tuple[str, ...]:
        """Case-folded texts, one of which every form of a target holds."""
        stems = (_INFLECTED.sub("", _words(target)[0]) for target in self.targets)
        return tuple(form.casefold() for stem in stems for form in (stem, _with_umlaut(stem)))

    @cached_property
    def whole(self) -> regex.Pattern[str]:
        """A target with all its letters, perhaps with endings or inside a compound."""
        return regex.compile("|".join(self._pattern(target, inflected=False) for target in self.targets))

    @cached_property
    def inflected(self) -> regex.Pattern[str]:
        """The same, or with other endings in place of its words' own: таблицы, grafischen, Zeiträume."""
        return regex.compile("|".join(self._pattern(target, inflected=True) for target in self.targets))

    @cached_property
    def avoided(self) -> regex.Pattern[str]:
        """A forbidden target as words of their own, perhaps with a short ending."""
        phrases = (
            r"[\s-]*".join(regex.escape(word) + f"{_LETTER}{{0,2}}" * (len(word) >= _SHORT) for word in words)
            for words in map(_words, self.forbidden)
        )
        return regex.compile(rf"(?i)(?<!{_LETTER})(?:{'|'.join(phrases) or '(?!)'})(?!{_LETTER})")

    def spellings(self, target: str) -> list[str]:
        """The ways to write `target`, by its place in a sentence."""
        if target == self.source:
            return [target]
        if _has_fixed_case(target):
            return [target, target.upper()]
        return list(dict.fromkeys([target, target[0].upper() + target[1:], target[0].lower() + target[1:]]))

    def _pattern(self, target: str, inflected: bool) -> str:
        if target == self.source:
            return rf"(?<!{_LETTER}){regex.escape(target)}(?!{_LETTER}{{2}})"
        if _has_fixed_case(target):
            return "|".join(map(regex.escape, self.spellings(target)))
        words = []
        for word in _words(target):
            stems = sorted({_INFLECTED.sub("", word), _with_umlaut(word)} - {word}) if inflected else []
            others = (rf"|{regex.escape(stem)}{_LETTER}{{1,3}}(?!{_LETTER})" for stem in stems)
            words.append(f"(?i:{regex.escape(word)}{''.join(others)})")
        pattern = rf"{_ENDING}[\s-]+".join(words)
        if target[0].isupper() and not self.source[0].isupper():  # a German noun, or a name
            pattern = rf"(?:(?<={_LETTER})|(?=\p{{Lu}})){pattern}"
        if len(target) <= _SHORT and not regex.search(f"[{UNSPACED}]", target):
            pattern = rf"(?<!{_LETTER}){pattern}(?!{_LETTER}{{4}})|(?<={_LETTER}{{4}}){pattern}(?!{_LETTER})"
        return pattern


def _words(phrase: str) -> list[str]:
    return regex.split(r"\s+|(?<=\w)-(?=\w)", phrase)


def _with_umlaut(word: str) -> str:
    """The stem of a German plural: Platz, Plätze."""
    return _LAST_BACK_VOWEL.sub(lambda vowel: {"a": "ä", "o": "ö", "u": "ü"}[vowel[0]], word, 1)


def _has_fixed_case(target: str) -> bool:
    """As an acronym or a brand has: PDF, iPhone."""
    return bool(regex.search(r"\p{L}\p{Lu}", target)) and len(_words(target)) == 1
