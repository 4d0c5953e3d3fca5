"""Every output takes one path, wherever it came from and whoever asked for it."""

import json
import shutil

import pytest

import bleuprint
from bleuprint.steps.capitals import Capitals
from bleuprint.translation.model import Model
from bleuprint.translation.translation import Candidate

STORED = ("hund 3 sieht 70", "dog 3 sees")
SOURCES = {"exact": "hund 3 sieht 70", "adapted": "hund 4 sieht 70", "close": "katze sieht 70"}


@pytest.fixture
def writes(monkeypatch):
    """Sets the hypotheses that the model finds for any source."""

    def set_to(*texts):
        found = [Candidate(text, -rank) for rank, text in enumerate(texts)]
        monkeypatch.setattr("bleuprint.translation.translator.candidates_of", lambda *_: found)

    return set_to


@pytest.fixture
def run(lstm_run, tmp_path):
    folder = shutil.copytree(lstm_run.folder, tmp_path / "run")
    bleuprint.learn(folder, [STORED], quiet=True)
    return folder


def kinds(findings):
    return [finding["kind"] for finding in findings]


def in_python(run, **_):
    return [output.as_dict() for output in bleuprint.load(run).translations(SOURCES.values())]


def in_translate(run, cli):
    (file := run.parent / "lines.de").write_text("\n".join(SOURCES.values()))
    return list(map(json.loads, cli("translate", run, file, "--json").out.splitlines()))


@pytest.mark.parametrize("ask", [in_python, in_translate])
def test_exact_adapted_and_searched_outputs_pass_the_same_checks(ask, run, cli, writes):
    writes("cat sees")
    outputs = ask(run, cli=cli)
    assert [output["match"]["kind"] for output in outputs] == list(SOURCES)
    assert [output["text"] for output in outputs] == ["dog 3 sees", "dog 4 sees", "cat sees"]
    assert [kinds(output["findings"]) for output in outputs] == [["numbers"]] * 3


def test_the_best_candidate_that_passes_is_taken(lstm_run, writes):
    source = "hund sieht katze und vogel"
    writes(source, "dog sees cat and bird", "dog sees bird")
    (output,) = bleuprint.load(lstm_run).translations([source], n_best=3)
    assert [one.text for one in output.hypotheses] == ["dog sees cat and bird", source, "dog sees bird"]
    assert not output.findings


class Panic(BaseException):
    pass


@pytest.mark.parametrize("error", [IndexError, Panic])
@pytest.mark.parametrize("method", ["prepare", "restore"])
def test_a_failure_in_a_step_is_the_finding_of_that_text(lstm_run, monkeypatch, error, method):
    original = getattr(Capitals, method)

    def failing(*arguments):
        if method == "restore" or arguments[0].isupper():
            raise error("out of range")
        return original(*arguments)

    monkeypatch.setattr(Capitals, method, failing)
    sources = ["hund sieht katze", "HUND SIEHT KATZE UND VOGEL", "vogel mag fisch"]
    outputs = bleuprint.load(lstm_run).translations(sources)
    assert [output.text for output in outputs] == ["dog sees cat", sources[1], "bird likes fish"]
    assert [[finding.kind for finding in output.findings] for output in outputs] == [[], ["error"], []]


def test_a_model_offers_only_what_is_documented():
    offered = {name for name in dir(Model) if not name.startswith("_")}
    assert offered == {"translate", "translations", "caption", "captions", "log_probs", "tokenizer", "save"}
