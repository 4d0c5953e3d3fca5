import re
import shutil
import subprocess
from datetime import UTC, datetime

import pytest
from support import catalogs
from support.reading import pairs, written

from bleuprint import InputError, read
from bleuprint.formats.catalogs.entries import Edit, State
from bleuprint.formats.examples import context_of, date_of

ARABIC = "nplurals=6; plural=n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5;"
RUSSIAN = (
    "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2;"
)
TEMPLATE = "nplurals=INTEGER; plural=EXPRESSION;"
ONE, MANY = "One song", "%d songs"


def header(language="fr", rule=None, charset="UTF-8"):
    fields = [
        f"Language: {language}",
        f"Content-Type: text/plain; charset={charset}",
        "PO-Revision-Date: 2024-05-01 12:00+0200",
    ]
    fields += [f"Plural-Forms: {rule}"] * bool(rule)
    return 'msgid ""\nmsgstr ""\n' + "".join(f'"{field}\\n"\n' for field in fields) + "\n"


def plural(*forms, singular=ONE):
    return f'#, c-format\nmsgid "{singular}"\nmsgid_plural "{MANY}"\n' + "".join(
        f'msgstr[{n}] "{form}"\n' for n, form in enumerate(forms)
    )


def opened(folder, text, target_lang=None):
    return catalogs.opened(written(folder, "a.po", text), target_lang)


