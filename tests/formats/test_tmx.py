from datetime import UTC, datetime

import pytest
from support.reading import pairs, pairs_and_report, written

from bleuprint import InputError, read
from bleuprint.formats.alignment import align
from bleuprint.formats.corpora import tmx
from bleuprint.formats.examples import Example, ReadOptions, context_of, date_of


def unit(attributes="", inner="", **texts):
    variants = "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in texts.items())
    return f"<tu {attributes}>{inner}{variants}</tu>"


def memory(folder, *units, name="a.tmx"):
    return written(
        folder, name, f'<tmx version="1.4"><header srclang="en"/><body>{"".join(units)}</body></tmx>'
    )


BOLD = '<bpt i="{0}" x="{1}">&lt;b></bpt>{2}<ept i="{0}">&lt;/b></ept>'


@pytest.mark.parametrize(
    ("segments", "tagged", "untagged"),
    [
        (
            ('Move <ph x="1">%s</ph> to <ph x="2">%s</ph>', 'Nach <ph x="2">%s</ph> kommt <ph x="1">%s</ph>'),
            ("Move <inline1/> to <inline2/>", "Nach <inline2/> kommt <inline1/>"),
            ("Move  to", "Nach  kommt"),
        ),
        (
            ("<ph>{a}</ph> of <ph>{b}</ph>", "<ph>{b}</ph> mit <ph>{a}</ph>"),
            ("<inline1/> of <inline2/>", "<inline2/> mit <inline1/>"),
            ("of", "mit"),
        ),
        (
            (
                f"{BOLD.format(1, 7, 'red')} {BOLD.format(2, 8, 'wine')}",
                f"{BOLD.format(1, 8, 'Wein')} {BOLD.format(2, 7, 'rot')}",
            ),
            (
                "<inline1>red</inline1> <inline2>wine</inline2>",
                "<inline2>Wein</inline2> <inline1>rot</inline1>",
            ),
            ("red wine", "Wein rot"),
        ),
        (
            ('<bpt i="1"/>a<bpt i="2"/>b<ept i="1"/>c<ept i="2"/><!-- why -->', "d"),
            ("<inline1>a<inline2/>b</inline1>c<inline3/>", "d"),
            ("abc", "d"),
        ),
        (
            ("One two", '<hi>Eins</hi><ph type="lb"/>zwei'),
            ("One two", "Eins zwei"),
            ("One two", "Eins zwei"),
        ),
    ],
    ids=["by x", "by code", "pairs", "overlapping pairs", "only in the target"],
)
def test_inline_tags_have_the_same_numbers_on_both_sides(segments, tagged, untagged, tmp_path):
    path = memory(tmp_path, unit(en=segments[0], de=segments[1]))
    assert pairs(path) == [tagged]
    assert pairs_and_report(path, inline_tags=False)[0] == [untagged]


def test_one_language_in_several_spellings_is_read_whole(tmp_path):
    units = [
        unit(EN="1a", zh_CN="一"),
        unit(en_US="2a", zh_Hans="二"),
        unit(en_GB="3a", zh="三"),
        unit(en="4a", zh_TW="肆"),
    ]
    found, report = pairs_and_report(memory(tmp_path, *units), source_lang="en", target_lang="zh-CN")
    assert [target for _, target in found] == ["一", "二", "三"]
    assert report.left_out == {"without both languages": 1}


def test_regions_stay_apart_when_one_is_wanted_or_a_unit_has_both(tmp_path):
    path = memory(tmp_path, unit(en="train", pt_PT="comboio"), unit(en="bus", pt_BR="ônibus"))
    assert pairs(path, target_lang="pt-BR") == [("bus", "ônibus")]
    path = memory(tmp_path, unit(en="train", pt_PT="comboio", pt_BR="trem"))
    with pytest.raises(InputError, match="pt is ambiguous"):
        pairs(path, target_lang="pt")


