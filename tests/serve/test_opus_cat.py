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


@pytest.mark.parametrize(
    ("change", "cause"), [({"trgLangCode": "fi"}, "de to fi"), ({"modelTag": "law"}, "modelTag")]
)
def test_errors(server, change, cause):
    response = server.get("/MTRestService/TranslateJson", params=QUERY | change)
    assert (response.status_code, cause in response.json()["Message"]) == (400, True)


def test_a_server_with_a_key_refuses_them(start):
    response = start(api_key="secret").get(
        "/MTRestService/TranslateJson", params=QUERY | {"tokenCode": "secret"}
    )
    assert (response.status_code, "without one" in response.json()["Message"]) == (403, True)
