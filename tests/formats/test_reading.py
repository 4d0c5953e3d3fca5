import gzip
import json
import lzma
import unicodedata
import zipfile

import openpyxl
import polib
import pyarrow
import pyarrow.parquet
import pytest
from support.reading import pairs, pairs_and_report, written

from bleuprint import BleuprintError, InputError
from bleuprint.formats.catalogs.catalog import catalog_type
from bleuprint.formats.detect import FORMATS, Format
from bleuprint.formats.io.lines import DataFile

PAIRS = [
    ("Ready, set?", "Prêt ; partez ?"),
    ('Say "yes" & go', "Dis « oui » & pars…"),
    ("The door is already closed", "La porte est déjà fermée"),
]
ESCAPED = [(source.replace("&", "&amp;"), target.replace("&", "&amp;")) for source, target in PAIRS]
LANGUAGES = {"source_lang": "en", "target_lang": "fr"}


def csv(separator, header="en{}fr\n"):
    rows = (separator.join('"' + text.replace('"', '""') + '"' for text in pair) for pair in PAIRS)
    return header.format(separator) + "\n".join(rows) + "\n"


def tmx(units, prologue=""):
    return f'<?xml version="1.0" encoding="UTF-8"?>{prologue}\n<tmx version="1.4"><header srclang="en-GB"/><body>\n{units}</body></tmx>\n'


def unit(source, target):
    return f'<tu><tuv xml:lang="fr-FR"><seg>{target}</seg></tuv><tuv xml:lang="en-GB"><seg>{source}</seg></tuv></tu>\n'


def po(entries, language="fr"):
    return (
        f'msgid ""\nmsgstr "Language: {language}\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n{entries}'
    )


TEXT_FORMATS = {
    "a.tsv": "".join(f"{source}\t{target}\n" for source, target in PAIRS),
    "titled.tsv": "Our glossary\n\nid\tTarget\tSource\n" + "".join(f"7\t{b}\t{a}\n\t\t\n" for a, b in PAIRS),
    "comma.csv": csv(","),
    "bare.csv": csv(",", ""),
    "semicolon.csv": csv(";", "Export of May;\n;\nEnglish{}FRENCH\n"),
    "declared.csv": csv("|", "sep=|\nSource (en){}Target text\n"),
    "flat.jsonl": "".join(
        json.dumps({"source": a, "targets": [b]}, ensure_ascii=False) + "\n" for a, b in PAIRS
    ),
    "hub.json": json.dumps([{"id": 1, "translation": {"fr": b, "en": a}} for a, b in PAIRS], indent=2),
    "memory.tmx": tmx("".join(unit(*pair) for pair in ESCAPED), '<!DOCTYPE tmx SYSTEM "tmx14.dtd">'),
    "old.xlf": '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">\n'
    '<file source-language="en" target-language="fr"><body>\n'
    + "".join(f"<trans-unit><source>{a}</source><target>{b}</target></trans-unit>\n" for a, b in ESCAPED)
    + "</body></file></xliff>",
    "new.xliff": '<xliff version="2.0" srcLang="fr" trgLang="en"><file>\n'
    + "".join(
        f"<unit><segment><source>{b}</source><target>{a}</target></segment></unit>\n" for a, b in ESCAPED
    )
    + "</file></xliff>",
    "wmt.xml": '<?xml version="1.0" encoding="UTF-8"?><dataset><doc><src lang="en"><p>'
    + "".join(f'<seg id="{n}">{a}</seg>\n' for n, (a, _) in enumerate(ESCAPED))
    + '</p></src><ref lang="fr"><p>'
    + "".join(f'<seg id="{n}">{b}</seg>\n' for n, (_, b) in enumerate(ESCAPED))
    + "</p></ref></doc></dataset>",
    "catalog.po": po(
        "".join(f'msgctxt "menu"\nmsgid "{polib.escape(a)}"\nmsgstr "{b}"\n\n' for a, b in PAIRS)
    ),
}
SPELLINGS = {
    "clean": str.encode,
    "marked": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-unmarked": lambda text: text.encode("utf-16-be"),
    "windows": lambda text: text.replace("\n", "\r\n").replace("UTF-8", "windows-1252").encode("cp1252"),
    "old-mac": lambda text: text.replace("\n", "\r").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_each_format_in_each_spelling_gives_the_same_examples(name, spelling, tmp_path):
    assert pairs(written(tmp_path, name, SPELLINGS[spelling](TEXT_FORMATS[name])), **LANGUAGES) == PAIRS


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_a_format_is_known_by_its_content_and_inside_a_zip(name, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr(f"inner/{name}", TEXT_FORMATS[name])
        archive.writestr("README", "About these files, briefly.\n")
    assert pairs(tmp_path / "all.zip", **LANGUAGES) == PAIRS
    assert pairs(written(tmp_path, "export", TEXT_FORMATS[name]), **LANGUAGES) == PAIRS


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("train.{}", lambda texts: "\n".join(texts)),
        (
            "train-ref.{}.sgm",
            lambda texts: "<refset>\n" + "".join(f"<seg id=1>{text}</seg>\n" for text in texts),
        ),
        ("train.tags.en-fr.{}", lambda texts: "<url>x</url>\n<title>y</title>\n" + "\n".join(texts)),
    ],
)
def test_two_sides_are_found_by_prefix_by_comma_and_in_a_folder(name, form, spelling, tmp_path):
    sides = zip(("en", "fr"), zip(*PAIRS, strict=True), strict=True)
    files = [
        written(tmp_path, name.format(language), SPELLINGS[spelling](form(texts)))
        for language, texts in sides
    ]
    for data in (tmp_path / "train", f"{files[0]},{files[1]}", tmp_path):
        assert pairs(data, **LANGUAGES) == PAIRS


