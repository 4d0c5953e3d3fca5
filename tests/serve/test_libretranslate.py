import shutil
from pathlib import Path
from urllib.error import HTTPError

import pytest
from libretranslatepy import LibreTranslateAPI
from support import toy

import bleuprint

PAIR = {"source": "de", "target": "en"}
GERMAN = "Der Hund sieht die Katze, und sie jagt sofort den kleinen Vogel."
FRENCH = "Le chien voit le chat, et il chasse aussitôt le petit oiseau dans la cour."


def test_the_client_from_pypi(start):
    server = start(api_key="secret")
    client = LibreTranslateAPI(server.url, "secret")
    assert client.translate("hund sieht katze", "de", "en") == "dog sees cat"
    assert client.languages() == [
        {"code": "de", "name": "German", "targets": ["en"]},
        {"code": "en", "name": "English", "targets": []},
    ]
    (found,) = client.detect(FRENCH)
    assert found["language"] == "fr" and 50 < found["confidence"] <= 100
    with pytest.raises(HTTPError, match="403"):
        LibreTranslateAPI(server.url, "wrong").translate("hund", "de", "en")


def test_it_gives_the_text_that_translate_gives(server, lstm_run):
    texts = [source for source, _ in toy.pairs(70, seed=5)]
    texts += [
        "",
        "  ",
        " hund mag katze\n\nvogel jagt fisch\n",
        "katze <b>jagt</b> vogel",
        "Hund mag katze. " * 40,
    ]
    assert server.translate(texts) == bleuprint.load(lstm_run.folder).translate(texts)


@pytest.mark.parametrize("way", ["json", "data", "params", "files"])
def test_parameters_come_in_any_way(server, way):
    values = {"q": "hund sieht katze", **PAIR, "format": "", "alternatives": "0", "api_key": ""}
    sent = {name: (None, value) for name, value in values.items()} if way == "files" else values
    assert server.post("/translate", **{way: sent}).json()["translatedText"] == "dog sees cat"


def test_a_form_may_hold_unescaped_utf_8(server):
    reply = server.post("/translate", data="q=½ €&source=de&target=en".encode()).json()
    assert reply["translatedText"] == "½ €"


def test_alternatives_are_the_next_hypotheses(server, lstm_run):
    (translation,) = bleuprint.load(lstm_run.folder).translations(["hund sieht katze"], n_best=3)
    best, *others = [hypothesis.text for hypothesis in translation.hypotheses]
    assert len(others) == 2
    reply = server.libre("hund sieht katze", alternatives=2).json()
    assert (reply["translatedText"], reply["alternatives"]) == (best, others)
    assert server.libre(["hund sieht katze"], alternatives=2).json()["alternatives"] == [others]


def test_ten_alternatives_leave_the_translation_as_it_is(server):
    texts = [source for source, _ in toy.pairs(6, seed=8) if "%s" not in source]
    reply = server.libre(texts, alternatives=10).json()
    assert reply["translatedText"] == server.translate(texts)
    for text, alternatives in zip(reply["translatedText"], reply["alternatives"], strict=True):
        assert len({text, *alternatives}) == 11


def test_a_model_of_release_1_keeps_line_breaks(start):
    server = start(Path(__file__).parents[1] / "fixtures/format-1/lstm-model")
    assert server.translate("hund sieht katze\nvogel jagt fisch\n").count("\n") == 2


def test_html(server):
    page = '<h1 class=a>hund sieht katze</h1>\n<p>vogel <a href="/x">jagt</a> fisch</p><script>hund</script>'
    expected = '<h1 class=a>dog sees cat</h1>\n<p>bird <a href="/x">chases</a> fish</p><script>hund</script>'
    assert server.translate(page, format="html") == expected


def test_the_language_pair_picks_the_model(server):
    for source, target, expected in [("DE", "en-US", "de"), ("fr-CA", "pt", "fr"), ("fr", "pb", "fr")]:
        assert server.libre("hund", source=source, target=target).ok
        assert server.service.models.require(source, target.replace("pb", "pt-BR")).source == expected
    assert {"code": "fr", "name": "French", "targets": ["pt", "pt-BR"]} in server.get("/languages").json()


def test_another_region_is_not_written_for_the_one_that_is_asked_for(server):
    assert server.libre("chat", source="fr", target="pt_BR").ok
    assert "has de to en, fr to pt-BR" in server.libre("chat", source="fr", target="pt-PT").json()["error"]


def test_with_auto_a_text_in_another_language_fails_no_other(server):
    english = "The dog sees the cat, and it chases the little bird at this very moment."
    assert server.translate(english, source="auto") == english
    reply = server.libre([english, "hund sieht katze", FRENCH], source="auto").json()
    assert reply["translatedText"] == [english, "dog sees cat", FRENCH]
    assert [found["language"] for found in reply["detectedLanguage"]] == ["en", "de", "fr"]
    assert reply["findings"][:2] == [[], []] and "French" in reply["findings"][2][0]["message"]


