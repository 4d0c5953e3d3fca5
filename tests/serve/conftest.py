"""Servers on a free port of the loopback address. The clients under test default to public hosts, so no test
here may look up another."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace

import deepl
import pytest
from support.serving import Client, running

from bleuprint.glossary.files import load_glossary


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch, tmp_path):
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *arguments, **options):
        assert host == "127.0.0.1", f"a test tried to reach {host}"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
    monkeypatch.setattr(deepl.http_client, "max_network_retries", 0)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("BLEUPRINT_API_KEY", raising=False)


@pytest.fixture(scope="session")
def other_model(lstm_run, tmp_path_factory):
    """The toy model, said to translate French to Brazilian Portuguese."""
    folder = shutil.copytree(lstm_run.model, tmp_path_factory.mktemp("other") / "model")
    config = json.loads((folder / "bleuprint.json").read_text())
    (folder / "bleuprint.json").write_text(json.dumps(config | {"source_lang": "fr", "target_lang": "pt_BR"}))
    return folder


@pytest.fixture(scope="session")
def server(lstm_run, other_model, tmp_path_factory):
    """Without a key, and with suggestions off."""
    with running([lstm_run.folder, other_model], data_dir=tmp_path_factory.mktemp("served")) as client:
        yield client


@pytest.fixture
def run(lstm_run, tmp_path):
    """A run that a test may change."""
    return shutil.copytree(lstm_run.folder, tmp_path / "run")


@pytest.fixture
def start(run):
    with ExitStack() as stack:
        yield lambda *models, **options: stack.enter_context(running(models or [run], **options))


@pytest.fixture
def start_scripted(monkeypatch, tmp_path):
    """As `start`, for models from `support.scripted`."""

    def start(*translators, **options):
        def load(name, memory, glossary, **_):
            translator = translators[int(name)]
            languages = translator.config.source_lang, translator.config.target_lang
            return replace(translator, glossary=glossary and load_glossary(glossary, languages))

        monkeypatch.setattr("bleuprint.api.serve.load_generator", load)
        return stack.enter_context(running(range(len(translators)), data_dir=tmp_path / "data", **options))

    with ExitStack() as stack:
        yield start


@pytest.fixture
def command():
    """Starts `bleuprint serve`, and returns its process and a client."""
    processes = []

    def start(*arguments, **environment):
        words = [sys.executable, "-m", "bleuprint", "serve", *map(str, arguments), "--port", "0"]
        process = subprocess.Popen(
            words, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        processes.append(process)
        for line in process.stdout:
            if address := re.search(r"http://127\.0\.0\.1:\d+", line):
                return process, Client(address[0])
        pytest.fail(f"the server did not start: {line}")

    yield start
    for process in processes:
        with process:
            process.kill()
