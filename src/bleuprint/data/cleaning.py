"""Rewriting text, and leaving out pairs that would teach the wrong thing."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from pydantic import Field, PositiveInt

from bleuprint.formats.examples import Example, ReadReport
from bleuprint.settings import Settings

_NOT_A_WORD = re.compile(r"[^\w\s]|_")
_RATIO_SLACK = 10  # characters added to each side, since "OK" may well become "D'accord"


class Rewriting(Settings):
    """Appendix B of the DEBLEU paper. A model remembers it, and applies it to what it translates."""

    lowercase: bool = False
    punctuation: Literal["keep", "remove", "split"] = "keep"
    """With "split", each mark is a word of its own, apostrophes and hyphens too."""

    def rewrite(self, text: str) -> str:
        if self.lowercase:
            text = text.lower()
        if self.punctuation != "keep":
            text = " ".join(_NOT_A_WORD.sub(self._mark, text).split())
        return text

    def _mark(self, match: re.Match[str]) -> str:
        if not unicodedata.category(match[0]).startswith("P"):
            return match[0]
        if self.punctuation == "split":
            return f" {match[0]} "
        before, after = match.string[match.start() - 1 : match.start()], match.string[match.end() :][:1]
        # The paper's examples keep "don't" whole.
        return match[0] if match[0] in "'’" and before.isalpha() and after.isalpha() else " "


class Cleaning(Rewriting):
    """The filters apply to training pairs only: validation and test data are scored as they are."""

    min_length: PositiveInt = 1
    max_length: PositiveInt = 200
    """Both in tokens, on either side, without the end token."""
    max_ratio: float | None = Field(None, ge=1)
    """Of the longer side's characters to the shorter side's."""
    drop_duplicates: bool = False
    drop_copies: bool = False
    """Targets that are the same as their source."""
    skip_bad_photos: bool = False
    """Leave out missing and damaged photos, in every split. Without it, they stop the run before it starts."""

    @property
    def rewriting(self) -> Rewriting:
        return Rewriting(lowercase=self.lowercase, punctuation=self.punctuation)

    def clean(self, examples: Iterable[Example], report: ReadReport) -> Iterator[Example]:
        seen: set[int] = set()
        for example in examples:
            fault = self._fault(example)
            if self.drop_duplicates and not fault:
                key = fingerprint("\0".join([example.source, *example.targets]))
                fault = "duplicates" if key in seen else None
                seen.add(key)
            if fault:
                report.kept -= 1
                report.left_out[fault] += 1
            else:
                yield example

    def admits(self, lengths: Sequence[int], has_unknown: bool, report: ReadReport) -> bool:
        """Whether to train on a tokenized pair. Either way it is counted."""
        if max(lengths) > self.max_length:
            report.left_out[f"over {self.max_length} tokens"] += 1
        elif min(lengths) < self.min_length:
            report.left_out[f"under {self.min_length} tokens"] += 1
        elif has_unknown:
            report.left_out["with characters that the tokenizer lacks"] += 1
        else:
            report.kept += 1
            return True
        return False

    def _fault(self, example: Example) -> str | None:
        shorter, longer = sorted((len(example.source), len(example.targets[0])))
        if self.drop_copies and example.source in example.targets:
            return "copies of their source"
        if self.max_ratio and longer + _RATIO_SLACK > self.max_ratio * (shorter + _RATIO_SLACK):
            return "of very unequal lengths"
        return None


def fingerprint(text: str) -> int:
    """64 bits that are the same on every machine and in every run."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())
