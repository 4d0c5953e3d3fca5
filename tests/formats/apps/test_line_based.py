import pytest
from support.apps import catalog_of, filled

from bleuprint.errors import InputError


def texts(catalog):
    return {entry.key: entry.sources[0] for entry in catalog.entries}


def test_strings_are_read_with_their_escapes(tmp_path):
    source = '/* "no" = "no"; */ "a \\"b\\"" = "x\\n\\Ud83d\\Ude00;"; bare=word;\n// c\n"alone";'
    expected = {'a "b"': "x\n😀;", "bare": "word", "alone": "alone"}
    assert texts(catalog_of(tmp_path, "a.strings", source)) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_a_new_strings_file_has_the_sources_comments_and_encoding(tmp_path, encoding):
    source = '/* Button */\r\n"save" = "Save the file";\r\n\r\n/* Menu */\r\n"open" = "Open the file";\r\n'
    result = filled(
        catalog_of(tmp_path, "a.strings", source.encode(encoding)), lambda text: text.replace("e", "é")
    )
    assert result == source.replace("Save the file", "Savé thé filé").replace(
        "Open the file", "Opén thé filé"
    ).encode(encoding)


@pytest.mark.parametrize(
    "removed", ['"b" = "B";\n', '\n/* same */\n"b" = "B";\n', '"c" = "C";\n', '"a" = "A"; // x\n']
)
def test_a_new_entry_has_its_comment_once(tmp_path, removed):
    source = '// Header\n\n"a" = "A"; // x\n\n/* same */\n"b" = "B";\n\n/* same */\n"c" = "C";\n\n/* d */\n"d" = "D";\n'
    result = filled(catalog_of(tmp_path, "a.strings", source, source.replace(removed, "")), str)
    assert result.decode().replace(" // x", "") == source.replace(" // x", "")


def test_a_broken_strings_file_is_refused_at_its_line(tmp_path):
    with pytest.raises(InputError, match=r"a\.strings:3: this is not an entry"):
        catalog_of(tmp_path, "a.strings", '"a" = "A";\n/* c */\n"b" = "B"\n"c" = "C";')


def test_properties_are_read_as_java_reads_them(tmp_path):
    source = b"# c \\\n! d\na = one \\\n    two\nb\\ c:caf\xe9 \\u00e9\\n\n  d e\nf=It''s {0} in '{'x'}'\ng=It's\nempty"
    assert texts(catalog_of(tmp_path, "a.properties", source)) == {
        "a": "one two",
        "b c": "café é\n",
        "d": "e",
        "f": "It's {0} in '{'x'}'",
        "g": "It's",
        "empty": "",
    }


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (None, b"a=\\u00E9\\u0153\nb=\\u00E9\\u0153\n"),
        (b"a = x", b"a = x\nb = \\u00E9\\u0153\n"),
        (b"a=x\\", b"a=x\\\n\nb=\\u00E9\\u0153\n"),
        (b"a=d\xe9j\xe0\nb\n", b"a=d\xe9j\xe0\nb=\xe9\\u0153\n"),
        ("a=déjà\r\nb=\r\n".encode(), "a=déjà\r\nb=éœ\r\n".encode()),
    ],
)
def test_properties_keep_their_encoding_and_style(tmp_path, target, expected):
    assert filled(catalog_of(tmp_path, "a.properties", "a=A\nb=B\n", target), lambda text: "éœ") == expected


def test_apostrophes_are_doubled_only_for_message_format(tmp_path):
    source = "plain=Open\npattern=Open {0} or '{1}'\n"
    result = filled(
        catalog_of(tmp_path, "a.properties", source), lambda text: text.replace("Open", "L'ouvrir")
    )
    assert result == b"plain=L'ouvrir\npattern=L''ouvrir {0} or '{1}'\n"


def test_what_message_format_would_get_wrong_is_a_fault(tmp_path):
    choice = "{0,choice,0#no files|1#one file}"
    catalog = catalog_of(tmp_path, "a.properties", f"a=Open {{0}}\nb={choice}", "a=L'ouvrir {0}")
    first, second = catalog.entries
    assert "single apostrophe" in catalog.fault(first, first.targets)
    assert "brace" in catalog.fault(first, ["Ouvrir {0} {"])
    assert "not translated" in catalog.fault(second, [choice])
    assert catalog.fault(first, ["L'ouvrir : {0}"]) is None
