"""What a user is told about a command's outputs: each finding with its place, and the totals at the end."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from bleuprint.console import Console
from bleuprint.projects.reports import place_of
from bleuprint.translation.streaming import Line
from bleuprint.translation.translation import Translation


@dataclass
class Summary:
    console: Console
    noun: str
    count: int = 0
    flagged: int = 0
    resumed: int = 0
    _kinds: Counter[str] = field(default_factory=Counter)
    _remarks: Counter[str] = field(default_factory=Counter)
    _steps_back: Counter[int] = field(default_factory=Counter)

    def warn(self, message: str) -> None:
        self.console.warn(message)

    def add_line(self, path: Path, line: Line) -> None:
        self.add(line.translation, place_of(path, line.number))
        self._remarks["are in Markdown code fences, and were left as they are"] += line.is_code

    def add(self, translation: Translation, place: str | None = None) -> None:
        place = place or translation.source
        self.console.warn(*(f"{place}: {finding.message}" for finding in translation.findings))
        self.count += 1
        self.flagged += bool(translation.findings)
        self._kinds.update({finding.kind for finding in translation.findings})
        self._remarks["came from the memory"] += "match" in translation.flags
        self._remarks["were split, translated in pieces and joined again"] += "split" in translation.flags
        self._steps_back.update(translation.recovered)

    def print(self, with_recoveries: bool = False) -> None:
        """Recoveries are the SQD paper's analysis of what the search goes back to."""
        total = f"of {self.count:,} {self.noun}s"
        if self.resumed:
            self.console.info(f"Resumed: {self.resumed:,} texts were translated before the interruption.")
        if self.flagged:
            kinds = ", ".join(f"{kind} {count:,}" for kind, count in self._kinds.most_common())
            self.console.info(f"{self.flagged:,} {total} have findings ({kinds}).")
        for remark, count in (+self._remarks).items():
            self.console.info(f"{count:,} {total} {remark}.")
        if with_recoveries and (recovered := self._steps_back.total()):
            mean = sum(steps * count for steps, count in self._steps_back.items()) / recovered
            self.console.info(
                f"The search recovered {recovered / self.count:.1f} hypotheses per {self.noun}, "
                f"from {mean:.1f} steps back on average and {max(self._steps_back)} at most."
            )
