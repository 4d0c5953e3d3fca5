"""Which forms count as the same word, and a little about verbs. All patterns are for the `regex` package."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from bleuprint.languages.scripts import UNSPACED
from bleuprint.languages.tags import language_of

LETTER = rf"[^\W\d_{UNSPACED}]"
VOWELS = "aeiouyáàâäãåéèêëęěíìîïóòôöõúùûüůýąаеёиіїйоуыьэюяαάεέηήιίοόυύωώ"


class _Endings(NamedTuple):
    added: str
    """To a whole word."""
    replaced: str = "(?!)"
    """At a word's end, by one of `replacing`."""
    replacing: str = ""
    infinitive: str | None = None
    """Replaced by one of `conjugated`. None where nothing is known of verbs."""
    conjugated: str = rf"{LETTER}{{1,5}}"


_FINAL_VOWEL = rf"[{VOWELS}]{{1,2}}[mnrsς]?"
_ANY = _Endings(rf"{LETTER}{{1,3}}", _FINAL_VOWEL, rf"{LETTER}{{1,3}}")
_IBERIAN = _Endings("e?s|as?", "[ao]|ón|ão|[zlm]", "[ao]s?|ones|[õã]es|ces|is|ns", "[aei]r(?:se)?")
_ENDINGS = {
    "de": _Endings(
        "e[mnrs]?|ern|ens|n|s|nen|se[ns]?",
        "e[mnrs]?|um|us|a",
        "e[mnrs]?",
        "en|(?<=[lr])n",
        "e|e?st|e?t(?:e[mnrs]?)?|e?nd(?:e[mnrs]?)?",
    ),
    "en": _Endings("e?s|e?d|ing", "[ey]", "ing|ie[sd]"),
    "es": _IBERIAN,
    "fr": _Endings(
        "[sx]|(?:[lnt]?e)s?",
        "ai?l|f|eux|er",
        "aux|ves?|euses?|ères?",
        "er|ir|(?<=d|tt|iv|[^ao]i|fai)re",
        "[eéiu]e?s?|[eo]nt|ez|ons|ant|ai(?:[st]|ent)|[ei]r(?:a|ai[st]?|ont|ez)|i?t|iss(?:e|ez|ent|ons|ant)",
    ),
    "it": _Endings("(?!)", "i?[aeio]", "h?i?[aeio]", "[aei]re"),
    "pt": _IBERIAN,
    "pl": _ANY._replace(infinitive="[aeiy]?ć"),
    "ru": _ANY._replace(infinitive="[аеиоуыя]?(?:ть|ти|чь)(?:ся|сь)?"),
}
# Compounds, articles or long chains of suffixes are written together with the word.
_JOINING = {None, *"af ar da de et eu fa fi he hu is kk kn ko ml nb nl nn no sv sw ta te tr uz".split()}  # noqa: SIM905
_GERMAN_DERIVATION = "ung|lich|isch|bar|heit|keit|schaft|ier|iv|ität"
_GERMAN_PARTICLE = regex.compile(
    "^(?:hinzu|zurück|herunter|hoch|frei|fest|aus|auf|ein|an|ab|vor|zu|um)(?=.{5})"
)
_LAST_BACK_VOWEL = regex.compile(rf"[aou](?=u?[^{VOWELS}]+$)")
_WRONG_FRENCH_ELISION = regex.compile(
    r"(?i)(?<![\w-])(?:(?:[ld]e|la|du|au|ce|que) [aeiouéèêâîô]|(?:[ld]|qu)['’](?:\s|[b-df-gj-np-tv-xz])|(?:cet|nouvel) [b-df-gj-np-tv-xz])"
)
_FRENCH_ELISIONS = {
    "([lL])[ea] (?=[aeiouéèêâîô])": r"\1'",
    "([dD]|[qQ]u)e (?=[aeiouéèêâîô])": r"\1'",
    "du (?=[aeiouéèêâîô])": "de l'",
    "au (?=[aeiouéèêâîô])": "à l'",
    "([dD]|[qQ]u)['’](?=[b-df-gj-np-tv-xz])": r"\1e ",
}
_MIN_STEM = 4

_ENGLISH_NOUN = regex.compile(
    "(?i)(?:(?<!ent|filt|regist|ord|rend|transf|off|pref|answ|cov|trigg|consid|memb|deliv)er|ness|ity)$"
)
_DETERMINERS = set("the a an this these those all your my its their our any each every".split())  # noqa: SIM905
_BEFORE_VERB = set("please can cannot could must should will would you we i t not".split())  # noqa: SIM905
_BEFORE_CLAUSE = {"to", "and", "or", "then", "also", "just"}


