"""Safety, load, and the command's life."""

import json
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support import awkward, toy

import bleuprint
from bleuprint.errors import BleuprintError
from bleuprint.serve import routing
from bleuprint.serve.server import bind
from bleuprint.translation.loading import load_generator
from bleuprint.translation.translator import Translator

DOCUMENT = "\n\n".join(source for source, _ in toy.pairs(160, seed=7))


def post(body, headers=None):
    headers = headers or f"Content-Length: {len(body)}"
    return f"POST /translate HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n{body}".encode()


def asking(q, **values):
    return post(json.dumps({"q": q, "source": "de", "target": "en", **values}))


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def held(start, monkeypatch):
    """A server whose model waits at `gate` when it is given texts, and lists in `ended` what it has finished."""
    server, translations = start(), Translator.generate
    server.gate, server.begun, server.ended = threading.Event(), [], []

    def gated(self, segments, *arguments, **options):
        server.begun.append(texts := [segment.text for segment in segments])
        server.gate.wait(20)
        found = translations(self, segments, *arguments, **options)
        server.ended.append(texts)
        return found

    monkeypatch.setattr(Translator, "generate", gated)
    server.waiting = lambda: sum(len(lane.waiting) for lane in server.service.scheduler._lanes)
    yield server
    server.gate.set()


def test_requests_that_wait_are_one_batch_and_each_gets_its_own_text(held, run):
    texts = [source for source, _ in toy.pairs(13, seed=6)]
    with ThreadPoolExecutor(len(texts)) as clients:
        replies = clients.map(held.translate, texts)
        wait_until(lambda: held.begun and held.waiting() + len(held.begun[0]) == len(texts))
        held.gate.set()
        replies = list(replies)
    assert len(held.ended) <= 2
    assert replies == bleuprint.load(run).translate(texts)


def test_a_sentence_overtakes_a_document_and_changes_nothing_in_it(held, run):
    with ThreadPoolExecutor(2) as clients:
        document = clients.submit(held.translate, DOCUMENT)
        wait_until(lambda: held.begun)
        sentence = clients.submit(held.translate, "hund sieht katze")
        wait_until(held.waiting)
        held.gate.set()
    assert held.ended == [["hund sieht katze"], [DOCUMENT]]
    assert [sentence.result(), document.result()] == bleuprint.load(run).translate(
        ["hund sieht katze", DOCUMENT]
    )


def test_clients_that_have_gone_cost_no_more_work(held):
    with held.send(asking(DOCUMENT)):
        wait_until(lambda: held.begun)
        with held.send(asking("vogel jagt fisch")):
            wait_until(held.waiting)
    (searching,) = held.service.scheduler._running[0].batch
    wait_until(lambda: searching.future.cancelled() and not held.waiting())
    held.gate.set()
    held.translate(blank := " " * len(DOCUMENT))  # in the document's lane, and so after it
    assert held.ended == [[blank]]


def test_a_full_queue_answers_429(held):
    held.service.scheduler._lanes[0].capacity = 1
    with held.send(asking("hund")):
        wait_until(lambda: held.begun)
        with held.send(asking("katze")):
            wait_until(held.waiting)
            response = held.libre("vogel")
            assert (response.status_code, response.headers["Retry-After"]) == (429, "1")
            assert (
                held.post(
                    "/v2/translate", data={"text": "a", "source_lang": "de", "target_lang": "en"}
                ).status_code
                == 429
            )
            assert held.get("/health").ok


@pytest.mark.parametrize(
    "start_of_request",
    [
        post("", "Content-Length: 9999999999"),
        post("200000\r\n" + "a" * ((1 << 20) + 1), "Transfer-Encoding: chunked"),
    ],
    ids=["declared", "chunked"],
)
def test_a_large_body_is_refused_before_it_has_arrived(server, start_of_request):
    with server.send(start_of_request) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_a_body_that_stalls_is_given_up(server, monkeypatch):
    monkeypatch.setattr(routing, "_BODY_SECONDS", 0.01)
    with server.send(post("{", "Content-Length: 50")) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example", "Origin": "http://other.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.other.example"},
    ],
)
def test_another_origin_is_refused_in_each_protocols_shape(server, headers):
    for method, path, field in [
        ("POST", "/translate", "error"),
        ("POST", "/v2/glossaries", "message"),
        ("OPTIONS", "/v2/translate", "message"),
        ("GET", "/MTRestService/ListSupportedLanguagePairs", "Message"),
    ]:
        response = server.request(method, path, headers=headers)
        assert (response.status_code, list(response.json())) == (403, [field])
        assert not any(name.lower().startswith("access-control") for name in response.headers)


def test_its_own_origin_a_link_to_the_page_and_a_proxy_with_a_key_are_let_in(server, start):
    assert server.get("/languages", headers={"Origin": server.url}).ok
    assert server.get("/", headers={"Sec-Fetch-Site": "cross-site"}).ok
    assert start(api_key="secret").get("/health", headers={"Host": "translate.example"}).ok


