import pytest

QUERY = {
    "tokenCode": "0",
    "input": "hund sieht katze",
    "srcLangCode": "de",
    "trgLangCode": "en",
    "modelTag": "",
}


@pytest.mark.parametrize("prefix", ["/MTRestService", "/MtRestService"])
def test_the_calls_of_the_plug_ins(server, prefix):
    def get(name, *parameters):
        query = {name: QUERY[name] for name in ("tokenCode", *parameters)}
        return server.get(
            f"{prefix}/{name}", params=query, headers={"Content-Type": "application/json"}
        ).json()

    reply = get("TranslateJson", *QUERY)
    assert reply["translation"] == "".join(reply["SegmentedTranslation"]) == "dog sees cat"
    assert get("ListSupportedLanguagePairs") == ["de-en", "fr-pt"]
    assert get("GetLanguagePairModelTags", "srcLangCode", "trgLangCode") == []
    assert "de to en" in get("CheckModelStatus", "srcLangCode", "trgLangCode", "modelTag")


@pytest.mark.parametrize("tag", ['""', "law"], ids=["as memoQ sends it", "unknown"])
def test_any_model_tag_means_the_main_model(server, tag):
    reply = server.get("/MtRestService/TranslateJson", params=QUERY | {"modelTag": tag}).json()
    assert reply["translation"] == "dog sees cat"


def test_an_error_names_its_cause(server):
    response = server.get("/MTRestService/TranslateJson", params=QUERY | {"trgLangCode": "fi"})
    assert (response.status_code, "de to fi" in response.json()["Message"]) == (400, True)


def test_a_server_with_a_key_refuses_them(start):
    response = start(api_key="secret").get(
        "/MTRestService/TranslateJson", params=QUERY | {"tokenCode": "secret"}
    )
    assert (response.status_code, "without one" in response.json()["Message"]) == (403, True)