def word_forms(word: str, language: str | None, may_be_verb: bool = True) -> str:
    """A pattern for `word` and its inflected forms. It is meant to ignore case."""
    code = language and language_of(language)
    endings = _ENDINGS.get(code or "", _ANY)
    forms = [f"{regex.escape(word)}(?:{endings.added})?"]
    if stem := _without(endings.replaced, word):
        forms.append(f"{regex.escape(stem)}(?:{endings.replacing})")
    if code == "de":  # Platz, Plätze
        umlauted = _LAST_BACK_VOWEL.sub(lambda vowel: {"a": "ä", "o": "ö", "u": "ü"}[vowel[0]], word, 1)
        forms.append(f"{regex.escape(umlauted)}(?:e[nr]?|ern)")
    if (
        may_be_verb
        and endings.infinitive
        and _is_infinitive(word, code)
        and (stem := _without(endings.infinitive, word))
    ):
        forms.append(f"{regex.escape(stem)}(?:{endings.conjugated})")
        if code == "de":  # geteilt, hinzuzufügen, fügen Sie es hinzu
            particle = found[0] if (found := _GERMAN_PARTICLE.match(stem)) else ""
            verb = f"{regex.escape(stem[len(particle) :])}(?:e?n|{endings.conjugated})"
            forms.append(f"{particle}(?:ge|zu){verb}")
            if particle:
                forms.append(rf"{verb}(?=\s[^.;]{{0,200}}?\b{particle}\b)")
    return "|".join(forms)


def joins_words(language: str | None) -> bool:
    return (language and language_of(language)) in _JOINING


def word_edges(language: str | None, is_short: bool) -> tuple[str, str]:
    """Patterns for what may stand before and after a word. A short one lies inside many others by chance."""
    start, end, code = f"(?<!{LETTER})", f"(?!{LETTER})", language and language_of(language)
    if not joins_words(language):
        return start, end
    derivation = f"(?!{_GERMAN_DERIVATION})" if code == "de" else ""
    return f"(?:{start}|(?<={LETTER}{{{4 if is_short else 2}}}))", f"(?:{end}|{derivation}(?={LETTER}{{3}}))"


def count_wrong_elisions(text: str, language: str | None) -> int:
    """As in "le abonnement", "l'calepin" and "d' archive"."""
    return len(_WRONG_FRENCH_ELISION.findall(text)) if language and language_of(language) == "fr" else 0


def with_elisions(text: str, language: str | None) -> str:
    """French articles as the next word's first letter asks, where that does not depend on its gender."""
    if count_wrong_elisions(text, language):
        for pattern, replacement in _FRENCH_ELISIONS.items():
            text = regex.sub(rf"(?<![\w-]){pattern}", replacement, text)
    return text


def cannot_be_verb(phrase: str, language: str | None) -> bool:
    """Whether none of its words is an infinitive. False where the language's verbs are not known."""
    code = language and language_of(language)
    known = _ENDINGS.get(code or "", _ANY).infinitive is not None
    return known and not any(_is_infinitive(word, code) for word in phrase.split())


def is_english_noun(word: str) -> bool:
    """By its ending alone."""
    return bool(_ENGLISH_NOUN.search(word))


def is_english_verb(before: Sequence[str], after: Sequence[str]) -> bool:
    """Whether the case-folded words and marks around a word show it to be a verb."""
    previous, following = "".join(before[-1:]), "".join(after[:1])
    if previous in _BEFORE_VERB:
        return True
    return following in _DETERMINERS and (previous in _BEFORE_CLAUSE or not previous.isalnum())


def _is_infinitive(word: str, code: str | None) -> bool:
    if code == "de" and word[0].isupper():
        return False
    return bool(regex.search(f"(?:{_ENDINGS[code or ''].infinitive})$", word))


def _without(ending: str, word: str) -> str | None:
    found = regex.match(rf"(.*?{LETTER}{{{_MIN_STEM}}})(?:{ending})$", word)
    return found[1] if found else None


def fits_number(form: str, noun: str, is_plural: bool) -> bool:
    """Whether a `form` of a German `noun` is likely in this number. A bare `s` may be a genitive, or English."""
    if not is_plural:
        return form == noun
    if form == noun:
        return noun.endswith(("er", "el", "en"))
    return 0 <= len(form) - len(noun) <= 2 and not form.endswith("s")
