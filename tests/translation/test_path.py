"""Every output takes one path, wherever it came from and whoever asked for it."""

import json
from pathlib import Path

import pytest
from support import scripted
from support.scripted import MODEL, certain
from support.serving import running

import bleuprint
from bleuprint.steps.capitals import Capitals
from bleuprint.translation.model import Model

SCRIPT = certain(
    {
        "Wait 70 days": "Attendez",
        "Hello": "Bonjour",
        "KEEP THE DOOR CLOSED": "Fermez la porte",
        "Keep the door closed": "Fermez la porte",
    }
) | {
    "Open the new file": {
        "Open the new file": 0.5,
        "Ouvrez le nouveau fichier": 0.3,
        "Ouvrez le fichier": 0.2,
    }
}
STORED = "Print 3 pages in 70 ways\tImprimez 3 pages\n"
SOURCES = {
    "exact": "Print 3 pages in 70 ways",
    "adapted": "Print 4 pages in 70 ways",
    "close": "Wait 70 days",
}


@pytest.fixture(autouse=True)
def _model(monkeypatch, tmp_path):
    scripted.install(monkeypatch, fr=SCRIPT)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "memory.tsv").write_text(STORED)
    (tmp_path / "lines.en").write_text("\n".join(SOURCES.values()))


def in_python(cli):
    return [
        output.as_dict()
        for output in bleuprint.load(MODEL, memory="memory.tsv").translations(SOURCES.values())
    ]


def in_translate(cli):
    return list(
        map(
            json.loads,
            cli("translate", MODEL, "lines.en", "--memory", "memory.tsv", "--json").out.splitlines(),
        )
    )


def on_the_server(cli):
    with running([MODEL], memory=["memory.tsv"], data_dir=Path("data")) as server:
        return [server.libre(text, "/review", source="en", target="fr").json() for text in SOURCES.values()]


@pytest.mark.parametrize("ask", [in_python, in_translate, on_the_server])
def test_exact_adapted_and_searched_outputs_pass_the_same_checks(ask, cli):
    outputs = ask(cli)
    assert [output["match"]["kind"] for output in outputs] == list(SOURCES)
    assert [output["text"] for output in outputs] == ["Imprimez 3 pages", "Imprimez 4 pages", "Attendez"]
    assert [output["findings"] for output in outputs] == [
        [{"kind": "numbers", "message": "lacks the number `70`"}]
    ] * 3


def test_the_best_candidate_that_passes_is_taken():
    (output,) = bleuprint.load(MODEL).translations(["Open the new file"], n_best=3)
    assert [one.text for one in output.hypotheses] == [
        "Ouvrez le nouveau fichier",
        "Open the new file",
        "Ouvrez le fichier",
    ]
    assert not output.findings


class Panic(BaseException):
    pass


@pytest.mark.parametrize("error", [IndexError, Panic])
@pytest.mark.parametrize("method", ["prepare", "restore"])
def test_a_failure_in_a_step_is_the_finding_of_that_text(monkeypatch, error, method):
    original = getattr(Capitals, method)

    def failing(*arguments):
        if method == "restore" or arguments[0].isupper():
            raise error("out of range")
        return original(*arguments)

    monkeypatch.setattr(Capitals, method, failing)
    sources = ["Hello", "KEEP THE DOOR CLOSED", "Keep the door closed"]
    outputs = bleuprint.load(MODEL).translations(sources)
    assert [output.text for output in outputs] == ["Bonjour", sources[1], "Fermez la porte"]
    assert [[finding.kind for finding in output.findings] for output in outputs] == [[], ["error"], []]


def test_a_model_offers_only_what_is_documented():
    offered = {name for name in dir(Model) if not name.startswith("_")}
    assert offered == {"translate", "translations", "caption", "captions", "log_probs", "tokenizer", "save"}
