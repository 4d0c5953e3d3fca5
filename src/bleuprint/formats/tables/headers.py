"""What the names in a table's header mean, and which row is the header."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import islice, zip_longest
from typing import NamedTuple

from bleuprint.formats.examples import ReadOptions
from bleuprint.languages.tags import is_common_language, matching, standard_tag

ROWS_SAMPLED = 30

_WORDS = {
    "source": """source src input original msgid quelle quelltext ausgangstext originaltext origen origine originale
        bron źródło zdroj оригинал 原文 원문""",
    "target": """target tgt trg output translation translated msgstr übersetzung ziel zieltext traduction cible
        traducción destino traduzione tradução vertaling doel tłumaczenie překlad перевод 译文 譯文 訳文 翻译 翻訳 번역""",
    "reference": "reference ref",
    "caption": "caption",
    "key": "id key identifier index idx no nr number num row uid uuid guid resname name code schlüssel clé clave",
    "note": """comment context msgctxt description note remark status state author translator reviewer date location
        occurrence screenshot domain category tag label length limit fuzzy score url license split type origin
        kommentar kontext bemerkung anmerkung hinweis beschreibung commentaire contexte remarque comentario contexto""",
    # These two put a pair of columns in order, and do not outweigh other names.
    "first": "document article dialogue question prompt front before default",
    "second": "summary highlight headline tldr answer response completion meaning definition back after localized localised",
    "text": """text sentence segment string phrase term word value content message language lang column col field
        version title abstract hypothesis prediction texte texto satz wert valeur valor spalte sprache langue""",
}
_ROLES = {word: role for role, words in _WORDS.items() for word in words.split()}
_PHOTO = re.compile(r"(image|img|photo|picture)([ _-]?(file[ _-]?name|name|file|path|id))?")
_FILE = re.compile(r"file([ _-]?(name|path))?|path")
_EVERYDAY_WORDS = re.compile(
    "am|an|as|be|he|hi|is|it|my|ne|no|or|so|to|arm|bur|cat|fin|her|ice|mac|may|per|run|sin|sun"
)
"""They are language codes too."""
_LANGUAGES_OF_HEADERS = "en de fr es it pt nl pl cs ru uk ja zh ko sv da nb fi tr ar el hu ro"


class Row(NamedTuple):
    line: int
    cells: Sequence[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def filled(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell.strip()]


class Name(NamedTuple):
    role: str | None = None
    """One of `_WORDS`, or "photo" or "file"."""
    language: str | None = None
    number: str = ""
    """As in `ref2`."""
    doubtful: bool = False
    """It may as well be a text to translate."""


def plain(name: str) -> str:
    return " ".join(name.lower().split())


@lru_cache(maxsize=4096)
def meaning(cell: str) -> Name:
    """Of names such as `Deutsch`, `de-DE`, `text_de`, `Source (en)`, `ref2` and `Translator notes`."""
    name = plain(cell).strip(":*")
    if len(name) > 60:
        return Name()
    if _PHOTO.fullmatch(name) or _FILE.fullmatch(name):
        return Name("photo" if _PHOTO.fullmatch(name) else "file")
    if key := re.fullmatch(r"(?:(?:text|sentence)[ _])?(id|no|nr)(?:[ _]text)?|#", name):
        return Name("key", key[1], doubtful=name == "no")  # or Indonesian, Norwegian and Ndebele
    main, *aside = re.split(r"\s*[(\[]| - ", name, maxsplit=1)
    remark = meaning(aside[0].rstrip(")]")) if aside else Name()
    if language := _language(name) or _language(main):
        # "En" and "Fr" head many tables; "Da" and "Es" start many rows.
        is_title = len(name) <= 3 and cell.strip().istitle() and name not in ("en", "fr")
        role = remark.role if remark.role in ("source", "target", "note") else None
        return Name(
            role,
            None if role == "note" else language,
            doubtful=is_title or bool(_EVERYDAY_WORDS.fullmatch(name)),
        )
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-zD])", " ", re.split(r"[(\[]", cell)[0]).lower()
    found = _meaning_of_words(re.findall(r"[^\W\d_]+|\d+", spaced))
    return found._replace(
        language=found.language or (remark.language if found.role not in (None, "key", "note") else None)
    )


def find_header(rows: Iterable[Row], options: ReadOptions) -> tuple[Row, Row] | None:
    """The header, and the last row that belongs to it: a row of roles may stand over a row of languages."""
    top = list(islice((row for row in rows if row.filled), ROWS_SAMPLED))
    candidates = [row for row in top if len(row.filled) > 1][:10]
    for place, row in enumerate(candidates):
        above = candidates[:place]
        opens = (
            not above
            or above[-1].line + 1 < row.line
            or all(len(title.filled) < len(row.filled) for title in above)
        )
        below = top[top.index(row) + 1 :]
        if _is_header(row, options, opens) or (not above and _heads_keys(row, below)):
            if below and below[0].cells != row.cells and _is_header(below[0], ReadOptions(), opens=False):
                return _joined(row, below[0]), below[0]
            return row, row
    return None


def _joined(upper: Row, lower: Row) -> Row:
    names = zip_longest(upper.cells, lower.cells, fillvalue="")
    return Row(
        upper.line, [f"{a.strip()} ({b.strip()})" if a.strip() and b.strip() else a + b for a, b in names]
    )


def _is_header(row: Row, options: ReadOptions, opens: bool) -> bool:
    """Two names of different things. A word and its translation name one thing: `Source`, `Quelle`.

    A row that `opens` the table needs less evidence than one that follows rows like itself.
    """
    cells = [plain(cell) for cell in row.cells]
    if any(
        name and not name.isdigit() and plain(name) in cells
        for name in (options.source_column, options.target_column)
    ):
        return True
    wanted = [language for language in (options.source_lang, options.target_lang) if language]
    if len({plain(language) for language in wanted}.intersection(cells)) == 2:
        return True
    names = [name for name in map(meaning, row.cells) if name.role or name.language]
    is_backed = any(not name.doubtful and (opens or name.language == "en") for name in names)
    names = [
        name
        for name in names
        if not name.doubtful
        or (name.language and (is_backed or any(matching(tag, [name.language]) for tag in wanted)))
    ]
    if opens and cells in (["from", "to"], list(map(str, range(len(cells))))):  # pandas numbers its columns
        return True
    if not opens:
        has_photos = any(name.role in ("photo", "file") for name in names)
        telling = (
            "source",
            "target",
            "reference",
            "caption",
            "photo",
            "file",
            *(("text", "note") if has_photos else ()),
        )
        names = [name for name in names if name.role in telling or (name.language and name.role != "key")]
    return (
        len({standard_tag(name.language) if name.language else (name.role, name.number) for name in names})
        > 1
    )


def _heads_keys(row: Row, below: Sequence[Row]) -> bool:
    """Unknown names are a header too if `id`, or nothing, stands over a column of numbers or keys."""
    first, *others = map(meaning, row.cells)
    if len(others) < 2 or not below or any(name.role == "key" for name in others):
        return False
    is_numbered = all(line.cells[0].strip().isdecimal() for line in below)
    if plain(row.cells[0]) in ("id", "key", "identifier"):
        return not any(" " in line.cells[0].strip() for line in below)
    return is_numbered and len(below) > 1 and (first.role == "key" or not row.cells[0].strip())


def _meaning_of_words(words: list[str]) -> Name:
    roles = [_ROLES.get(word) or _ROLES.get(word.removesuffix("s")) for word in words]
    numbers = [word for word in words[1:] if re.fullmatch(r"\d{1,2}|[a-z]", word)]
    unknown = [word for word, role in zip(words, roles, strict=True) if not role and word not in numbers]
    language = _language("-".join(unknown)) or _language(" ".join(unknown))
    if not any(roles) or len(words) > 4:
        return Name()
    if aside := next((role for role in reversed(roles) if role in ("key", "note")), None):
        return Name(aside, doubtful=bool(unknown))
    if (
        unknown
        and (not language or _EVERYDAY_WORDS.fullmatch(language))
        and not (language and len(words) == 2)
    ):
        return Name()
    role = next((role for role in roles if role and role != "text"), "text")
    is_list = role == "reference" and words[0].endswith("s")
    doubtful = bool(_EVERYDAY_WORDS.fullmatch(language or ""))
    return Name(role, language, "".join(numbers) or "s" * is_list, doubtful)


def _language(name: str) -> str | None:
    """The tag of a column, which is its name if that is a tag or English."""
    from langcodes import tag_is_valid

    if is_common_language(name) and (not re.search("[-_][a-z]{3}", name) or tag_is_valid(name)):
        return name
    if len(name) < 2 or (len(name) < 4 and name.isascii()):
        return None
    main, _, region = name.partition(" (")
    code = _codes_by_name().get(main)
    return f"{code} ({region}" if code and region else code


@cache
def _codes_by_name() -> dict[str, str]:
    """`Englisch`, `français`, `日本語`, `Brazilian Portuguese`."""
    from babel import Locale

    return {
        name.lower(): code.replace("_", "-")
        for locale in reversed(_LANGUAGES_OF_HEADERS.split())
        for code, name in Locale(locale).languages.items()
        if len(code.partition("_")[0]) == 2 or code in ("fil", "ceb", "yue", "ckb")
    }
