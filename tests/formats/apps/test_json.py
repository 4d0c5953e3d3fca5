import json

import pytest
from support.apps import catalog_of, filled, states

from bleuprint.errors import InputError
from bleuprint.formats.catalogs.entries import Edit


def test_new_entries_go_where_the_source_has_them_in_the_files_style(tmp_path):
    source = '{"a": "A", "menu": {"b": "B", "c": "C", "d": "D"}, "new": {"e": "E"}, "size": 3}'
    target = '{\r\n\t"menu" : {\r\n\t\t"d" : "",\r\n\t\t"b" : "\\u00e9"\r\n\t},\r\n\t"old" : "x"\r\n}'
    catalog = catalog_of(tmp_path, "en.json", source, target)
    assert states(catalog) == {
        **dict.fromkeys(["a", "menu.c", "menu.d", "new.e"], "missing"),
        "menu.b": "approved",
        "size": "untranslatable",
        "old": "orphaned",
    }
    assert filled(catalog, lambda text: f"{text}é").decode().split("\r\n") == [
        "{",
        '\t"a" : "A\\u00e9",',
        '\t"menu" : {',
        '\t\t"d" : "D\\u00e9",',
        '\t\t"b" : "\\u00e9",',
        '\t\t"c" : "C\\u00e9"',
        "\t},",
        '\t"new" : {',
        '\t\t"e" : "E\\u00e9"',
        "\t},",
        '\t"old" : "x"',
        "}",
    ]


@pytest.mark.parametrize("target", [None, "", "{}\n", '{\n    "menu": {}\n}\n'])
def test_a_new_or_empty_file_is_indented_as_the_source_and_is_utf_8(tmp_path, target):
    source = '{\n    "menu": {\n        "a": "A"\n    }\n}\n'
    assert filled(catalog_of(tmp_path, "en.json", source, target)).decode() == source.replace('"A"', '"«A»"')


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("ja", {"other": "{{count}} files"}),
        ("de", {"one": "One file", "other": "{{count}} files"}),
        ("ru", dict.fromkeys(["one", "few", "many", "other"], "{{count}} files")),
    ],
)
def test_plural_keys_are_those_of_the_target_language(tmp_path, language, expected):
    source = '{"file_one": "One file", "file_other": "{{count}} files"}'
    result = json.loads(filled(catalog_of(tmp_path, "en.json", source, None, language), str))
    assert list(result.items()) == [(f"file_{name}", text) for name, text in expected.items()]


def test_a_plural_is_incomplete_only_without_a_form_that_everyday_numbers_take(tmp_path):
    source, target = '{"n_one": "1", "n_other": "{{count}}"}', '{"n_one": "a", "n_other": "b"}'
    assert states(catalog_of(tmp_path, "en.json", source, target, "fr")) == {"n": "approved"}
    result = filled(catalog_of(tmp_path, "en.json", source, target, "pl"), str)
    assert list(json.loads(result).values()) == ["a", "{{count}}", "{{count}}", "b"]


def test_keys_that_only_end_like_plural_keys_are_plain(tmp_path):
    source = {"arrow_one": "One", "arrow_many": "Many", "kind_other": "Other"}
    assert list(states(catalog_of(tmp_path, "en.json", json.dumps(source), None, "ru"))) == list(source)


def test_ordinals_zero_and_the_keys_of_older_versions(tmp_path):
    source = {
        "rank_ordinal_one": "{{count}}st",
        "rank_ordinal_two": "{{count}}nd",
        "rank_ordinal_other": "{{count}}th",
        "mail_zero": "No mail",
        "mail_other": "{{count}} mails",
        "file": "{{count}} file",
        "file_plural": "{{count}} files",
    }
    result = json.loads(filled(catalog_of(tmp_path, "en.json", json.dumps(source), None, "ru"), str))
    assert result["mail_zero"] == "No mail"
    assert [key for key in result if "mail" not in key] == [
        "rank_ordinal_other",
        "file_0",
        "file_1",
        "file_2",
    ]


def test_a_list_is_written_whole_and_one_of_another_length_is_stale(tmp_path):
    source = '{"days": [null, "Mon", {"name": "Tue", "n": 2}], "sizes": ["S", "M"], "x": "X"}'
    catalog = catalog_of(tmp_path, "en.json", source, '{"sizes": ["P"], "x": "x"}')
    assert states(catalog) == {"days": "missing", "sizes": "stale", "x": "approved"}
    days = [None, "«Mon»", {"name": "«Tue»", "n": 2}]
    assert json.loads(filled(catalog)) == {"days": days, "sizes": ["P"], "x": "x"}


def test_a_value_of_another_kind_is_never_overwritten(tmp_path):
    target = '{"a": "texte", "b": {"c": "texte"}, "l": {"c": "texte"}}'
    catalog = catalog_of(tmp_path, "en.json", '{"a": {"x": "X"}, "b": "B", "l": ["L"]}', target)
    assert filled(catalog).decode() == target
    assert [key for key, state in states(catalog).items() if state == "orphaned"] == ["a", "b.c", "l.c"]


def test_only_the_messages_of_a_browser_extension_are_translated(tmp_path):
    entry = {"message": "Hi $WHO$", "description": "Greets", "placeholders": {"who": {"content": "$1"}}}
    result = filled(catalog_of(tmp_path, "messages.json", json.dumps({"hi": entry})))
    assert json.loads(result) == {"hi": entry | {"message": "«Hi $WHO$»"}}


