"""Runs that release 1 stored are reported on, tuned and resumed."""

import re
from pathlib import Path

import pytest
from compatibility.comparing import assert_ended_as_recorded, contents, figures
from compatibility.release_1 import TMX_COMMAND

import bleuprint
from bleuprint.recipes.loading import BUILT_IN

pytestmark = pytest.mark.usefixtures("stored")

COMMANDS = {
    "interrupted": ["train", "interrupted/recipe.toml", "--out", "interrupted"],
    "interrupted-tmx": TMX_COMMAND,
}


@pytest.mark.parametrize("run", COMMANDS)
def test_the_same_command_resumes_a_run(run, cli):
    assert "Resuming" in cli(*COMMANDS[run]).err
    assert_ended_as_recorded(run)
    finished = contents(run)
    assert "is finished" in cli(*COMMANDS[run]).err
    assert contents(run) == finished


def test_a_run_resumes_with_its_own_recipe_file(cli):
    cli("train", "interrupted-tmx/recipe.toml", "--out", "interrupted-tmx")
    assert_ended_as_recorded("interrupted-tmx")


def test_the_same_command_resumes_after_its_built_in_recipe_has_changed(cli, monkeypatch):
    edited, count = re.subn(r"(?m)^clip = .*", "clip = 0.01", BUILT_IN["lstm"].read_text())
    assert count
    Path("edited.toml").write_text(edited)
    monkeypatch.setitem(BUILT_IN, "lstm", Path("edited.toml").resolve())
    cli(*TMX_COMMAND)
    assert_ended_as_recorded("interrupted-tmx")


@pytest.mark.parametrize(
    ("run", "file"),
    [
        ("interrupted", "data/train.en"),
        ("interrupted", "data/valid.en"),
        ("interrupted-tmx", "data/memory.tmx"),
    ],
)
def test_changed_data_is_refused(run, file, cli):
    text, before = Path(file).read_text(), contents(run)
    assert "dog" in text
    Path(file).write_text(text.replace("dog", "hound", 1))
    *warnings, message = cli(*COMMANDS[run], fails=True).err.splitlines()
    assert all("where the built-in recipe differs" in warning for warning in warnings)
    assert re.match(f"error: {run}: .*data", message)
    assert contents(run) == before


def test_a_changed_setting_is_refused(cli):
    before = contents("interrupted-tmx")
    assert "model.hidden" in cli(*TMX_COMMAND, "--set", "model.hidden=32", fails=True).err
    assert contents("interrupted-tmx") == before


def test_a_finished_run_is_left_as_it_is():
    before = contents("finished")
    run = bleuprint.train("finished/recipe.toml", out="finished", quiet=True)
    assert run.finished
    assert list(run.phases) == ["cross-entropy", "debleu"]
    assert contents("finished") == before


def test_a_finished_run_is_reported_with_the_same_figures(cli):
    cli("report", "finished", "-o", "new.html")
    assert figures("new.html") >= figures("finished/report.html") >= {"86.67", "89.08"}


def test_an_interrupted_run_is_reported(cli):
    cli("report", "interrupted-tmx", "-o", "new.html")
    assert "cross-entropy" in Path("new.html").read_text(encoding="utf-8")


def test_tune_fits_the_predictors_on_the_stored_corpus(capsys):
    for language in ("de", "en"):
        Path(f"data/more.{language}").unlink()
    predictors = Path("finished/model/predictors.safetensors")
    predictors.unlink()
    assert bleuprint.tune("finished", valid="data/tuning", minutes=10).chosen in ("beam", "sqd")
    told = capsys.readouterr().err
    # Without the corpus, a third of the 60 validation sentences would go to the predictors.
    assert sum(map(int, re.search(r"saw (\d+) sentences.* the (\d+) ", told).groups())) == 60
    assert bleuprint.load("finished").translate(["hund sieht katze"], search="sqd", beta=-0.5) == [
        "dog sees cat"
    ]