def assert_valid(content):
    if not shutil.which("msgfmt"):
        pytest.skip("needs gettext's msgfmt")
    confirmed = re.sub(rb"#, fuzzy(,|\r?\n)", lambda mark: b"#," if mark[1] == b"," else b"", content)
    result = subprocess.run(["msgfmt", "--check", "-o", "-", "-"], input=confirmed, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()


@pytest.mark.parametrize(
    "text",
    [
        '#Seen by Ann\nmsgid "Tea"\nmsgstr "Thé"\n',
        'msgid\n"Tea"\nmsgstr\n\n"Thé"\n',
        'msgid"Tea" msgstr "T" "hé" # done\n',
        'msgid "Tea"\nmsgstr "Th\\303\\251"\n',
        'msgid "\\x54e\\\na"\nmsgstr "Thé"\n',
        '#, fuzzy\n#~ msgid "Old"\n#~ msgstr "Vieux"\n\nmsgid "Tea"\nmsgstr "Thé"\n',
    ],
)
def test_what_msgfmt_reads_is_read(text, tmp_path):
    assert pairs(written(tmp_path, "a.po", text)) == [("Tea", "Thé")]
    assert_valid((header() + text).encode())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('msgid "a"\n\nmsgid "b"\nmsgstr "c"\n', "a.po:3: .*msgid is out of place"),
        ('msgid "a"\nmsgstr "b"\n\nmsgid "c"\n', "a.po:4: .*has no msgstr"),
        (plural("a", "b").replace("[1]", "[2]"), r"a.po:5: .*msgstr\[2\] is out of place"),
    ],
)
def test_a_faulty_catalog_is_refused_at_its_line(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        pairs(written(tmp_path, "a.po", text))


@pytest.mark.parametrize(
    ("top", "entry", "expected"),
    [
        (
            header("ar", ARABIC),
            plural("zero", "one", "two", "%d few", "%d many", "%d"),
            [(ONE, "one"), (MANY, "%d few")],
        ),
        (
            header("ar"),
            plural("zero", "one", "two", "%d few", "%d many", "%d"),
            [(ONE, "one"), (MANY, "%d few")],
        ),
        (header("ru", RUSSIAN), plural("%d one", "%d few", "%d many"), [(MANY, "%d few")]),
        (
            header("ru", RUSSIAN),
            plural("%d one", "%d few", "%d", singular="%d song"),
            [("%d song", "%d one"), (MANY, "%d few")],
        ),
        (header("ja", "nplurals=1; plural=0;"), plural("%d all"), [(MANY, "%d all")]),
        (
            header("de", "nplurals=2; plural=n==1;"),
            plural("%d many", "one"),
            [(ONE, "one"), (MANY, "%d many")],
        ),
        (
            header("de", "nplurals=2; plural=1/(n-1);"),
            plural("one", "%d many"),
            [(ONE, "one"), (MANY, "%d many")],
        ),
    ],
    ids=range(7),
)
def test_plural_forms_pair_by_the_rule(top, entry, expected, tmp_path):
    assert pairs(written(tmp_path, "a.po", top + entry)) == expected


def test_serbian_in_latin_letters_is_not_the_cyrillic_catalog(tmp_path):
    written(tmp_path, "a.po", header("sr") + 'msgid "Yes"\nmsgstr "Да"\n')
    written(tmp_path, "b.po", header("sr@latin") + 'msgid "Yes"\nmsgstr "Da"\n')
    assert pairs(tmp_path, target_lang="sr-Latn") == [("Yes", "Da")]


def test_an_example_has_its_context_and_date(tmp_path):
    (example,) = read(written(tmp_path, "a.po", header() + 'msgctxt "verb"\nmsgid "Open"\nmsgstr "Ouvrir"\n'))
    assert (context_of(example), date_of(example)) == ("verb", datetime(2024, 5, 1, 10, tzinfo=UTC))


@pytest.mark.parametrize(
    ("top", "language", "sources", "counts"),
    [
        (header("ar", ARABIC), "ar", (MANY, ONE, MANY, MANY, MANY, MANY), (0, 1, 2, 3, 11, 100)),
        (header("ru", RUSSIAN), "ru", (MANY, MANY, MANY), (21, 2, 5)),
        (header("pl"), None, (ONE, MANY, MANY), (1, 2, 5)),
        ("#, fuzzy\n" + header("", TEMPLATE, "CHARSET"), "fr-CA", (ONE, MANY), (1, 2)),
        ("", "jpn_Jpan", (MANY,), (2,)),
    ],
    ids=range(5),
)
def test_plural_forms_go_to_their_slots(top, language, sources, counts, tmp_path):
    catalog, (gap,) = opened(tmp_path, top + plural("", ""), language)
    assert (gap.sources, tuple(form.count for form in gap.forms)) == (sources, counts)
    content = catalog.write({gap.key: Edit(tuple(f"{source} é{n}" for n, source in enumerate(sources)))})
    assert re.findall(r'msgstr\[(\d)\] "(.*) é\1"', content.decode()) == [
        (str(n), text) for n, text in enumerate(sources)
    ]
    assert_valid(content)


ENTRIES = """# Ann's remark
#: view.c:4
#| msgid "Opened"
msgctxt "verb"
msgid "Open\\n"
msgstr ""

# bleuprint: an earlier finding
#, no-c-format
msgid "100% sure"
msgstr ""

#, c-format
msgid "%s of %.*s"
msgstr ""
"""
FILLED = """# bleuprint: a finding in two lines
# Ann's remark
#: view.c:4
#, fuzzy
msgctxt "verb"
msgid "Open\\n"
msgstr "Ouvrir \\"ça\\"\\n"

# bleuprint: cut
#, no-c-format
msgid "100% sure"
msgstr ""

#, fuzzy, c-format
msgid "%s of %.*s"
msgstr "%s de %.*s"
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_filled_catalog_has_its_notes_and_keeps_all_else(newline, tmp_path):
    catalog, gaps = opened(tmp_path, (header() + ENTRIES).replace("\n", newline), "fr")
    assert [(gap.label, gap.line, gap.context) for gap in gaps[:2]] == [
        ('msgid "Open\\n"', 10, "verb"),
        ('msgid "100% sure"', 16, None),
    ]
    edits = [
        Edit(('\nOuvrir "ça"',), ("a finding in\ntwo lines",)),
        Edit((), ("cut",)),
        Edit(("%s de %.*s",)),
    ]
    content = catalog.write({gap.key: edit for gap, edit in zip(gaps, edits, strict=True)})
    assert content.decode() == (header() + FILLED).replace("\n", newline)
    assert_valid(content)


@pytest.mark.parametrize(
    ("flag", "source", "sound", "unsound"),
    [
        ("c", "%s has %jd", "%2$jd chez %1$s", "%jd chez %s"),
        ("c", "%d%% done", "%d %% fait", "%d % fait"),
        ("python", "%(a)s, %(b)d", "%(b)d, %(a)s", "%(a)s, %(bé)d"),
        ("python-brace", "{name} left", "parti : {name}", "{nom} est parti"),
        ("qt", "%1 of %2", "%2 : %1", "%1 sur 2"),
    ],
)
def test_a_text_that_msgfmt_would_refuse_is_a_fault(flag, source, sound, unsound, tmp_path):
    catalog, (gap,) = opened(tmp_path, f'{header()}#, {flag}-format\nmsgid "{source}"\nmsgstr ""\n')
    assert catalog.fault(gap, [unsound])
    assert not catalog.fault(gap, [sound])
    assert_valid(catalog.write({gap.key: Edit((sound,))}))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_template_adds_to_a_catalog_and_takes_nothing_away(newline, tmp_path):
    kept = '# Ann\nmsgid "Tea"\nmsgstr "Thé"\n\nmsgid "Gone"\nmsgstr "Parti"\n\n#~ msgid "Back"\n#~ msgstr "Retour"\n'
    target = written(tmp_path, "fr.po", (header() + kept).replace("\n", newline))
    wanted = "".join(f'#: a.c:1\nmsgid "{text}"\nmsgstr ""\n\n' for text in ("New", "Back", "Tea"))
    catalog, (gap,) = catalogs.opened(written(tmp_path, "a.pot", wanted), "fr", target)
    states = [State.APPROVED, State.ORPHANED, State.APPROVED, State.MISSING]
    assert [entry.state for entry in catalog.entries] == states
    content = catalog.write({gap.key: Edit(("Neuf",))})
    expected = header() + kept.replace("#~ ", "") + '\n#: a.c:1\n#, fuzzy\nmsgid "New"\nmsgstr "Neuf"\n'
    assert content.decode() == expected.replace("\n", newline)
    assert_valid(content)


def test_any_white_space_may_stand_in_a_forms_index(tmp_path):
    content = 'msgid "cat"\nmsgid_plural "cats"\nmsgstr[0] "chat"\nmsgstr[\x1c1] "chats"\n'
    assert pairs(written(tmp_path, "a.po", content)) == [("cat", "chat"), ("cats", "chats")]
