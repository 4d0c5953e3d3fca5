"""Several metrics on one set of references, each with the signature that makes it comparable."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from bleuprint.errors import BleuprintError, unknown
from bleuprint.metrics import METRICS, TrainingMetric
from bleuprint.metrics.base import CannotScoreError, Statistics
from bleuprint.metrics.bleu import length_ratio
from bleuprint.metrics.scoring import References, Reward, Scoring
from bleuprint.metrics.significance import interval, p_value

DEFAULT_METRICS = ("bleu", "chrf")


class Scorer:
    """Scores any number of outputs against one set of references, which it reads once."""

    def __init__(
        self, references: References, scoring: Scoring, names: Sequence[str] = DEFAULT_METRICS
    ) -> None:
        if stray := [name for name in names if name not in METRICS]:
            raise BleuprintError(unknown("metric", stray[0], METRICS))
        self._references = [[text for text in texts if text.strip()] or [""] for texts in references]
        self.metrics = {name: METRICS[name](self._references, scoring) for name in dict.fromkeys(names)}
        self.warnings = [caveat for metric in self.metrics.values() if (caveat := metric.caveat())]
        """Why a score says little, or could not be had. A metric that fails leaves `metrics`."""

    def statistics(self, hypotheses: Sequence[str]) -> dict[str, Statistics]:
        if len(hypotheses) != len(self._references):
            raise BleuprintError(
                f"{len(hypotheses)} hypotheses cannot be scored on {len(self._references)} sentences"
            )
        rows = {}
        for name in list(self.metrics):
            try:
                rows[name] = self.metrics[name].statistics(hypotheses)
            except CannotScoreError as error:
                self.warnings.append(str(error))
                del self.metrics[name]
        return rows

    def scores(self, hypotheses: Sequence[str]) -> dict[str, float]:
        """With BLEU comes the outputs' `length_ratio`."""
        return self._scores(self.statistics(hypotheses))

    def signatures(self) -> dict[str, str]:
        return {name: metric.signature() for name, metric in self.metrics.items()}

    def compare(self, outputs: Sequence[Sequence[str]], tests: bool = True) -> list[dict[str, Any]]:
        """For each output and metric: `bleu`, `bleu_signature`, and with `tests`, `bleu_interval` and `bleu_p`."""
        statistics = list(map(self.statistics, outputs))
        results: list[dict[str, Any]] = []
        for rows in statistics:
            result: dict[str, Any] = self._scores(rows)
            result |= {f"{name}_signature": text for name, text in self.signatures().items()}
            for name, metric in self.metrics.items():
                if tests and metric.by_sentence:
                    result[f"{name}_interval"] = list(interval(metric, rows[name]))
                    if results:
                        result[f"{name}_p"] = p_value(metric, rows[name], statistics[0][name])
            results.append(result)
        return results

    def _scores(self, rows: Mapping[str, Statistics]) -> dict[str, float]:
        scores = {name: metric.score(rows[name].sum(0)) for name, metric in self.metrics.items()}
        return scores | ({"length_ratio": length_ratio(rows["bleu"].sum(0))} if "bleu" in rows else {})


def selection_metric(preferred: str, references: References, scoring: Scoring) -> str:
    """The metric by which to choose among models: chrF, where `preferred` would be 0 for good ones too."""
    return "chrf" if Scorer(references, scoring, [preferred]).warnings else preferred


def scores_line(scores: Mapping[str, Any]) -> str:
    return "  ".join(
        f"{metric.title} {scores[name]:.2f}" for name, metric in METRICS.items() if name in scores
    )


def named_metric(metric: str | Reward | None) -> tuple[str | None, Reward | None]:
    """Its name, and its function if it is a program's own."""
    if callable(metric):
        return "custom", metric
    if metric not in (None, *(names := [name for name in get_args(TrainingMetric) if name != "custom"])):
        raise BleuprintError(unknown("metric", str(metric), names))
    return metric, None
