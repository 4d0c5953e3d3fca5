import re
from collections import Counter
from contextlib import suppress
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bleuprint.formats.documents.blocks import TagRules
from bleuprint.formats.documents.document import Document, DocumentError
from bleuprint.formats.documents.html import read_html, read_page
from bleuprint.formats.documents.xml import read_xml

NONE = TagRules()


def shouted(document):
    """With all but the tags in capitals."""
    shout = lambda text: re.sub(r"(<[^<>]*>)|.", lambda found: found[1] or found[0].upper(), text)  # noqa: E731
    return document.assemble(list(map(shout, document.texts)))


@pytest.mark.parametrize(
    ("source", "texts", "expected"),
    [
        ("<p>a <b>b</b>\n   c</p>\n<p>d</p>", ["a <b>b</b> c", "d"], "<p>A <b>B</b> C</p>\n<p>D</p>"),
        ("<UL><li>a<li>b<br>c</UL>", ["a", "b", "c"], "<UL><li>A<li>B<br>C</UL>"),
        ("a &amp; b &lt; &ouml;", ["a & b < ö"], "A &amp; B &lt; Ö"),
        ("a <A HREF='x>y'>b</A>", ["a <inline1>b</inline1>"], "A <A HREF='x>y'>B</A>"),
        ("a <img src=x> <!-- b -->c", ["a <inline1/> <inline2/>c"], "A <img src=x> <!-- b -->C"),
        (
            'a <span translate="no">b <i>c</i></span>',
            ["a <inline1/>"],
            'A <span translate="no">b <i>c</i></span>',
        ),
        ("<script>if (a<b) c</script><pre>a</pre>b <code>c</code>", ["b <inline1/>"], None),
        ("<!DOCTYPE html><title>a</title>", ["a"], "<!DOCTYPE html><title>A</title>"),
        ("<a href=x><div>a</div>b</a>", ["a", "b"], "<a href=x><div>A</div>B</a>"),
        ("<b>a <i>b</b> c</i>", ["<b>a <inline1/>b</b> c<inline2/>"], "<b>A <i>B</b> C</i>"),
        ("<b>a</b> &lt;b&gt;", ["<inline1>a</inline1> <b>"], "<b>A</b> &lt;b&gt;"),
        ("&lt;inline1/&gt; <img>", ["<inline1/> <inline2/>"], "&lt;inline1/&gt; <img>"),
        ("<p> </p>&nbsp;", [], "<p> </p>&nbsp;"),
    ],
)
def test_html(source, texts, expected):
    document = read_html(source, NONE)
    assert document.texts == texts
    assert shouted(document) == (expected or source.replace("b <code>", "B <code>"))


@pytest.mark.parametrize(
    ("source", "rules", "texts"),
    [
        ('a <x id="3"></x> b', TagRules(ignored={"x"}), ["a <inline1/> b"]),
        ("a <keep>b <i>c</i></keep>", TagRules(ignored={"keep"}), ["a <inline1/>"]),
        (
            '<?xml version="1.0"?>\n<d><t>a</t>\n<p>b <g id="1">c</g></p></d>',
            NONE,
            ["a", 'b <g id="1">c</g>'],
        ),
        ("<p>a</p><p>b</p>", TagRules(non_splitting={"p"}), ["<p>a</p><p>b</p>"]),
        (
            "<p>a</p><q>b</q><q>c</q>",
            TagRules(splitting={"p"}, detect_outline=False),
            ["a", "<q>b</q><q>c</q>"],
        ),
        ("a<br/>b <Ü>c</Ü>", TagRules(splitting={"br"}), ["a", "b <inline1>c</inline1>"]),
    ],
)
def test_xml(source, rules, texts):
    document = read_xml(source, rules)
    assert document.texts == texts
    assert document.assemble(texts) == source


def test_xml_reads_references_and_cdata_as_text():
    assert shouted(read_xml("it&#x27;s <![CDATA[a & b]]>", NONE)) == "IT'S A &amp; B"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY e "text">]><a>&e;</a>', "a DOCTYPE is not read"),
        ("a &e;", "undefined entity"),
        ("a\n<b>c", "line 2: mismatched tag"),
        ("a</root><root>b", "junk"),
    ],
)
def test_xml_that_is_malformed_or_has_entities_is_refused(source, cause):
    with pytest.raises(DocumentError, match=cause):
        read_xml(source, NONE)


@pytest.mark.parametrize("unfinished", ["<a ", '<a b="', "<!--", "</"])
def test_html_whose_tags_never_end_is_refused(unfinished):
    with pytest.raises(DocumentError, match="line 2: a tag never ends"):
        read_html("a\n" + unfinished * 3, NONE)


def test_html_expands_no_entity_of_its_own():
    assert "text" not in "".join(read_html('<!DOCTYPE a [<!ENTITY e "text">]><p>a &e;</p>', NONE).texts)


@given(st.lists(st.sampled_from(["<b>", "</b>", "<i>", "</i>", "<br/>", "<u>", "x", "&", "<"]), max_size=9))
def test_whatever_the_model_writes_the_xml_is_well_formed_and_has_its_tags(written):
    output = read_xml("a <b>b</b> <i>c</i><br/>", NONE).assemble(["".join(written)])
    assert Counter(tag.tag for tag in ElementTree.fromstring(f"<r>{output}</r>").iter()) == Counter(
        ["r", "b", "i", "br"]
    )


@given(
    st.lists(
        st.sampled_from(
            [*"<>/ '\"=", "<b>", "</b>", "<p>", "<!--", "-->", "</>", "<code>", "</code>", "\r\n"]
        )
    )
)
def test_html_without_words_comes_back_as_it_was(pieces):
    with suppress(DocumentError):
        document = read_html(source := "".join(pieces), NONE)
        assert document.texts or document.assemble([]) == source


def test_a_page_has_the_attributes_that_people_read_translated_and_names_its_language():
    page = (
        "<html lang={}><meta name=description content={}><meta name=viewport content=wide>"
        "<p title={}>{} <img src=a.png alt={}><img translate=no alt=logo><input type=submit name=go value=go>"
    )
    document = read_page(page.format("en", "about", "'a &amp; b'", "see", '"a &amp; b"'), "en", "French")
    assert document.texts == ["see <inline1/><inline2/><inline3/>", "about", "a & b"]
    both = '"&quot;c&quot; &amp; d"'
    assert document.assemble(["voir <inline1/><inline2/><inline3/>", "sur", '"c" & d']) == page.format(
        '"fr"', '"sur"', both, "voir", both
    )


def test_lines():
    document = Document.plain("a\r\n\n  b c \nd")
    assert shouted(document.line_by_line()) == "A\r\n\n  B C \nD"
    assert (document.line_by_line().texts, document.without_line_breaks().texts) == (
        ["a", "b c", "d"],
        ["a b c d"],
    )
