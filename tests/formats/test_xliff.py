import pytest
from lxml import etree
from support.catalogs import opened
from support.reading import pairs, pairs_and_report, written

from bleuprint import InputError, read
from bleuprint.formats.catalogs.entries import Edit, MatchUsed, State
from bleuprint.formats.examples import ReadReport, context_of
from bleuprint.translation.filling import draft_of
from bleuprint.translation.translation import Candidate, Translation

SPACES = 'xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" xmlns:mq="MQXliff"'


def document(folder, **units_by_language):
    files = "".join(
        f'<file source-language="en" target-language="{tag.replace("_", "-")}"><body>\n{units}</body></file>'
        for tag, units in units_by_language.items()
    )
    return written(folder, "a.xlf", f'<xliff version="1.2" {SPACES}>{files}</xliff>')


def unit(source, target=None, attributes="", state="", more=""):
    target = "" if target is None else f"<target {state}>{target}</target>"
    return f'<trans-unit id="u" {attributes}><source>{source}</source>{target}{more}</trans-unit>\n'


def marks(**texts):
    return " ".join(f'<mrk mtype="seg" mid="{mid}">{text}</mrk>' for mid, text in texts.items())


def segmented(sources, targets, **trados):
    definitions = "".join(f'<sdl:seg id="{mid}" {attributes}/>' for mid, attributes in trados.items())
    target = "" if targets is None else f"<target>{targets}</target>"
    more = (
        f"<seg-source>{sources}</seg-source>{target}"
        + f"<sdl:seg-defs>{definitions}</sdl:seg-defs>" * bool(trados)
    )
    return unit("Whole", more=more)


def test_segments_pair_by_their_mid(tmp_path):
    units = segmented(
        f'<g id="1">{marks(a="One.", b="Two.", c="Three.")}</g>', marks(b="Zwei.", a="Eins.", c="")
    )
    assert pairs(document(tmp_path, de=units)) == [("One.", "Eins."), ("Two.", "Zwei.")]
    units = segmented(marks(a="One.", b="Two."), "Eins, zwei.")
    assert pairs(document(tmp_path, de=units)) == [("Whole", "Eins, zwei.")]


@pytest.mark.parametrize(
    "doubtful",
    [
        unit("a", "b", 'translate="no"'),
        f'<group translate="no">{unit("a", "a")}</group>',
        unit("a", "b", 'approved="no"'),
        unit("a", "b", state='state-qualifier="leveraged-mt"'),
        unit("a", "b", 'mq:status="PartiallyEdited"'),
        unit("a", "b", 'mq:status="MachineTranslated"'),
        segmented(marks(m="a"), marks(m="b"), m='conf="Draft" origin="mt"'),
        segmented(marks(m="a"), marks(m="b"), m='conf="RejectedSignOff"'),
        segmented(marks(m="a"), marks(m="a"), m='origin="source"'),
        segmented(marks(m="a"), marks(m="a"), m='conf="Translated" locked="true"'),
    ],
    ids=range(10),
)
def test_only_what_a_person_confirmed_is_read(doubtful, tmp_path):
    confirmed = [
        unit("c", "d", 'approved="no"', 'state="translated" state-qualifier="leveraged-mt"'),
        unit("c", "d", 'mq:status="ManuallyConfirmed"'),
        segmented(marks(m="c"), marks(m="d"), m='conf="ApprovedTranslation" origin="mt" locked="true"'),
    ]
    found, report = pairs_and_report(document(tmp_path, de=doubtful + "".join(confirmed)))
    assert found == [("c", "d")] * 3
    assert report.left_out.total() == 1


def test_tracked_changes_are_accepted(tmp_path):
    trados = 'Die <mrk mtype="x-sdl-deleted">Akte</mrk><mrk mtype="x-sdl-added">Datei</mrk>'
    memoq = (
        'Die <mrk mtype="x-mq-tc" mq:tctype="del">Akte</mrk><mrk mtype="x-mq-tc" mq:tctype="ins">Datei</mrk>'
    )
    path = document(tmp_path, de=unit("The file", trados) + unit("The file", memoq))
    assert pairs(path) == [("The file", "Die Datei")] * 2


def test_each_file_has_its_own_languages(tmp_path):
    path = document(
        tmp_path, pt_PT=unit("bus", "autocarro"), fr=unit("bus", "car"), pt_BR=unit("bus", "ônibus")
    )
    found, report = pairs_and_report(path, target_lang="fr")
    assert (found, report.left_out) == ([("bus", "car")], {"in other languages": 2})
    assert pairs(path, target_lang="pt-BR") == [("bus", "ônibus")]
    with pytest.raises(InputError, match="de is not there"):
        pairs(path, target_lang="de")


