"""LibreTranslate's `/translate_file`."""

import gzip

import pytest
import requests
from support.scripted import certain, scripted

SCRIPT = certain({"Open": "Ouvrir", "Close": "Fermer"})


@pytest.fixture
def server(start_scripted):
    return start_scripted(scripted(SCRIPT))


def upload(server, name, content, **values):
    return server.post(
        "/translate_file", files={"file": (name, content)}, data={"source": "en", "target": "fr"} | values
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Open\r\n\r\n  Close\r\n"),
        ('é; "b".md', "> Open\n\n```\ncode\n```\n\n- Close\n"),
        ("c.html", "<!DOCTYPE html><p>Open</p><p>Close</p>"),
        ("d.srt", "1\n00:00:01,000 --> 00:00:02,000\nOpen\n"),
        ("../en.json", '{\n  "a": "Open",\n  "b": "Close"\n}\n'),
    ],
)
def test_a_file_comes_back_translated_and_as_an_attachment(server, name, content):
    address = upload(server, name, content).json()["translatedFileUrl"]
    assert address.startswith(f"{server.url}/download_file/")
    reply = requests.get(address, timeout=30)
    assert reply.content.decode() == content.replace("Open", "Ouvrir").replace("Close", "Fermer")
    assert reply.headers["content-type"] == "application/octet-stream"
    assert (
        reply.headers["content-disposition"].startswith("attachment")
        and "/" not in reply.headers["content-disposition"]
    )
    assert server.get("/download_file/a.txt").status_code == 404


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.docx", "PK", "this kind of file is not taken"),
        ("a.txt", gzip.compress(b"Open"), "this kind of file is not taken"),
        ("a.json", '{"a": "Open",\n]', "a.json:2: "),
        ("a.txt", "Open\n" * 1001, "1,000 texts"),
        ("a.po", 'msgid ""\nmsgstr "Language: de\\n"\n\nmsgid "Open"\nmsgstr ""\n', "this catalog is in de"),
    ],
    ids=range(5),
)
def test_a_faulty_file_is_refused_by_its_own_name(server, name, content, cause):
    reply = upload(server, name, content)
    assert reply.status_code == 400 and cause in reply.json()["error"] and "/tmp" not in reply.text


def test_a_file_needs_the_key(start_scripted):
    server = start_scripted(scripted(SCRIPT), api_key="secret")
    assert [upload(server, "a.txt", "Open", api_key=key).status_code for key in ("guess", "secret")] == [
        403,
        200,
    ]
