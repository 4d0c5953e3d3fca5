"""What a run showed, in words."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from bleuprint.metrics.significance import NOISE, p_in_words, p_value
from bleuprint.report.branches import COLUMNS, Row, rows_of
from bleuprint.report.results import SEARCHES, Comparison, Outputs, RunResults

_LARGE_DIFFERENCE = 3
_SPELLINGS = {"debleu": "DEBLEU", "chrf": "chrF", "cider": "CIDEr"}


def verdict(run: RunResults) -> list[str]:
    """The headline, and then the sentences that support and qualify it."""
    if not run.best_scores:
        return ["This run has not been validated yet."]
    if run.outputs is None:
        state = "kept no outputs to test" if run.events("finished") else "is not finished"
        best = f"{run.metric_title} is {run.best_scores[run.kept]:.2f}, from {named(run.kept)}"
        return [f"This run {state}; its best validation {best}."]
    if rows := rows_of(run):
        return [*_branches_compared(run, run.outputs, rows), *_seen_in_training(run, run.outputs)]
    return [
        _headline(run, run.outputs),
        _basis(run, run.outputs),
        *_phases_compared(run),
        *_other_metrics(run, run.outputs),
        *_seen_in_training(run, run.outputs),
    ]


def phase_title(phase: str) -> str:
    return "-".join(_SPELLINGS.get(word, word) for word in phase.split("-"))


def named(phase: str) -> str:
    return "the starting model" if phase == "start" else f"the {phase_title(phase)} phase"


def capitalized(words: str) -> str:
    return words if words.startswith("chrF") else words[0].upper() + words[1:]


def against(comparison: Comparison, subject: str, other: str, metric: str) -> str:
    before, after, p, _ = comparison
    details = f"{after:.2f} {metric} against {before:.2f} ({after - before:+.2f}, {p_in_words(p)})"
    if p < NOISE:
        return f"{subject} {'beats' if after > before else 'loses to'} {other}: {details}."
    if abs(after - before) >= _LARGE_DIFFERENCE:
        return f"{subject} cannot be told from {other} on so little data: {details}."
    return f"{subject} ties with {other}: {details}."


def _branches_compared(run: RunResults, outputs: Outputs, rows: Sequence[Row]) -> Iterator[str]:
    """First the branch that the validation data chose, with each search."""
    control, *rivals = rows
    for row in sorted(rivals, key=lambda row: -row.valid)[:1]:
        for search, (mean, _, gain, p, _) in row.cells.items():
            found = Comparison(mean - (gain or 0), mean, p or 1, np.empty(0))
            subject = f"With {COLUMNS[search]}, {phase_title(row.name)}"
            yield against(found, subject, "the control", run.metric_title)
        if len(rivals) > 1:
            yield f"The validation data chose {phase_title(row.name)} among {len(rivals)} branches."
    seeds = f"means of {control.seeds} seeds" if control.seeds > 1 else "from one seed"
    yield f"The figures are {seeds}, on {outputs.described}."


def _headline(run: RunResults, outputs: Outputs) -> str:
    """What the run gained, and how much of it each phase of the kept model made."""
    first, *later = lineage = run.lineage(run.kept)
    shares = [_share(phase, run.compare(before, phase)) for before, phase in pairwise(lineage)]
    if first != "start":
        scores = [outputs.score(outputs.statistics(run.texts(phase))) for phase in (first, run.kept)]
        total = f"Training reached {scores[1]:.1f} {run.metric_title}"
        shares.insert(0, f"{phase_title(first)} reached {scores[0]:.1f}")
    elif not later:
        return "Fine-tuning did not beat the starting model, which is kept."
    else:
        before, after, p, _ = run.compare(first, run.kept)
        change = f"{run.metric_title} from {before:.1f} to {after:.1f}"
        total = f"Fine-tuning {'raised' if after > before else 'lowered'} {change}"
        if p >= NOISE:
            total = f"Fine-tuning made no clear difference: it took {change}"
    if len(shares) == 1:
        return f"{total}, all in {named(run.kept)}."
    return f"{total}. {capitalized(_listed(shares))}."


def _share(phase: str, comparison: Comparison) -> str:
    gain = round(comparison.after, 1) - round(comparison.before, 1)  # so that the shown figures add up
    share = f"{phase_title(phase)} {'lost' if gain < 0 else 'added'} {abs(gain):.1f}"
    return share if comparison.p < NOISE else f"{share} (within the noise)"


def _listed(parts: Sequence[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else parts[0]


def _basis(run: RunResults, outputs: Outputs) -> str:
    basis = f"The figures are for {SEARCHES[run.search]} on {outputs.described}"
    if outputs.split == "valid":
        return f"{basis}. These also chose the model, so the figures lean high; --test gives fair ones."
    return f"{basis}, which chose neither the model nor its search."


def _phases_compared(run: RunResults) -> Iterator[str]:
    if run.challenger is None:
        return
    found = run.compare(run.baseline, run.challenger)
    yield (
        f"From {named(run.baseline)} to {named(run.challenger)}, "
        f"{found.better:,} of them got better and {found.worse:,} got worse."
    )
    if dropped := [phase_title(phase) for phase in run.best_scores if phase not in run.lineage(run.kept)]:
        yield f"The validation data chose {named(run.kept)} over {_listed(dropped)}."
    if run.control is not None and (rivals := run.rivals):
        best = max(rivals, key=run.best_scores.__getitem__)
        yield against(
            run.compare(run.control, best), capitalized(named(best)), "the control", run.metric_title
        )
    elif len(trained := [phase for phase in run.lineage(run.kept) if phase != "start"]) > 1:
        last = run.compare(trained[-2], trained[-1])
        if last.p < NOISE and last.after > last.before:
            yield f"No control was trained, so more cross-entropy might have added as much as {named(run.kept)}."


def _other_metrics(run: RunResults, outputs: Outputs) -> Iterator[str]:
    """By the metrics that did not choose: first each that fell, then the rest in one sentence."""
    texts, rest = run.texts(run.challenger or run.baseline), []
    for name in outputs.other_metrics:
        metric = outputs.scorer.metrics[name]
        if metric.caveat():
            continue
        rows, baseline = metric.statistics(texts), metric.statistics(run.texts(run.baseline))
        before, after = metric.score(baseline.sum(0)), metric.score(rows.sum(0))
        if after < before:
            p = p_value(metric, rows, baseline)
            yield f"{metric.title} fell from {before:.2f} to {after:.2f} ({p_in_words(p)})."
        elif run.challenger:
            rest.append(f"{metric.title} {after:.2f} ({after - before:+.2f})")
        else:
            rest.append(f"{metric.title} {after:.2f}")
    if rest:
        yield f"By other metrics: {', '.join(rest)}."


def _seen_in_training(run: RunResults, outputs: Outputs) -> Iterator[str]:
    if not (seen := run.log[0].get(f"{outputs.split}_seen_in_training")):
        return
    yield f"The training data also holds {len(seen):,} of their sources."
    if outputs.split == "test" and len(seen) < len(outputs.sources):
        scores = (
            f"{outputs.score(np.delete(outputs.statistics(run.texts(phase)), seen, axis=0)):.1f} for {named(phase)}"
            for phase in run.lineage(run.kept)
        )
        yield f"Without those, {run.metric_title} is {_listed(list(scores))}."