def test_only_the_files_in_the_target_language_are_filled(tmp_path):
    report = ReadReport()
    _, gaps = opened(document(tmp_path, fr=unit("one"), de=unit("two")), "de", report=report)
    assert [gap.sources for gap in gaps] == [("two",)]
    assert "en to fr were left" in report.warnings[0]


TAGGED = '<g id="1">Open</g> <bpt id="2" rid="r">[</bpt>a<ept id="3" rid="r">]</ept> <mrk mtype="protected">Sky Box</mrk><x id="4"/>'
TURNED = '<mrk mtype="protected">Sky Box</mrk><bpt id="2" rid="r">[</bpt>b <g id="1">auf</g><ept id="3" rid="r">]</ept><x id="4"/>'
FLAT = (
    "<inline1>Open</inline1> <inline2>a</inline2> <inline3/><inline4/>",
    "<inline3/><inline2>b <inline1>auf</inline1></inline2><inline4/>",
)


def test_training_sees_the_tags_that_translating_feeds_and_they_come_back_in_any_order(tmp_path):
    (example,) = read(document(tmp_path, de=unit(TAGGED, TURNED, 'resname="menu"')))
    assert (example, context_of(example)) == ((FLAT[0], FLAT[1:]), "menu")
    catalog, (gap,) = opened(document(tmp_path, de=unit(TAGGED, attributes='resname="menu"')))
    assert (gap.sources, gap.label, gap.line, gap.context) == (FLAT[:1], "unit u", 2, "menu")
    assert not catalog.fault(gap, FLAT[1:])
    assert f'"mt-suggestion">{TURNED}</target>' in catalog.write({gap.key: Edit(FLAT[1:])}).decode()


@pytest.mark.parametrize(
    "text",
    [
        "<inline1><inline2></inline1></inline2><inline3/><inline4/>",
        "</inline1><inline1><inline2></inline2><inline3/><inline4/>",
        FLAT[0] + "<inline4/>",
        FLAT[0].replace("<inline3/>", ""),
    ],
)
def test_tags_that_would_break_the_document_leave_the_unit_empty(text, tmp_path):
    catalog, (gap,) = opened(document(tmp_path, de=unit(TAGGED)))
    content = catalog.write({gap.key: draft_of(catalog, gap, [Translation(FLAT[0], [Candidate(text)])]).edit})
    assert b"<target" not in content
    assert b'<note from="bleuprint">left empty' in content


@pytest.mark.parametrize("targets", [marks(a="Eins.", b="", c=""), marks(a="Eins.")])
def test_a_half_done_unit_is_filled_segment_by_segment(targets, tmp_path):
    units = segmented(
        marks(a="One.", b="Two.", c="Acme"), targets, a='conf="Translated"', b="", c='locked="true"'
    )
    catalog, (gap,) = opened(document(tmp_path, de=units))
    assert (gap.sources, gap.label) == (("Two.",), "unit u, segment b")
    path = written(tmp_path, "b.xlf", catalog.write({gap.key: Edit(("Zwei.",), ("a number is missing",))}))
    assert marks(a="Eins.", b="Zwei.") in path.read_text()
    assert (
        '</target><note from="bleuprint">segment b: a number is missing</note><sdl:seg-defs>'
        in path.read_text()
    )
    assert pairs(path) == [("One.", "Eins.")]
    assert opened(path)[1] == []


def test_a_missing_target_repeats_what_lies_between_the_segments(tmp_path):
    catalog, gaps = opened(
        document(tmp_path, de=segmented(f'<g id="1">{marks(a="One.", b="Two.")}</g>', None))
    )
    content = catalog.write({gap.key: Edit((gap.sources[0].upper(),)) for gap in gaps})
    assert f'><g id="1">{marks(a="ONE.", b="TWO.")}</g></target>' in content.decode()