def test_arb_names_its_language_and_leaves_descriptions_to_the_source(tmp_path):
    source = (
        '{\n  "@@locale": "en",\n  "a": "A",\n  "@a": {"description": "An a"},\n  "b": "B",\n  "c": "C"\n}'
    )
    result = filled(catalog_of(tmp_path, "intl_en.arb", source, None, "pt-BR"), str)
    assert result == b'{\n  "@@locale": "pt_BR",\n  "a": "A",\n  "b": "B",\n  "c": "C"\n}\n'
    catalog = catalog_of(
        tmp_path, "intl_en.arb", source, '{"@@locale": "fr", "b": "b", "@b": {"x": "y"}}', None
    )
    assert (catalog.languages, list(states(catalog))) == (("en", "fr"), ["a", "b", "c"])
    assert list(json.loads(filled(catalog))) == ["@@locale", "a", "b", "@b", "c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": "A",\n"b": B}', "en.json:2: this is not valid JSON"),
        ('{\n"a": "A"}\n{"a": "B"}', "not one object"),
        ('{"a":' * 60 + '"A"' + "}" * 60, "nested over 50 levels"),
        ('{"a":' * 100_000, "nested over 50 levels"),
    ],
    ids=["broken", "lines", "deep", "very deep"],
)
def test_what_is_no_catalog_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        catalog_of(tmp_path, "en.json", content)


def unit(value, state="translated"):
    return {"stringUnit": {"state": state, "value": value}}


def varied(kind, state="translated", **texts):
    return {"variations": {kind: {name: unit(text, state) for name, text in texts.items()}}}


def xcstrings(strings):
    content = {"sourceLanguage": "en", "strings": strings, "version": "1.0"}
    return json.dumps(content, ensure_ascii=False, indent=2, separators=(",", " : "), sort_keys=True)


def test_xcstrings_gets_drafts_in_xcodes_order_and_style(tmp_path):
    count = {"argNum": 1, "formatSpecifier": "lld"}
    strings = {
        "Open": {},
        "Close": {"comment": "c", "localizations": {"de": unit("Zu"), "zh-Hans": unit("关")}},
        "files": {"localizations": {"en": varied("plural", one="%lld file", other="%lld files")}},
        "tap": {"localizations": {"en": varied("device", mac="Click", other="Tap")}},
        "left": {
            "localizations": {
                "en": unit("%#@n@ left")
                | {"substitutions": {"n": count | varied("plural", other="%arg days")}}
            }
        },
        "Name": {"shouldTranslate": False},
    }
    result = filled(catalog_of(tmp_path, "a.xcstrings", xcstrings(strings), None, "pl"), str)
    draft, many = "needs_review", ["few", "many", "other"]
    days = varied("plural", draft, **dict.fromkeys(["one", *many], "%arg days"))
    for key, localization in {
        "Open": unit("Open", draft),
        "Close": unit("Close", draft),
        "files": varied("plural", draft, one="%lld file", **dict.fromkeys(many, "%lld files")),
        "tap": varied("device", draft, mac="Click", other="Tap"),
        "left": unit("%#@n@ left", draft) | {"substitutions": {"n": count | days}},
    }.items():
        strings[key].setdefault("localizations", {})["pl"] = localization
    assert result.decode() == xcstrings(strings)


def test_xcstrings_states_and_approval(tmp_path):
    localizations = {
        "done": unit("fait"),
        "draft": unit("brouillon", "needs_review"),
        "copied": unit("copied", "new"),
        "%lld cats": varied("plural", one="%lld chat", other="%lld chats"),
        "gone": unit("parti"),
    }
    strings = {key: {"localizations": {"fr": value}} for key, value in localizations.items()}
    strings["gone"]["extractionState"] = "stale"
    catalog = catalog_of(tmp_path, "a.xcstrings", xcstrings(strings), None, "fr-FR")
    assert catalog.languages == ("en", "fr")
    expected = {"done": "approved", "draft": "unreviewed", "copied": "missing", "%lld cats": "approved"}
    assert states(catalog) == expected | {"gone": "orphaned"}
    result = catalog.write({"draft": Edit(approves=True)})
    assert result.decode() == xcstrings(strings).replace("needs_review", "translated")
    assert catalog_of(tmp_path, "a.xcstrings", xcstrings(strings), None, "fr-CA").languages[1] == "fr-CA"


def test_xcstrings_is_merged_into_an_existing_one(tmp_path):
    source = {"new": {}, "a": {"localizations": {"en": unit("Changed")}}}
    target = {"a": {"localizations": {"en": unit("A"), "fr": unit("à")}}}
    catalog = catalog_of(tmp_path, "a.xcstrings", xcstrings(source), xcstrings(target))
    assert states(catalog) == {"a": "stale", "new": "missing"}
    added = {"new": {"localizations": {"fr": unit("«new»", "needs_review")}}}
    assert filled(catalog).decode() == xcstrings(target | added)


def test_a_storyboards_source_is_in_its_comment(tmp_path):
    comment = 'Class = "NSMenuItem"; title = "Open \\"it\\""; ObjectID = "1tx-W0-xDw";'
    content = json.dumps({"sourceLanguage": "en", "strings": {"1tx-W0-xDw.title": {"comment": comment}}})
    assert catalog_of(tmp_path, "Main.xcstrings", content).entries[0].sources == ('Open "it"',)
