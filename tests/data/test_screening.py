"""Neither a memory nor a model is taught nonsense."""

import pytest
from support.reading import written

import bleuprint
from bleuprint.data.screening import screen
from bleuprint.formats.examples import ReadOptions
from bleuprint.formats.reading import open_data

GOOD = [
    ("The file could not be saved.", "Die Datei konnte nicht gespeichert werden."),
    ("OK", "OK"),
    ("Size", "Größe"),
]
BAD = {
    "lacks `%s`": ("Cannot open %s", "Öffnen nicht möglich"),
    "lacks `{name}`": ("Hello {name}", "Hallo {Name}"),
    "garbled": ("Font size", "SchriftgrÃ¶ÃŸe"),
    "the target is in French": (
        "The folder is empty and will be removed.",
        "Le dossier est vide et il sera supprimé.",
    ),
    "the source is in German": (
        "Der Ordner ist leer und wird gelöscht.",
        "The folder is empty and will be removed.",
    ),
}
LANGUAGES = {"source_lang": "en", "target_lang": "de"}


@pytest.mark.parametrize("reason", BAD)
def test_learn_turns_a_pair_away_and_says_why(reason, tmp_path, capsys):
    assert bleuprint.learn(tmp_path / "a.sqlite", [*GOOD, BAD[reason]], **LANGUAGES) == len(GOOD)
    (told,) = (line for line in capsys.readouterr().err.splitlines() if "turned away" in line)
    assert reason in told and BAD[reason][0] in told
    with pytest.raises(bleuprint.BleuprintError):
        bleuprint.learn(tmp_path / "b.sqlite", [BAD[reason]], **LANGUAGES)
    assert not (tmp_path / "b.sqlite").exists()


def test_a_person_may_repeat_a_named_value_and_write_a_date_otherwise(tmp_path):
    pairs = [("{name} left", "{name} ging, ja {name}"), ("%m/%d/%Y", "%d.%m.%y")]
    assert bleuprint.learn(tmp_path / "a.sqlite", pairs, quiet=True, **LANGUAGES) == 2


def test_a_file_in_the_wrong_direction_is_refused_whole_also_by_train(tmp_path):
    rows = [(target, source) for source, target in GOOD] + [BAD["the source is in German"]]
    path = written(
        tmp_path, "swapped.tsv", "en\tde\n" + "".join(f"{source}\t{target}\n" for source, target in rows)
    )
    with pytest.raises(bleuprint.BleuprintError, match="the sources are in German, not in English"):
        bleuprint.learn(tmp_path / "a.sqlite", path)
    with pytest.raises(bleuprint.BleuprintError, match="the sources are in German, not in English"):
        bleuprint.train(train=path, out=tmp_path / "run", steps=1, quiet=True)


@pytest.mark.parametrize("name", ["postgresql-en-fr", "libreoffice-en-de"])
def test_hardly_any_real_pair_is_turned_away(name, shared):
    examples, report = open_data(
        [str(shared / "data/memories" / name / "valid.jsonl")], ReadOptions("en", name[-2:])
    )
    kept = sum(1 for _ in screen(examples, report))
    assert report.left_out.total() < 0.005 * kept
