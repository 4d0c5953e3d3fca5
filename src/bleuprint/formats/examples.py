"""What a reader is given, and what it yields."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from bleuprint.errors import InputError

Split = Literal["train", "valid", "test"]


class Example(NamedTuple):
    source: str
    """A text, or a photo's path."""
    targets: tuple[str, ...]


class SourceText(str):
    """A source that carries what its file says about it, so that an `Example` stays a pair."""

    context: str | None
    """gettext's `msgctxt`, TMX's `x-context`, a table's context column, or a key.

    It is empty where having none is a context too, as in gettext. A correction with None is for all contexts.
    """
    is_key: bool
    """The context only names the string, as XLIFF's `resname` does, and says nothing of its meaning."""
    date: datetime | None
    """When the translation, or else its file, was last changed."""
    plural_count: int | None
    """If the target is a plural form: a number that it is used for."""
    learnt: int | None
    """In an exported memory: `StoredPair.learnt`."""

    def __new__(
        cls,
        text: str,
        context: str | None = None,
        date: datetime | None = None,
        *,
        is_key: bool = False,
        plural_count: int | None = None,
        learnt: int | None = None,
    ) -> "SourceText":
        source = super().__new__(cls, text)
        source.context, source.is_key, source.date = context, is_key and bool(context), date
        source.plural_count, source.learnt = plural_count, learnt
        return source


def source_of(example: Example) -> SourceText:
    return example.source if isinstance(example.source, SourceText) else SourceText(example.source)


def context_of(example: Example) -> str | None:
    return source_of(example).context or None


def date_of(example: Example) -> datetime | None:
    return source_of(example).date


def parse_date(text: str | None) -> datetime | None:
    """In UTC. None for what is not ISO 8601, such as a template's `YEAR-MO-DA`."""
    try:
        date = datetime.fromisoformat((text or "").strip())
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


class NotThereError(InputError):
    """A file does not hold the languages or the columns that are wanted. In a folder, it is passed over."""


class NoDirectionError(InputError):
    """Neither the user nor the file says which language is the source."""


@dataclass
class ReadReport:
    """What was read, and what was left out and why. It is complete once the last example has been taken."""

    kept: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """What the user should see though nothing is wrong, such as the columns that were read."""
    source_lang: str | None = None
    target_lang: str | None = None
    """As the options gave them, or else as the files did."""
    target_tags: list[str] = field(default_factory=list)
    """As the files that were read name their target language."""
    photos: bool = False
    """The sources are photos."""
    predefined: dict[Split, list[str]] = field(default_factory=dict)
    """For each split, the files that have it as a predefined split."""

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def notice(self, message: str) -> None:
        if message not in self.notices:
            self.notices.append(message)

    def found_split(self, path: Path, split: Split | None) -> None:
        if split is not None and str(path) not in self.predefined.setdefault(split, []):
            self.predefined[split].append(str(path))

    def summary(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.most_common())
        return f"{self.kept:,} example{'s' * (self.kept != 1)}" + (
            f"; left out: {reasons}" if reasons else ""
        )


@dataclass(frozen=True)
class ReadOptions:
    source_lang: str | None = None
    target_lang: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    images: str | None = None
    """The folder of the photos, if it is not that of the file that names them."""
    split: Split | None = None
    """The part to read of a file with predefined splits. Without it, all is read."""
    default_langs: tuple[str | None, str | None] = (None, None)
    """The direction, if neither the two options nor the data give one."""
    encoding: str | None = None
    """That of the files that are not Unicode. Without it, each one's is detected."""
    scoring: bool = False
    """Photos go by their names and are not looked for, and one with a blank caption is an example too."""
    inline_tags: bool = True
    """Without it, the tags of TMX and XLIFF are dropped."""
    every_plural_form: bool = False
    """For a memory. Without it, a plural entry gives a pair for the singular and one for the plural."""
    context_columns: tuple[str, ...] = ("context",)
    """The lower-case names of a table's columns that give an example's context, the first choice first."""
