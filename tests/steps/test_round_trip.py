from hypothesis import given, settings
from hypothesis import strategies as st
from support.steps import shown, trained_on, translated, translation

from bleuprint.checks import check
from bleuprint.steps import default_steps

WORDS = [
    "word",
    "Open",
    "file",
    "NOW",
    "the",
    "über",
    "語",
    "25",
    "7",
    "Z1",
    "x5",
    "R&D",
    "snake_case",
    "&Save",
]
MARKUP = [
    *[
        "%s",
        "%1",
        "%(n)d",
        "%2$s",
        "%.*s",
        "%lu",
        "%%",
        "{name}",
        "{count}",
        "{{ limit }}",
        "${x}",
        "$(ARG1)",
    ],
    *["<b>", "</b>", "<i>", "</i>", "<br/>", "<!-- c -->", "**", "[", "](a/b.md)", "`make all`", "&amp;"],
    *["https://example.org/a?b=c", "C:\\Users\\me", "/etc/hosts", "--dry-run", "🎉", "~", "\\", "{", "<"],
]
SPACING = [
    " ",
    " ",
    " ",
    " ",
    ", ",
    ". ",
    "! ",
    ": ",
    "...",
    "…",
    "\n",
    "\n\n",
    "   ",
    "\t",
    "- ",
    '"',
    "\u00a0",
]
texts = st.lists(st.sampled_from(WORDS * 2 + MARKUP + SPACING * 2), max_size=14).map("".join)


@settings(max_examples=400)
@given(texts)
def test_restore_undoes_prepare_under_a_model_that_copies(text):
    assert translated(text, lambda part: part, "en") == text


@settings(max_examples=400)
@given(texts)
def test_a_model_that_changes_only_words_leaves_no_fault_in_the_markup(text):
    output = translated(text, lambda part: part.replace("word", "term").replace("file", "page"), "en")
    faults = {finding.kind for finding in check(text, output, "en", "en")}
    assert not faults & {"placeholders", "tags", "characters"}, output


@settings(max_examples=200)
@given(texts)
def test_training_on_a_copy_teaches_copying_what_translation_shows(text):
    pairs = trained_on(text, text, "en")
    assert all(source.split() == target.split() for source, target in pairs)
    if "<" not in text and "*" not in text and "[" not in text:  # tags may fall back
        assert set(shown(text, "en")) <= {source for source, _ in pairs}


@settings(max_examples=200)
@given(texts)
def test_whatever_a_model_loses_is_put_back_or_found(text):
    result = translation(text, lambda part: "mot", "fr")
    faults = {finding.kind for finding in check(text, result.text, "en", "fr")}
    assert "pieced" in result.flags or not faults & {"placeholders", "addresses"}, result.text


def test_a_summarizer_reads_its_source_as_it_is():
    text = "WE PROPOSE <b>{x}</b>. It works:\nsee https://example.org and R&D_1..."
    names = default_steps(translates=False, whole=True)
    assert translated(text, {text: "A summary"}, names=names) == "A summary"
    assert trained_on(text, "A summary", names=names) == [(text, "A summary")]
    assert translated(" ", {}, names=names) == " "


def test_a_model_without_languages_keeps_its_own_case_and_sentences():
    names = default_steps(translates=False, whole=False)
    assert translated("IT FAILED. SEE %s:", {"IT FAILED. SEE Z1:": "See Z1"}, names=names) == "See %s"
