import csv
import io
import json
import random
import zipfile

import openpyxl
import pytest
from support.reading import pairs, pairs_and_report, written

from bleuprint import InputError
from bleuprint.formats.examples import ReadOptions, context_of
from bleuprint.formats.reading import open_data

PAIRS = [
    ("Water the plants", "Gieße die Pflanzen"),
    ("Wait, the train is late", "Warte, der Zug hat Verspätung"),
    ("Undo", "Rückgängig"),
    ('Type "yes"; then press Enter', 'Tippe "ja"; drücke dann Enter'),
    ("Nothing was found in this folder", "In diesem Ordner wurde nichts gefunden"),
    ("Sign in again", "Erneut anmelden"),
]
WORDS_LIKE_NAMES = [
    ("To", "An"),
    ("No", "Ne"),
    ("it", "es"),
    ("Source", "Quelle"),
    ("English", "Englisch"),
    ("Key", "Taste"),
]
LANGUAGES = {"source_lang": "en", "target_lang": "de"}
FILLERS = {
    "s": lambda n: PAIRS[n][0],
    "t": lambda n: PAIRS[n][1],
    "number": lambda n: str(n + 1),
    "key": lambda n: f"menu.item_{n}",
    "word": lambda n: ["water", "wait", "undo", "confirm", "empty", "login"][n],
    "place": lambda n: f"src/view.js:{n}",
    "label": lambda n: "Wiki",
    "code": lambda n: "de",
    "remark": lambda n: [
        "Shown once, at the top of the first page",
        "",
        "A verb, as in the menu of an editor",
        "Ask Ann",
        "",
        "Keep it short",
    ][n],
    "french": lambda n: f"Une phrase qui porte le numéro {n}",
}


