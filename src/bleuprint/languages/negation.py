"""The words that plainly negate a sentence, in some languages."""

import regex

from bleuprint.languages.tags import language_of

_NEGATIONS = {
    code: regex.compile(pattern, regex.IGNORECASE)
    for code, pattern in {
        "de": r"\b(?:nicht|nie|niemals|kein\w*|ohne)\b",
        "en": r"\b(?:not|never|no)\b|(?<=\bcan)(?:not|['’]t)\b|n['’]t\b",
        "es": r"\b(?:no|nunca|sin)\b",
        "fr": r"\b(?:ne|pas|jamais|aucune?|sans|non|impossible)\b|\bn['’]",
        "it": r"\b(?:non|mai|senza|impossibile)\b",
        "nl": r"\b(?:niet|nooit|geen)\b",
        "pl": r"\b(?:nie|nigdy|bez)\b",
        "pt": r"\b(?:não|nunca|sem)\b",
        "ru": r"\b(?:не|нет|без|никогда)\b",
    }.items()
}
_ENGLISH_NEGATIVE = regex.compile(
    r"(?i)\b(?:un|dis|mis|non|i[lmnr]\w{3}|de\w{3}|fail|error|bad|wrong|without|only|lack|ignor|skip|omit|exclu|forbid"
    r"|prohibit|prevent|avoid|suppress|refus|hid|empty|no[rt]|neither|off|out|too|false|yet|zero|stop|more|longer)|less\b"
)


def has_negation(text: str, language: str | None) -> bool:
    pattern = _NEGATIONS.get(language_of(language or "") or "")
    return bool(pattern and pattern.search(text))


def without_negation(text: str, language: str | None) -> str | None:
    """None if it has none."""
    if not has_negation(text, language):
        return None
    return " ".join(_NEGATIONS[language_of(language or "") or ""].sub("", text).split())


def is_plainly_affirmative(text: str, language: str | None) -> bool:
    """It has no word that a translation might render by a negation. That is known only of English."""
    return language_of(language or "") == "en" and not (
        has_negation(text, "en") or _ENGLISH_NEGATIVE.search(text)
    )
