import io

import pytest
from support.reading import written

from bleuprint import InputError
from bleuprint.formats.catalogs.catalog import catalog_type
from bleuprint.formats.examples import ReadReport
from bleuprint.formats.io import stdin
from bleuprint.formats.io.lines import DataFile

STRUCTURED = [
    '{"en": "Open"}\n{"en": "Close"}\n',
    '["Open", "Close"]',
    "en,de\nOpen the file,\nClose it,\n",
    "key, English\nopen, Open the file\n",
    'a1,"Open, then close"\na2,Stop\n',
    "Open the file;Öffne die Datei\nStop;Halt\n",
    "Open the file\tÖffne die Datei\nStop\tHalt\n",
]
PROSE = [
    "Yes, please.\nNo, thanks.\nWell, maybe.\n",
    "It costs 1,000 dollars.\nThat is 3,5 more.\n",
    "你好,世界\n谢谢,朋友\n",
    "English, German and French\nare spoken here.\n",
    "1.\tA line with a tab\n",
    '"Come in," she said.\n"Thanks," he said.\n',
    '["sic"] is what it says\n',
    '{"name"} is missing\n',
    "",
]


def pipe(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))


@pytest.mark.parametrize("text", STRUCTURED)
def test_json_and_tables_are_refused_whatever_their_name(text, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"this is (JSON|a table); translate takes plain text.*PO, XLIFF"):
        catalog_type(DataFile(written(tmp_path, "input", text)))
    pipe(monkeypatch, text.encode())
    assert not stdin.is_plain_text()


@pytest.mark.parametrize("text", PROSE)
def test_prose_is_lines_of_text(text, tmp_path, monkeypatch):
    assert catalog_type(DataFile(written(tmp_path, "input", text))) is None
    pipe(monkeypatch, text.encode())
    assert stdin.is_plain_text()
    assert [line for lines in stdin.arriving_lines(ReadReport()) for line in lines] == text.splitlines()


def test_standard_input_in_a_code_page_is_warned_of(monkeypatch):
    pipe(monkeypatch, b"Plain\n" * 20_000 + "Die Tür ist schön grün.\n".encode("cp1252"))
    report = ReadReport()
    assert list(stdin.arriving_lines(report))[-1][-1] == "Die Tür ist schön grün."
    assert "--encoding" in report.warnings[0]
