import pytest
from support.steps import shown, trained_on, translated

from bleuprint.checks import check

FILES = "There {n, plural, one {is # file} other {are # files}} here."


def test_each_branch_is_a_whole_sentence():
    table = {"There is 1 file here.": "Il y a 1 fichier.", "There are 25 files here.": "Il y a 25 fichiers."}
    assert translated(FILES, table) == "{n, plural, one {Il y a # fichier.} other {Il y a # fichiers.}}"


@pytest.mark.parametrize(
    ("language", "restored"),
    [
        ("ru", "{n, plural, one {# file} few {# files} many {# files} other {# files}}"),
        ("ja", "{n, plural, other {# files}}"),
        (
            "ar",
            "{n, plural, zero {# files} one {# file} two {# files} few {# files} many {# files} other {# files}}",
        ),
        (None, "{n, plural, one {# file} other {# files}}"),
    ],
)
def test_the_categories_are_the_target_languages(language, restored):
    assert translated("{n, plural, one {# file} other {# files}}", lambda part: part, language) == restored


def test_each_category_is_shown_a_number_of_its_own():
    table = {"1 file": "1 файл", "32 files": "32 файла", "25 files": "25 файлов", "22 files": "22 файла"}
    assert translated("{n, plural, one {# file} other {# files}}", table, "ru") == (
        "{n, plural, one {# файл} few {# файла} many {# файлов} other {# файла}}"
    )


def test_a_spelt_out_one_does_not_stand_for_twenty_one():
    output = translated("{n, plural, one {A file} other {# files}}", lambda part: part, "ru")
    assert output.startswith("{n, plural, =1 {A file} one {# files} few")


@pytest.mark.parametrize(
    ("text", "restored"),
    [
        (
            "{a, plural, one {# cat} other {# cats}} and {b, plural, =0 {no dog} other {# dogs}}",
            "{a, plural, one {{b, plural, =0 {{a, number} cat and no dog} one {{a, number} cat and # dogs} "
            "other {{a, number} cat and # dogs}}} other {{b, plural, =0 {{a, number} cats and no dog} "
            "one {{a, number} cats and # dogs} other {{a, number} cats and # dogs}}}}",
        ),
        (
            "Hi {name}. {n, plural, one {# cat} other {# cats}} of {g, select, f {hers} other {his}}",
            "Hi {name}. {g, select, f {{n, plural, one {# cat of hers} other {# cats of hers}}} "
            "other {{n, plural, one {# cat of his} other {# cats of his}}}}",
        ),
        (
            "{n, plural, offset:1 =0 {Nobody} =1 {{who}} one {{who} and # guest} other {{who} and # guests}}",
            None,
        ),
        ("{n, plural, one {It''s '{'#'}'} other {They''re <b>#</b>}}", None),
        ("Item #{n, plural, one {x} other {y}}", "{n, plural, one {Item '#'x} other {Item '#'y}}"),
        ("{s, select, A {Over} B {At}} it", "{s, select, A {Over it} B {At it}}"),
        ("{n, selectordinal, one {#st} two {#nd} few {#rd} other {#th}}", None),
    ],
)
def test_under_a_model_that_copies_the_message_says_the_same(text, restored):
    output = translated(text, lambda part: part, "en")
    assert output == (restored or text)
    assert not check(text, output, "en", "en")


def test_the_edges_stay_outside_and_each_branch_has_its_accelerator():
    text = "\n&Delete {n, plural, one { file } other { files }}now\n"
    output = translated(text, lambda part: part.replace("Delete", "Drop"))
    assert output == "\n{n, plural, one {&Drop file now} other {&Drop files now}}\n"
    assert not check(text, output)


def test_an_apostrophe_does_not_quote_what_follows():
    table = {"Of 1 cat": "D'1 chat d'", "Of 25 cats": "L'un des 25"}
    output = translated("{n, plural, one {Of # cat} other {Of # cats}}", table)
    assert output == "{n, plural, one {D’# chat d''} other {L'un des #}}"


@pytest.mark.parametrize(
    "text", ["{n, plural, one {# cat}}", "{n, plural, other {# cats}", "{n, plural, other {a}} " * 2 + "}"]
)
def test_a_broken_message_is_left_as_it_is_and_reported(text):
    assert translated(text, {}) == text
    assert "icu" in [finding.kind for finding in check(text, text, "en", "fr")]


def test_a_gettext_form_is_shown_its_number():
    assert shown("%d file in %s", count=1) == ["1 file in Z1"]
    assert shown("%d of %d files", count=3) == ["25 of 3 files"]
    assert translated("%d files", {"3 files": "3 файла"}, count=3) == "%d файла"


def test_training_pairs_the_branches():
    assert trained_on(FILES, "Il y a {n, plural, one {# fichier} other {# fichiers}}.") == [
        ("There is 1 file here.", "Il y a 1 fichier."),
        ("There are 25 files here.", "Il y a 25 fichiers."),
    ]
