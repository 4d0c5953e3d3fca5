import pytest

from bleuprint.errors import BleuprintError
from bleuprint.glossary.files import load_glossary
from bleuprint.glossary.verdict import judge

EN_DE = ("en", "de")


def found(glossary, source, languages=EN_DE):
    return [term.targets for term, *_ in load_glossary(glossary, languages).find(source)]


def verdict(glossary, source, output, languages=EN_DE):
    return judge(load_glossary(glossary, languages), source, output)


def test_the_longest_term_wins_wherever_it_starts():
    glossary = {"data": "1", "open data": "2", "data access control": "3", "control": "4"}
    assert found(glossary, "open data access control, and control") == [("3",), ("4",)]


@pytest.mark.parametrize(
    ("term", "source", "language", "expected"),
    [
        ("query", "Two QUERIES", "en", True),
        ("search box", "search-boxes", "en", True),
        ("file", "_File", "en", True),
        ("C++", "in C++.", "en", True),
        ("ID", "the IDs", "en", True),
        ("IT", "it works", "en", False),
        ("cat", "category", "en", False),
        ("plan", "plant", "en", False),
        ("rote Tabelle", "in den roten Tabellen", "de", True),
        ("таблица", "из таблицы", "ru", True),
        ("文件", "打开文件夹", "zh", True),
    ],
)
def test_a_term_is_found_in_its_inflected_forms_and_not_in_other_words(term, source, language, expected):
    assert bool(found({term: "x"}, source, (language, "fr"))) is expected


@pytest.mark.parametrize(
    ("source", "target", "output", "used"),
    [
        ("provider", "Provider", "des Datenproviders", True),
        ("create", "erstellen", "Erstellt", True),
        ("period", "Zeitraum", "ältere Zeiträume", True),
        ("view", "grafischer View", "im grafischen View", True),
        ("database", "base de données", "Bases de données", True),
        ("table", "таблица", "из таблицы", True),
        ("space", "Space", "ein space", False),
        ("type", "Art", "der Start", False),
        ("connector", "Konnektor", "Konnektivität", False),
        ("Python", "Python", "python", False),
    ],
)
def test_a_target_may_be_inflected_or_compounded(source, target, output, used):
    languages = ("en", {"base de données": "fr", "таблица": "ru"}.get(target, "de"))
    assert verdict({source: target}, source, output, languages).terms[0].used is used


def test_a_forbidden_word_counts_with_its_term_or_everywhere_but_not_inside_a_target():
    glossary = {"space": ["freier Raum", "!Raum"], "*": "!leider"}
    (_, forbidden) = verdict(glossary, "space", "Raumes, leider").findings
    assert forbidden.message == "the glossary forbids `Raumes`, `leider`"
    assert not verdict(glossary, "space", "freier Raum, Raumfahrt").findings
    assert not verdict(glossary, "room", "Raum").findings


@pytest.mark.parametrize(("output", "used"), [("Fermer les calepins", True), ("Fermer et calepiner", False)])
def test_only_a_real_inflection_counts_as_the_term(output, used):
    assert verdict({"notebook": "calepin"}, "Close the notebook", output, ("en", "fr")).terms[0].used is used


def test_a_nouns_target_is_not_conjugated():
    assert not verdict({"user": "usager"}, "user name", "nom d'usage", ("en", "fr")).terms[0].used


def test_an_accelerator_may_stand_inside_a_term():
    assert verdict({"file": "Datei"}, "_File", "Da_tei").terms[0].used


def test_markup_hides_its_own_words_and_a_term_reaches_across_a_tag():
    glossary = {"data provider": "Datenprovider", "*": "!leider"}
    found = verdict(
        glossary, "The <b>data</b> provider, https://a.de/leider", "Der <b>Anbieter</b>, https://a.de/leider"
    )
    assert [finding.message for finding in found.findings] == [
        "the glossary wants `Datenprovider` for `data provider`"
    ]


def test_a_later_glossary_wins_and_an_unchanged_one_is_compiled_once(tmp_path):
    (path := tmp_path / "terms.tsv").write_text("gate\tTor\ndoor\tTür\n")
    assert found([path, {"gate": "Gatter"}], "door, gate") == [("Tür",), ("Gatter",)]
    assert load_glossary(path, EN_DE) is load_glossary(path, EN_DE)
    assert load_glossary({"a": "b"}, EN_DE) is load_glossary({"a": "b"}, EN_DE)
    path.write_text("gate\tPforte\ndoor\tTür\n")
    assert found(path, "gate") == [("Pforte",)]


@pytest.mark.parametrize(
    "table",
    [
        "en,de\ngate,Tor\ngate,Pforte\ngate,!Gate\n",
        "German,English,Status\nTor,gate,preferred\nPforte,gate,\nGate,gate,Not recommended\n",
        "source,target,forbidden\ngate,Tor,FALSE\ngate,Pforte,FALSE\ngate,Gate,TRUE\n",
        "en,de,status,forbidden\ngate,Tor,,\ngate,Pforte,,\ngate,Gate,deprecated,\n",
        "term,translation,forbidden\ngate,Tor,Gate\ngate,Pforte,\n",
    ],
)
def test_a_table_gives_several_targets_and_forbidden_ones(table, tmp_path):
    (path := tmp_path / "terms.csv").write_text(table)
    ((term, *_),) = load_glossary(path, EN_DE).find("gate")
    assert (term.targets, term.forbidden) == (("Tor", "Pforte"), ("Gate",))


def test_reads_the_older_tbx(tmp_path):
    (path := tmp_path / "terms.xml").write_text(
        """<?xml version="1.0"?><!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd"><martif><text><body><termEntry>
        <langSet xml:lang="de-DE"><ntig><termGrp><term>Tor</term></termGrp></ntig>
          <tig><term>Gate</term><termNote type="normativeAuthorization">deprecatedTerm</termNote></tig></langSet>
        <langSet xml:lang="en-US"><tig><term>gate</term></tig></langSet></termEntry></body></text></martif>"""
    )
    ((term, *_),) = load_glossary(path, EN_DE).find("gate")
    assert (term.targets, term.forbidden) == (("Tor",), ("Gate",))
    with pytest.raises(BleuprintError, match="languages found are de-DE, en-US"):
        load_glossary(path, ("en", "fr"))


def test_reads_a_real_term_base(shared):
    with pytest.warns(UserWarning, match="6 without a term in both languages"):
        glossary = load_glossary(shared / "data/formats/astronomy.tbx", ("es", "en"))
    ((term, *_),) = glossary.find("Los cúmulos abiertos")
    assert term.targets[0] == "open cluster"
    assert "galactic cluster" in term.forbidden


@pytest.mark.parametrize(
    "glossary", [{"a": ""}, {"a": 3}, {"a": []}, {"*": "b"}, {"a": "b" * 501}, 7, "missing.tbx"]
)
def test_a_faulty_glossary_is_refused(glossary):
    with pytest.raises(BleuprintError):
        load_glossary(glossary, EN_DE)


@pytest.mark.parametrize("other", ["Gate", "GATEWAY", "gate.", "ｇate"])
def test_rows_whose_sources_differ_in_spelling_are_one_term(other):
    source = "gateway" if other == "GATEWAY" else "gate"
    ((term, *_),) = load_glossary({other: "Tor", source: "!Pforte"}, EN_DE).find(source)
    assert (term.targets, term.forbidden) == (("Tor",), ("Pforte",))
