"""Several outputs for the same sentences, each with its intervals and its tests against the first."""

from collections.abc import Sequence
from typing import Any

from bleuprint.metrics.corpus import Scorer
from bleuprint.metrics.significance import interval, p_value


def compare(scorer: Scorer, outputs: Sequence[Sequence[str]], tests: bool = True) -> list[dict[str, Any]]:
    """For each output and metric: `bleu`, `bleu_signature`, and with `tests`, `bleu_interval` and `bleu_p`."""
    statistics = list(map(scorer.statistics, outputs))
    results: list[dict[str, Any]] = []
    for texts, own in zip(outputs, statistics, strict=True):
        result: dict[str, Any] = scorer.scores(texts, own)
        result |= {f"{name}_signature": text for name, text in scorer.signatures().items()}
        for name, metric in scorer.metrics.items() if tests else ():
            result[f"{name}_interval"] = list(interval(metric, own[name]))
            if results:
                result[f"{name}_p"] = p_value(metric, own[name], statistics[0][name])
        results.append(result)
    return results