def sheet(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def table(header, kinds):
    body = [[FILLERS[kind](n) for kind in kinds.split()] for n in range(len(PAIRS))]
    return sheet([header.split(","), *body] if header else body)


@pytest.mark.parametrize("options", [{}, LANGUAGES], ids=["alone", "with languages"])
@pytest.mark.parametrize(
    ("header", "kinds"),
    [
        ("English,German,Source", "s t label"),
        ("Source,Translation,Reference", "s t place"),
        ("Englisch,Deutsch", "s t"),
        ("anglais,allemand,remarque", "s t remark"),
        ("Key,Value", "s t"),
        ("Key,German", "s t"),
        ("Identifier,Source Phrase,Translation,Context", "word s t remark"),
        ("id,document,summary", "number s t"),
        ("id,summary,article", "number t s"),
        ("id,English,Translation", "word s t"),
        ("id,vorher,nachher", "number s t"),
        (",left,right", "number s t"),
        ("No.,Target (de-DE),Source (en-US)", "number t s"),
        ("Ausgangstext,Übersetzung,Kommentar", "s t remark"),
        ("source_id,sourceText,target_lang,targetText", "key s code t"),
        ("File,Text,Translation", "place s t"),
        ("English,German comment,German", "s remark t"),
        ("text_a,text_b", "s t"),
        ("0,1", "s t"),
        ("From,To", "s t"),
        ("eng_Latn,deu_Latn", "s t"),
        ("English - en,German version", "s t"),
        ("", "key s t"),
        ("", "number label s t place"),
    ],
)
def test_the_columns_of_an_ordinary_sheet_are_found(header, kinds, options, tmp_path):
    assert pairs(written(tmp_path, "a.csv", table(header, kinds)), **options) == PAIRS


@pytest.mark.parametrize(
    ("header", "kinds", "message"),
    [
        ("English,German,German", "s t remark", r"columns 2 \(German\) and 3 \(German\)"),
        ("Source,Translation,Translation", "s t remark", "columns 2 .* and 3 "),
        ("Source,Output,Reference", "s remark t", "--target-column among Source, Output, Reference"),
        ("Source,French", "s french", "among Source, French"),
        ("Key,Value", "key s", "among Key, Value"),
        ("Source,Comment", "s remark", "among Source, Comment"),
        ("", "word s t", r"no header; .*--source-column.* 1 \('water'\), 2 "),
        ("", "remark s t", "no header"),
    ],
)
def test_an_open_choice_lists_the_columns_and_names_the_option(header, kinds, message, tmp_path):
    with pytest.raises(InputError, match=message):
        pairs(written(tmp_path, "a.csv", table(header, kinds)), **LANGUAGES)


def test_languages_choose_among_columns_that_also_have_roles(tmp_path):
    path = written(tmp_path, "a.csv", table("Source (en),Target (fr),Target (de)", "s french t"))
    assert pairs(path, target_lang="de") == PAIRS
    assert pairs(path, source_lang="de", target_lang="en") == [pair[::-1] for pair in PAIRS]
    path = written(tmp_path, "b.csv", table("en,Chinese (Simplified),Chinese (Traditional)", "s french t"))
    assert pairs(path, source_lang="en", target_lang="zh-TW") == PAIRS


@pytest.mark.parametrize(
    "header", ["en-US,en-GB", "en,id", "no,en", "it,es", "En,De", "Source,Target\nen-US,de-DE"]
)
def test_headers_of_codes(header, tmp_path):
    assert pairs(written(tmp_path, "a.csv", f"{header}\n{sheet(PAIRS)}")) == PAIRS


@pytest.mark.parametrize("options", [{}, LANGUAGES])
@pytest.mark.parametrize(
    ("row", "place"),
    [(row, place) for row in WORDS_LIKE_NAMES for place in (0, 2) if place or row[0] != "it"],
)
def test_words_that_are_also_names_stay_a_pair(row, place, options, tmp_path):
    rows = [*PAIRS[:place], row, *PAIRS[place:]]
    assert pairs(written(tmp_path, "a.csv", sheet(rows)), **options) == rows


def test_the_columns_that_were_read_are_always_said(tmp_path):
    record = json.dumps({"id": 1, "source": "a", "target": "b"})
    for name, content, said in [
        (
            "a.csv",
            table("id,en,de", "key s t"),
            "read column en as the source and de as the target; not read: id",
        ),
        ("b.csv", table("", "s t"), "has no header: read column 1 ('Water the plants') as the source and 2"),
        ("c.jsonl", record, "read column source as the source and target as the target; not read: id"),
    ]:
        report = pairs_and_report(written(tmp_path, name, content))[1]
        assert said in report.notices[0]
        assert not report.warnings


def test_a_third_column_of_text_after_a_pair_is_warned_of(tmp_path):
    found, report = pairs_and_report(written(tmp_path, "a.csv", table("", "s t remark")))
    assert found == PAIRS
    assert "--source-column" in report.warnings[0]


def test_a_first_record_that_lacks_a_field_does_not_decide(tmp_path):
    records = [{"en": "Untranslated"}, *({"en": source, "de": target} for source, target in PAIRS)]
    assert pairs(written(tmp_path, "a.json", json.dumps(records))) == PAIRS


def test_a_column_gives_the_context(tmp_path):
    path = written(tmp_path, "a.csv", "term,usage,translation\nbank,forbidden,Ufer\n")
    (example,) = open_data([str(path)], ReadOptions(context_columns=("status", "usage")))[0]
    assert (example, context_of(example)) == (("bank", ("Ufer",)), "forbidden")


HEADERS = [
    None,
    ("en", "de"),
    ("EN-US", "DE_DE"),
    ("English", "German"),
    ("Englisch", "Deutsch"),
    ("src", "tgt"),
]
HEADERS += [
    ("Source text", "Translation"),
    ("Source (en)", "Target (de)"),
    ("text_en", "text_de"),
    ("Original", "German"),
]
EXTRAS = [("ID", "number"), ("Key", "key"), ("Name", "word"), ("Reference", "place"), ("Comment", "remark")]
EXTRAS += [("Status", "label"), ("Context", "remark"), ("Checked by", "label"), ("French", "french")]
TITLES = [
    [],
    [],
    [["Strings for the spring release"]],
    [["Project:", "Kiosk"], ["Due:", "May 4"], []],
    [[], ["Draft"], []],
]


def test_any_sheet_gives_the_right_pairs_or_names_the_cause(tmp_path):
    generator, trials, right = random.Random(0), 600, 0
    for _ in range(trials):
        names = generator.choice(HEADERS)
        columns = list(zip(names or ("", ""), "st", strict=True))
        # Without a header, nothing tells a third language from the second.
        for extra in generator.sample(EXTRAS if names else EXTRAS[:-1], generator.randrange(4)):
            columns.insert(generator.randrange(len(columns) + 1), extra)
        order = generator.sample(range(len(PAIRS)), generator.randrange(3, len(PAIRS) + 1))
        rows = [[FILLERS[kind](n) for _, kind in columns] for n in order]
        title = generator.choice(TITLES if names else TITLES[:3])
        top = [row + [""] * (len(columns) - len(row)) * generator.randrange(2) for row in title]
        content = sheet(
            [*top, *([[name for name, _ in columns]] if names else []), *rows], generator.choice(",;\t|")
        )
        has_french = ("French", "french") in columns
        options = LANGUAGES if has_french or generator.randrange(2) else {}
        try:
            found = pairs(written(tmp_path, "a.csv", content), **options)
        except InputError as error:
            assert "--source-column and --target-column" in str(error), content
        else:
            assert found == [PAIRS[n] for n in order], content
            right += 1
    assert right > 0.9 * trials


def workbook(path, cells):
    """`cells` maps a row and a column, counted from 1, to a text."""
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for (row, column), text in cells.items():
            book.active.cell(row, column, text)
        book.active.cell(1_000_000, 16_000).number_format = "0.00"  # a format alone takes no memory
        book.save(path)
        return path
    xml, last_row = "", 0
    for row in sorted({row for row, _ in cells}):
        if row > last_row + 1:
            xml += f'<table:table-row table:number-rows-repeated="{row - last_row - 1}"><table:table-cell/></table:table-row>'
        xml, last_row, last_column = xml + "<table:table-row>", row, 0
        for column in sorted(column for other, column in cells if other == row):
            if column > last_column + 1:
                xml += f'<table:table-cell table:number-columns-repeated="{column - last_column - 1}"/>'
            xml += f'<table:table-cell office:value-type="string"><text:p>{cells[row, column]}</text:p></table:table-cell>'
            last_column = column
        xml += '<table:table-cell table:number-columns-repeated="16000"/></table:table-row>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        body = f'<office:spreadsheet><table:table table:name="S">{xml}</table:table></office:spreadsheet>'
        archive.writestr(
            "content.xml",
            f"<office:document-content><office:body>{body}</office:body></office:document-content>",
        )
    return path


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods"])
def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(name, tmp_path):
    cells = {(3, 2): "cat", (3, 3): "Katze", (2000, 2): "dog", (2000, 3): "Hund"}
    path = workbook(tmp_path / name, cells)
    assert (
        pairs(path)
        == pairs(path, source_column="2", target_column="3")
        == [("cat", "Katze"), ("dog", "Hund")]
    )
    with pytest.raises(InputError, match="row 2,000 and column 10,001, which spans over 20,000,000 cells"):
        pairs(workbook(tmp_path / name, cells | {(1, 10_001): "x"}))


def test_only_the_first_columns_of_a_very_wide_row_are_compared(tmp_path, monkeypatch):
    compared = []
    monkeypatch.setattr("bleuprint.formats.tables.column._mismatch", lambda *pair: compared.append(pair) or 0)
    pairs(written(tmp_path, "wide.tsv", "a cat\tun chat\t" * 200 + "\n" + "a dog\tun chien\t" * 200))
    assert 0 < len(compared) < 100
