"""What each protocol tells of a translation's faults."""

import pytest
from support.scripted import scripted

SCRIPT = {
    "Wait 5 days": {"Attendez 6 jours": 1},
    "Open the file": {"Ouvrir le fichier": 0.6, "Ouvrir le %s": 0.3, "Ouvrez le fichier": 0.1},
    "Close the file": {"Fermer le {fichier}": 1},
}


def as_libretranslate(server, text):
    reply = server.libre(text, source="en", target="fr").json()
    return reply | {"text": reply["translatedText"]}


def as_deepl(server, text):
    values = {"text": text, "source_lang": "EN", "target_lang": "FR"}
    return server.post("/v2/translate", json=values).json()["translations"][0]


def as_opus_cat(server, text):
    query = {"input": text, "srcLangCode": "en", "trgLangCode": "fr"}
    reply = server.get("/MTRestService/TranslateJson", params=query).json()
    return reply | {"text": reply["translation"]}


def kinds(reply):
    return [finding["kind"] for finding in reply["findings"]]


@pytest.mark.parametrize("ask", [as_libretranslate, as_deepl, as_opus_cat])
def test_a_reply_has_its_findings_and_never_a_broken_placeholder(start_scripted, ask):
    server = start_scripted(scripted(SCRIPT))
    good, doubtful, broken = (
        ask(server, text) for text in ("Open the file", "Wait 5 days", "Close the file")
    )
    assert (good["text"], kinds(good)) == ("Ouvrir le fichier", [])
    assert (doubtful["text"], kinds(doubtful)) == ("Attendez 6 jours", ["numbers"])
    assert (broken["text"], kinds(broken)) == ("Close the file", ["placeholders", "untranslated"])


def test_neither_an_alternative_nor_a_block_of_a_document_has_a_broken_placeholder(start_scripted):
    server, pair = start_scripted(scripted(SCRIPT)), {"source": "en", "target": "fr"}
    assert server.libre("Open the file", alternatives=2, **pair).json()["alternatives"] == [
        "Ouvrez le fichier"
    ]
    page = "<p>Open the file</p><p>Close the file</p>"
    assert server.translate(page, format="html", **pair) == "<p>Ouvrir le fichier</p><p>Close the file</p>"