def test_a_prefix_takes_any_two_endings_that_the_user_names(tmp_path):
    written(tmp_path, "a.src", "cat\n")
    written(tmp_path, "a.tgt", "chat\n")
    assert pairs(tmp_path / "a", source_lang="src", target_lang="tgt") == [("cat", "chat")]


def test_binary_formats(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes for the agency", "by Friday"])
    sheet = book.create_sheet("Strings")
    for row in [["Glossary"], [], ["French", "English"], *(pair[::-1] for pair in PAIRS), [42, 42.0]]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    assert pairs(tmp_path / "book.xlsx", source_lang="en") == [*PAIRS, ("42", "42")]

    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(a)}{cell.format(b)}</table:table-row>" for a, b in ESCAPED)
    table = f'<office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content><office:body>{table}</office:body></office:document-content>",
        )
    pyarrow.parquet.write_table(
        pyarrow.table({"translation": [{"en": a, "fr": b} for a, b in PAIRS]}), tmp_path / "a.parquet"
    )
    polib.pofile(TEXT_FORMATS["catalog.po"]).save_as_mofile(str(tmp_path / "a.mo"))
    for name in ("book.ods", "a.parquet", "a.mo"):
        assert sorted(pairs(tmp_path / name)) == sorted(PAIRS)
        with pytest.raises(InputError, match="cut-"):
            pairs(written(tmp_path, f"cut-{name}", (tmp_path / name).read_bytes()[:-30]))


def test_only_a_line_feed_ends_a_line_and_blank_sides_are_counted(tmp_path):
    written(tmp_path, "a.en", "one\rtwo\u2028three\x85four\r\n\r\nlast\r\n\r\n")
    written(tmp_path, "a.fr", "un\nperdu\ndernier")
    found, report = pairs_and_report(tmp_path / "a", **LANGUAGES)
    assert found == [("one\rtwo\u2028three\x85four", "un"), ("last", "dernier")]
    assert report.left_out == {"with a blank side": 1}


def test_unequal_sides_name_both_files_and_both_counts(tmp_path):
    written(tmp_path, "a.en", "one\ntwo\nthree\n")
    written(tmp_path, "a.fr", "un\ndeux\n")
    with pytest.raises(InputError, match=r"a\.en: 3 lines, but .*a\.fr has 2"):
        pairs(tmp_path / "a", **LANGUAGES)


def test_quotes_in_a_tsv_never_merge_rows(tmp_path):
    rows = [
        ('"Come in', "Entrez"),
        ('he said."', "dit-il."),
        ('"Yes"', "« Oui »"),
        ("Go", '"Va'),
        ('now"', "vite"),
    ]
    assert pairs(written(tmp_path, "a.tsv", "".join(f"{a}\t{b}\n" for a, b in rows))) == rows


def test_quotes_around_a_tsv_cell_are_text_unless_a_spreadsheet_needed_them(tmp_path):
    assert pairs(written(tmp_path, "a.tsv", '"Yes"\tOui\nNo, sir\tNon\n'))[0] == ('"Yes"', "Oui")
    saved = '"No, sir"\tNon\n"Say ""yes"""\tDis oui\n'
    assert pairs(written(tmp_path, "b.tsv", saved)) == [("No, sir", "Non"), ('Say "yes"', "Dis oui")]


@pytest.mark.parametrize("separator", ",\t")
def test_a_quoted_cell_may_hold_a_line_break(separator, tmp_path):
    text = 'en,fr\n"two\nlines","deux\nlignes"\nplain,simple\n'.replace(",", separator)
    assert pairs(written(tmp_path, "a.csv", text)) == [("two\nlines", "deux\nlignes"), ("plain", "simple")]


