import gc
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from accelerate.state import AcceleratorState
from filelock import FileLock
from hypothesis import settings
from support import album, checkpoints, toy

import bleuprint
from bleuprint.cli.main import main

pytest_plugins = ["support.quick"]

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
# The test models are too small to gain from more threads.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def _own_accelerator():
    """accelerate keeps the mixed precision of one test's trainer for the whole process."""
    yield
    AcceleratorState._reset_state(reset_partial_state=True)
    os.environ.pop("ACCELERATE_MIXED_PRECISION", None)


@pytest.fixture(scope="module", autouse=True)
def _cheap_collections():
    """accelerate collects garbage after each phase of training. Walking the libraries takes half a second."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    """Public corpora and reference values, which are kept beside the checkout and not in it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("there is no folder `shared` beside the checkout")
    return folder


@pytest.fixture(scope="session")
def _common_folder(tmp_path_factory):
    """The same for all of xdist's workers, and new in each run."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session")
def once(_common_folder, tmp_path_factory):
    """`once(name, make)` is `make(new_folder)`, called by the first worker that asks. Tests must not change it."""

    def result(name, make):
        kept = _common_folder / f"{name}.pickle"
        with FileLock(kept.with_suffix(".lock")):
            if not kept.exists():
                torch.manual_seed(0)
                kept.write_bytes(pickle.dumps(make(tmp_path_factory.mktemp(name))))
            return pickle.loads(kept.read_bytes())

    return result


@pytest.fixture(scope="session", autouse=True)
def _own_cache(_common_folder):
    os.environ["BLEUPRINT_CACHE"] = str(_common_folder / "cache")


@pytest.fixture(scope="session")
def corpus(once):
    return once("corpus", toy.write_corpus)


@pytest.fixture(scope="session")
def lstm_run(corpus, once):
    return once("lstm", lambda folder: bleuprint.train(out=folder / "run", **toy.options(corpus, steps=300)))


@pytest.fixture(scope="session")
def transformer_run(corpus, once):
    options = toy.options(corpus, steps=400, kind="transformer")
    return once("transformer", lambda folder: bleuprint.train(out=folder / "run", **options))


@pytest.fixture(scope="session")
def causal_run(corpus, once):
    def train(folder):
        size = {"hidden_size": 64, "intermediate_size": 96, "head_dim": 32}
        start = checkpoints.write_causal(folder / "start", initializer_range=0.05, **size)
        settings = {"phases.1.learning_rate": 0.006, "phases.1.share": 15, "phases.1.batch_tokens": 600}
        settings |= {"phases.2.learning_rate": 2e-4, "precision": "float32", "tuning.minutes": 0}
        options = toy.options(corpus, 450) | {"recipe": None, "settings": settings}
        return bleuprint.train(start_from=start, out=folder / "run", **options)

    return once("causal", train)


@pytest.fixture(scope="session")
def encoder(once):
    return once("encoder", album.write_encoder)


@pytest.fixture(scope="session")
def photo_run(encoder, once):
    def train(folder):
        album.write_photos(folder / "album", 120, seed=1)
        return bleuprint.train(
            train=folder / "album",
            out=folder / "run",
            steps=200,
            settings=album.settings(encoder),
            quiet=True,
        )

    return once("photos", train)


@pytest.fixture
def cli(monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["bleuprint", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        captured = capsys.readouterr()
        assert fails in (None, bool(stopped.value.code)), captured.err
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
