"""Words that are plainly not of a language: the commonest of the others, and those with letters that it lacks.

A word must be listed under each of these languages that has it, or not at all: `pour` is English too.
"""

from collections.abc import Iterable
from functools import cache

import regex

from bleuprint.languages.function_words import function_words
from bleuprint.languages.scripts import CJK
from bleuprint.languages.tags import language_of

_WORDS = {
    "de": "auch auf aus beim bestellung bitte dank danke dass datei dateien durch eine einem einen einer"
    " einstellungen fehler geehrte geehrter guten haben hallo hinzu ich ihnen ihr ihre ihrem ihren"
    " ihrer jetzt kann kein keine konnte liebe lieber nach nein neue nicht noch nur oder sehr seite"
    " sich sind speichern suchen und vielen wenn werden willkommen wir wird wurde wurden zeigen zum"
    " zur",
    "en": "because cannot could dank dear hello jest please should thank thanks their welcome which would",
    "es": "archivo bienvenido contraseña estimado gracias hola puede pueden usted",
    "fr": "aucun aucune avec bienvenue bonjour cette dans enregistrer erreur fichier fichiers merci nous"
    " oui peut sont supprimer veuillez votre vous",
    "it": "benvenuto buongiorno degli della delle essere gli grazie impostazioni merci questa questo",
    "nl": "alstublieft bedankt dank dans een geen hallo niet noch vielen voor welkom werden wordt zijn",
    "pl": "dziękuję ich jest plik pliku wir witaj",
    "pt": "arquivo estimado ficheiro obrigado olá",
    "ro": "aceasta acest datei dumneavoastră pentru poate sunt trebuie",
    "sv": "dans inte sunt",
}
_TELLING_LETTERS = {"de": "äöüß", "nl": "äöü", "pl": "ąęłńśźż", "ro": "ășşțţ", "sv": "äöü"}
# French, Spanish and Portuguese have ü after g or q.
_TELLING_LETTER = regex.compile(rf"(?!(?<=[gq])ü)[{''.join(_TELLING_LETTERS.values())}\p{{Cyrillic}}{CJK}]")


def find_foreign_words(words: Iterable[str], language: str | None) -> list[str]:
    """Those of `words` that are not of `language`; none if that is not listed."""
    if (code := language_of(language or "") or "") not in _WORDS:
        return []
    foreign, own_letters = _foreign_words(code), _TELLING_LETTERS.get(code, "")

    def has_foreign_letter(word: str) -> bool:
        return any(letter not in own_letters for letter in _TELLING_LETTER.findall(word.lower()))

    return [
        word
        for word in words
        if (word.lower() in foreign and not word.isupper())
        or (not word.isascii() and has_foreign_letter(word))
    ]


@cache
def _foreign_words(code: str) -> frozenset[str]:
    words = frozenset(word for listed in _WORDS.values() for word in listed.split())
    return words - set(_WORDS[code].split()) - function_words(code)
