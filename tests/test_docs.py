"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = blocks(page)
    titles = (tokens[place + 1].content for place, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    spans = (span for block in blocks(page) for span in block.children or ())
    for link in filter(None, (span.attrGet("href") or span.attrGet("src") for span in spans)):
        address = urlsplit(link)
        target = page.parent / address.path if address.path else page
        if not address.scheme and (
            not target.exists() or (address.fragment and address.fragment not in anchors(target))
        ):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "## `[model]` keys\n\n```sh\n# comment\n```\n\n"
        "[fine](#model-keys) [fine](page.md) [fine](https://example.org/#x) [no](#comment) ![no](gone.svg)\n"
    )
    assert list(broken_links(page)) == ["#comment", "gone.svg"]
