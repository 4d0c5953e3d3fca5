"""What a user is told about a file's outputs: each finding with its place, and the totals at the end."""

from collections import Counter
from dataclasses import dataclass, field

from bleuprint.console import Console
from bleuprint.translation.translation import Translation


@dataclass
class Summary:
    console: Console
    noun: str
    count: int = 0
    flagged: int = 0
    code_lines: int = 0
    _kinds: Counter[str] = field(default_factory=Counter)
    _split: int = 0
    _reused: int = 0
    _steps_back: Counter[int] = field(default_factory=Counter)

    def add(self, translation: Translation, place: str) -> None:
        self.console.warn(*(f"{place}: {finding.message}" for finding in translation.findings))
        self.count += 1
        self.flagged += bool(translation.findings)
        self._kinds.update({finding.kind for finding in translation.findings})
        self._reused += "match" in translation.flags
        self._split += "split" in translation.flags
        self._steps_back.update(translation.recovered)

    def print(self) -> None:
        total = f"of {self.count:,} {self.noun}s"
        if self.flagged:
            kinds = ", ".join(f"{kind} {count:,}" for kind, count in self._kinds.most_common())
            self.console.info(f"{self.flagged:,} {total} have findings ({kinds}).")
        if self.code_lines:
            self.console.info(
                f"{self.code_lines:,} {total} are in Markdown code fences, and were left as they are."
            )
        if self._reused:
            self.console.info(f"{self._reused:,} {total} came from the memory.")
        if self._split:
            self.console.info(f"{self._split:,} {total} were split, translated in pieces and joined again.")
        if recovered := self._steps_back.total():  # the SQD paper's analysis of what the search goes back to
            mean = sum(steps * count for steps, count in self._steps_back.items()) / recovered
            self.console.info(
                f"The search recovered {recovered / self.count:.1f} hypotheses per {self.noun}, "
                f"from {mean:.1f} steps back on average and {max(self._steps_back)} at most."
            )
