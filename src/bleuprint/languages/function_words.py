"""The commonest articles, prepositions, pronouns and auxiliaries of some languages."""

from functools import cache

from bleuprint.languages.negation import has_negation
from bleuprint.languages.tags import language_of

_WORDS = {
    "de": "aber als am an auf aus bei das dass dem den der des die diese ein eine einem einen einer es für hat ich im in ist kann mit nicht oder sich sie sind und von werden wird zu zum zur",
    "en": "a an and are as at be been by can cannot could for from has have if in is it must not of on or that the this to was were which will with you your",
    "es": "al como con de del el en es esta este la las lo los no para por puede que se su un una y",
    "fr": "à au aux avec ce cette dans de des du en est et être il la le les ne ou par pas peut pour que qui sont sur un une vous",
    "it": "a al alla che con da dei del della di e è gli i il in la le nel non per più può questo si sono un una",
    "nl": "aan als bij dat de deze die een en het in is kan met naar niet of op te van voor worden wordt zijn",
    "pl": "aby czy dla do i jest lub ma może na nie od oraz przez się są to w z za że",
    "pt": "a ao as com da das de do dos e é em está na não no o os ou para pode por que se um uma",
    "ro": "a al care cu de din este în la nu o pe pentru poate sau să se sunt și un",
    "ru": "в для если и из или к как на не но от по при с что это",
    "sv": "att av de den det en ett för har i inte kan med och om på som till är",
}


@cache
def function_words(language: str | None) -> frozenset[str]:
    """Empty for a language that is not listed."""
    return frozenset(_WORDS.get(language_of(language or "") or "", "").split())


@cache
def telling_words(language: str | None, *others: str | None) -> frozenset[str]:
    """The function words of `language` that `others` lack; by default, that every other listed one lacks."""
    rivals = others or [code for code in _WORDS if code != language_of(language or "")]
    return function_words(language).difference(*map(function_words, rivals))


@cache
def empty_words(language: str | None) -> frozenset[str]:
    """The function words that a translation may add or drop. A negation is none."""
    return frozenset(word for word in function_words(language) if not has_negation(word, language))


def is_content_word(word: str, language: str | None) -> bool:
    return word.isalpha() and len(word) > 2 and word not in empty_words(language)