def test_with_a_key_only_what_describes_the_server_is_open(start):
    server, open_routes = start(api_key="None", suggestions=True), set()
    for path, methods in server.get("/openapi.json").json()["paths"].items():
        open_routes |= {path for method in methods if server.request(method, path).status_code != 403}
    assert open_routes == {"/health", "/languages", "/frontend/settings", "/pairs", "/download_file/{name}"}


class Panic(BaseException):
    """As from a library that is written in Rust."""


@pytest.mark.parametrize("error", [KeyError, Panic])
@pytest.mark.parametrize("place", ["translation.translator.Translator.generate", "serve.models.identify"])
def test_a_failure_is_logged_without_the_text_and_the_server_goes_on(
    server, monkeypatch, caplog, place, error
):
    def fail(*arguments, **_):
        raise error(arguments[-1])

    with monkeypatch.context() as patch:
        patch.setattr(f"bleuprint.{place}", fail)
        response = server.libre("confi" + "dential", source="auto")
    assert (response.status_code, list(response.json())) == (500, ["error"])
    assert error.__name__ in caplog.text and "confidential" not in caplog.text
    assert server.translate("hund sieht katze") == "dog sees cat"


def test_every_text_that_once_broke_a_parser_is_answered_in_each_protocol(server):
    texts = [*awkward.TEXTS, *awkward.long_texts(200)]
    assert len(server.translate(texts)) == len(server.translate(awkward.TEXTS, format="html")) + len(
        awkward.RUNS
    )
    assert len(server.deepl().translate_text(texts, target_lang="EN-US")) == len(texts)
    assert server.translate("hund sieht katze") == "dog sees cat"


def test_a_translation_between_any_two_steps_of_another_changes_neither(lstm_run):
    model, within = load_generator(lstm_run.folder), []
    pausing = replace(model, between_steps=lambda: within.append(model.generate(["vogel jagt fisch"])))
    assert pausing.generate(["hund sieht katze"]) == model.generate(["hund sieht katze"])
    assert len(within) > 4  # the encoder, and a step for each token
    assert within == [model.generate(["vogel jagt fisch"])] * len(within)


def test_an_address_that_others_can_reach_needs_a_key(cli, monkeypatch):
    found = [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", ("0.0.0.0", 0))]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
    monkeypatch.setattr(socket, "socket", None)  # so that a fault in the check opens nothing
    assert "needs a key" in cli("serve", "no-model", "--host", "0.0.0.0", fails=True).err


def test_a_port_in_use_is_named(server):
    with pytest.raises(
        BleuprintError, match=f"cannot listen on 127.0.0.1:{server.port}: address already in use"
    ):
        bind("127.0.0.1", server.port, has_key=False)


def test_replies_do_not_wait_for_nagles_algorithm():
    with bind("127.0.0.1", 0, has_key=False) as listener:
        assert listener.proto == socket.IPPROTO_TCP


def test_what_cannot_be_served_is_refused_at_the_start(start, run, other_model):
    for models, options, cause in [
        ([run, run / "model"], {}, "both translate de to en"),
        ([run, other_model, run], {"source_langs": ["de", "fr"]}, "once for each of the 3 models"),
        ([run], {"api_key": ""}, "the API key must be"),
        ([run], {"data_dir": run / "recipe.toml"}, "must be a folder"),
    ]:
        with pytest.raises(BleuprintError, match=cause):
            start(*models, **options)


def test_without_the_extra_the_command_says_what_to_install(cli, monkeypatch):
    monkeypatch.setattr("bleuprint.cli.commands.serve.find_spec", lambda name: None)
    assert "pip install '.[serve]'" in cli("serve", "model", fails=True).err


def test_a_kill_loses_nothing_and_sigterm_finishes_what_was_accepted(command, run):
    process, server = command(run, "--suggestions", BLEUPRINT_API_KEY="k3y")
    assert server.libre("hund mag katze", "/suggest", s="never").status_code == 403
    assert server.libre("hund mag katze", "/suggest?api_key=k3y", s="hardly ever").ok
    glossary = server.deepl("k3y").create_glossary("zoo", "de", "en", {"vogel": "fish"})
    process.kill()
    assert process.stdout.read() == ""  # neither the key nor a text, nor anything else

    process, server = command(run)
    assert server.translate("hund mag katze") == "hardly ever"
    assert server.deepl().get_glossary_entries(glossary) == {"vogel": "fish"}
    request = asking(DOCUMENT)
    with server.send(request[:-1]) as connection:
        assert server.get("/health").ok  # so the request before it has been accepted
        process.send_signal(signal.SIGTERM)
        connection.sendall(request[-1:])
        reply = connection.makefile("rb").read()
    assert json.loads(reply.partition(b"\r\n\r\n")[2])["translatedText"].count("\n") == DOCUMENT.count("\n")
    assert process.wait(20) == 0
