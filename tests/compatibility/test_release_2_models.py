"""Models that release 2 stored open whole, and give the outputs that they gave then."""

import json
from pathlib import Path

import peft
import pytest
import torch
import transformers
from compatibility import release_2
from compatibility.comparing import assert_same, assert_same_or_mended, contents, recorded
from compatibility.release_2 import MARKED_UP, PLAIN, TRANSLATORS

import bleuprint
from bleuprint import hf

pytestmark = pytest.mark.usefixtures("stored_by_release_2")


def assert_translates_as_recorded(model, name):
    for search in TRANSLATORS[name]:
        outputs = release_2.translations(model, search, PLAIN + MARKED_UP)
        if name == "retuned-model":
            assert_same_or_mended(PLAIN + MARKED_UP, outputs, recorded(name, search))
        else:
            pairs = zip(outputs, recorded(name, search), strict=True)
            assert_same(*zip(*(pair for pair in pairs if not is_mended(*pair)), strict=True))


def is_mended(output, old):
    """A hypothesis with a finding now gives way to a runner-up."""
    return "chases chases" in old["text"] and output["text"] == old["text"].replace("chases ", "", 1)


@pytest.mark.parametrize("name", TRANSLATORS)
def test_a_model_translates_as_it_did_and_loses_nothing_when_saved_again(name):
    before, model = contents(name), bleuprint.load(name)
    assert_translates_as_recorded(model, name)
    assert contents(name) == before
    model.save("copy")
    assert_translates_as_recorded(bleuprint.load("copy"), name)


def test_a_model_with_the_text_steps_of_release_1_keeps_placeholders_and_tags():
    assert bleuprint.load("retuned-model").translate(MARKED_UP[:3]) == [
        "dog chases %s and cat",
        "{name} likes red fish",
        "<b>cat</b> sees bird",
    ]


def test_captions():
    bleuprint.load("captioner-model").save("copy")
    for name in ("captioner-model", "copy"):
        assert_same(release_2.captions(name), recorded("captioner-model", "default"))


def test_a_saved_search_keeps_its_settings():
    expected = {"margin": 1.5, "recombine": True, "token_reward": 0.5, "alpha": 0.7}
    hf.SQD.load("saved-search").save("copy")
    assert json.loads(Path("copy/bleuprint.json").read_text())["searches"]["sqd"].items() >= expected.items()


def test_an_adapter_on_its_base_is_the_merged_model():
    open_model = transformers.AutoModelForSeq2SeqLM.from_pretrained
    ids = transformers.AutoTokenizer.from_pretrained("lora/model")(PLAIN[0], return_tensors="pt").input_ids
    adapted = peft.PeftModel.from_pretrained(open_model("lora/phases/0-start"), "lora/model/adapter")
    bleuprint.load("lora").save("copy")
    torch.testing.assert_close(
        open_model("copy")(ids, labels=ids).logits, adapted(ids, labels=ids).logits, atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("name", ["fast-model", "language-model"])
def test_training_starts_from_a_stored_model(name):
    pairs = list(zip(PLAIN, bleuprint.load(name).translate(PLAIN), strict=True))
    settings = {"tuning.minutes": 0, "precision": "float32"}
    run = bleuprint.train(
        start_from=name, train=pairs, valid=pairs, steps=2, settings=settings, out="adapted", quiet=True
    )
    first = next(event for event in run.log if event["event"] == "validation")
    assert (first["step"], first["bleu"]) == (0, pytest.approx(100))
    assert run.finished
