"""Runs, memories and a server's data that release 2 stored are used, added to and resumed."""

import hashlib
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import requests
from compatibility import release_2
from compatibility.comparing import assert_ended_as_recorded, contents, figures, recorded
from compatibility.release_2 import COMMANDS
from lxml import etree

import bleuprint
from bleuprint.translation.loading import load_generator

pytestmark = pytest.mark.usefixtures("stored_by_release_2")


@pytest.mark.parametrize(
    ("run", "weights"), [("interrupted", "model.safetensors"), ("lora", "adapter/adapter_model.safetensors")]
)
def test_the_same_command_resumes_a_run(run, weights, cli):
    assert "Resuming" in cli(*COMMANDS[run]).err
    assert_ended_as_recorded(run, weights)
    finished = contents(run)
    assert "is finished" in cli(*COMMANDS[run]).err
    assert contents(run) == finished


def test_a_run_resumes_with_its_own_recipe_file_and_gets_its_memory(cli):
    cli("train", "interrupted/recipe.toml", "--with-memory", "--out", "interrupted")
    assert_ended_as_recorded("interrupted")
    model = bleuprint.load("interrupted")
    assert model.translate(["vogel sieht fisch"], contexts=["menu"]) == ["bird spots fish"]


def test_changed_data_is_refused(cli):
    data, before = Path("data/memory.tmx"), contents("interrupted")
    data.write_text(data.read_text().replace("dog", "hound", 1))
    assert re.match(
        "error: interrupted: .*data", cli(*COMMANDS["interrupted"], fails=True).err.splitlines()[-1]
    )
    assert contents("interrupted") == before


def test_a_finished_run_is_left_as_it_is_and_reported_with_the_same_figures(cli):
    before = contents("finished")
    assert bleuprint.train("finished/recipe.toml", out="finished", quiet=True).finished
    assert contents("finished") == before
    cli("report", "finished", "-o", "new.html")
    assert figures("new.html") >= figures("finished/report.html") >= {"97.00", "96.09"}


def test_a_memory_finds_the_same_matches():
    expected = recorded("finished", "matches")
    # Release 2 gave two sources without a context another context's translation, because it was newer.
    for place, own in ((0, "bird sees fish"), (3, "elderly dog")):
        expected[place] = {"match": [*expected[place]["match"][:2], own], "text": own}
    for found, old in zip(release_2.matches("finished"), expected, strict=True):
        assert found["match"] == old["match"]
        if old["match"][0] != "close":
            assert found["text"] == old["text"]


def test_a_close_match_guides_by_the_stored_weights():
    model, source = load_generator("finished"), "hund sieht klein vogel und katze"
    unfitted = replace(model, config=model.config.replace(memory_weights={}))
    (ours,), (usual,) = model.generate([source]), unfitted.generate([source])
    assert ours.text == recorded("finished", "guided")[0]["text"]
    assert ours.hypotheses[0].terms["memory"] != usual.hypotheses[0].terms["memory"]


def units(tmx):
    """Each pair with its context and date."""
    pairs = [
        (example.source, *example.targets)
        for example in bleuprint.read(tmx, source_lang="de", target_lang="en")
    ]
    notes = [
        (unit.findtext("prop[@type='x-context']"), unit.get("changedate"))
        for unit in etree.parse(tmx).iter("tu")
    ]
    return list(zip(pairs, notes, strict=True))


def test_a_memory_is_exported_whole():
    bleuprint.export_memory("finished", "new.tmx", quiet=True)
    assert units("new.tmx") == units("data/exported.tmx")
    assert len(units("new.tmx")) == 331


def test_a_memory_takes_corrections_and_forgets_without_a_trace():
    bleuprint.learn("finished", [("_Rot fisch", "_Crimson fish")], quiet=True)
    forgotten = ("alt_hund mag klein_katze", "old_dog likes small_cat")
    assert bleuprint.learn("finished", [forgotten], forget=True, quiet=True) == 1
    corrected, searched = bleuprint.load("finished").translations(["_Rot fisch", forgotten[0]])
    assert corrected.text == "_Crimson fish"
    assert searched.match is None or searched.match.source != forgotten[0]
    assert b"klein_katze" not in Path("finished/memory.sqlite").read_bytes()


@pytest.fixture
def served(stored_by_release_2):
    """Asks a server whose data folder is the stored one."""
    # Release 2 named a model's corrections after the model's absolute path, which differs in this copy.
    digest = hashlib.sha256(os.fsencode(Path("fast-model").resolve())).hexdigest()[:8]
    (corrections,) = Path("served").glob("fast-model-*.sqlite")
    corrections.rename(f"served/fast-model-de-en-{digest}.sqlite")

    command = [
        sys.executable,
        "-m",
        "bleuprint",
        "serve",
        "fast-model",
        "--data-dir",
        "served",
        "--port",
        "0",
    ]
    environment = {name: value for name, value in os.environ.items() if name != "BLEUPRINT_API_KEY"}
    with (
        subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process,
        requests.Session() as session,
    ):
        session.trust_env = False
        try:
            address = next(
                found[0] for line in process.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+", line))
            )
            yield lambda method, path, **options: session.request(
                method, address + path, timeout=30, **options
            )
        finally:
            process.kill()


def test_a_server_has_its_glossaries_and_corrections(served):
    def translate(text, **options):
        values = {"text": [text], "source_lang": "DE", "target_lang": "EN", **options}
        return served("POST", "/v2/translate", json=values).json()["translations"][0]["text"]

    listed = served("GET", "/v3/glossaries").json()
    assert listed == recorded("served", "glossaries")
    animals, sizes = (glossary["glossary_id"] for glossary in listed["glossaries"])
    assert served("GET", f"/v2/glossaries/{animals}/entries").text == "katze\tfish\nvogel\t!dog"
    assert served("GET", f"/v2/glossaries/{sizes}/entries").content.decode() == "klein\told\ngrößer\tbigger"
    assert "fish" not in translate("katze sieht alt")
    assert "fish" in translate("katze sieht alt", glossary_id=animals)
    assert translate("hund mag vogel") == "the dog is fond of the bird"