@pytest.mark.parametrize(
    ("wanted", "other"), [("zh_CN", "zh_TW"), ("sr_Latn", "sr_Cyrl"), ("pt_BR", "pt_PT")]
)
def test_a_folder_gives_only_the_wanted_script_or_region(wanted, other, tmp_path):
    memory(tmp_path, unit(en="a", **{other: "other"}))
    memory(tmp_path, unit(en="a", **{wanted: "wanted"}), name="b.tmx")
    assert pairs(tmp_path, target_lang=wanted) == [("a", "wanted")]
    with pytest.raises(InputError, match="; choose with --target-lang"):
        pairs(tmp_path)


def test_scripts_are_never_mixed(tmp_path):
    memory(tmp_path, unit(en="software", zh_CN="软件"))
    memory(tmp_path, unit(en="software", zh_TW="軟體"), name="b.tmx")
    with pytest.raises(InputError, match="into zh-tw, and another into zh-cn"):
        pairs(tmp_path, target_lang="zh")


@pytest.mark.parametrize("is_folder", [True, False])
def test_another_region_is_read_only_for_a_user_who_names_none(is_folder, tmp_path):
    path = memory(tmp_path, unit(en="train", pt_PT="comboio"))
    with pytest.raises(InputError, match=r"into pt-pt, not pt-BR; .* give --target-lang pt$"):
        pairs(tmp_path if is_folder else path, target_lang="pt-BR")
    memory(tmp_path, unit(en="train", pt_BR="trem"), name="b.tmx")
    assert pairs(tmp_path, target_lang="pt") == [("train", "comboio"), ("train", "trem")]


def test_a_machines_unit_is_no_reference(tmp_path):
    path = memory(tmp_path, unit('creationid="MT!"', en="a", de="raw"), unit(en="b", de="approved"))
    assert align([written(tmp_path, "one.de", "x")], [path], ReadOptions())[1] == [["approved"]]
    with pytest.raises(InputError, match=r"2 lines, but .* has 1"):
        align([written(tmp_path, "two.de", "raw\napproved")], [path], ReadOptions())


def test_a_machines_units_are_left_out_until_a_person_edits_them(tmp_path):
    units = [
        unit('creationid="MT!"', en="a", de="raw"),
        unit('creationid="MT!" changeid="ann"', en="b", de="edited"),
    ]
    assert pairs(memory(tmp_path, *units)) == [("b", "edited")]


def test_an_example_has_its_context_and_date(tmp_path):
    dates = 'creationdate="20200101T000000Z" changedate="20240229T101500Z"'
    first, second = read(
        memory(
            tmp_path, unit(dates, '<prop type="x-context">menu</prop>', en=" a", de="b"), unit(en="c", de="d")
        )
    )
    assert first == ("a", ("b",))
    assert (context_of(first), date_of(first)) == ("menu", datetime(2024, 2, 29, 10, 15, tzinfo=UTC))
    assert (context_of(second), date_of(second)) == (None, None)


def test_a_written_memory_has_standard_tags(tmp_path):
    tmx.write(tmp_path / "a.tmx", [Example("a", ("b",))], ("eng_Latn", "zho_Hans"), by_machine=True)
    assert all(
        part in (tmp_path / "a.tmx").read_text() for part in ('srclang="en"', 'lang="en"', 'lang="zh-Hans"')
    )


@pytest.mark.parametrize("text", ["Eins zwei", "Eins<inline1/>zwei"])
def test_references_have_tags_only_if_the_hypotheses_do(text, tmp_path):
    path = memory(tmp_path, unit(en="One<ph>&lt;br/></ph>two", de="Eins<ph>&lt;br/></ph>zwei"))
    outputs, references, report = align([written(tmp_path, "out.de", text)], [path], ReadOptions())
    assert outputs == references == [[text]]
    assert ("without their inline tags" in report.notices[0]) == ("<" not in text)