def test_auto_detects_among_the_models_and_refuses_another_language(
    start, run, other_model, server, tmp_path
):
    config = shutil.copytree(other_model, tmp_path / "french-english") / "bleuprint.json"
    config.write_text(config.read_text().replace("pt_BR", "en"))
    found = (
        start(run, config.parent).libre([GERMAN, FRENCH, GERMAN], source="auto").json()["detectedLanguage"]
    )
    assert [detection["language"] for detection in found] == ["de", "fr", "de"]
    assert "French" in server.libre(FRENCH, source="auto").json()["error"]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"json": PAIR}, "q is missing"),
        ({"json": {"q": 5, **PAIR}}, "q: "),
        ({"json": {"q": "a", "source": "en", "target": "ja"}}, "this server has de to en, fr to pt-BR"),
        ({"json": {"q": "a", "source": "../", "target": "en"}}, "source: this is not a language code"),
        ({"json": {"q": "a", **PAIR, "format": "docx"}}, "format"),
        ({"json": {"q": "a", **PAIR, "alternatives": 11}}, "alternatives"),
        ({"json": {"q": "a", **PAIR, "tone": "kind"}}, "tone is not supported"),
        ({"json": {"q": ["a"] * 1001, **PAIR}}, "1,000 texts"),
        ({"json": {"q": "a" * 100_001, **PAIR}}, "100,000 characters"),
        ({"json": {"q": "<" * 5001, **PAIR, "format": "html"}}, "5,000 tags"),
        ({"json": {"q": "\ud800", **PAIR}}, "not valid JSON"),
        ({"json": ["a"]}, "a JSON object"),
        ({"data": b'{"q": ' + b"[" * 5000}, "not valid JSON"),
        ({"data": b"q=%FF&source=de&target=en"}, "UTF-8"),
        ({"files": {"q": ("a.txt", "hund"), "s": ("b.txt", "dog")}}, "files"),
        ({"data": b"junk", "headers": {"Content-Type": "multipart/form-data; boundary=x"}}, ""),
    ],
)
def test_a_bad_request_gets_400_and_its_cause(server, request_, cause):
    response = server.post("/translate", **request_)
    assert response.status_code == 400
    assert cause in response.json()["error"]


def test_settings_health_and_description(server):
    settings = server.get("/frontend/settings").json()
    assert (settings["keyRequired"], settings["suggestions"], settings["charLimit"]) == (
        False,
        False,
        100_000,
    )
    assert server.get("/health").json() == {"status": "ok"}
    description = server.get("/openapi.json").json()
    assert {"/translate", "/v2/translate", "/MTRestService/TranslateJson"} <= set(description["paths"])
    assert "translatedText" in description["components"]["schemas"]["Translated"]["properties"]


def test_a_suggestion_is_learnt_by_the_run_and_used_at_once(start, run, server):
    assert server.libre("hund", "/suggest", s="hound").status_code == 403
    learning = start(suggestions=True)
    assert learning.translate("hund sieht katze") == "dog sees cat"
    assert learning.libre("hund sieht katze", "/suggest", s="a hound spots a cat").json() == {"success": True}
    assert learning.translate("hund sieht katze") == "a hound spots a cat"
    assert bleuprint.load(run).translate(["hund sieht katze"]) == ["a hound spots a cat"]
    assert [learning.libre("hund", "/suggest", s=text).status_code for text in (" ", "a" * 5001)] == [
        400,
        400,
    ]


def test_corrections_to_a_model_that_is_no_run_live_in_the_data_folder(start, run, other_model, tmp_path):
    before = sorted(run.rglob("*"))
    start(run / "model", suggestions=True, data_dir=tmp_path / "data").libre(
        "hund mag katze", "/suggest", s="no"
    )
    assert sorted(run.rglob("*")) == before
    again = start(run / "model", other_model, data_dir=tmp_path / "data")
    assert again.translate("hund mag katze") == "no"
    assert again.translate("hund mag katze", source="fr", target="pt") != "no"


def test_the_memory_and_the_glossary_are_those_of_translate(start, run, tmp_path):
    memory, glossary = tmp_path / "memory.tsv", tmp_path / "terms.tsv"
    memory.write_text("de\ten\nhund sieht katze\ta hound spots a cat\n")
    glossary.write_text("de\ten\nvogel\tfish\n")
    texts = ["hund sieht katze", "hund mag vogel"]
    expected = bleuprint.load(run, memory=memory, glossary=glossary).translate(texts)
    assert expected[0] == "a hound spots a cat" and "fish" in expected[1]
    assert start(memory=[str(memory)], glossary=[str(glossary)]).translate(texts) == expected
