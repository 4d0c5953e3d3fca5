import pytest
from support.apps import catalog_of, filled, states

XLIFF = 'xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2"'


def resources(*lines, root="<resources>", indent="    "):
    body = "".join(f"{indent}{line}\n" for line in lines)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{root}\n{body}</resources>\n'


@pytest.mark.parametrize(
    ("spelling", "text"),
    [
        (r"It\'s \"on\"\n\@ \u00e9", 'It\'s "on"\n@ é'),
        ('\n  two\n   lines "  it\'s kept "', "two lines   it's kept "),
        ("<![CDATA[<b>A</b>]]> &amp; B", "<b>A</b> & B"),
        ("a <b>bold</b><!-- c --> word", "a <inline1>bold</inline1> word"),
        ('<xliff:g id="n">%d</xliff:g> in <xliff:g>Acme Mail</xliff:g>', "%d in <inline1/>"),
    ],
)
def test_texts_are_read_as_aapt_reads_them(tmp_path, spelling, text):
    source = resources(f'<string name="a">{spelling}</string>', root=f"<resources {XLIFF}>")
    assert catalog_of(tmp_path, "strings.xml", source).entries[0].sources == (text,)


def test_a_new_file_has_all_that_is_to_be_translated_and_nothing_else(tmp_path):
    source = resources(
        '<string name="app" translatable="false">Acme</string>',
        '<string name="alias">@string/app</string>',
        '<color name="red">#f00</color>',
        '<string name="tap" product="tablet">Tap</string>',
        '<plurals name="tap"><item quantity="one">A tap</item><item quantity="other">%d taps</item></plurals>',
        '<string-array name="sizes"><item>Small</item><item>@string/app</item></string-array>',
    )
    assert filled(catalog_of(tmp_path, "strings.xml", source)).decode() == resources(
        '<string name="tap" product="tablet">«Tap»</string>',
        '<plurals name="tap">',
        '    <item quantity="one">«A tap»</item>',
        '    <item quantity="many">«%d taps»</item>',
        '    <item quantity="other">«%d taps»</item>',
        "</plurals>",
        '<string-array name="sizes">',
        "    <item>«Small»</item>",
        "    <item>@string/app</item>",
        "</string-array>",
    )


def test_an_existing_file_changes_only_where_it_is_filled(tmp_path):
    source = resources(
        *(f'<string name="{name}">{name}</string>' for name in "abcd"),
        '<plurals name="p"><item quantity="one">%d day</item><item quantity="other">%d days</item></plurals>',
    )
    lines = [
        '<string name="a">«a»</string>',
        "<string name='b'>&#233;</string> <!-- of b -->",
        '<string name="c">«c»</string>',
        '<string name="d">«d»</string>',
        '<string name="old">x</string>',
        '<plurals name="p">',
        '\t<item quantity="one">%d zi</item>',
        '\t<item quantity="few">«%d days»</item>',
        '\t<item quantity="other">%d de zile</item>',
        "</plurals>",
    ]
    target = resources(*(line for line in lines if "«" not in line or "«d" in line), indent="\t")
    catalog = catalog_of(tmp_path, "strings.xml", source, target.replace(">«d»</string>", "/>"), "ro")
    assert states(catalog)["old"] == "orphaned"
    assert filled(catalog).decode() == resources(*lines, indent="\t")


def test_tags_come_back_and_a_translation_needs_no_xliff_g(tmp_path):
    text = '<a href="x">See</a> <xliff:g id="n">%1$d</xliff:g> in <xliff:g id="app">Acme</xliff:g>'
    source = resources(f'<string name="a">{text}</string>', root=f"<resources {XLIFF}>")
    assert filled(catalog_of(tmp_path, "strings.xml", source), str).decode() == source
    catalog = catalog_of(
        tmp_path, "strings.xml", source, resources('<string name="a"><a>Voir</a> %1$d</string>')
    )
    assert catalog.entries[0].targets == ("<inline1>Voir</inline1> %1$d",)


@pytest.mark.parametrize(
    ("target", "fault"),
    [
        ("<inline1>%d</inline1> à 5 %% près", None),
        ("<inline1>%d</inline1> à 5 % près", "a %"),
        ("</inline1>%d<inline1>", "inline tags"),
        ("%d", "inline tags"),
    ],
)
def test_targets_that_would_break_the_app_are_faults(tmp_path, target, fault):
    catalog = catalog_of(tmp_path, "strings.xml", resources('<string name="a"><b>%d</b> within 5%%</string>'))
    found = catalog.fault(catalog.entries[0], [target])
    assert fault in found if fault else found is None
