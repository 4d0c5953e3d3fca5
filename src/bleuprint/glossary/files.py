"""From what a user calls a glossary to a compiled one: TBX, any data with pairs, or a mapping."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any, NamedTuple

from bleuprint.errors import BleuprintError, InputError
from bleuprint.formats.direction import choose_languages
from bleuprint.formats.examples import Example, ReadOptions, ReadReport, context_of
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.reading import files_of, open_data
from bleuprint.formats.safe_xml import attribute, children, elements, local_name, text_of
from bleuprint.formats.side_files import reading_side_file, warn_of_side_file
from bleuprint.glossary.glossary import EVERYWHERE, Glossary
from bleuprint.glossary.terms import Term
from bleuprint.languages.tags import language_of
from bleuprint.memory.store import Languages

OneGlossary = str | os.PathLike[str] | Mapping[str, str | Iterable[str]] | Glossary
Glossaries = OneGlossary | Iterable[OneGlossary]

MAX_TERM = 500
"""Characters in a source or a target."""

_TBX = re.compile(r"\s*(?:<[?!][\s\S]*?>\s*)*<(?:\w+:)?(?:tbx|martif)\b", re.IGNORECASE)
_STATUS_NAMES = ("status", "term status", "usage", "usage status")
_TBX_STATUS_NAMES = {"administrativestatus", "normativeauthorization", "termstatus", "usagestatus", "status"}
_YES, _NO = re.compile("(?i)true|yes|y|x|1"), re.compile("(?i)false|no|n|-|0")
_FORBIDDING = re.compile(
    r"forbid|deprecat|supersed|obsolete|reject|banned|avoid|not.?(recommended|allowed)|do(.?not|n.t).?use",
    re.IGNORECASE,
)


class _Row(NamedTuple):
    source: str
    target: str
    forbidden: bool = False


def load_glossary(glossaries: Glossaries, languages: Languages) -> Glossary:
    """Of several, the later wins. A file or a mapping is compiled again only when it has changed."""
    if isinstance(glossaries, Glossary):
        return glossaries
    if isinstance(glossaries, str | os.PathLike):
        name = os.fspath(glossaries)
        stats = (path.stat() for path in files_of(name) if path.exists())
        return _read(name, languages, tuple((stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats))
    if isinstance(glossaries, Mapping):
        return _from_rows(tuple(_mapping_rows(glossaries)), languages)
    if not isinstance(glossaries, Iterable):
        raise BleuprintError(f"a glossary is a file or a mapping from terms to targets, not {glossaries!r}")
    return reduce(Glossary.overridden_by, (load_glossary(one, languages) for one in glossaries), Glossary())


@lru_cache(16)
@reading_side_file()
def _read(name: str, languages: Languages, version: object) -> Glossary:
    path = Path(name)
    if path.is_file() and _TBX.match((file := DataFile(path)).start):
        report = ReadReport(source_lang=languages[0], target_lang=languages[1])
        rows = list(_tbx_rows(file, ReadOptions(*languages), report))
    else:
        rows, report = _table_rows(name, languages)
    if not rows:
        raise InputError(path, "this glossary holds no term in both languages")
    warn_of_side_file(name, report)
    try:
        return _compiled(rows, (report.source_lang, report.target_lang))
    except BleuprintError as error:
        raise InputError(path, str(error)) from None


@lru_cache(64)
def _from_rows(rows: tuple[tuple[str, str], ...], languages: Languages) -> Glossary:
    return _compiled((_marked(*row) for row in rows), languages)


def _compiled(rows: Iterable[_Row], languages: Languages) -> Glossary:
    found: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for row in rows:
        source, target = (" ".join(unicodedata.normalize("NFC", text).split()) for text in row[:2])
        if not source.strip("- ") or not target:
            raise BleuprintError(f"a term needs a source and a target, not {row.source!r} and {row.target!r}")
        if max(len(source), len(target)) > MAX_TERM:
            raise BleuprintError(f"the term {source[:40]!r} has a side of over {MAX_TERM} characters")
        if source == EVERYWHERE and not row.forbidden:
            raise BleuprintError(
                f"{EVERYWHERE} stands for every source, so {target!r} must be marked as forbidden"
            )
        # Homonyms: what one entry forbids and another allows is allowed.
        found[source][target] = found[source].get(target, True) and row.forbidden
    spellings = defaultdict[str, dict[str, bool]](dict)
    for source, targets in found.items():
        for target, is_forbidden in targets.items():
            known = spellings[_folded(source)]
            known[target] = known.get(target, True) and is_forbidden
    terms = []
    for source, own in found.items():
        # Rows whose sources differ only in spelling share what they forbid, and their targets if one has none.
        alike = spellings[_folded(source)]
        wanted = [text for text in own if not own[text]] or [
            text for text in alike if not alike[text] and text not in own
        ]
        forbidden = [text for text in alike if own.get(text, alike[text])]
        terms.append(Term(source, tuple(wanted), tuple(forbidden), languages[1]))
    return Glossary(terms, languages[0] and language_of(languages[0]))


def _folded(source: str) -> str:
    """An acronym keeps its capitals."""
    plain = unicodedata.normalize("NFKC", source).removesuffix(".")
    return plain if plain.isupper() and len(plain) <= 4 else plain.casefold()


def _marked(source: str, target: str, forbidden: bool = False) -> _Row:
    if target.startswith("!") and not source.startswith("!"):
        return _Row(source, target[1:], True)
    return _Row(source, target, forbidden)


def _mapping_rows(terms: Mapping[Any, Any]) -> Iterator[tuple[str, str]]:
    for source, targets in terms.items():
        for target in (
            targets if isinstance(targets, list | tuple | set | frozenset) and targets else [targets]
        ):
            if not isinstance(source, str) or not isinstance(target, str):
                raise BleuprintError(
                    f"a glossary maps a text to one or more texts, not {source!r} to {targets!r}"
                )
            yield source, target


def _table_rows(name: str, languages: Languages) -> tuple[list[_Row], ReadReport]:
    """A row's status can forbid it. A column `forbidden` says yes or no, or else lists forbidden targets."""

    def read(*columns: str) -> tuple[list[Example], ReadReport]:
        """A reader gives one more column as the context: the first of these that the table has."""
        examples, report = open_data([name], ReadOptions(*languages, context_columns=columns))
        return list(examples), report

    examples, report = read("forbidden", *_STATUS_NAMES)
    cells = [context_of(example) or "" for example in examples]
    statuses = [context_of(example) or "" for example in read(*_STATUS_NAMES, "forbidden")[0]]
    if any(cells) and statuses == cells:  # it has only one of the two, or contexts of another kind
        is_status = False
        with suppress(InputError):
            is_status = any(map(context_of, read(*_STATUS_NAMES)[0]))
        cells, statuses = ([""] * len(cells), statuses) if is_status else (cells, [""] * len(cells))
    rows: list[_Row] = []
    for example, status, cell in zip(examples, statuses, cells, strict=True):
        source, cell = str(example.source), "" if _NO.fullmatch(cell) else cell
        forbidden = bool(_FORBIDDING.search(status) or _YES.fullmatch(cell))
        rows += (_marked(source, target, forbidden) for target in example.targets)
        if not forbidden:
            rows += (_Row(source, text, True) for text in re.split("[;,|]", cell) if text.strip())
    return rows, report


