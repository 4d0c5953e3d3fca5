"""An output is sound, or `translate` says where it is and what is wrong with it."""

import json
from pathlib import Path

import polib
import pytest

SOUND, UNSOUND = "hund sieht katze", "rot vogel mag 17 fisch und 42 hund"
CATALOG = f"""msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\\n"

msgid "{SOUND}"
msgstr ""

msgid "{UNSOUND}"
msgstr ""
"""


@pytest.fixture
def translate(cli, lstm_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text(f"{SOUND}\n{UNSOUND}\n")
    (tmp_path / "in.po").write_text(CATALOG)
    return lambda *arguments, fails=False: cli("translate", lstm_run.folder, *arguments, fails=fails)


def test_a_finding_names_its_line_and_is_in_the_json(translate):
    done = translate("in.txt", "--json")
    sound, unsound = map(json.loads, done.out.splitlines())
    assert (sound["line"], sound["findings"], unsound["line"]) == (1, [], 2)
    assert f"warning: in.txt:2: {unsound['findings'][0]['message']}" in done.err
    assert "1 of 2 lines have findings" in done.err


def test_strict_leaves_a_flagged_line_empty_and_fails(translate, tmp_path):
    assert "--strict left 1 of 2 lines empty" in translate("in.txt", "--strict", "-o", "out", fails=True).err
    assert (tmp_path / "out").read_text() == "dog sees cat\n\n"
    assert translate("in.txt", "--strict", "--n-best", 2, fails=True).out.split("\n")[2:] == [""] * 3
    translate("in.txt", "--strict", "-o", "out.tmx", fails=True)
    assert (tmp_path / "out.tmx").read_text().count("<tu ") == 1


@pytest.mark.parametrize("strict", [False, True])
def test_a_catalog_has_each_finding_beside_its_entry(strict, translate):
    done = translate("in.po", "-o", "out.po", "--json", *["--strict"] * strict, fails=strict)
    sound, unsound = polib.pofile("out.po")
    record = json.loads(done.out.splitlines()[1])
    assert sound.msgstr == "dog sees cat"
    assert record["findings"][0]["message"] not in sound.tcomment
    assert bool(unsound.msgstr) is not strict
    assert record["findings"][0]["message"] in unsound.tcomment
    assert record["line"] == 7
    line = Path("out.po").read_text().split("\n").index(f'msgid "{UNSOUND}"') + 1
    assert f'out.po:{line}: msgid "{UNSOUND}": ' in done.err


def test_fenced_code_is_left_as_it_is(translate, tmp_path):
    code = f"```sh\n\t{SOUND}\n```\n"
    (tmp_path / "in.txt").write_text(f"{code}{SOUND}\n")
    done = translate("in.txt")
    assert done.out == f"{code}dog sees cat\n"
    assert "3 of 4 lines are in Markdown code fences" in done.err


def test_input_in_another_language_is_warned_of(translate, tmp_path):
    (tmp_path / "in.txt").write_text(
        "Le chien court dans le jardin et les enfants le regardent depuis la maison.\n" * 8
    )
    assert "in.txt seems to be in French, not in de" in translate("in.txt", "--search", "greedy").err


@pytest.mark.parametrize(
    "content", ['{"title": "hund"}\n{"title": "katze"}\n', "id,text\n1,hund sieht katze\n2,rot\n"]
)
def test_json_and_tables_are_refused_and_prose_with_commas_is_not(content, translate, tmp_path):
    name = "in.json" if content.startswith("{") else "in.csv"
    (tmp_path / name).write_text(content)
    assert "translate takes plain text" in translate(name, fails=True).err
    (tmp_path / "in.txt").write_text("hund, katze und vogel\nrot, alt und klein\nfisch, hund und vogel\n")
    assert len(translate("in.txt").out.splitlines()) == 3


def test_a_stored_model_keeps_an_entrys_line_breaks(cli, tmp_path, request):
    (tmp_path / "in.po").write_text(f'msgid "{SOUND}\\n\\n{SOUND}\\n"\nmsgstr ""\n')
    done = cli(
        "translate", request.config.rootpath / "tests/fixtures/format-1/lstm-model", tmp_path / "in.po"
    )
    assert polib.pofile(done.out)[0].msgstr == "dog sees cat\n\ndog sees cat\n"
