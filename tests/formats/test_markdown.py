import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bleuprint.formats.documents.markdown import read_markdown

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PAGE = """\
---
title: Getting started
---
# First steps

See the [first steps](#first-steps "here") and the [manual]. The *tool* does
not run `rm -r` ![an icon](a.png).

| Option | Meaning |
|---|---|
| `a\\|b` | Skip the checks |

> [!NOTE]
> - [x] Keep a backup.[^1]

    make install

```sh
echo no
```

<p align="center">Made <b>here</b></p>

[^1]: A short note.
[^2]: One more note.

[manual]: https://example.org/manual
"""


def shouted(source):
    document = read_markdown(source)
    shout = lambda text: re.sub(r"(<[^<>]*>)|.", lambda found: found[1] or found[0].upper(), text)  # noqa: E731
    return document.assemble(list(map(shout, document.texts)))


def test_the_texts_are_whole_sentences_and_nothing_else():
    assert read_markdown(PAGE).texts == [
        "First steps",
        "See the <inline1>first steps</inline1> and the <inline2>manual</inline2>. The <inline3>tool</inline3> does "
        "not run <inline4/> <inline5>an icon</inline5>.",
        "Option",
        "Meaning",
        "Skip the checks",
        "Keep a backup.<inline1/>",
        "Made <b>here</b>",
        "A short note.",
        "One more note.",
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_all_but_the_texts_stays(newline):
    expected = PAGE.replace("[manual]. ", "[MANUAL][manual]. ")
    prose = r"First steps|See the \[first steps|and the|The \*tool\* does\nnot run|an icon|Option|Meaning|Skip the checks"
    for text in re.findall(rf"{prose}|Keep a backup|Made|here<|A short note|One more note", PAGE):
        expected = expected.replace(text, text.upper())
    result = shouted(PAGE.replace("\n", newline))
    assert result.split() == expected.split()
    assert set(re.findall(r"\r\n?|\n", result)) == {newline}


def test_a_text_that_comes_back_unchanged_keeps_its_bytes():
    source = PAGE + "\nodd   spacing &copy;\\*\t\n  here  "
    document = read_markdown(source)
    assert document.assemble(document.texts) == source


def test_a_wrapped_paragraph_is_wrapped_again_inside_its_container():
    document = read_markdown("> 1. Some words that run over\n>    two lines.\n")
    output = document.assemble(["Quelques mots qui courent sur plus de deux - lignes 1. de texte."])
    assert output == "> 1. Quelques mots qui courent sur plus de\n>    deux - lignes 1. de texte.\n"


def test_links_still_lead_to_their_headings():
    document = read_markdown("# Set `up`\n## Notes ##\nNotes\n---\n# FAQ\n# Own {#own}\n")
    assert document.assemble(["Régler <inline1/>", "Avis", "Avis", "faq", "Propre"]) == (
        '# <a id="set-up"></a>Régler `up`\n## <a id="notes"></a>Avis ##\n<a id="notes-1"></a>Avis\n---\n'
        "# faq\n# Propre {#own}\n"
    )


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("a", "snake_case, 2 * 3 [sic]", "snake_case, 2 * 3 [sic]"),
        ("a", "*not* <b>", r"\*not\* \<b>"),
        ("a", "1. Mai", r"1\. Mai"),
        ("a", "- b", r"\- b"),
        ("**a** b", "c<inline1> d </inline1>e", "c **d** e"),
        ("**a:** b", "<inline1>注意：</inline1>文", "<strong>注意：</strong>文"),
        ("a [b](c)", "oui!<inline1>b</inline1>", r"oui\![b](c)"),
        ("| a |\n|---|", "b | c", "| b \\| c |\n|---|"),
        ("a  \nb\\\nc", "d <inline1/> e <inline2/> f", "d  \ne\\\nf"),
        ("a $x_1$ \\$", "b <inline1/> $", "b $x_1$ \\$"),
    ],
)
def test_a_translation_is_escaped_only_where_it_would_become_markup(source, output, expected):
    document = read_markdown(source)
    assert document.fits(0, output)
    assert document.assemble([output]) == expected


@pytest.mark.parametrize(
    "source",
    [
        "$$\nx + y\n\nand so\n$$",
        "::: warning\n:::",
        "{% include note.html %}",
        "<https://a.org>",
        "+++\na = 'b'\n+++",
    ],
)
def test_extensions_are_not_taken_for_prose(source):
    assert not read_markdown(source).texts


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"*_`[]<>#|\\!&- \n", "1.", "x", "<inline1>", "</inline1>", "<inline2/>"])))
def test_whatever_the_model_writes_the_structure_stays(written):
    source = "- a *b* `c`\n  d\n\n| a *b* `c` |\n|---|\n"
    document = read_markdown(source)

    def tags(markdown):
        return sorted(re.findall("<[^<>]*>", RENDERER.render(markdown)))

    assert tags(document.assemble(["".join(written)] * 2)) == tags(source)