def _tbx_rows(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[_Row]:
    """TBX 2 and 3. Every source term of a concept, whatever its status, leads to all of its targets."""
    concepts = []
    for concept in elements(file, report, {"conceptentry", "termentry"}):
        terms = defaultdict[str, list[tuple[str, bool]]](list)
        for section in children(concept, "langsec") + children(concept, "langset"):
            terms[attribute(section, "lang") or ""] += _tbx_terms(file.path, section)
        concepts.append(terms)
    if not concepts:
        return
    found = list(dict.fromkeys(language for terms in concepts for language in terms))
    source_lang, target_lang = choose_languages(file.path, found, options, report, ordered=False)
    for terms in concepts:
        if terms[source_lang] and terms[target_lang]:
            report.kept += 1
        else:
            report.left_out["without a term in both languages"] += 1
        yield from (
            _Row(source, *target) for source, _ in terms[source_lang] for target in terms[target_lang]
        )


def _tbx_terms(path: Path, section: Any) -> Iterator[tuple[str, bool]]:
    """Each with whether it is forbidden."""
    for term in section.iter("{*}term"):
        statuses = (
            note.text or ""
            for note in term.getparent().iter("{*}*")
            if {local_name(note), note.get("type", "").lower()} & _TBX_STATUS_NAMES
        )
        if text := text_of(path, term).strip():
            yield text, any(map(_FORBIDDING.search, statuses))
