"""What a reader is given, and what it yields."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from bleuprint.errors import InputError
from bleuprint.text.languages import matching

Split = Literal["train", "valid", "test"]


class Example(NamedTuple):
    source: str
    """A text, or a photo's path."""
    targets: tuple[str, ...]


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
    source_lang: str | None = None
    target_lang: str | None = None
    """As the options gave them, or else as the files did."""
    photos: bool = False
    """The sources are photos."""
    predefined: dict[Split, list[str]] = field(default_factory=dict)
    """For each split, the files that have it as a predefined split."""

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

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


@dataclass
class Reading:
    """The user's choices. A reader fills in the languages where its file names them."""

    source_lang: str | None = None
    target_lang: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    images: str | None = None
    """The folder of the photos, if it is not that of the file that names them."""
    split: Split | None = None
    """The part to read of a file that divides itself. Without it, all is read."""
    locate: bool = True
    """Whether to find photos on the disk. Scoring needs only their names."""
    keep_blank: bool = False
    """Whether a photo without a caption is an example. A blank output must be scored, not left out."""
    report: ReadReport = field(default_factory=ReadReport)
    photos: bool = False
    """A file's sources were the names of photos."""
    divided: dict[Split, list[str]] = field(default_factory=dict)
    """For each split, the files that said they have one."""

    def wants(self, path: Path, split: Split | None) -> bool:
        """Whether to read an example that its file puts in this split, or in none."""
        if split is not None and str(path) not in self.divided.setdefault(split, []):
            self.divided[split].append(str(path))
        return self.split in (None, split)

    def choose_languages(self, path: Path, found: Sequence[str], ordered: bool = False) -> tuple[str, str]:
        """The source's and the target's tag among those `found` in a file.

        With `ordered`, the file itself calls the first its source.
        """
        listing = f"the languages found are {', '.join(found) or 'none'}"
        chosen: list[str | None] = []
        for wanted, option in ((self.source_lang, "--source-lang"), (self.target_lang, "--target-lang")):
            matches = matching(wanted, [tag for tag in found if tag not in chosen]) if wanted else []
            if wanted and len(matches) != 1:
                fault = "is ambiguous" if matches else "is not there"
                raise (InputError if matches else NotThereError)(
                    path, f"{option} {wanted} {fault}; {listing}"
                )
            chosen.append(matches[0] if matches else None)
        source, target = chosen
        rest = [tag for tag in found if tag not in chosen]
        if source is None and rest and (ordered or (target and len(rest) == 1)):
            source = rest.pop(0)
        if target is None and source and len(rest) == 1:
            target = rest[0]
        if source is None or target is None:
            raise NoDirectionError(path, f"choose with --source-lang and --target-lang; {listing}")
        self.source_lang, self.target_lang = self.source_lang or source, self.target_lang or target
        return source, target

    def is_flipped(self, path: Path, source: str | None, target: str | None) -> bool:
        """Whether the user wants the other direction of a file that may name its two languages."""
        if source and target and source != target:
            return self.choose_languages(path, [source, target], ordered=True)[0] == target
        if target and self.target_lang and not matching(self.target_lang, [target]):
            cause = f"--target-lang {self.target_lang} is not there; this file translates into {target}"
            raise NotThereError(path, cause)
        return False
