"""Which columns of a table hold the source and the targets.

They are those that the user chose; or else those of the wanted languages; or else those named as source and
target; or else the only two that hold text. When that leaves a choice, the message lists the columns.
"""

import math
import re
import statistics
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from bleuprint.data.direction import choose_languages, fitting
from bleuprint.data.examples import NotThereError, ReadOptions, ReadReport
from bleuprint.data.formats.headers import Name, Row, meaning, plain
from bleuprint.errors import InputError, unknown
from bleuprint.text.languages import is_common_language, language_of, standard_tag
from bleuprint.vision.locating import is_photo

_ADVICE = "choose with --source-column and --target-column"
_CAPTION_NAME = re.compile(r"(text|description|comment|sentence|alt([ _-]?text)?)s?[ _-]?\d*")
# A number, an address, `menu.open`, `src/app.js:12`, `k7`, `saveFile`
_KEY = re.compile(r"[\W\d_]+|(?=[!-~]+\Z).*(\d|\w[._/:#\\]+\w|[a-z][A-Z]).*")
_TARGETS = ("target", "reference", "caption")


@dataclass(eq=False)
class Column:
    index: int
    title: str
    name: Name
    cells: list[str]
    """Of the first rows."""

    def __str__(self) -> str:
        example = textwrap.shorten(next(iter(self.filled), ""), 30, placeholder="...")
        return self.title or f"{self.index + 1} ({example!r})"

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))

    @property
    def has_phrases(self) -> bool:
        return any(" " in cell or not cell.isascii() for cell in self.filled)

    @property
    def is_repetitive(self) -> bool:
        return len(set(self.filled)) <= max(1, len(self.filled) / 2)

    @property
    def holds_text(self) -> bool:
        """Keys, numbers, addresses, language codes and one-word labels that recur are not text."""
        cells = self.filled
        keys = sum(
            bool(_KEY.fullmatch(cell) or (len(cell) <= 7 and cell[:2].islower() and is_common_language(cell)))
            for cell in cells
        )
        is_label = len(cells) > 1 and self.is_repetitive and not self.has_phrases
        return keys < 0.8 * len(cells) and not is_label

    @property
    def holds_photos(self) -> bool:
        return any(is_photo(cell.partition("#")[0]) for cell in self.filled)


