"""The results as Markdown tables."""

from dataclasses import dataclass
from math import isnan, nan
from statistics import fmean, stdev

from plan import CONTROL
from tracking import correlation

from bleuprint.metrics.significance import NOISE

_TITLES = {"greedy": "Greedy", "beam": "Tuned beam", "sqd": "Tuned SQD"}


def print_tables(plan, results):
    scores, gains, translating, tracked = [], [], [], []
    objectives = dict.fromkeys(objective for task in plan.tasks.values() for objective in task.seeds)
    for name, task in plan.tasks.items():
        branches = {
            objective: [own for job, own in results.items() if job.startswith(f"{name}/{objective}/")]
            for objective in objectives
        }
        for test in task.tests if f"{name}/trunk" in results else ():
            title = task.title if len(task.tests) == 1 else f"{task.title}, {test}"
            column = _Column(test, task.metric, plan.searches)
            trunk = results[f"{name}/trunk"]["tests"][test]["greedy"]
            cells = [f"{trunk[task.metric]:.2f}", *[""] * (len(plan.searches) - 1)]
            scores.append([title, "cross-entropy", "", *cells, *column.besides([trunk])])
            scores += [
                column.row(objective, own, branches[CONTROL]) for objective, own in branches.items() if own
            ]
            if branches.get(plan.ours):
                own = column.gains(branches, plan.ours, trunk)
                gains.append([title, *map(_signed, own)])
                if task.metric == "bleu" and not task.images and test == next(iter(task.tests)):
                    translating.append(own)
        if f"{name}/tracking" in results:
            tracked.append([task.title, *_tracked(results[f"{name}/tracking"]["models"])])
    if len(translating) > 1:
        means = (_signed(fmean(column)) for column in zip(*translating, strict=True))
        gains.append([f"Mean of {len(translating)} translation tasks, in their domain", *means])
    searches = map(_TITLES.get, plan.searches)
    _table(["Task", "Objective", "Steps", *searches, "Second metric", "Length"], scores)
    baselines = [f"Over {name}, greedy" for name in ("cross-entropy", *objectives) if name != plan.ours]
    searching = [f"With its search, over {CONTROL} with tuned beam", "The same, in the second metric"]
    _table([f"Gain of {plan.ours}", *baselines, *searching], gains)
    _table(["Task", "Expected BLEU", "Soft", "Gumbel", "Greedy", "Reference"], tracked)


@dataclass
class _Column:
    """One metric on one test set."""

    test: str
    metric: str
    searches: tuple[str, ...]

    def scores(self, runs, search=None, metric=None):
        return [run["tests"][self.test][search or run["search"]][metric or self.metric] for run in runs]

    def second(self, scores):
        """BLEU, or beside BLEU the task's other metric."""
        return next(name for name in ("bleu", "chrf", "cider") if name != self.metric and name in scores)

    def row(self, objective, runs, controls):
        """An arrow marks a difference from the control that is beyond the noise for most seeds."""
        cells = []
        for search in self.searches:
            scores = self.scores(runs, search)
            spread = f" ± {stdev(scores):.2f}" if len(scores) > 1 else ""
            beyond = fmean(run["tests"][self.test][search].get("p", 1) < NOISE for run in runs) > 0.5
            arrow = " ↑" if fmean(scores) > fmean(self.scores(controls, search)) else " ↓"
            cells.append(f"{fmean(scores):.2f}{spread}{arrow * beyond}")
        besides = self.besides([run["tests"][self.test]["greedy"] for run in runs])
        return ["", objective, round(fmean(run["steps"] for run in runs)), *cells, *besides]

    def besides(self, scores):
        return [
            f"{fmean(own[self.second(own)] for own in scores):.1f}",
            f"{fmean(own['length_ratio'] for own in scores):.2f}",
        ]

    def gains(self, branches, ours, trunk):
        """Not a number against an objective that has not been run."""
        greedy = fmean(self.scores(branches[ours], "greedy"))
        baselines = [runs for name, runs in branches.items() if name != ours]
        return [
            greedy - trunk[self.metric],
            *(greedy - fmean(self.scores(runs, "greedy")) if runs else nan for runs in baselines),
            *(
                fmean(self.scores(branches[ours], None, metric))
                - fmean(self.scores(branches[CONTROL], "beam", metric))
                for metric in (self.metric, self.second(trunk))
            ),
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
