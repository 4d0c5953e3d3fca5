"""The study in `benchmarks/`, at a toy's size."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest
import tomli_w
from support import toy

STUDY = Path(__file__).parents[1] / "benchmarks" / "study"


@pytest.fixture
def study(corpus, tmp_path, monkeypatch, capsys):
    task = {
        "title": "Toy",
        "recipe": "lstm",
        "steps": 150,
        "minutes": 5,
        "tuning_minutes": 5,
        "source_lang": "de",
        "target_lang": "en",
        "train": "train",
        "valid": "valid",
        "tests": {"test": ["test.de,test.en"]},
        "settings": {"model": toy.MODELS["lstm"], "validation.most": 20, "steps": 2},
    }
    plan = {"seeds": {"control": 2, "debleu": 1}, "tasks": {"toy": task}}
    (tmp_path / "plan.toml").write_text(tomli_w.dumps(plan))
    by_chrf = task | {"metric": "chrf", "branches": {"ours": "lstm/debleu"}}
    plan = {"ours": "ours", "seeds": {"control": 1, "ours": 1}, "tasks": {"toy": by_chrf}}
    (tmp_path / "chrf.toml").write_text(tomli_w.dumps(plan))
    monkeypatch.syspath_prepend(STUDY)
    monkeypatch.setattr("bleuprint.tuning.study.MOST_TRIALS", 2)
    monkeypatch.setattr("bleuprint.tuning.predictors._CHECKS", 1)

    def run(*arguments):
        options = [corpus, "--out", tmp_path / "out", "--plan", tmp_path / "plan.toml", *arguments]
        monkeypatch.setattr(sys, "argv", ["study", *map(str, options)])
        runpy.run_path(str(STUDY / "__main__.py"))
        return capsys.readouterr().out.splitlines()

    return run


def started(lines):
    return [line.removeprefix("== toy/") for line in lines if line.startswith("==")]


def test_jobs_run_once_with_those_that_they_need_and_a_new_trunk_ends_old_figures(study, tmp_path):
    assert started(study("toy/control/2")) == ["control/2", "trunk", "control/1"]
    lines = study()
    assert started(lines) == ["debleu/1", "tracking"]
    path = tmp_path / "out/results.jsonl"
    results = map(json.loads, path.read_text().splitlines())
    bleu = {own["job"]: own["tests"]["test"]["greedy"]["bleu"] for own in results if "tests" in own}
    gain = bleu["toy/debleu/1"] - (bleu["toy/control/1"] + bleu["toy/control/2"]) / 2
    over_trunk = bleu["toy/debleu/1"] - bleu["toy/trunk"]
    assert any(line.startswith(f"| Toy | {over_trunk:+.2f} | {gain:+.2f} |") for line in lines)
    assert study() == lines[2:]

    shutil.rmtree(tmp_path / "out/toy")
    path.write_text("".join(line for line in path.read_text().splitlines(True) if "control/1" not in line))
    assert started(study("1")) == ["control/1", "trunk"]
    assert [line.split()[1] for line in study("--list") if "done" in line] == ["toy/trunk", "toy/control/1"]


def test_a_task_may_have_its_own_metric_and_branches(study, tmp_path):
    lines = study("--plan", tmp_path / "chrf.toml", "toy/ours")
    assert started(lines) == ["ours/1", "trunk", "control/1"]
    assert "expected_chrf" in (tmp_path / "out/toy/ours/1/run/recipe.toml").read_text()
    results = map(json.loads, (tmp_path / "out/results.jsonl").read_text().splitlines())
    chrf = {own["job"]: own["tests"]["test"]["greedy"]["chrf"] for own in results}
    assert any(line.startswith(f"| Toy | {chrf['toy/ours/1'] - chrf['toy/trunk']:+.2f} |") for line in lines)
