import pytest

from bleuprint.markup.spans import find_spans

KEPT = [
    *[
        "%s",
        "%-10s",
        "%.*s",
        "%2$s",
        "%1$.2f",
        "%*d",
        "%p",
        "%m",
        "%jd",
        "%zu",
        "%lld",
        "%hhx",
        "%Lf",
        "%'d",
        "% d",
    ],
    *[
        "%#08x",
        "%<PRIu64>",
        "%(name)s",
        "%@",
        "%1$@",
        "%%",
        "%1",
        "%L1",
        "%Y",
        "%name%",
        "%PRODUCTNAME",
        "%user",
    ],
    *[
        "{0}",
        "{}",
        "{name!r:>8}",
        "{n, number}",
        "{{ limit }}",
        "${HOME}",
        "%{count}",
        "$(ARG1)",
        "$name$",
        "$PATH",
    ],
    *["https://example.org/~a/b?c=d_e&f=2", "<https://example.org/en/>", "www.example.org", "me@example.org"],
    *[
        "https://example.org/wiki/A_(b)",
        "/etc/hosts",
        "~/.config/app",
        "../a.txt",
        "docs/user-guide.md",
        "*.csv",
    ],
    *["C:\\Users\\name", "C:\\Program Files\\App", "\\\\server\\share", "--dry-run", "--level=3", "-v"],
    *[
        "`make clean`",
        "``a ` b``",
        "<code>a b</code>",
        "&nbsp;",
        "&#169;",
        "<br/>",
        "<!-- a b -->",
        '<x id="a>b"/>',
    ],
    *["🎉", "👩🏽‍💻", "🇫🇷", "1️⃣", "→", "≥", "^"],
]


@pytest.mark.parametrize("kept", KEPT)
def test_what_is_not_language_is_found_whole(kept):
    assert [span.text for span in find_spans(f"Use {kept}, then stop.")] == [kept]
    assert [span.text for span in find_spans(f"Use {kept}.")] == [kept]


@pytest.mark.parametrize(
    "text",
    [
        "50% off, and 20 % done",
        "eine 100%ige Lösung",
        "100 % d'accord",
        "% d'erreurs",
        "read and/or write at 5 km/h on 1/2/2020",
        "well-known - or not -- it is e.g. fine",
        "pre- and post-processing, Ein- und -ausgabe",
        "it costs $25 or $5.50",
        "2 * 3 * 4 (*) and [sic]",
        "don &apos;t say &quot; no &quot;",
    ],
)
def test_language_is_left_alone(text):
    assert not find_spans(text)


def test_pairs_are_matched_in_html_and_markdown():
    spans = find_spans("<p>a<br>**b [c](d.md)** <0>e</0></p></div>")
    partners = {span.start: span.text for span in spans}
    pairs = [(span.text, partners[span.partner]) for span in spans if span.opens]
    assert pairs == [("<p>", "</p>"), ("**", "**"), ("[", "](d.md)"), ("<0>", "</0>")]
