"""Models that release 1 stored open whole, and give the outputs that they gave then for plain words."""

from pathlib import Path

import pytest
import transformers
from compatibility import release_1
from compatibility.comparing import ROUNDING, assert_same, assert_same_or_mended, recorded
from safetensors.torch import load_file

import bleuprint
from bleuprint import hf

pytestmark = pytest.mark.usefixtures("stored")


@pytest.mark.parametrize("search", release_1.SEARCHES)
@pytest.mark.parametrize("model", release_1.TRANSLATORS)
def test_translations(model, search):
    assert_same_or_mended(release_1.sources(), release_1.translations(model, search), recorded(model, search))


@pytest.mark.parametrize("search", release_1.SEARCHES)
def test_captions(search):
    assert_same(release_1.captions(search), recorded("captioner-model", search))


@pytest.mark.parametrize("name", ["lstm", "transformer"])
def test_the_translate_command(name, cli):
    assert cli("translate", f"{name}-model", "data/test.de").out == Path(f"{name}.expected").read_text()


@pytest.mark.parametrize("model", [*release_1.TRANSLATORS, "captioner-model"])
def test_saving_a_model_again_loses_nothing(model):
    bleuprint.load(model).save("copy")
    for search in ("default", "sqd-with-predictors"):
        if model == "captioner-model":
            assert_same(release_1.captions(search, "copy"), recorded(model, search))
        else:
            assert_same(release_1.translations("copy", search), release_1.translations(model, search))


@pytest.mark.parametrize("folder", ["saved-search", "t5-model"])
def test_a_saved_search_in_generate(folder):
    hf.SQD.load(folder).save("copy")
    expected = recorded("generate", folder)
    for output in map(release_1.generated, (folder, "copy")):
        assert output["sequences"] == expected["sequences"]
        assert output["scores"] == pytest.approx(expected["scores"], abs=ROUNDING)


def test_training_starts_from_the_weights_of_a_stored_t5_and_adds_what_its_data_needs():
    options = {"train": "data/valid", "valid": "data/valid", "steps": 2, "settings": {"tuning.minutes": 0}}
    run = bleuprint.train(start_from="t5-model", out="adapted", quiet=True, **options)
    old, new = (load_file(Path(model, "model.safetensors")) for model in ("t5-model", run.phases["start"]))
    known = len(transformers.AutoTokenizer.from_pretrained("t5-model"))
    for name, weight in old.items():
        assert new[name][:known].equal(weight[:known]), name
    assert run.log[0]["train"]["left_out"] == {}
    assert run.finished


@pytest.mark.parametrize(
    ("model", "data"), [("lstm-model", "data/valid"), ("captioner-model", "data/photos")]
)
def test_training_starts_from_a_stored_model(model, data):
    (scores,) = bleuprint.evaluate([model], test=data, search="greedy", metrics=["bleu"], quiet=True)
    settings = {"tuning.minutes": 0, "precision": "float32"}
    run = bleuprint.train(
        start_from=model, train=data, valid=data, steps=4, settings=settings, out="adapted", quiet=True
    )
    first = next(event for event in run.log if event["event"] == "validation")
    assert (first["step"], first["bleu"]) == (0, pytest.approx(scores["bleu"], abs=0.01))
    assert scores["bleu"] > 0
    assert run.finished