def test_columns_by_name_or_number_and_several_references(tmp_path):
    path = written(tmp_path, "a.csv", "key,text,ref1,ref2\nk,cat,chat,matou\n")
    assert pairs(path, source_column="Text") == [("cat", "chat", "matou")]
    assert pairs(path, source_column="3", target_column="text") == [("chat", "cat")]
    assert pairs(written(tmp_path, "b.tsv", "No\tNo\nYes\tSí\n")) == [("No", "No"), ("Yes", "Sí")]


def test_a_forbidden_control_character_is_located_and_the_rest_is_used(tmp_path):
    found, report = pairs_and_report(
        written(tmp_path, "a.tmx", tmx(unit("a", "b") + unit("c\x0bd&#x1B;e", "f &amp; g")))
    )
    assert found == [("a", "b"), ("c d e", "f & g")]
    assert "a.tmx:4:" in report.warnings[0]
    assert "2 in all" in report.warnings[0]


def test_plurals_are_read_and_doubtful_entries_are_not(tmp_path):
    entries = (
        'msgid "a file"\nmsgid_plural "files"\nmsgstr[0] "un fichier"\nmsgstr[1] "des fichiers"\n\n'
        '#, fuzzy\nmsgid "maybe"\nmsgstr "peut-être"\n\nmsgid "new"\nmsgstr ""\n\n#~ msgid "old"\n#~ msgstr "vieux"\n'
    )
    found, report = pairs_and_report(written(tmp_path, "a.po", po(entries)))
    assert found == [("a file", "un fichier"), ("files", "des fichiers")]
    assert report.left_out == {"marked for review": 1, "with a blank side": 1}
    assert pairs(tmp_path / "a.po", source_lang="fr")[0] == ("un fichier", "a file")
    marked = TEXT_FORMATS["old.xlf"].replace("<target>", '<target state="needs-review-translation">', 2)
    assert pairs(written(tmp_path, "a.xlf", marked)) == PAIRS[2:]


def test_a_folder_passes_over_other_languages_and_says_so(tmp_path):
    written(tmp_path, "fr/app.po", TEXT_FORMATS["catalog.po"])
    written(tmp_path, "de/app.po", po('msgid "door"\nmsgstr "Tür"\n', "de"))
    found, report = pairs_and_report(tmp_path, target_lang="fr")
    assert found == PAIRS
    assert "de/app.po" in report.warnings[0]


def test_a_guessed_encoding_is_shown_and_can_be_overruled(tmp_path):
    path = written(tmp_path, "a.tsv", "door\tдверь\n".encode("cp1251"))
    found, report = pairs_and_report(path)
    assert found == [("door", "дверь")]
    assert all(part in report.warnings[0] for part in ("1251", "дверь", "--encoding"))
    found, report = pairs_and_report(path, encoding="cp1252")
    assert (found, report.warnings) == ([("door", "äâåðü")], [])
    with pytest.raises(BleuprintError, match="unknown --encoding 'cp12'"):
        pairs_and_report(path, encoding="cp12")


