"""Every command that writes, against everything that could cost a user a file."""

import os
import resource
import shutil
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from filelock import FileLock
from support import album, toy

import bleuprint
from bleuprint import files
from bleuprint.translation.loading import load_generator

CATALOG = (
    'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\nmsgid "hund sieht katze"\nmsgstr ""\n'
)
TRAIN = "train --train data/train --valid data/test --source-lang de --target-lang en --steps 2 --set tuning.minutes=0"


class Command(NamedTuple):
    line: str
    """With {} where the output goes."""
    output: str
    inputs: tuple[str, ...]


COMMANDS = {
    "translate": Command(
        "translate run data/test.de -o {}", "out.txt", ("data/test.de", "run/model/lstm.json")
    ),
    "memory": Command("translate run data/test.de -o {}", "out.tmx", ("data/test.de",)),
    "catalog": Command("translate run data/gaps.po -o {}", "out.po", ("run/log.jsonl",)),
    "trace": Command("translate run data/test.de --trace {}", "out.svg", ("data/test.de",)),
    "learn": Command("learn run --export {}", "out.tmx", ("run/memory.sqlite", "run/log.jsonl")),
    "glossary": Command(
        "translate run data/test.de --glossary data/terms.tsv -o {}", "out.txt", ("data/terms.tsv",)
    ),
    "caption": Command(
        "caption captioner album -o {}", "out.html", ("album/00001.png", "captioner/bleuprint.json")
    ),
    "report": Command(
        "report run -o {}", "out.html", ("run/outputs.json", "run/recipe.toml", "run/log.jsonl")
    ),
    "train": Command(TRAIN + " --from run --out {}", "out", ("data", "data/train.de", "run/model")),
    "tune": Command("tune run --valid data/valid --minutes 100 --out {}", "out", ("data", "data/valid.de")),
    "export": Command("export transformer --format transformers --out {}", "out", ("transformer",)),
}
every_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch, corpus, lstm_run, transformer_run, photo_run):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(files, "_WAIT_SECONDS", 0)
    monkeypatch.setattr("bleuprint.tuning.study.MOST_TRIALS", 0)
    monkeypatch.setattr("bleuprint.tuning.predictors._CHECKS", 1)
    originals = {
        "data": corpus,
        "run": lstm_run,
        "transformer": transformer_run.model,
        "captioner": photo_run.model,
    }
    for name, original in originals.items():
        shutil.copytree(original, name)
    album.write_photos(Path("album"), 2, seed=0)
    Path("data/gaps.po").write_text(CATALOG)
    Path("data/terms.tsv").write_text("de\ten\nhund\tdog\n")
    bleuprint.learn("run", [("alt", "old")], quiet=True)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.stat().st_size}


def refusal(cli, line):
    """The one error message of a command that changed nothing."""
    before = contents()
    (message,) = (
        text for text in cli(*line.split(), fails=True).err.splitlines() if text.startswith("error: ")
    )
    assert contents() == before
    return message


@every_command
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_input_is_never_the_output(command, link, cli):
    for name in command.inputs:
        output = name
        if link is not None and not (link is os.link and Path(name).is_dir()):
            link(name, output := name.replace("/", "-") + "-" + command.output)
        assert output in refusal(cli, command.line.format(output))


@every_command
def test_a_strangers_files_stay(command, cli):
    Path("theirs").mkdir()
    for name in ("recipe.toml", "config.json", "notes.txt"):
        Path("theirs", name).write_text("mine")
    assert "theirs" in refusal(cli, command.line.format("theirs"))


@contextmanager
def full_disk():
    """No file can grow past 100 bytes. The system refuses the write, so every library meets the real fault."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), SIGNAL(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        SIGNAL(signal.SIGXFSZ, handler)


SIGNAL = signal.signal  # the fixture `cli` replaces it


@every_command
def test_a_full_disk_gives_one_message_and_keeps_the_old_output(command, cli):
    if Path(command.output).suffix:
        Path(command.output).write_text(CATALOG if command.output == "out.po" else "the old output")
    with full_disk():
        message = refusal(cli, command.line.format(command.output))
    assert message.startswith(f"error: {command.output}")
    assert "cannot be written" in message


@every_command
def test_a_second_writer_is_refused(command, cli):
    if command is COMMANDS["train"]:
        first = FileLock("out/state/lock")
    else:
        first = (files.atomic_file if Path(command.output).suffix else files.atomic_folder)(
            Path(command.output)
        )
    with first:
        assert "another" in refusal(cli, command.line.format(command.output))


@every_command
def test_what_is_written_has_the_usual_permissions_or_its_old_ones(command, cli):
    output = Path(command.output)
    Path("usual").touch()
    expected = stat.S_IMODE(Path("usual").stat().st_mode)
    if output.suffix:
        output.touch(expected := 0o640)
    cli(*command.line.format(output).split())
    written = [path for path in (output, *output.rglob("*")) if path.is_file() and path.name != "lock"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in written} == {expected}
    assert not list(Path().rglob(".*"))


def test_saving_over_a_model_replaces_that_model_alone(cli):
    theirs = {
        Path("run/model", name): name.encode()
        for name in ("README.md", "other.safetensors", ".gitattributes")
    }
    for path, content in theirs.items():
        path.write_bytes(content)
    Path("run/model/model.safetensors").chmod(0o640)
    cli(*COMMANDS["tune"].line.format("run/model").split())
    assert load_generator("run").predictor is not None
    load_generator("transformer").save("run/model")
    assert {path.name for path in Path("run/model").iterdir()} == {
        path.name for path in [*theirs, *Path("transformer").iterdir()]
    }
    assert theirs.items() <= contents().items()
    assert stat.S_IMODE(Path("run/model/model.safetensors").stat().st_mode) == 0o640


def test_a_users_file_with_a_name_that_the_new_model_needs_is_not_replaced():
    Path("run/model/config.json").write_text("{}")
    before = contents()
    with pytest.raises(bleuprint.InputError, match=r"config.json: is in the way"):
        bleuprint.load("transformer").save("run/model")
    assert contents() == before


def test_a_catalog_is_filled_in_place(cli):
    cli("translate", "run", "data/gaps.po", "-o", "data/gaps.po")
    assert 'msgstr "dog sees cat"' in Path("data/gaps.po").read_text()


def test_redirected_streams_are_neither_erased_nor_overwritten():
    command = [sys.executable, "-m", "bleuprint", "translate", "run", "-o"]
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run([*command, "/dev/stdout"], input=b"hund sieht katze\n", stdout=log, check=True)
    with Path("log").open() as log:
        assert b"would overwrite" in subprocess.run([*command, "log"], stdin=log, capture_output=True).stderr
    assert Path("log").read_text() == "earlier\ndog sees cat\n"


def test_a_refused_run_leaves_no_folder(cli, corpus):
    with pytest.raises(bleuprint.InputError, match="no such file"):
        bleuprint.train(out="new", **toy.options(corpus, 2) | {"valid": "nowhere"})
    assert not Path("new").exists()