class Columns:
    def __init__(
        self, path: Path, header: Row | None, rows: Sequence[Row], options: ReadOptions, report: ReadReport
    ) -> None:
        """`rows` are the first below the header."""
        self._path, self._options, self._report = path, options, report
        self._line = (header or rows[0]).line
        titles = [cell.strip() for cell in header.cells] if header else []
        wanted = {
            plain(tag): tag for tag in (options.source_lang, options.target_lang) if tag and language_of(tag)
        }
        self._all = []
        for index in range(max([len(titles), *(len(row.cells) for row in rows)])):
            title = titles[index] if index < len(titles) else ""
            name = (
                Name(language=plain(title))
                if plain(title) in wanted and not meaning(title).role
                else meaning(title)
            )
            name = Name("note") if plain(title) in options.context_columns else name
            cells = [row.cells[index].strip() if index < len(row.cells) else "" for row in rows]
            self._all.append(Column(index, title, name, cells))
        self._used = [column for column in self._all if column.title or column.filled]
        self._sources, self._targets = (
            self._chosen(options.source_column),
            self._chosen(options.target_column),
        )

    @property
    def context(self) -> int | None:
        found = (
            column
            for name in self._options.context_columns
            for column in self._free()
            if plain(column.title) == name
        )
        return next((column.index for column in found), None)

    def by_name(self, in_order: bool) -> tuple[int, list[int]]:
        """With `in_order`, two columns of text whose names say nothing are the source and the target."""
        self._reconsider_names()
        languages = [column for column in self._free() if column.name.language]
        if not (self._sources or self._targets) and self._go_by_languages(languages):
            self._take_languages(languages)
        self._sources = self._sources or self._of_language(self._report.source_lang)
        self._targets = self._targets or self._of_language(self._report.target_lang)
        self._sources = (
            self._sources or _texts(self._of_role(("source",), self._report.source_lang)) or self._photos()
        )
        has_photos = any(column.name.role in ("photo", "file") for column in self._sources)
        self._targets = self._targets or self._named_targets()
        if has_photos and not self._targets:
            self._targets = [
                column for column in self._free() if _CAPTION_NAME.fullmatch(plain(column.title))
            ]
        self._take_the_rest(in_order)
        if len(self._sources) != 1 or not self._targets or self._sources[0] in self._targets:
            raise self._open_choice()
        self._report.photos |= has_photos
        return self._announced("")

    def by_position(self) -> tuple[int, list[int]]:
        """Without a header."""
        needed = (not self._sources) + (not self._targets)
        free = self._free()
        worded = [column for column in free if any(map(str.isalpha, "".join(column.cells)))]
        texts = [column for column in free if column.holds_text]
        has_photos = needed == 2 and bool(self._options.images or (worded and worded[0].holds_photos))
        rest = next((some for some in (texts * (not has_photos), worded, free) if len(some) >= needed), None)
        if rest is None or (len(rest) > needed == 2 and not has_photos and not _leads(rest)):
            raise self._open_choice("there is no header")
        self._sources = self._sources or [rest.pop(0)]
        self._targets = self._targets or [rest.pop(0)]
        if needed and rest:
            self._report.warn(
                f"{self._path} has no header, and more columns of text than were read; {_ADVICE} among {self._listing()}"
            )
        return self._announced(" has no header")

    def _free(self) -> list[Column]:
        return [column for column in self._used if column not in self._sources + self._targets]

    def _chosen(self, choice: str | None) -> list[Column]:
        """The column with this name, or with this number counted from 1."""
        if choice is None:
            return []
        if named := [column for column in self._used if plain(column.title) == plain(choice)]:
            return self._only(named)
        if choice.isdecimal() and 1 <= int(choice) <= len(self._all):
            return [self._all[int(choice) - 1]]
        known = [column.title or str(column.index + 1) for column in self._used]
        raise InputError(self._path, unknown("column", choice, known), self._line)

    def _only(self, columns: list[Column]) -> list[Column]:
        if len(columns) > 1:
            both = " and ".join(f"{column.index + 1} ({column.title})" for column in columns)
            raise InputError(self._path, f"columns {both} are named alike; {_ADVICE}, by number", self._line)
        return columns

    def _reconsider_names(self) -> None:
        """`id` and `no` are languages if they hold text and are needed. A late `Source` says where a pair is from."""
        wanted = {language_of(tag) for tag in (self._report.source_lang, self._report.target_lang) if tag}
        content = [
            column for column in self._used if column.title and column.name.role not in ("key", "note")
        ]
        for column in self._used:
            if column.name.role == "key" and column.name.language:
                is_needed = len(content) < 2 and any(other.name.language for other in content)
                is_language = column.holds_text and (is_needed or column.name.language in wanted)
                column.name = Name(language=column.name.language) if is_language else Name("key")
        for column in self._free():
            before = [other for other in self._used[: self._used.index(column)] if other.name.language]
            if column.name == Name("source") and len(before) > 1 and not self._sources:
                source_lang = self._report.source_lang
                if self._of_language(source_lang) or (not source_lang and column.is_repetitive):
                    column.name = Name("note")
                elif not source_lang:
                    raise self._open_choice()

    def _go_by_languages(self, languages: list[Column]) -> bool:
        roles = [column for column in self._of_role(("source", *_TARGETS), None) if not column.name.language]
        are_named = all(map(self._of_language, (self._report.source_lang, self._report.target_lang)))
        tags = {standard_tag(column.name.language or "") for column in languages}
        return len(tags) > 1 and (are_named or not any(column.holds_text for column in roles))

    def _take_languages(self, languages: list[Column]) -> None:
        languages = sorted(
            languages, key=lambda column: (column.name.role != "source", column.name.role in _TARGETS)
        )
        by_tag: dict[str, list[Column]] = {}
        for column in languages:
            by_tag.setdefault(standard_tag(column.name.language or ""), []).append(column)
        found = {columns[0].name.language or "": columns for columns in by_tag.values()}
        ordered = len(found) == 2 or languages[0].name.role == "source"
        source, target = choose_languages(self._path, list(found), self._options, self._report, ordered)
        self._sources, self._targets = self._only(found[source]), self._alternatives(found[target])

    def _of_language(self, wanted: str | None) -> list[Column]:
        tags = (
            fitting(wanted, [column.name.language for column in self._free() if column.name.language])
            if wanted
            else []
        )
        return self._alternatives([column for column in self._free() if column.name.language in tags])

    def _alternatives(self, columns: list[Column]) -> list[Column]:
        """Several columns are several references only if they are numbered."""
        single = [column for column in columns if not column.name.number and column.name.role != "caption"]
        if len({plain(column.title) for column in single}) > 1:
            raise self._open_choice()
        self._only([column for column in single if column.name.role != "reference"])
        return columns

    def _of_role(self, roles: Sequence[str | None], language: str | None) -> list[Column]:
        return [column for column in self._free() if column.name.role in roles and _may_be(column, language)]

    def _named_targets(self) -> list[Column]:
        named = self._of_role(_TARGETS, self._report.target_lang)
        if len(self._free()) > 1:  # in a sheet made from a catalog, a reference is `src/app.js:12`
            others = [column for column in self._free() if column.holds_text]
            keyed = [
                column
                for column in named
                if column.filled and not column.holds_text and not column.name.number
            ]
            if any(column in others for column in named):
                named = [column for column in named if column not in keyed]
            elif others:
                named = [column for column in named if column not in keyed or column.name.role != "reference"]
        return self._alternatives(
            [column for column in named if column.filled or column.name.number] or named
        )

    def _photos(self) -> list[Column]:
        """A column `file` beside a text and its translation only says where they are from."""
        found = sorted(
            self._of_role(("photo",), None) + self._of_role(("file",), None),
            key=lambda column: plain(column.title).endswith("id"),
        )
        others = [column for column in self._free() if column not in found]
        texts = [column for column in others if column.name.role not in ("key", "note", "caption")]
        if not found or self._options.images:
            return found[:1]
        if len(texts) > 1 and any(column.name.role in ("target", "second") for column in texts):
            return []
        has_captions = any(
            column.name.role in _TARGETS or _CAPTION_NAME.fullmatch(plain(column.title)) for column in others
        )
        return found[:1] * (
            has_captions or len(others) < 2 or found[0].holds_photos or found[0].name.role == "photo"
        )

    def _take_the_rest(self, in_order: bool) -> None:
        if self._sources and self._targets:
            return
        needed = (not self._sources) + (not self._targets)
        language = (
            self._report.target_lang if self._sources else self._report.source_lang if self._targets else None
        )
        free = [column for column in self._free() if _may_be(column, language)]
        rest = [column for column in free if column.name.role not in ("key", "note", "photo", "file")]
        rest = (
            rest
            if len(rest) == needed and all(column.title for column in rest)
            else _texts(rest, or_all=False)
        )
        if len(rest) < needed and not self._sources:  # a catalog's keys may be its source texts
            keys = [column for column in free if column.name.role == "key" and column.holds_text]
            rest = [
                column
                for column in keys
                if column.has_phrases or all(cell[0].isupper() for cell in column.filled)
            ] + rest
        if (
            not rest
            and len(self._used) == 2
            and (self._options.source_column or self._options.target_column or not in_order)
        ):
            rest = free
        roles = [column.name.role for column in rest]
        if len(rest) != needed or (needed == 2 and not (in_order or {"first", "second"} & set(roles))):
            return
        if needed == 2:
            rest = rest[::-1] if roles[0] == "second" or roles[1] == "first" else rest
            if not all(map(_may_be, rest, (self._report.source_lang, self._report.target_lang))):
                return
        self._sources = self._sources or [rest.pop(0)]
        self._targets = self._targets or rest

    def _listing(self) -> str:
        return textwrap.shorten(", ".join(map(str, self._used)), 300, placeholder=" ...")

    def _open_choice(self, cause: str = "the source and the target are not clear") -> NotThereError:
        return NotThereError(self._path, f"{cause}; {_ADVICE} among {self._listing()}", self._line)

    def _announced(self, remark: str) -> tuple[int, list[int]]:
        targets = " and ".join(map(str, self._targets))
        unread = textwrap.shorten(", ".join(map(str, self._free())), 200, placeholder=" ...")
        self._report.notice(
            f"{self._path}{remark}: read column {self._sources[0]} as the source and {targets} as the target"
            + (f"; not read: {unread}" if unread else "")
        )
        return self._sources[0].index, [column.index for column in self._targets]


