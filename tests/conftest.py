import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from support import album, checkpoints, toy

import bleuprint
from bleuprint.cli.main import main

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
# The test models are too small to gain from more threads.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def shared():
    """Public corpora and reference values, which are kept beside the checkout and not in it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("there is no folder `shared` beside the checkout")
    return folder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return toy.write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def lstm_run(corpus, tmp_path_factory):
    return bleuprint.train(out=tmp_path_factory.mktemp("lstm") / "run", **toy.options(corpus, steps=300))


@pytest.fixture(scope="session")
def transformer_run(corpus, tmp_path_factory):
    options = toy.options(corpus, steps=400, kind="transformer")
    return bleuprint.train(out=tmp_path_factory.mktemp("transformer") / "run", **options)


@pytest.fixture(scope="session")
def causal_run(corpus, tmp_path_factory):
    folder, size = (
        tmp_path_factory.mktemp("causal"),
        {"hidden_size": 64, "intermediate_size": 96, "head_dim": 32},
    )
    start = checkpoints.write_causal(folder / "start", initializer_range=0.05, **size)
    settings = {"phases.1.learning_rate": 0.006, "phases.1.share": 15, "phases.1.batch_tokens": 600}
    settings |= {"phases.2.learning_rate": 2e-4, "precision": "float32", "tuning.minutes": 0}
    options = toy.options(corpus, 450) | {"recipe": None, "settings": settings}
    return bleuprint.train(start_from=start, out=folder / "run", **options)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["BLEUPRINT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return album.write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def photo_run(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    album.write_photos(folder / "album", 120, seed=1)
    return bleuprint.train(
        train=folder / "album", out=folder / "run", steps=200, settings=album.settings(encoder), quiet=True
    )


@pytest.fixture
def cli(monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["bleuprint", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        captured = capsys.readouterr()
        assert bool(stopped.value.code) is fails, captured.err
        return captured

    return run


@pytest.fixture
def torchrun():
    """Runs a script or a module as two processes that meet on the loopback address."""

    def run(*arguments):
        meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        command = [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--nproc-per-node=2",
            *meeting,
            *map(str, arguments),
        ]
        path = os.pathsep.join([str(Path(__file__).parent), str(Path(bleuprint.__file__).parents[1])])
        environment = os.environ | {"PYTHONPATH": path, "GLOO_SOCKET_IFNAME": "lo"}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)

    return run
