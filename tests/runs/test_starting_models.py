"""What a run takes from the model that it starts from, and what it checks before it spends any time."""

import json
import os
import shutil

import pytest
from support import checkpoints, toy

import bleuprint
from bleuprint.recipes.loading import BUILT_IN, load_recipe
from bleuprint.translation.loading import load_generator


def stop_before_training(monkeypatch):
    for step in ("train", "evaluate"):
        monkeypatch.setattr(f"bleuprint.runs.pipeline.{step}", lambda *_: None)


@pytest.fixture
def prepare(monkeypatch, corpus, tmp_path):
    """`train`, as far as its first step."""
    stop_before_training(monkeypatch)
    options = {"train": corpus / "test", "valid": corpus / "valid", "out": tmp_path / "run", "quiet": True}
    return lambda recipe=None, **more: bleuprint.train(recipe, **options | more)


def test_fine_tuning_takes_its_familys_rate_unless_the_user_gives_one(prepare, tmp_path):
    options = {
        "start_from": checkpoints.write("mbart50", tmp_path / "model"),
        **checkpoints.languages("mbart50"),
    }
    run = prepare(settings={"phases.2.learning_rate": 2e-4}, **options)
    first, second = load_recipe(run.recipe, {}).phases
    assert (first.learning_rate, first.warmup_steps, second.learning_rate) == (3e-5, 2500, 2e-4)
    assert first.rate(step=20, stalls=0, progress=0.1) == 3e-5  # a short run does not spend it all warming up
    run.inputs.unlink()
    assert prepare(settings={"phases.2.learning_rate": 2e-4}, **options) == run


def test_a_tuned_summarizer_keeps_its_checkpoints_own_settings(prepare, lstm_run, corpus, tmp_path, request):
    folder = checkpoints.write("bart", tmp_path / "model")
    generation = json.loads((folder / "generation_config.json").read_text())
    (folder / "generation_config.json").write_text(json.dumps(generation | {"no_repeat_ngram_size": 3}))
    model = load_generator(folder)
    model.save(tuned := tmp_path / "tuned")
    model.config.replace(searches={"sqd": {"no_repeat_ngram": 3, "alpha": 7.0}}).write(tuned)
    shutil.copy(request.config.rootpath / "tests/fixtures/format-1/lstm-model/predictors.safetensors", tuned)
    run = prepare(start_from=tuned, source_lang="de", target_lang="en")
    search = load_generator(run.state / "start").search("sqd")
    assert (search.no_repeat_ngram, search.alpha) == (3, 1)


def test_a_test_source_that_a_summarizer_cannot_read_is_refused_before_training(prepare, tmp_path):
    for name, sources in (
        ("train", [f"hund {n} mag katze" for n in range(20)]),
        ("test", ["rot", "hund " * 400]),
    ):
        rows = (json.dumps({"source": source, "target": "hund"}) + "\n" for source in sources)
        (tmp_path / f"{name}.jsonl").write_text("".join(rows))
    data = {"train": tmp_path / "train.jsonl", "valid": None, "test": tmp_path / "test.jsonl"}
    with pytest.raises(bleuprint.InputError, match=r"test.jsonl: source 2 .* reads at most"):
        prepare(start_from=checkpoints.write("bart", tmp_path / "model"), **data)


def test_other_processes_wait_for_a_long_preparation_and_the_recipe_decides_the_precision(
    prepare, monkeypatch
):
    seen = []
    monkeypatch.setattr("bleuprint.runs.pipeline.train", lambda call, *_: seen.append(call.accelerator))
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp16")
    prepare(source_lang="de", target_lang="en")
    assert seen[0].init_handler.timeout.days >= 1
    assert "ACCELERATE_MIXED_PRECISION" not in os.environ


def test_the_same_command_resumes_without_reading_the_data_or_the_built_in_recipe(
    corpus, tmp_path, monkeypatch
):
    options = toy.options(corpus, 4, **{"validation.most": 4}) | {
        "train": corpus / "test",
        "out": tmp_path / "run",
    }
    with monkeypatch.context() as patch:
        stop_before_training(patch)
        bleuprint.train(**options)
    (tmp_path / "lstm.toml").write_text(BUILT_IN["lstm"].read_text().replace("clip = 1.0", "clip = 2.0"))
    monkeypatch.setitem(BUILT_IN, "lstm", tmp_path / "lstm.toml")
    monkeypatch.setattr("bleuprint.runs.splits.open_data", None)
    run = bleuprint.train(**options)
    assert run.finished
    assert load_recipe(run.recipe, {}).phases[0].clip == 1 != load_recipe("lstm", {}).phases[0].clip
