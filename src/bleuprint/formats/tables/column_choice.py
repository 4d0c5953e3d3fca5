"""Which columns of a table hold the source and the targets.

They are those that the user chose; or else those of the wanted languages; or else those named as source and
target; or else the only two that hold text. When that leaves a choice, the message lists the columns.
"""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from bleuprint.errors import InputError, unknown
from bleuprint.formats.direction import choose_languages, fitting
from bleuprint.formats.examples import NotThereError, ReadOptions, ReadReport
from bleuprint.formats.tables.column import Column, opens_with_a_pair
from bleuprint.formats.tables.headers import Name, Row, meaning, plain
from bleuprint.languages.tags import language_of, standard_tag

_ADVICE = "choose with --source-column and --target-column"
_CAPTION_NAME = re.compile(r"(text|description|comment|sentence|alt([ _-]?text)?)s?[ _-]?\d*")
_TARGETS = ("target", "reference", "caption")


class ColumnChoice:
    def __init__(
        self, path: Path, header: Row | None, rows: Sequence[Row], options: ReadOptions, report: ReadReport
    ) -> None:
        """`rows` are the first below the header."""
        self._path, self._options, self._report = path, options, report
        self._line = (header or rows[0]).line
        titles = [cell.strip() for cell in header.cells] if header else []
        width = max([len(titles), *(len(row.cells) for row in rows)])
        self._all = [
            Column(index, title, _name(title, options), [row.cell(index).strip() for row in rows])
            for index, title in enumerate(titles + [""] * (width - len(titles)))
        ]
        self._used = [column for column in self._all if column.title or column.filled]
        self._sources = self._chosen(options.source_column)
        self._targets = self._chosen(options.target_column)

    @property
    def context(self) -> int | None:
        indexes = {plain(column.title): column.index for column in self._free()}
        return next((indexes[name] for name in self._options.context_columns if name in indexes), None)

    def by_name(self, in_order: bool) -> tuple[int, list[int]]:
        """With `in_order`, two columns of text whose names say nothing are the source and the target."""
        self._settle_doubtful_languages()
        self._set_aside_provenance()
        languages = [column for column in self._free() if column.name.language]
        if not (self._sources or self._targets) and self._go_by_languages(languages):
            self._take_languages(languages)
        self._sources = self._sources or self._of_language(self._report.source_lang)
        self._targets = self._targets or self._of_language(self._report.target_lang)
        named = self._of_role(("source",), self._report.source_lang)
        self._sources = self._sources or _with_text(named) or named or self._photos()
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
        has_photos = needed == 2 and bool(self._options.images or (worded and worded[0].holds_photos))
        texts = [] if has_photos else _with_text(free)
        rest = next((some for some in (texts, worded, free) if len(some) >= needed), None)
        if rest is None or (len(rest) > needed == 2 and not has_photos and not opens_with_a_pair(rest)):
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

    def _settle_doubtful_languages(self) -> None:
        """`id` and `no` are languages if they hold text and are needed."""
        wanted = {language_of(tag) for tag in (self._report.source_lang, self._report.target_lang) if tag}
        content = [
            column for column in self._used if column.title and column.name.role not in ("key", "note")
        ]
        for column in self._used:
            if column.name.role == "key" and column.name.language:
                is_needed = len(content) < 2 and any(other.name.language for other in content)
                is_language = column.holds_text and (is_needed or column.name.language in wanted)
                column.name = Name(language=column.name.language) if is_language else Name("key")
        languages = [column for column in self._used if column.name.language]
        if len(languages) == 1 and languages[0].name.doubtful and languages[0].name.language not in wanted:
            languages[0].name = Name()  # `To` is not Tongan

    def _set_aside_provenance(self) -> None:
        """A column `Source` after two languages may say where each pair is from."""
        languages = [column for column in self._used if column.name.language]
        if self._sources or len(languages) < 2:
            return
        source_lang = self._report.source_lang
        for column in self._free():
            if column.name == Name("source") and column.index > languages[1].index:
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
        found = [column.name.language for column in self._free() if column.name.language]
        tags = fitting(wanted, found) if wanted else []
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
        keys = [column for column in named if column.filled and not (column.holds_text or column.name.number)]
        if _with_text(named):
            named = [column for column in named if column not in keys]
        elif _with_text(self._free()):  # in a sheet made from a catalog, a reference is `src/app.js:12`
            named = [column for column in named if column not in keys or column.name.role != "reference"]
        used = [column for column in named if column.filled or column.name.number]
        return self._alternatives(used or named)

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
        is_sure = found[0].name.role == "photo" or found[0].holds_photos
        return found[:1] if is_sure or has_captions or len(others) < 2 else []

    def _take_the_rest(self, in_order: bool) -> None:
        """Fills the sides that no name gave, if just as many columns are left."""
        languages = [self._report.source_lang] * (not self._sources)
        languages += [self._report.target_lang] * (not self._targets)
        if not languages:
            return
        free = [column for column in self._free() if len(languages) > 1 or _may_be(column, languages[0])]
        rest = self._candidates(free, len(languages))
        is_chosen = self._options.source_column or self._options.target_column
        if not rest and len(self._used) == 2 and (is_chosen or not in_order):
            rest = free
        roles = [column.name.role for column in rest]
        if roles[:1] == ["second"] or roles[1:] == ["first"]:
            rest.reverse()
        is_ordered = len(rest) < 2 or in_order or "first" in roles or "second" in roles
        if len(rest) == len(languages) and is_ordered and all(map(_may_be, rest, languages)):
            self._sources = self._sources or [rest.pop(0)]
            self._targets = self._targets or rest

    def _candidates(self, free: list[Column], needed: int) -> list[Column]:
        rest = [column for column in free if column.name.role not in ("key", "note", "photo", "file")]
        if len(rest) != needed or not all(column.title for column in rest):
            rest = _with_text(rest)
        if len(rest) < needed and not self._sources:  # a catalog's keys may be its source texts
            keys = [column for column in _with_text(free) if column.name.role == "key"]
            return [
                key for key in keys if key.has_phrases or all(cell[0].isupper() for cell in key.filled)
            ] + rest
        return rest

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


def _name(title: str, options: ReadOptions) -> Name:
    """A title that spells a language option is that language, however rare."""
    if plain(title) in options.context_columns:
        return Name("note")
    wanted = [plain(tag) for tag in (options.source_lang, options.target_lang) if tag and language_of(tag)]
    return (
        Name(language=plain(title)) if plain(title) in wanted and not meaning(title).role else meaning(title)
    )


def _may_be(column: Column, language: str | None) -> bool:
    """Unless the column is named after another language."""
    if column.name.language and language and language_of(language):
        return bool(fitting(language, [column.name.language]))
    return True


def _with_text(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.holds_text]
