"""Numbers that are spelt out, in some languages."""

from collections.abc import Iterable

from bleuprint.languages.tags import language_of

MOST_SPELT_OUT = 12

# How the cardinal, the ordinal and their kin start: from 0 to 12, and last for all that are larger.
_STEMS = {
    "de": "null kein nicht; ein erst; zwei zwo beid doppel paar; drei dritt; vier; fünf; sechs; sieb; acht;"
    " neun; zehn; elf; zwölf dutz; dreizehn vierz fünfz sechz siebz achtz neunz zwanz dreiß hundert"
    " tausend mill",
    "en": "zero no; one a first once single; two second twice both double pair; three third triple; four"
    " quarter; five fifth; six; seven; eight; nin; ten; eleven; twel dozen; thirt fourt fift sixt"
    " sevent eighte eighty ninet twent fort hundred thousand mill bill",
    "es": "cero ning no sin; un primer; dos segund amb dobl; tres terc tripl; cuatr cuart; cinco quint;"
    " seis sext; siete séptim; ocho octav; nueve noven; diez décim; once undécim; doce duodécim; trec"
    " catorc quinc dieci veint treint cuarent cincuent cien mil",
    "fr": "zéro aucun nul pas; un premi seul; deux second doubl; trois tiers tripl; quatr quart; cinq; six;"
    " sept; huit; neuf neuv; dix; onz; douz; treiz quatorz quinz seiz dix vingt trent quarant cinquant"
    " soixant cent mill",
    "it": "zero nessun non; un prim; due second entramb doppi; tre terz tripl; quattr quart; cinque quint;"
    " sei sest; sett; ott; nove non; dieci decim; undic; dodic; tredic quattord quindic sedic dici"
    " vent trent quarant cinquant cent mil",
    "nl": "nul geen niet; een één eerst; twee beid dubbel; drie derd; vier; vijf; zes; zeven; acht; negen;"
    " tien; elf; twaalf; dert veert vijft zest zevent acht negent twint honderd duizend milj",
    "pt": "zero nenhum não sem; um primeir; dois duas segund amb dupl; três terceir tripl; quatro quart;"
    " cinco quint; seis sext; sete sétim; oit; nove non; dez décim; onze; doze dúzia; trez catorz"
    " quinz dez vint trint quarent cinquent cem cent mil",
}


def spells_out(number: int, words: Iterable[str], language: str | None) -> bool | None:
    """Whether one of the lower-case `words` may say `number`. None in a language that is not listed."""
    if (stems := _STEMS.get(language_of(language or "") or "")) is None:
        return None
    starts = tuple(stems.split(";")[min(number, MOST_SPELT_OUT + 1)].split())
    return any(word.startswith(starts) for word in words)
