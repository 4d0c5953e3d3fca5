"""Each stored file in turn is cut short, emptied or deleted. What needs it names it, and the rest works on."""

import shutil
from pathlib import Path

import pytest
from support import toy

import bleuprint
from bleuprint.runs.validation import RunValidator

FIXTURES = Path(__file__).parents[1] / "fixtures/format-1"
DAMAGE = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "cut at a line": lambda path: path.write_bytes(b"".join(path.read_bytes().splitlines(True)[:3])),
    "emptied": lambda path: path.write_bytes(b""),
    "missing": Path.unlink,
}


def refused_files(original, damage, use, copy, patterns=("*.*",)):
    """The names of the files whose damage stops `use`. With any other damaged, it gives what it gave before."""
    expected, refused = use(shutil.copytree(original, copy)), set()
    for name in [path.relative_to(original) for pattern in patterns for path in original.glob(pattern)]:
        shutil.rmtree(copy)
        DAMAGE[damage](shutil.copytree(original, copy) / name)
        try:
            assert use(copy) == expected, name
        except bleuprint.BleuprintError as error:
            assert name.name in str(error)
            refused.add(name.as_posix())
    return refused


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_model(damage, tmp_path):
    def translate(folder):
        return bleuprint.load(folder).translate(["hund sieht katze"])

    original = FIXTURES / "lstm-model"
    assert refused_files(original, damage, translate, tmp_path / "copy") == {
        path.name for path in original.iterdir()
    }


@pytest.mark.parametrize("damage", ["cut", "emptied", "missing"])
def test_a_captioner(damage, photo_run, tmp_path):
    def caption(folder):
        return bleuprint.load(folder).caption([photo_run.folder.with_name("album") / "00000.png"])

    assert len(refused_files(photo_run.model, damage, caption, tmp_path / "copy")) == 4


@pytest.fixture(scope="module")
def options(corpus):
    return toy.options(corpus, 4, **{"validation.most": 4}) | {"train": corpus / "test"}


@pytest.fixture(scope="module")
def interrupted(options, tmp_path_factory):
    folder, write_log = tmp_path_factory.mktemp("interrupted"), RunValidator.write_log

    def interrupt(self, events):
        write_log(self, events)
        if events[-1]["event"] == "phase" and events[-1]["phase"] == "debleu":
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunValidator, "write_log", interrupt)
        bleuprint.train(out=folder, **options)
    return folder


@pytest.mark.parametrize("damage", ["cut", "emptied", "missing"])
def test_resuming(damage, interrupted, options, tmp_path, monkeypatch):
    monkeypatch.setattr("bleuprint.runs.evaluation.save_report", lambda *_: None)  # it takes most of the time

    def resume(folder):
        return bleuprint.load(bleuprint.train(out=folder, **options)).translate(["hund"], max_length=3)

    patterns = ("*.*", "state/**/*.*", "phases/1-*/*.safetensors")
    refused = refused_files(interrupted, damage, resume, tmp_path / "copy", patterns)
    assert {"recipe.toml", "log.jsonl", "state/state.safetensors", "state/corpus/ids.int32"} <= refused


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_report(damage, lstm_run, tmp_path):
    original = shutil.copytree(
        lstm_run, tmp_path / "run", ignore=shutil.ignore_patterns("model", "[12]-*", "corpus")
    )
    refused = refused_files(original, damage, lambda run: bleuprint.write_report(run).name, tmp_path / "copy")
    assert "log.jsonl" in refused
