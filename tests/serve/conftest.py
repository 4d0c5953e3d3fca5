"""Servers on a free port of the loopback address. The clients under test default to public hosts, so no test
here may look up another."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import deepl
import pytest
import requests

from bleuprint.api.serve import ServeOptions, open_service
from bleuprint.glossary.files import load_glossary
from bleuprint.serve.server import Server, bind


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


class Client:
    def __init__(self, url, service=None):
        self.url, self.service = url, service
        self.port = int(url.rpartition(":")[2])

    def request(self, method, path, **options):
        return requests.request(method, self.url + path, timeout=30, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def libre(self, q, path="/translate", **values):
        return self.post(path, json={"q": q, "source": "de", "target": "en"} | values)

    def translate(self, q, **values):
        return self.libre(q, **values).json()["translatedText"]

    def deepl(self, key="any"):
        return deepl.DeepLClient(key, server_url=self.url)

    def send(self, message):
        """A connection over which these bytes were sent."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        connection.sendall(message)
        return connection


@contextmanager
def running(models, **options):
    service = open_service(list(map(str, models)), ServeOptions(**options))
    with bind("127.0.0.1", 0, has_key=False) as listener:
        server = Server(service, listener)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        try:
            yield Client(server.url, service)
        finally:
            server.stop()
            thread.join(30)
            assert not thread.is_alive()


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
