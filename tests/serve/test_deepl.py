"""Through DeepL's own package, wherever it can send the request."""

import sqlite3

import deepl
import pytest
from deepl.api_data import MultilingualGlossaryDictionaryEntries as Entries

from bleuprint.errors import InputError
from bleuprint.serve import glossaries

PAIR = {"source_lang": "DE", "target_lang": "EN-US"}


@pytest.fixture
def client(server):
    return server.deepl()


def test_text(client):
    results = client.translate_text(["hund sieht katze", "vogel jagt fisch"], target_lang="EN-GB")
    assert [(result.text, result.detected_source_lang, result.billed_characters) for result in results] == [
        ("dog sees cat", "DE", 16),
        ("bird chases fish", "DE", 16),
    ]
    before = client.get_usage().character.count
    client.translate_text("hund", **PAIR, formality="prefer_more", preserve_formatting=True)
    assert client.get_usage().character.count == before + 4
    assert not client.get_usage().any_limit_reached


def test_languages_are_those_that_the_client_lets_one_ask_for(client):
    assert [language.code for language in client.get_source_languages()] == ["DE", "FR"]
    assert {"EN-GB", "EN-US", "PT-BR"} <= {language.code for language in client.get_target_languages()}
    pairs = [(pair.source_lang, pair.target_lang) for pair in client.get_glossary_languages()]
    assert pairs == [("de", "en"), ("fr", "pt")]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("hund <keep>katze</keep> sieht vogel", {"ignore_tags": "keep"}, "dog <keep>katze</keep> sees bird"),
        ("<a>hund sieht katze</a><a>vogel jagt fisch</a>", {}, "<a>dog sees cat</a><a>bird chases fish</a>"),
        ("<p>hund <b>sieht</b> katze</p>", {"tag_handling": "html"}, "<p>dog <b>sees</b> cat</p>"),
        ("hund sieht katze\nvogel jagt fisch", {"split_sentences": "1"}, "dog sees cat\nbird chases fish"),
        ("hund sieht\nkatze", {"split_sentences": "0"}, "dog sees cat"),
    ],
)
def test_tags_and_lines(client, text, options, expected):
    assert client.translate_text(text, **PAIR, **{"tag_handling": "xml"} | options).text == expected


@pytest.mark.parametrize(
    "options",
    [
        {"context": "a zoo"},
        {"enable_beta_languages": True},
        {"model_type": "quality_optimized"},
        {"split_sentences": "0"},
        {"custom_instructions": [], "style_id": "", "glossary_ids": [], "model_type": "", "ignore_tags": ""},
    ],
    ids=lambda options: next(iter(options)),
)
def test_hints_and_empty_options_change_nothing(server, options):
    values = {"text": ["Hund sieht katze. Vogel jagt fisch."], **PAIR}
    hinted, plain = (server.post("/v2/translate", json=sent) for sent in (values | options, values))
    assert (hinted.status_code, hinted.json()) == (200, plain.json())


def test_v3_languages_have_a_status_and_features(server):
    german, *_ = server.get("/v3/languages", params={"resource": "translate_text"}).json()
    assert (german["lang"], german["status"]) == ("de", "stable")
    assert german["features"]["tag_handling"] == german["features"]["glossary"] == {"status": "stable"}
    resources = server.get("/v3/languages/resources").json()
    assert [feature["name"] for feature in resources[0]["features"]] == list(german["features"])


def test_a_form_with_repeated_texts_and_lower_case_codes(server):
    form = {"text": ["hund sieht katze", "vogel jagt fisch"], "target_lang": "en", "formality": "default"}
    reply = server.post("/v2/translate", data=form | {"tag_handling": "xml", "ignore_tags": "x,y"}).json()
    assert [translation["text"] for translation in reply["translations"]] == [
        "dog sees cat",
        "bird chases fish",
    ]


