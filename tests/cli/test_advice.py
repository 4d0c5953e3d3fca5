"""No message tells a user to give an option that the command lacks."""

import re
import warnings

import pytest
from support import scripted
from support.reading import written
from support.scripted import MODEL

FILES = {
    "columns.csv": "one thing,another thing,a third\nopen the door,close it now please,ouvre la porte\nb c,,d e\n",
    "twice.csv": "en,fr,fr\ndoor,porte,huis\n",
    "german.csv": "en,de\ndoor,Tür\n",
    "windows.csv": "en,fr\nwindow,fenêtre fermée à clé déjà\n".encode("cp1252"),
    "damaged.csv": "en,fr\n".encode("utf-8-sig") + b"window,fen\xeatre\n",
}
COMMANDS = [
    ["translate", MODEL, "lines.txt", "--glossary"],
    ["translate", MODEL, "lines.txt", "--memory"],
    ["update", "app", "--model", MODEL, "--dry-run", "--memory"],
    ["check", "app", "--glossary"],
    ["learn", "team.sqlite", "--source-lang", "en", "--target-lang", "fr"],
]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_advice_on_a_faulty_file_can_be_followed(command, cli, monkeypatch, tmp_path):
    scripted.install(monkeypatch, fr=scripted.certain({"Open": "Ouvrir"}))
    monkeypatch.chdir(tmp_path)
    for name, content in {
        "lines.txt": "Open",
        "app/en.json": '{"a": "Open"}',
        "app/fr.json": "{}",
        **FILES,
    }.items():
        written(tmp_path, name, content)
    offered, told = set(re.findall(r"--[\w-]+", cli(command[0], "--help").out)), []
    for name in FILES:
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always", UserWarning)
            told.append(cli(*command, name, fails=None).err + " ".join(str(one.message) for one in warned))
    assert all(name in message for name, message in zip(FILES, told, strict=True))
    assert set(re.findall(r"--[\w-]+", " ".join(told))) <= offered