def _may_be(column: Column, language: str | None) -> bool:
    """Unless the column is named after another language."""
    return not (column.name.language and language and language_of(language)) or bool(
        fitting(language, [column.name.language])
    )


def _texts(columns: list[Column], or_all: bool = True) -> list[Column]:
    return [column for column in columns if column.holds_text] or columns * or_all


def _leads(columns: list[Column]) -> bool:
    """Whether the first two of several columns of text are the pair, and not a key or a comment and a source."""

    def mismatch(first: Column, second: Column) -> float:
        """Translations keep a steady ratio of lengths, near 1 in bytes."""
        ratios = [
            math.log((len(a.encode(errors="replace")) + 1) / (len(b.encode(errors="replace")) + 1))
            for a, b in zip(first.cells, second.cells, strict=True)
            if a or b
        ]
        return statistics.pstdev(ratios) + abs(statistics.fmean(ratios)) / 2

    leading, *others = (mismatch(*pair) for pair in combinations(columns, 2))
    may_be_keys = (
        any(not column.has_phrases for column in columns[:2])
        and sum(column.has_phrases for column in columns) > 1
    )
    has_gaps = min(len(column.filled) for column in columns[:2]) < max(
        len(column.filled) for column in columns
    )
    return not (may_be_keys or has_gaps) and leading <= min(others) + 0.1
