import itertools

import pytest
import torch
from safetensors.torch import load_file
from support import toy

import bleuprint
from bleuprint.models.layers import Dropout
from bleuprint.recipes.loading import load_recipe
from bleuprint.runs.validation import RunValidator
from bleuprint.training.budget import Clock
from bleuprint.training.learner import Learner


def fine_tuning(corpus, start, steps, **settings):
    usual = {"tuning.minutes": 0, "precision": "float32", "validation.most": 4}
    return toy.options(corpus, steps) | {"recipe": None, "start_from": start, "settings": usual | settings}


def test_frozen_layers_and_embeddings_stay_as_they_were(corpus, tmp_path):
    model = toy.MODELS["transformer"] | {"encoder_layers": 2, "decoder_layers": 2}
    start = bleuprint.train(
        out=tmp_path / "start", **toy.options(corpus, 2, "transformer", model=model, **{"validation.most": 2})
    )
    run = bleuprint.train(out=tmp_path / "run", **fine_tuning(corpus, start.model, 4, frozen=0.5))
    before, after = (load_file(run.phases[phase] / "model.safetensors") for phase in ("start", "debleu"))
    changed = {name for name in before if not before[name].equal(after[name])}
    assert changed == {name for name in before if ".layers.1." in name}


@pytest.mark.parametrize(
    ("minutes", "direction", "frozen"), [(1, "de en", 0.5), (1, "en de", 0), (1000, "de en", 0)]
)
def test_only_a_short_run_on_a_task_that_the_model_knows_is_frozen(
    minutes, direction, frozen, transformer_run, corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr("bleuprint.runs.fine_tuning._WEIGHTS_PER_MINUTE", 1000)
    languages = dict(zip(("source_lang", "target_lang"), direction.split(), strict=True))
    options = fine_tuning(corpus, transformer_run.model, 2) | languages
    assert (
        load_recipe(bleuprint.train(out=tmp_path / "run", minutes=minutes, **options).recipe, {}).frozen
        == frozen
    )


def test_a_relative_rate_moves_each_tensor_by_its_own_size(transformer_run, corpus, tmp_path):
    phase = {"name": "only", "learning_rate": 0.01, "relative_rate": True, "average": 0, "cross_entropy": {}}
    run = bleuprint.train(
        out=tmp_path / "run", **fine_tuning(corpus, transformer_run.model, 1, phases=[phase])
    )
    before, after = (load_file(run.phases[phase] / "model.safetensors") for phase in ("start", "only"))
    for name in ("model.decoder.layers.0.fc1.weight", "model.decoder.layers.0.final_layer_norm.weight"):
        step, size = (after[name] - before[name]).abs().max(), before[name].square().mean().sqrt()
        torch.testing.assert_close(step, 0.01 * size, rtol=0.01, atol=0)  # Adam's first step is its rate


def test_dropout_may_wait_for_the_second_pass(corpus, tmp_path, monkeypatch):
    update, steps = Learner.update, []

    def noting(self, batches, *rest):
        rates = {module.p for module in self._criterion.modules() if isinstance(module, Dropout)}
        steps.append((max(rates), len(batches[0].labels)))
        return update(self, batches, *rest)

    monkeypatch.setattr(Learner, "update", noting)
    phase = {"name": "only", "batch_tokens": 4000, "dropout_from_pass": 2, "cross_entropy": {}}
    run = bleuprint.train(
        out=tmp_path / "run", **toy.options(corpus, 8, phases=[phase], **{"validation.most": 2})
    )
    first_pass = list(itertools.takewhile(lambda step: step[0] == 0, steps))
    assert sum(pairs for _, pairs in first_pass) == run.log[0]["train"]["kept"]
    assert {rate for rate, _ in steps[len(first_pass) :]} == {0.05}


def test_validation_keeps_to_a_tenth_of_the_minutes(corpus, tmp_path, monkeypatch):
    now = [0.0]

    def taking(seconds, method):
        def timed(*arguments):
            now[0] += seconds
            return method(*arguments)

        return timed

    monkeypatch.setattr(Clock, "__call__", lambda _: now[0])
    monkeypatch.setattr(Learner, "update", taking(10, Learner.update))
    monkeypatch.setattr(RunValidator, "validate", taking(10, RunValidator.validate))
    changes = {"validation.most": 2, "phases.1.validate_every": 1, "phases.2.validate_every": 1}
    run = bleuprint.train(out=tmp_path / "run", minutes=10, **toy.options(corpus, None, **changes))
    validations = [event for event in run.log if event["event"] == "validation"]
    assert 3 <= len(validations) <= 6
