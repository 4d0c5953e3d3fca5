"""The results as Markdown tables."""

from math import isnan, nan
from statistics import fmean, stdev

from jobs import SEARCHES
from plan import CONTROL, OURS
from tracking import correlation

from bleuprint.metrics.significance import NOISE


def print_tables(plan, results):
    scores, gains, translating, tracked = [], [], [], []
    for name, task in plan.tasks.items():
        branches = {
            objective: [own for job, own in results.items() if job.startswith(f"{name}/{objective}/")]
            for objective in plan.seeds
        }
        for test in task.tests if f"{name}/trunk" in results else ():
            title = task.title if len(task.tests) == 1 else f"{task.title}, {test}"
            trunk = results[f"{name}/trunk"]["tests"][test]["greedy"]
            scores.append([title, "cross-entropy", "", f"{trunk['bleu']:.2f}", "", "", *_besides([trunk])])
            scores += [
                _scores(objective, own, test, branches[CONTROL]) for objective, own in branches.items() if own
            ]
            if branches.get(OURS):
                own = _gains(branches, test, trunk)
                gains.append([title, *map(_signed, own)])
                if not task.images and test == next(iter(task.tests)):
                    translating.append(own)
        if f"{name}/tracking" in results:
            tracked.append([task.title, *_tracked(results[f"{name}/tracking"]["models"])])
    if len(translating) > 1:
        means = (_signed(fmean(column)) for column in zip(*translating, strict=True))
        gains.append([f"Mean of {len(translating)} translation tasks, in their domain", *means])
    searches = ["Greedy", "Tuned beam", "Tuned SQD"]
    _table(["Task", "Objective", "Steps", *searches, "chrF or CIDEr", "Length"], scores)
    baselines = [f"Over {name}, greedy" for name in ("cross-entropy", *plan.seeds) if name != OURS]
    _table([f"Gain of {OURS}", *baselines, f"With its search, over {CONTROL} with tuned beam"], gains)
    _table(["Task", "Expected BLEU", "Soft", "Gumbel", "Greedy", "Reference"], tracked)


def _bleus(runs, test, search=None):
    return [run["tests"][test][search or run["search"]]["bleu"] for run in runs]


def _scores(objective, runs, test, controls):
    """An arrow marks a difference from the control that is beyond the noise for most seeds."""
    cells = []
    for search in SEARCHES:
        bleus = _bleus(runs, test, search)
        spread = f" ± {stdev(bleus):.2f}" if len(bleus) > 1 else ""
        beyond = fmean(run["tests"][test][search].get("p", 1) < NOISE for run in runs) > 0.5
        arrow = " ↑" if fmean(bleus) > fmean(_bleus(controls, test, search)) else " ↓"
        cells.append(f"{fmean(bleus):.2f}{spread}{arrow * beyond}")
    besides = _besides([run["tests"][test]["greedy"] for run in runs])
    return ["", objective, round(fmean(run["steps"] for run in runs)), *cells, *besides]


def _besides(scores):
    """The task's second metric, and the length ratio."""
    second = fmean(own.get("chrf", own.get("cider")) for own in scores)
    return [f"{second:.1f}", f"{fmean(own['length_ratio'] for own in scores):.2f}"]


def _gains(branches, test, trunk):
    """Not a number against a rival that has not been run."""
    ours = fmean(_bleus(branches[OURS], test, "greedy"))
    baselines = [runs for name, runs in branches.items() if name != OURS]
    searched = fmean(_bleus(branches[OURS], test)) - fmean(_bleus(branches[CONTROL], test, "beam"))
    return [
        ours - trunk["bleu"],
        *(ours - fmean(_bleus(runs, test, "greedy")) if runs else nan for runs in baselines),
        searched,
    ]


def _signed(gain):
    return "" if isnan(gain) else f"{gain:+.2f}"


def _tracked(models):
    """For each feed: the trunk's estimate, its correlation over groups of sources, and that over the models."""
    trunk, expected = models["trunk"], [own["expected"] for own in models.values()]
    over_models = {
        feed: correlation([own["estimates"][feed] for own in models.values()], expected)
        for feed in trunk["estimates"]
    }
    cells = (
        f"{estimate:.1f} / {trunk['correlations'][feed]:.2f} / {over_models[feed]:.2f}"
        for feed, estimate in trunk["estimates"].items()
    )
    return [f"{trunk['expected']:.1f}", *cells]


def _table(header, rows):
    for row in (header, ["---"] * len(header), *rows) if rows else ():
        print("| " + " | ".join(map(str, row)) + " |")
    print()