def test_xliff_2_gets_its_notes_first_and_loses_those_of_an_earlier_run(tmp_path):
    source = 'Ask <mrk id="m" translate="no">Ann</mrk> <sc id="1"/>now<ec startRef="1"/>'
    body = f'<unit id="u" name="tip"><originalData/><segment><source>{source}</source></segment></unit>'
    xml = f'<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"><file>{body}</file></xliff>'
    catalog, (gap,) = opened(written(tmp_path, "a.xlf", xml), "deu_Latn")
    assert (gap.sources, gap.context) == (("Ask <inline1/> <inline2>now</inline2>",), "tip")
    root = etree.fromstring(content := catalog.write({gap.key: Edit((), ("cut",))}))
    assert root.get("trgLang") == "de"
    assert [etree.QName(element).localname for element in root[0][0].iter()][:6] == [
        "unit",
        "notes",
        "note",
        "originalData",
        "segment",
        "source",
    ]

    catalog, (gap,) = opened(written(tmp_path, "b.xlf", content))
    text = catalog.write({gap.key: Edit(("<inline2>Jetzt</inline2> <inline1/> fragen",))}).decode()
    assert (
        '<target><sc id="1"/>Jetzt<ec startRef="1"/> <mrk id="m" translate="no">Ann</mrk> fragen</target>'
        in text
    )
    assert "note" not in text


def test_a_real_trados_file_is_filled(shared, tmp_path):
    catalog, gaps = opened(shared / "data/formats/piazza.sdlxliff")
    assert len(gaps) == 5
    content = catalog.write({gap.key: Edit((f"Text {number}",)) for number, gap in enumerate(gaps)})
    target = etree.fromstring(content).find(".//{*}target")
    assert [mark.text for mark in target.iter("{*}mrk")] == [f"Text {number}" for number in range(5)]
    assert pairs_and_report(written(tmp_path, "a.sdlxliff", content))[1].left_out == {"marked for review": 5}


UNTIDY = """<?xml version='1.0' encoding="utf-8" ?>\r
<!-- a > b -->\r
<xliff version = '1.2' xmlns="urn:oasis:names:tc:xliff:document:1.2"><file target-language='de' source-language="en">\r
  <body>\r
    <trans-unit id='a'><source>Caf&#233; &quot;x&quot;</source><target><![CDATA[<b>]]></target><note></note></trans-unit>\r
    <trans-unit id='b'>\r
      <source>Two</source>\r
    </trans-unit>\r
  </body>\r
</file></xliff>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_the_filled_unit_changes_in_the_file(encoding, tmp_path):
    text = UNTIDY.replace("utf-8", encoding.removesuffix("-sig"))
    catalog, (gap,) = opened(written(tmp_path, "a.xlf", text.encode(encoding)))
    target = '<target state="needs-review-translation" state-qualifier="mt-suggestion">Zwei &amp; ü</target>'
    expected = text.replace("Two</source>", f"Two</source>\r\n      {target}")
    assert catalog.write({gap.key: Edit(("Zwei & ü",))}) == expected.encode(encoding)


def test_a_template_adds_units_and_shows_which_have_changed_or_gone(tmp_path):
    def units(**texts):
        return "".join(unit(*sides).replace('id="u"', f'id="{name}"') for name, sides in texts.items())

    old = units(same=("One", "Eins"), changed=("Two", "Zwei"), gone=("Three", "Drei"))
    target = document(tmp_path, de=old).rename(tmp_path / "de.xlf")
    template = document(tmp_path, de=units(same=("One",), changed=("Too",), new=("Four",)))
    catalog, (gap,) = opened(template, "de", target)
    assert [entry.state for entry in catalog.entries] == [
        State.APPROVED,
        State.STALE,
        State.ORPHANED,
        State.MISSING,
    ]
    content = catalog.write({gap.key: Edit(("Vier",))}).decode()
    assert old in content
    assert ">Vier</target></trans-unit>" in content


@pytest.mark.parametrize(
    ("xml", "quality"),
    [
        (
            f'<xliff version="1.2" {SPACES}><file><body>{unit("3 cats")}</body></file></xliff>',
            "match-quality",
        ),
        (
            '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0"><file><unit id="u">'
            "<segment><source>3 cats</source></segment></unit></file></xliff>",
            "similarity",
        ),
    ],
    ids=["1.2", "2.0"],
)
def test_a_match_is_stored_once_with_its_quality(xml, quality, tmp_path):
    for similarity in (0.5, 0.75):
        catalog, _ = opened(written(tmp_path, "a.xlf", xml))
        (entry,) = catalog.entries
        xml = catalog.write(
            {entry.key: Edit(("3 Katzen",), ("a",), match=MatchUsed("2 cats", "2 Katzen", similarity, True))}
        )
    (match,) = etree.fromstring(xml).iterfind(f".//*[@{quality}]")
    assert (match.get(quality), [side.text for side in match]) == ("75", ["2 cats", "2 Katzen"])
