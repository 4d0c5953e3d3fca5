"""The one model of a file to translate: a list of entries, and a way to write their targets back.

A format is a subclass of `Catalog` that parses and writes. What to translate, what is a draft and what to
report is decided elsewhere, once for all formats.
"""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, NamedTuple

from bleuprint.formats.examples import ReadReport
from bleuprint.formats.inline import MARKER
from bleuprint.formats.io.lines import DataFile


class State(StrEnum):
    MISSING = "missing"
    """It has no translation, or lacks a plural form."""
    APPROVED = "approved"
    UNREVIEWED = "unreviewed"
    """It is marked for review, and may hold a person's words."""
    DRAFT = "draft"
    """We wrote it, and nobody has changed or approved it. Formats call it unreviewed or approved."""
    OUTDATED_DRAFT = "outdated draft"
    """A draft whose source has changed since."""
    STALE = "stale"
    """A person's translation whose source has changed since."""
    ORPHANED = "orphaned"
    """A translation whose key is gone from the source."""
    UNTRANSLATABLE = "untranslatable"


@dataclass(frozen=True, slots=True)
class Form:
    """A text and its translation, without the format's escapes. Inline XML is `<inline1>` or `<inline2/>`."""

    source: str
    target: str = ""
    count: int | None = None
    """For a plural form: a number that takes it in the target language."""
    name: str = ""
    """For a plural form: the format's name for it, such as `few`."""


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    """Unique in its catalog, and the same when the files are read again."""
    forms: tuple[Form, ...]
    """One, or one for each plural form of the target language."""
    state: State
    context: str | None = None
    """What tells equal sources apart in a memory, such as gettext's `msgctxt`. A mere key is none."""
    line: int | None = None
    """In the file that holds the translation, if the entry is there."""
    source_line: int | None = None
    """In the source's file."""
    max_length: int | None = None
    """In characters."""
    label: str | None = None
    """What messages call it, if not its key."""
    notes: tuple[str, ...] = ()
    """Those of the last `Edit`, in a format that keeps them, until a person approves the entry."""
    drafted: tuple[int, ...] = ()
    """The places of the forms that are our drafts. Formats leave it empty."""

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(form.source for form in self.forms)

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(form.target for form in self.forms)

    @property
    def open_forms(self) -> tuple[int, ...]:
        """The places of the forms that hold nothing of a person's."""
        return tuple(at for at, form in enumerate(self.forms) if not form.target or at in self.drafted)

    def length_fault(self, target: str) -> str | None:
        if self.max_length is not None and (length := len(MARKER.sub("", target))) > self.max_length:
            return f"has {length} characters, and at most {self.max_length} are allowed"
        return None


class MatchUsed(NamedTuple):
    """The memory's pair that a draft was taken from, or guided by."""

    source: str
    target: str
    similarity: float
    is_reused: bool
    """The draft is the stored target, perhaps with other numbers or placeholders."""


@dataclass(frozen=True)
class Edit:
    targets: tuple[str, ...] = ()
    """One for each form. A form whose target is the same as before keeps its bytes. Without any, all stay."""
    notes: tuple[str, ...] = ()
    """For the translator. They replace the entry's `notes`."""
    approves: bool = False
    """It takes the format's mark for review off. Otherwise, `targets` get that mark."""
    match: MatchUsed | None = None
    """For a format that has fields of its own for it."""


@dataclass(frozen=True)
class CatalogFiles:
    source: DataFile
    """It has the keys and the sources."""
    target: DataFile | None = None
    """The translations so far, if they are in another file and that exists."""
    source_lang: str | None = None
    target_lang: str | None = None
    """It decides the plural forms and chooses among a file's languages, unless the file names just one."""


class Catalog(ABC):
    """One language of a file, or of a source file and its translation."""

    is_bilingual: ClassVar[bool] = False
    """One file holds sources and targets, so it can be filled in place."""
    has_keys: ClassVar[bool] = True
    """A document has none. It is never given a `target`, and is written anew each time."""
    keeps_notes: ClassVar[bool] = False
    """It stores `Edit.notes`. Other formats' drafts are recorded in the project's state file."""
    marks_review: ClassVar[bool] = False
    """It has a mark for review, and whoever takes that off has approved the entry."""

    entries: Sequence[Entry]
    """In the source's order, and then the orphaned ones."""
    languages: tuple[str | None, str | None] = (None, None)
    """The source's and the target's, where the files' content names them."""

    def __init__(self, files: CatalogFiles, report: ReadReport) -> None:
        self.files, self.report = files, report

    @property
    def target_languages(self) -> Sequence[str]:
        """All that the file translates into."""
        return [self.languages[1]] if self.languages[1] else []

    def fault(self, entry: Entry, targets: Sequence[str]) -> str | None:
        """Why these targets would make the file invalid, as in "the translation lost an inline tag"."""
        return None

    @abstractmethod
    def write(self, edits: Mapping[str, Edit]) -> bytes:
        """The translated file, with the edits of these keys and all else as it was. It is called at most once.

        Without `files.target`, a bilingual format edits the source, and any other makes a new file.
        """


def unique_keys(keys: Iterable[str]) -> Iterator[str]:
    """A key that comes again gets a number."""
    seen = Counter[str]()
    for key in keys:
        seen[key] += 1
        yield key if seen[key] == 1 else f"{key} ({seen[key]})"


def digest(texts: Iterable[str]) -> str:
    """Short, since it only tells whether one entry has changed. Formats may change the line feeds at a text's ends."""
    joined = "\0".join(text.strip("\n") for text in texts)
    return hashlib.blake2s(joined.encode(errors="surrogatepass"), digest_size=4).hexdigest()
