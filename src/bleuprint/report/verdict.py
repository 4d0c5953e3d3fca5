"""What a run showed, in words."""

from collections.abc import Iterator

from bleuprint.metrics.significance import NOISE, p_in_words
from bleuprint.report.results import SEARCHES, Estimate, RunResults

_LARGE_DIFFERENCE = 3
_SPELLINGS = {"debleu": "DEBLEU", "chrf": "chrF", "cider": "CIDEr"}


def verdict(run: RunResults) -> list[str]:
    """The verdict in one sentence, and then what qualifies it."""
    if not run.best_scores:
        return ["This run has not been validated yet."]
    if run.outputs is None:
        state = "kept no outputs to test" if run.events("finished") else "is not finished"
        return [
            f"This run {state}; its best validation {run.metric_title} is {run.best_scores[run.kept]:.2f}, from {named(run.kept)}."
        ]
    return [
        _comparison(run, run.challenger or run.baseline, run.baseline),
        *other_metrics(run),
        *_reservations(run),
    ]


def other_metrics(run: RunResults) -> Iterator[str]:
    """The verdict's two phases by the metrics that did not choose: first each that fell, then the rest in one sentence."""
    if run.outputs is None:
        return
    phase, rest = run.challenger or run.baseline, []
    texts, baseline = (
        run.outputs.texts[name][run.shared_search(phase, run.baseline)] for name in (phase, run.baseline)
    )
    for name in run.outputs.other_metrics:
        metric, (score, _, _, gain, p) = (
            run.outputs.scorer.metrics[name],
            run.outputs.estimate(texts, baseline, name),
        )
        if metric.caveat():
            continue
        if gain is not None and p is not None and gain < 0:
            yield f"{metric.title} fell from {score - gain:.2f} to {score:.2f} ({p_in_words(p)})."
        else:
            rest.append(f"{metric.title} {score:.2f}" + ("" if gain is None else f" ({gain:+.2f})"))
    if rest:
        yield f"By other metrics: {', '.join(rest)}."


def phase_title(phase: str) -> str:
    return "-".join(_SPELLINGS.get(word, word) for word in phase.split("-"))


def capitalized(words: str) -> str:
    return words if words.startswith("chrF") else words[0].upper() + words[1:]


def named(phase: str) -> str:
    return "the starting model" if phase == "start" else f"phase {phase}"


def against(estimate: Estimate, subject: str, other: str, metric: str, setting: str) -> str:
    if estimate.gain is None or estimate.p is None:
        return f"{subject} scores {estimate.score:.2f} {metric} (95%: {estimate.low:.2f} to {estimate.high:.2f}) {setting}."
    scores = f"{estimate.score:.2f} {metric} against {estimate.score - estimate.gain:.2f}"
    details = f"{scores} {setting} ({estimate.gain:+.2f}, {p_in_words(estimate.p)})"
    if estimate.p >= NOISE and abs(estimate.gain) >= _LARGE_DIFFERENCE:
        return f"{subject} cannot be told from {other} on so little data: {details}."
    outcome = "ties with" if estimate.p >= NOISE else "beats" if estimate.gain > 0 else "loses to"
    return f"{subject} {outcome} {other}: {details}."


def _comparison(run: RunResults, phase: str, baseline: str) -> str:
    assert run.outputs is not None
    search, texts = run.shared_search(phase, baseline), run.outputs.texts
    estimate = run.outputs.estimate(texts[phase][search], texts[baseline][search])
    subject = named(phase)[0].upper() + named(phase)[1:]
    return against(
        estimate,
        subject,
        named(baseline),
        run.metric_title,
        f"on {run.outputs.described} with {SEARCHES[search]}",
    )


def _reservations(run: RunResults) -> Iterator[str]:
    assert run.outputs is not None
    controls = [name for name in run.controls if name in run.outputs.texts]
    if controls and run.challenger and controls[0] not in (run.baseline, run.challenger):
        yield _comparison(run, run.challenger, controls[0])
    yield f"Validation {run.metric_title} chose to keep {named(run.kept)}."
    if run.outputs.split == "valid":
        yield "The same data made that choice, so the figures lean high; --test gives fair ones."
    if run.challenger and not controls and run.baseline != "start":
        yield "No control went on with cross-entropy for the same time, so a gain may be that of more training."
    if seen := len(run.log[0].get(f"{run.outputs.split}_seen_in_training", ())):
        yield f"The training data also holds {seen:,} of the sources that were scored."
