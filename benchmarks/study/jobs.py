"""The study's jobs: a trunk, a branch with its tuning and tests, and the check of the loss."""

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from plan import CONTROL, Plan
from results import Results
from tracking import tracking

import bleuprint
from bleuprint.console import Console
from bleuprint.metrics.significance import p_value
from bleuprint.runs.scoring import scorer_for
from bleuprint.stored import write_json
from bleuprint.translation.loading import load_generator


@dataclass
class Study:
    plan: Plan
    data: Path
    out: Path
    results: Results
    device: str | None

    def run(self, jobs):
        for job in jobs:
            if job not in self.results.read():
                with suppress(Timeout):  # another process has it
                    self.folder_of(job, wait=False)

    def folder_of(self, job, wait=True):
        """Runs the job, unless its folder is whole."""
        folder, (name, _, part) = self.out / job, job.partition("/")
        with FileLock(folder.with_name(f"{folder.name}.lock"), blocking=wait):
            if not (folder / "figures.json").exists():
                print(f"== {job}", flush=True)
                jobs = _TaskJobs(self, name, folder)
                figures = jobs.branch(*part.split("/")) if "/" in part else getattr(jobs, part)()
                write_json(folder / "figures.json", {"job": job, **figures})
            elif job in self.results.read():
                return folder
            self.results.add(_read(folder / "figures.json"))
        return folder


class _TaskJobs:
    def __init__(self, study, name, folder):
        self.study, self.name, self.task, self.folder = study, name, study.plan.tasks[name], folder
        self.reading = {
            "source_lang": self.task.source_lang,
            "target_lang": self.task.target_lang,
            "images": self._path(self.task.images),
        }

    def trunk(self):
        task = self.task
        if task.steps is None:
            shutil.copytree(task.start_from, self.folder / "model", dirs_exist_ok=True)
            return self._tested(load_generator(task.start_from, device=self.study.device), ["greedy"])
        run = self._train(task.trunk, self.folder, task.start_from, steps=task.steps)
        model = load_generator(run.model, device=self.study.device)
        curve = [round(event[task.metric], 2) for event in run.log if event["event"] == "validation"]
        return {"valid": max(curve), "curve": curve, **self._tested(model, ["greedy"])}

    def branch(self, objective, seed):
        trunk, metric = self._needed("trunk") / "model", self.task.metric
        phases = self.task.branch(objective)
        run = self._train(phases, self.folder / "run", trunk, minutes=self.task.minutes, seed=int(seed))
        # The branch's own best, even where it is worse than the trunk.
        ends = [event for event in run.log if event["event"] == "phase"]
        best = max(ends, key=lambda event: event[metric])
        first = self._needed(f"{objective}/1") if seed != "1" else None
        if first is None and not (self.folder / "model").exists():
            self._tune(run.phases[best["phase"]])
        model = load_generator((first or self.folder) / "model", device=self.study.device)
        model.checkpoint.load_weights(run.phases[best["phase"]])
        control = self._needed(f"{CONTROL}/{seed}") if objective != CONTROL else None
        searches = dict.fromkeys([*self.study.plan.searches, model.config.search])
        return {
            "steps": ends[-1]["step"],
            "valid": round(best[metric], 2),
            "search": model.config.search,
            "searches": model.config.searches,
            **self._tested(model, searches, control),
        }

    def tracking(self):
        folders = {"trunk": self._needed("trunk")}
        folders |= {objective: self._needed(f"{objective}/1") for objective in self.task.seeds}
        examples = self._examples([self.task.valid or self.task.train], "valid")
        models = {
            name: load_generator(own / "model", device=self.study.device) for name, own in folders.items()
        }
        return {"models": {name: tracking(model, examples) for name, model in models.items()}}

    def _train(self, phases, out, start_from, **limits):
        return bleuprint.train(
            self.task.recipe,
            out=out,
            start_from=start_from,
            metric=self.task.metric,
            settings=self.task.settings | {"phases": phases, "tuning.minutes": 0},
            train=self._path(self.task.train),
            valid=self._path(self.task.valid),
            device=self.study.device,
            **self.reading,
            **limits,
        )

    def _tune(self, model):
        if not self.task.tuning_minutes:
            shutil.copytree(model, self.folder / "model")
            return
        bleuprint.tune(
            model,
            out=self.folder / "model",
            minutes=self.task.tuning_minutes,
            train=self._path(self.task.train),
            valid=self._path(self.task.valid or self.task.train),
            device=self.study.device,
            **self.reading,
        )

    def _tested(self, model, searches, control=None):
        """Scores by test set and search, each with its p-value against the control's for the same search."""
        theirs = control and _read(control / "texts.json")
        texts, tests, metric = {}, {}, self.task.metric
        for name, files in self.task.tests.items():
            examples = self._examples(files, "test")
            scorer, sources = scorer_for(model, examples), [example.source for example in examples]
            model.preload(sources, Console())
            texts[name], tests[name] = {}, {}
            for search in searches:
                own = texts[name][search] = [each.text for each in model.generate(sources, search)]
                counts = scorer.statistics(own)
                scores = scorer.scores(own)
                if theirs and search in theirs[name]:
                    baseline = scorer.metrics[metric].statistics(theirs[name][search])
                    scores["p"] = p_value(scorer.metrics[metric], counts[metric], baseline)
                tests[name][search] = {key: round(value, 3) for key, value in scores.items()}
        write_json(self.folder / "texts.json", texts)
        return {"device": _name_of(model.engine.device), "tests": tests}

    def _examples(self, files, split):
        examples = list(bleuprint.read(list(map(self._path, files)), split=split, **self.reading))
        count = min(len(examples), self.task.most_tested)
        return [examples[place * len(examples) // count] for place in range(count)]

    def _needed(self, job):
        return self.study.folder_of(f"{self.name}/{job}")

    def _path(self, name):
        return name and ",".join(str(self.study.data / part) for part in name.split(","))


def _read(path):
    return json.loads(path.read_text())


def _name_of(device):
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    capabilities = getattr(torch.cpu, "get_capabilities", dict)()  # older releases of torch lack it
    return f"{capabilities.get('cpu_name', 'CPU')}, {torch.backends.cpu.get_cpu_capability()}"
