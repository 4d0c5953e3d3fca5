"""A recipe with `seeds`, as the phases that it comes to: one trunk, and then each branch once for each seed."""

from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

from bleuprint.errors import BleuprintError
from bleuprint.recipes.schema import PhaseRecipe, Recipe


class Plan(NamedTuple):
    recipe: Recipe
    """With every phase that runs. A phase's number seeds its batches and its dropout."""
    branches: dict[str, list[list[str]]]
    """By a branch's name: for each seed, the names of its phases. Without `seeds`, there are none."""


def planned(recipe: Recipe) -> Plan:
    if recipe.seeds is None:
        return Plan(recipe, {})
    trunk = _trunk(recipe)
    fork, branches = trunk[-1].name if trunk else "start", _branches(recipe.phases[len(trunk) :])
    if not any(map(_is_control, branches.values())):
        branches = {"control": [_control(trunk, next(iter(branches.values())))], **branches}
    phases, names = list(map(PhaseRecipe.model_dump, trunk)), {name: list[list[str]]() for name in branches}
    for seed in range(1, recipe.seeds + 1):
        for name, branch in branches.items():
            names[name].append([f"{phase.name}-seed{seed}" for phase in branch])
            for phase, seeded in zip(branch, names[name][-1], strict=True):
                start = {"branch_from": fork} if phase is branch[0] else {"annealing": True}
                phases.append(phase.model_dump() | {"name": seeded, "annealing": False} | start)
    return Plan(recipe.replace(phases=phases), names)


def _trunk(recipe: Recipe) -> Sequence[PhaseRecipe]:
    """Up to the phase that others branch from. Where none does, the first."""
    names = ["start", *(phase.name for phase in recipe.phases)]
    forks = {phase.branch_from for phase in recipe.phases if phase.branch_from} or {names[1]}
    if len(forks) > 1:
        raise BleuprintError(
            f"--seeds needs all branches to start from one phase, not {' and '.join(sorted(forks))}"
        )
    if len(recipe.phases) == (length := names.index(forks.pop())):
        raise BleuprintError(
            "--seeds compares the phases that follow the first, and this recipe has no others"
        )
    return recipe.phases[:length]


def _branches(phases: Sequence[PhaseRecipe]) -> dict[str, list[PhaseRecipe]]:
    """Each is named after what its phases' names share: `debleu` for `debleu-2-2` and `debleu-4-2`."""
    chains: list[list[PhaseRecipe]] = []
    for phase in phases:
        if phase.branch_from or not chains:
            chains.append([])
        chains[-1].append(phase)
    named: dict[str, list[PhaseRecipe]] = {}
    for chain in chains:
        shared = "-".join(commonprefix([phase.name.split("-") for phase in chain]))  # noqa: RUF071
        is_free = shared and shared not in (*named, *(phase.name for phase in phases))
        named[shared if is_free else chain[0].name] = chain
    return named


def _is_control(branch: Sequence[PhaseRecipe]) -> bool:
    return all(list(phase.objectives) == ["cross_entropy"] for phase in branch)


def _control(trunk: Sequence[PhaseRecipe], rival: Sequence[PhaseRecipe]) -> PhaseRecipe:
    """The trunk's cross-entropy, with the rival's settings and for as long."""
    table = trunk[-1].model_dump().get("cross_entropy", {}) if trunk else {}
    settings = {key: value for key, value in rival[0].model_dump().items() if key not in rival[0].objectives}
    share = sum(phase.share for phase in rival)
    return PhaseRecipe.parse(settings | {"name": "control", "share": share, "cross_entropy": table})
