"""The requests that the two connectors of Weblate 2026.10 send, in their order."""

from datetime import datetime

import pytest

HEADERS = {"Authorization": "DeepL-Auth-Key secret"}
OPTIONS = {"formality": "default", "tag_handling": "xml", "ignore_tags": ["x"]}


@pytest.fixture
def server(start):
    return start(api_key="secret")


def test_as_libretranslate(server):
    assert [language["code"] for language in server.get("/languages").json()] == ["de", "en"]
    assert server.translate(["test"], source="en", target="de", api_key="secret") == ["test"]
    texts = ["hund sieht katze", "vogel jagt %s fisch"]
    assert server.translate(texts, api_key="secret") == ["dog sees cat", "bird chases %s fish"]


def test_as_deepl(server):
    def call(method, path, **options):
        response = server.request(method, path, headers=HEADERS, **options)
        assert response.ok, response.text
        return response.json() if response.content else None

    def translate(text, **values):
        values = {"text": [text], "source_lang": "DE", "target_lang": "EN"} | OPTIONS | values
        return call("POST", "/v2/translate", json=values)["translations"][0]["text"]

    def dictionary(entries):
        return {"source_lang": "de", "target_lang": "en", "entries": entries, "entries_format": "tsv"}

    for resource in ("translate_text", "glossary"):
        languages = call("GET", "/v3/languages", params={"resource": resource})
        assert [language["lang"] for language in languages if language["usable_as_source"]] == ["de"]
        assert "en" in [language["lang"] for language in languages if language["usable_as_target"]]
    assert call("GET", "/v3/languages", params={"resource": "write"}) == []
    assert translate("test", source_lang="EN", target_lang="DE") == "test"
    assert translate('vogel jagt <x id="11"></x> fisch') == 'bird chases <x id="11"></x> fish'

    call(
        "POST",
        "/v3/glossaries",
        json={"name": "weblate:1:DE:EN:a", "dictionaries": [dictionary("vogel\tfish")]},
    )
    (glossary,) = call("GET", "/v3/glossaries")["glossaries"]
    assert datetime.fromisoformat(glossary["creation_time"]).tzinfo
    assert "fish" in translate("hund mag vogel", glossary_id=glossary["glossary_id"])

    path = f"/v3/glossaries/{glossary['glossary_id']}"
    call("PUT", f"{path}/dictionaries", json=dictionary("vogel\tcat"))
    call("PATCH", path, json={"name": "weblate:1:DE:EN:b"})
    assert [found["name"] for found in call("GET", "/v3/glossaries")["glossaries"]] == ["weblate:1:DE:EN:b"]
    assert "cat" in translate("hund mag vogel", glossary_id=glossary["glossary_id"])
    call("DELETE", path)
    assert server.request("PATCH", path, json={"name": "gone"}, headers=HEADERS).status_code == 404


def test_only_its_check_is_answered_without_a_model(server):
    assert server.libre(["text"], source="en", target="de", api_key="secret").status_code == 400
    assert server.libre(["test"], source="en", target="de", api_key="wrong").status_code == 403
