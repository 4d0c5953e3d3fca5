"""What the study trains: its tasks, its objectives, and the jobs that they make."""

import tomllib
from typing import Any

from pydantic import Field

from bleuprint.recipes.loading import load_recipe
from bleuprint.settings import Settings

CONTROL, OURS, PAPERS = "control", "debleu", "debleu-paper"


class Task(Settings):
    title: str
    recipe: str
    """The trunk is its first phase."""
    start_from: str | None = None
    steps: int
    """Of the trunk."""
    minutes: float
    """Of each branch."""
    tuning_minutes: float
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
    changes: dict[str, Any] = Field(default_factory=dict)
    """To the recipe `compare`, whose phases are the branches."""
    masks: tuple[str, ...] = ("2:2", "4:2", "1:0")
    """The paper's DEBLEU goes through these in turn."""

    @property
    def trunk(self):
        return [load_recipe(self.recipe, {}).phases[0].model_dump(exclude_unset=True)]

    def branch(self, objective):
        recipe = load_recipe("compare", {"start_from": "trunk", **self.changes})
        phase = next(each for each in recipe.phases if each.name == objective).model_dump(exclude_unset=True)
        if objective != PAPERS:
            return [phase]
        names = [f"mask-{mask.replace(':', '-')}" for mask in self.masks]
        return [
            phase | {"name": name, "branch_from": before, "debleu": phase["debleu"] | {"mask": mask}}
            for name, before, mask in zip(names, ["start", *names], self.masks, strict=False)
        ]


class Plan(Settings):
    seeds: dict[str, int]
    """How many each objective gets."""
    tasks: dict[str, Task]

    @classmethod
    def read(cls, path):
        return cls.parse(tomllib.loads(path.read_text()))

    @property
    def jobs(self):
        """Each after those that it needs."""
        branches = [
            f"{objective}/{seed}"
            for seed in range(1, max(self.seeds.values()) + 1)
            for objective, count in self.seeds.items()
            if seed <= count
        ]
        return [f"{task}/{job}" for task in self.tasks for job in ("trunk", *branches, "tracking")]