@pytest.mark.parametrize(
    ("text", "options", "status", "cause"),
    [
        ("hund", {"target_lang": "JA"}, 400, "no model here translates DE to JA"),
        ("hund", {"formality": "more"}, 400, "formality"),
        ("hund", {"custom_instructions": ["Be brief"]}, 400, "custom_instructions is not supported"),
        ("hund", {"ignore_tags": "x"}, 400, "ignore_tags needs tag_handling"),
        ("<b>hund", {"tag_handling": "xml"}, 400, "mismatched tag"),
        ("hund", {"glossary": "none"}, 404, "no glossary"),
        ("hund " * 30_000, {}, 413, "128 KiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors(client, text, options, status, cause):
    with pytest.raises(deepl.DeepLException, match=cause) as raised:
        client.translate_text(text, **PAIR | options)
    assert raised.value.http_status_code == status


def test_the_key(start):
    server = start(api_key="secret")
    assert server.deepl("secret").translate_text("hund sieht katze", **PAIR).text == "dog sees cat"
    assert server.post("/v2/languages", data={"auth_key": "secret"}).ok
    for call in (deepl.DeepLClient.get_usage, deepl.DeepLClient.list_glossaries):
        with pytest.raises(deepl.AuthorizationException):
            call(server.deepl("secre"))


def test_a_glossary_steers_its_own_requests_and_outlives_the_server(start):
    made = start().deepl().create_glossary("zoo", "DE", "EN-US", {"vogel": "fish", 'der "hund"': "dög"})
    client = start().deepl()
    (glossary,) = client.list_glossaries()
    assert (glossary.glossary_id, glossary.name, glossary.entry_count) == (made.glossary_id, "zoo", 2)
    assert client.get_glossary(made.glossary_id).creation_time == made.creation_time
    assert client.get_glossary_entries(glossary) == {"vogel": "fish", 'der "hund"': "dög"}
    assert "fish" in client.translate_text("hund mag vogel", **PAIR, glossary=glossary).text
    assert client.translate_text("hund mag vogel", **PAIR).text == "dog likes bird"
    client.delete_glossary(glossary)
    for call in (client.get_glossary_entries, client.delete_glossary):
        with pytest.raises(deepl.GlossaryNotFoundException):
            call(glossary)


def test_glossaries_with_several_language_pairs(client):
    def entries():
        return client.get_multilingual_glossary_entries(glossary, "de", "en").dictionaries[0].entries

    dictionaries = [Entries("de", "en", {"vogel": "fish"}), Entries("fr", "pt", {"chat": "gato"})]
    glossary = client.create_multilingual_glossary("zoo", dictionaries)
    client.update_multilingual_glossary_dictionary(glossary, Entries("de", "en", {"hund": "cat"}))
    assert entries() == "vogel\tfish\nhund\tcat"
    assert "fish" in client.translate_text("hund mag vogel", **PAIR, glossary=glossary).text
    client.replace_multilingual_glossary_dictionary(glossary, Entries("de", "en", {"alt": "old"}))
    assert entries() == "alt\told"
    assert client.translate_text("hund mag vogel", **PAIR, glossary=glossary).text == "dog likes bird"
    client.delete_multilingual_glossary_dictionary(glossary, source_lang="de", target_lang="en")
    with pytest.raises(deepl.DeepLException, match="no entries for de to en"):
        client.translate_text("hund", **PAIR, glossary=glossary)
    client.delete_multilingual_glossary(glossary)
    assert client.list_multilingual_glossaries() == []


def test_a_v3_glossary_from_a_form_as_the_clients_for_node_java_and_dotnet_send_it(server, client):
    form = {"name": "zoo"}
    for at, (source, target) in enumerate([("de", "en"), ("fr", "pt")]):
        fields = {
            "source_lang": source,
            "target_lang": target,
            "entries": "vogel\tfish",
            "entries_format": "tsv",
        }
        form |= {f"dictionaries[{at}].{name}": value for name, value in fields.items()}
    glossary = server.post("/v3/glossaries", data=form).json()
    assert [one["target_lang"] for one in glossary["dictionaries"]] == ["en", "pt"]
    client.delete_glossary(glossary["glossary_id"])


def test_of_several_glossaries_the_earlier_wins(client):
    terms = [{"vogel": "fish"}, {"vogel": "red", "hund": "cat"}]
    glossaries = [client.create_glossary("zoo", "de", "en", entries) for entries in terms]
    words = client.translate_text("hund mag vogel", **PAIR, glossary_ids=glossaries).text.split()
    assert {"cat", "fish"} <= set(words) and "red" not in words
    for glossary in glossaries:
        client.delete_glossary(glossary)


def test_a_glossary_from_csv(client):
    glossary = client.create_glossary_from_csv("zoo", "de", "en", '"a, b",c\r\nd,e,de,en\r\nf,g,en,ja\r\n')
    assert client.get_glossary_entries(glossary) == {"a, b": "c", "d": "e"}
    client.delete_glossary(glossary)


@pytest.mark.parametrize(
    ("changes", "status", "cause"),
    [
        ({"entries": "a\tb\nc"}, 400, "line 2: an entry is a source and a target"),
        ({"entries": "a\tb\na\tc"}, 400, "line 2: this source has an entry already"),
        ({"entries": '"a,b', "entries_format": "csv"}, 400, "line 1"),
        ({"entries": ""}, 400, "no entries"),
        ({"entries": "a\t" + "b" * 501}, 400, "500 characters"),
        ({"entries": "\n".join(f"{number}\tb" for number in range(20_001))}, 413, "20,000 entries"),
        ({"target_lang": "ja"}, 400, "de to ja"),
    ],
)
def test_a_bad_glossary_is_refused(server, changes, status, cause):
    values = {"name": "zoo", "source_lang": "de", "target_lang": "en", "entries": "a\tb"}
    response = server.post("/v2/glossaries", json=values | changes)
    assert (response.status_code, cause in response.json()["message"]) == (status, True)
    assert server.get("/v2/glossaries").json() == {"glossaries": []}


def test_the_store_has_a_limit_and_a_format(start, monkeypatch, tmp_path):
    monkeypatch.setattr(glossaries, "MAX_GLOSSARIES", 1)
    client = start(data_dir=tmp_path).deepl()
    client.create_glossary("first", "de", "en", {"a": "b"})
    with pytest.raises(deepl.DeepLException, match="limit of 1 glossaries"):
        client.create_glossary("second", "de", "en", {"a": "b"})
    sqlite3.connect(tmp_path / "glossaries.sqlite").execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(InputError, match="has format 2"):
        start(data_dir=tmp_path)