def test_a_stated_encoding_leaves_the_side_in_unicode_alone(tmp_path):
    written(tmp_path, "a.fr", "fenêtre\n")
    written(tmp_path, "a.ru", "окно\n".encode("koi8-r"))
    assert pairs_and_report(tmp_path / "a", source_lang="fr", encoding="koi8-r")[0] == [("fenêtre", "окно")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_encoding_is_told_from_text_far_into_a_file(encoding, tmp_path):
    text = "The door\tLa porte\n" * 20_000 + "The window is closed\tLa fenêtre est fermée\n"
    assert pairs(written(tmp_path, "a.tsv", text.encode(encoding)))[-1][1] == "La fenêtre est fermée"


@pytest.mark.parametrize("name", ["a.tmx", "a.po"])
def test_xml_and_po_are_read_in_the_encoding_that_they_declare(name, tmp_path):
    text = tmx(unit("5 euros", "5 €")) if name == "a.tmx" else po('msgid "5 euros"\nmsgstr "5 €"\n')
    content = text.replace("UTF-8", "ISO-8859-15").encode("iso8859-15")
    assert pairs(written(tmp_path, name, content)) == [("5 euros", "5 €")]


def test_a_new_format_is_one_file_and_one_line_in_the_registry(tmp_path, monkeypatch):
    reader = """
from bleuprint.formats.examples import Example

def read(file, options, report):
    for line in list(file.lines(report))[1:]:
        source, target = line.split(" => ")
        yield Example(source, (target,))

class Catalog:
    languages = ("en", "fr")
"""
    monkeypatch.syspath_prepend(written(tmp_path, "code/arrows.py", reader).parent)
    path = written(tmp_path, "data/a.txt", "ARROWS\ncat => chat\n")
    arrows = Format(
        "a list of arrows",
        lambda file: file.start.startswith("ARROWS"),
        "arrows:read",
        catalog="arrows:Catalog",
    )
    monkeypatch.setitem(FORMATS, "arrows", arrows)
    assert pairs(path) == pairs(path.parent) == [("cat", "chat")]
    assert catalog_type(DataFile(path)).languages == ("en", "fr")


LAUGHS = (
    "<!DOCTYPE tmx [<!ENTITY a 'aaaaaaaaaa'>"
    + "".join(f"<!ENTITY {'a' * (n + 1)} '{f'&{chr(97) * n};' * 10}'>" for n in range(1, 10))
    + "]>"
)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.tsv", "é\tà\n".encode() * 30_000 + b"bad\t\xff\n", {}, r"a.tsv:30001: this is not valid utf-8"),
        ("a.tsv", "a\tb\n" + "x" * 200_000, {}, r"a.tsv:2: the line is longer than 100,000"),
        ("a.txt", "One side only.\nAnd more.\n", {}, r"a.txt:1: one column"),
        ("a.csv", "en,fr\na, b,c\nd, e,f\n", {}, r"a.csv:2: 3 cells where the table has 2"),
        (
            "a.csv",
            "en,fr,de\na,b,c\n",
            {},
            r"--source-lang and --target-lang; the languages found are en, fr, de",
        ),
        (
            "a.csv",
            "en,fr\na,b\n",
            {"source_column": "en", "target_column": "frr"},
            r"a.csv:1: .*did you mean 'fr'",
        ),
        (
            "a.jsonl",
            '{"en": "a", "fr": "b"}\n{"en": "a", "fr"\n',
            {},
            r"a.jsonl:2: this record is not valid JSON",
        ),
        ("a.jsonl", '{"en": "a", "fr": {"x": 1}}\n', {}, r"a.jsonl:1: the field fr must be text"),
        ("a.json", '{"en": ' + "[" * 100_000, {}, r"a.json:1: .*nested too deeply"),
        (
            "a.tmx",
            TEXT_FORMATS["memory.tmx"],
            {"target_lang": "de"},
            r"de is not there; the languages found are en-gb, fr-fr",
        ),
        ("a.tmx", TEXT_FORMATS["memory.tmx"][:-40], {}, r"a.tmx:5: this is not valid XML"),
        ("a.tmx", tmx(unit("<hi>" * 300 + "</hi>" * 300, "b")), {}, r"a.tmx:3: .*depth"),
        ("a.tmx", tmx(unit("&aaaaaaaaaa;", "b"), LAUGHS), {}, r"entit"),
        ("a.po", po('msgid "a"\nmsgstr "b\n'), {}, r"a.po:5: this is not valid PO"),
        ("a.tsv.gz", gzip.compress(b"a\tb\n" * 999)[:-20], {}, r"a.tsv.gz: .*cut short"),
        ("a.tsv.xz", "bomb", {}, r"a.tsv.xz: it unpacks to over 200 times its size"),
        (
            "a.png",
            b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)),
            {},
            r"a.png:1: this is not valid utf-8",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_bad_input_gets_its_file_line_and_cause(name, content, options, message, tmp_path):
    content = lzma.compress(b"a\tb\n" * 10_000_000, preset=0) if content == "bomb" else content
    with pytest.raises(InputError, match=message):
        pairs(written(tmp_path, name, content), **options)


def test_xml_loads_neither_an_external_entity_nor_a_dtd(tmp_path):
    secret = written(tmp_path, "secret.txt", "hidden").as_uri()
    dtd = written(tmp_path, "own.dtd", '<!ENTITY leak "hidden">').as_uri()
    for prologue in (f'<!DOCTYPE tmx [<!ENTITY leak SYSTEM "{secret}">]>', f'<!DOCTYPE tmx SYSTEM "{dtd}">'):
        with pytest.raises(InputError, match="leak"):
            pairs(written(tmp_path, "a.tmx", tmx(unit("&leak;", "b"), prologue)))


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("formats/omegat-website.en-ja.tmx", 1856),
        ("formats/validators.de.xlf", 116),
        ("formats/tatoeba-anki.en-ja.txt", 2197),
        ("formats/newstest2014-deen", 3003),
        ("formats/train.tags.en-de", 192),
        ("formats/flickr8k-kaggle-captions.csv", 100),
        ("formats/dataset_coco.first-record.json", 1),
        ("iwslt16-en-fr", 4493),
        ("coco", 50),
        ("coco-scores/references.json", 1000),
        ("flickr8k", 8093),
    ],
)
def test_real_samples_are_read(name, count, shared):
    assert len(pairs(shared / "data" / name, source_lang="en")) == count
