"""Corpus scores on the papers' 0-100 scale, each with the signature that makes it comparable.

A score is a function of statistics that add up over sentences, so that any part or resample of a
corpus can be scored without reading its text again.
"""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from itertools import islice, zip_longest
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bleuprint.errors import BleuprintError, unknown
from bleuprint.metrics.chrf import chrf_counts
from bleuprint.metrics.cider import Cider
from bleuprint.metrics.java import NotInstalledError, java_score
from bleuprint.metrics.ngrams import Words
from bleuprint.metrics.rouge import rouge_l
from bleuprint.metrics.scoring import References, Scoring

TITLES = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "ter": "TER",
    "rouge_l": "ROUGE-L",
    "meteor": "METEOR",
    "cider": "CIDEr",
    "spice": "SPICE",
}
METRICS = ("bleu", "chrf")
"""The default."""

Statistics = NDArray[np.float64]

_IN_JAVA = ("meteor", "spice")


class Metric(Protocol):
    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        """One row for each sentence."""

    def score(self, totals: Statistics) -> float:
        """Of a sum of rows."""


class _Sacrebleu:
    def __init__(self, metric: Any) -> None:
        self.metric = metric

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        return np.array(self.metric._extract_corpus_statistics(hypotheses, None), dtype=float)

    def score(self, totals: Statistics) -> float:
        return float(self.metric._compute_score_from_stats(totals.tolist()).score)


class _Chrf(_Sacrebleu):
    def __init__(self, references: References, scoring: Scoring) -> None:
        super().__init__(scoring.chrf())
        self._references, self._cased = references, str.lower if scoring.lowercase else str
        counts = set(map(len, references))
        self.metric.num_refs = counts.pop() if len(counts) == 1 else -1  # for the signature

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        """Each sentence counts against the reference that suits it best."""
        sentences = zip(map(self._cased, hypotheses), self._references, strict=True)
        rows = iter(chrf_counts([(own, self._cased(text)) for own, texts in sentences for text in texts]))
        found = (list(islice(rows, len(texts))) for texts in self._references)
        return np.array([own[0] if len(own) == 1 else max(own, key=self.score) for own in found])


class _MeanOfSentences:
    def __init__(
        self,
        function: Callable[[Words, Sequence[Words]], float],
        references: Sequence[Sequence[Words]],
        scoring: Scoring,
    ) -> None:
        self._function, self._references, self._scoring = function, references, scoring

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        pairs = zip(map(self._scoring.words, hypotheses), self._references, strict=True)
        return np.array([(self._function(*pair), 1) for pair in pairs])

    def score(self, totals: Statistics) -> float:
        return float(100 * totals[0] / totals[1])


class Scorer:
    """Scores any number of outputs against one set of references, which it reads once."""

    def __init__(self, references: References, scoring: Scoring, names: Sequence[str] = METRICS) -> None:
        if stray := [name for name in names if name not in TITLES]:
            raise BleuprintError(unknown("metric", stray[0], TITLES))
        self._references = [[text for text in texts if text.strip()] or [""] for texts in references]
        self._scoring, self._names = scoring, list(dict.fromkeys(names))
        self.metrics = {name: self._metric(name) for name in self._names if name not in _IN_JAVA}
        self.faults: dict[str, str] = {}
        """What to install, for each metric that could not run."""

    def statistics(self, hypotheses: Sequence[str]) -> dict[str, Statistics]:
        if len(hypotheses) != len(self._references):
            raise BleuprintError(
                f"{len(hypotheses)} hypotheses cannot be scored on {len(self._references)} sentences"
            )
        return {name: metric.statistics(hypotheses) for name, metric in self.metrics.items()}

    def scores(
        self, hypotheses: Sequence[str], statistics: dict[str, Statistics] | None = None
    ) -> dict[str, float]:
        """With BLEU comes the outputs' `length_ratio`. A metric that cannot run is left out: see `faults`."""
        totals = {name: rows.sum(0) for name, rows in (statistics or self.statistics(hypotheses)).items()}
        scores = {}
        for name in self._names:
            if name in totals:
                scores[name] = self.metrics[name].score(totals[name])
            elif name not in self.faults:
                try:
                    references = list(map(self._tokenized, self._references))
                    scores[name] = java_score(name, self._tokenized(hypotheses), references)
                except NotInstalledError as error:
                    self.faults[name] = str(error)
        return scores | ({"length_ratio": length_ratio(totals["bleu"])} if "bleu" in totals else {})

    def signatures(self) -> dict[str, str]:
        return {name: self._signature(name) for name in self._names if name not in self.faults}

    def _metric(self, name: str) -> Metric:
        if name in ("cider", "rouge_l"):
            words = [list(map(self._scoring.words, texts)) for texts in self._references]
            return _MeanOfSentences(Cider(words) if name == "cider" else rouge_l, words, self._scoring)
        if name == "chrf":
            return _Chrf(self._references, self._scoring)
        # sacrebleu wants whole sets of references, with None where a sentence has fewer.
        sets = list(zip_longest(*self._references))
        return _Sacrebleu(getattr(self._scoring, name)(references=sets))

    def _tokenized(self, texts: Sequence[str]) -> list[str]:
        return [" ".join(self._scoring.words(text)) for text in texts]

    def _signature(self, name: str) -> str:
        if isinstance(metric := self.metrics.get(name), _Sacrebleu):
            return str(metric.metric.get_signature())
        counts, package = (
            set(map(len, self._references)),
            "pycocoevalcap" if name in _IN_JAVA else "bleuprint",
        )
        case = "lc" if self._scoring.lowercase or self._scoring.tokenize == "coco" else "mixed"
        count = counts.pop() if len(counts) == 1 else "var"
        return f"nrefs:{count}|case:{case}|tok:{self._scoring.tokenize}|{package}:{version(package)}"


def length_ratio(totals: Statistics) -> float:
    """From BLEU's totals: the lengths of outputs and references, four counts of matches, four of n-grams."""
    return float(totals[0] / totals[1]) if totals[1] else 0.0


def precisions(totals: Statistics) -> list[float]:
    """From BLEU's totals, in per cent for each order."""
    return list(map(float, 100 * totals[2:6] / totals[6:10].clip(min=1)))
