"""A glossary's entries, and the forms in which a translation may use or must avoid their targets."""

from dataclasses import dataclass
from functools import cached_property

import regex

from bleuprint.languages.inflection import LETTER, cannot_be_verb, is_english_noun, word_edges, word_forms
from bleuprint.languages.scripts import UNSPACED

_SHORT = 4  # letters


@dataclass(frozen=True)
class Term:
    source: str
    targets: tuple[str, ...] = ()
    """Any of them will do."""
    forbidden: tuple[str, ...] = ()
    language: str | None = None
    """Of the targets."""

    @property
    def is_kept(self) -> bool:
        """It is a name that stays as it is."""
        return self.source in self.targets

    @cached_property
    def is_no_verb(self) -> bool:
        return not self.is_kept and all(cannot_be_verb(target, self.language) for target in self.targets)

    @cached_property
    def used(self) -> regex.Pattern[str]:
        """A target, perhaps inflected or in a compound: таблицы, grafischen, Zeiträume, Datenproviders."""
        return regex.compile("|".join(map(self._pattern, self.targets)) or "(?!)")

    @cached_property
    def avoided(self) -> regex.Pattern[str]:
        """A forbidden target as words of their own, perhaps with a short ending."""
        phrases = (
            r"[\s-]*".join(regex.escape(word) + f"{LETTER}{{0,2}}" * (len(word) >= _SHORT) for word in words)
            for words in map(_words, self.forbidden)
        )
        return regex.compile(rf"(?i)(?<!{LETTER})(?:{'|'.join(phrases) or '(?!)'})(?!{LETTER})")

    def spellings(self, target: str) -> list[str]:
        """The ways to write `target`, by its place in a sentence."""
        if target == self.source:
            return [target, target.capitalize()] if target.islower() else [target]
        if _has_fixed_case(target):
            return [target, target.upper()]
        return list(dict.fromkeys([target, target[0].upper() + target[1:], target[0].lower() + target[1:]]))

    def _pattern(self, target: str) -> str:
        if target == self.source:
            return rf"(?<!{LETTER})(?:{'|'.join(map(regex.escape, self.spellings(target)))})(?!{LETTER}{{2}})"
        if _has_fixed_case(target) or regex.search(f"[{UNSPACED}]", target):
            return "|".join(map(regex.escape, self.spellings(target)))
        may_be_verb = not is_english_noun(self.source)  # `usage` is no form of `usager` for `user`
        words = (
            f"(?i:{word_forms(word, self.language, may_be_verb)})".replace("'", "['’]")
            for word in _words(target)
        )
        start, end = word_edges(self.language, len(target) <= _SHORT)
        if target[0].isupper() and not self.source[0].isupper():  # a German noun, or a name
            start += rf"(?:(?<={LETTER})|(?=\p{{Lu}}))"
        return start + r"[\s-]+".join(words) + end


def _words(phrase: str) -> list[str]:
    return regex.split(r"\s+|(?<=\w)-(?=\w)", phrase.replace("’", "'"))


def _has_fixed_case(target: str) -> bool:
    """As an acronym or a brand has: PDF, iPhone."""
    return bool(regex.search(r"\p{L}\p{Lu}", target)) and len(_words(target)) == 1
