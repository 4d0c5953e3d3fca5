"""What the study trains: its tasks, its objectives, and the jobs that they make."""

import tomllib
from typing import Any

from pydantic import Field

from bleuprint.recipes.loading import load_recipe
from bleuprint.settings import Settings

CONTROL, PAPERS = "control", "debleu-paper"


class Task(Settings):
    title: str
    recipe: str
    """A built-in recipe, or a file beside the plan. The trunk is its first phase."""
    start_from: str | None = None
    steps: int | None = None
    """Of the trunk. Without them, the model `start_from` is the trunk as it is."""
    metric: str = "bleu"
    """As for `--metric`, in the branches, and what the tables show."""
    seeds: dict[str, int]
    """How many each objective gets. By default, the plan's."""
    minutes: float
    """Of each branch."""
    tuning_minutes: float
    """With 0, the searches keep their defaults."""
    train: str
    valid: str | None = None
    tests: dict[str, list[str]]
    """Files by the name of their test set. The first is the task's own."""
    most_tested: int = 2000
    """Sources of each test set, spread evenly over a larger one."""
    source_lang: str | None = None
    target_lang: str | None = None
    images: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    """As for `--set`, in every run."""
    branches: dict[str, str] = Field(default_factory=dict)
    """Each objective's phase, as "recipe/phase". By default, the one of its name in `compare`."""
    changes: dict[str, Any] = Field(default_factory=dict)
    """To those phases, by their objectives' names."""
    masks: tuple[str, ...] = ("2:2", "4:2", "1:0")
    """The paper's DEBLEU goes through these in turn."""

    @property
    def trunk(self):
        return [load_recipe(self.recipe, {}).phases[0].model_dump(exclude_unset=True)]

    def branch(self, objective):
        phases = [self._built_in(name) for name in self.seeds]
        recipe = load_recipe("compare", {"start_from": "trunk", "phases": phases, **self.changes})
        phase = next(each for each in recipe.phases if each.name == objective).model_dump(exclude_unset=True)
        if objective != PAPERS:
            return [phase]
        names = [f"mask-{mask.replace(':', '-')}" for mask in self.masks]
        return [
            phase | {"name": name, "branch_from": before, "debleu": phase["debleu"] | {"mask": mask}}
            for name, before, mask in zip(names, ["start", *names], self.masks, strict=False)
        ]

    def _built_in(self, objective):
        recipe, name = self.branches.get(objective, f"compare/{objective}").split("/")
        phase = next(
            each for each in load_recipe(recipe, {"start_from": "trunk"}).phases if each.name == name
        )
        return phase.model_dump(exclude_unset=True) | {"name": objective, "branch_from": "start", "share": 1}


class Plan(Settings):
    ours: str = "debleu"
    """The objective whose gains over the others are tabled."""
    searches: tuple[str, ...] = ("greedy", "beam", "sqd")
    """Those that are tested, besides each model's own."""
    tracking: bool = True
    """Whether to check that the loss tracks expected BLEU."""
    tasks: dict[str, Task]

    @classmethod
    def read(cls, path):
        values = tomllib.loads(path.read_text())
        seeds = values.pop("seeds", {})
        for task in values["tasks"].values():
            task.setdefault("seeds", seeds)
            if task["recipe"].endswith(".toml"):
                task["recipe"] = str(path.with_name(task["recipe"]))
        return cls.parse(values)

    @property
    def jobs(self):
        """Each after those that it needs."""
        jobs = []
        for name, task in self.tasks.items():
            jobs.append(f"{name}/trunk")
            for seed in range(1, max(task.seeds.values()) + 1):
                jobs += [
                    f"{name}/{objective}/{seed}" for objective, count in task.seeds.items() if seed <= count
                ]
            jobs += [f"{name}/tracking"] * self.tracking
        return jobs
