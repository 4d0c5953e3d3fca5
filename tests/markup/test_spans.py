import pytest

from bleuprint.markup.nesting import pair_tags
from bleuprint.markup.placeholders import declared_arguments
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
    *[
        "%#@files@",
        "%1$#@files@",
        "%arg",
        "%<name>s",
        "%<price>.2f",
        "%,d",
        "%1$,.2f",
        "%1$tY",
        "{0,number,#.#}",
    ],
    *["{{count}}", "{{- name}}", "$t(app.name)", '$t(files, {"count": {{n}} })', "{ $name }", "{ -brand }"],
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
        "5%,d and 7%,f",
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


def test_pairs_nest_and_what_they_cut_off_stays_single():
    assert pair_tags(["p", "b", None, "i", "/b", "/i", "/div", "0", "/", "/p", "/"]) == {0: 9, 1: 4, 7: 8}


@pytest.mark.parametrize(
    ("flag", "source", "target", "agree"),
    [
        ("c-format", "%s has %i, 5%%: %m", "%2$d chez %1$s", True),
        ("c-format", "%s has %d", "%d chez %s", False),
        ("c-format", "%.*s", "%s", False),
        ("c-format", "%d percent", "%d % de plus", False),
        ("c-format", "%d percent", "%d %", False),
        ("no-c-format", "5 percent", "5 % de plus", True),
        ("python-format", "%(a)s of %(b)d", "%(b)d de %(a)s", True),
        ("python-brace-format", "{a} of {b:>3}", "{b} de {a}", True),
        ("python-brace-format", "{a}", "{a} }", False),
        ("qt-format", "%1 of %2", "%1", False),
        ("sh-format", "$HOME", "$MAISON", False),
    ],
)
def test_a_declared_format_is_read_strictly(flag, source, target, agree):
    assert (declared_arguments(source, [flag]) == declared_arguments(target, [flag])) == agree
