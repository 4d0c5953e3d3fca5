import pytest

from bleuprint.formats.documents.document import DocumentError
from bleuprint.formats.documents.subtitles import read_subtitles


def srt(*texts, step=2):
    times = [f"00:00:{step * at:02},000 --> 00:00:{step * at + 1:02},500" for at in range(len(texts))]
    return "".join(f"{at + 1}\n{times[at]}\n{text}\n\n" for at, text in enumerate(texts))


@pytest.mark.parametrize(
    ("cues", "texts"),
    [
        (["I went\nto", "Paris. It was", "cold."], ["I went to Paris.", "It was cold."]),
        (
            ["I was young...", "...and a fool.", "Well...", "No."],
            ["I was young and a fool.", "Well...", "No."],
        ),
        (["- Are you\n- No", "way."], ["Are you", "No way."]),
        (["[door slams]\nWho is", "there?"], ["[door slams]", "Who is there?"]),
        (["{\\an8}<i>Far</i>\n<i>away,</i>", "very <b>far</b>."], ["Far away, very <b>far</b>."]),
        (["♪ La la ♪", "♪ Li li ♪", "42"], ["La la", "Li li"]),
    ],
)
def test_sentences_are_whole(cues, texts):
    document = read_subtitles(srt(*cues))
    assert document.texts == texts
    assert document.assemble(texts) == srt(*cues)


def test_a_long_pause_ends_a_sentence():
    assert read_subtitles(srt("Paris", "Ten years later", step=9)).texts == ["Paris", "Ten years later"]


@pytest.mark.parametrize(
    ("output", "cues"),
    [
        ("Quand il pleut, je reste chez moi !", ["<i>Quand il pleut,...</i>", "...je reste chez moi !"]),
        ("雨が降ったら、家にいます。", ["<i>雨が降ったら、...</i>", "...家にいます。"]),
        ("Non !", ["<i>Non !...</i>", "...Non !"]),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_sentence_is_shared_out_among_its_cues(output, cues, newline):
    document = read_subtitles(srt("<i>When it rains...</i>", "...I stay\nat home!").replace("\n", newline))
    assert document.assemble([output]) == srt(*cues).replace("\n", newline)


def test_a_long_cue_gets_two_lines_and_never_a_blank_one():
    output = read_subtitles(srt("Hello.")).assemble(
        ["Bonjour à toutes et à tous,\n\net bienvenue --> chez nous."]
    )
    assert output == srt("Bonjour à toutes et à tous,\net bienvenue -> chez nous.")


def test_webvtt_keeps_its_notes_styles_names_and_voices():
    source = (
        "WEBVTT\n\nSTYLE\n::cue { color: red }\n\nintro\n00:01.000 --> 00:02.000 align:start\n"
        "<v Ann>You &amp; me.\n<v Bob>Yes.</v>\n\nNOTE not this\n\nend\n00:03.000 --> 00:04.000\nBye.\n"
    )
    document = read_subtitles(source)
    assert document.texts == ["You & me.", "Yes.", "Bye."]
    expected = (
        source.replace("You &amp; me", "Toi &amp; moi").replace("Yes", "Oui").replace("Bye", "&lt;Salut")
    )
    assert document.assemble(["Toi & moi.", "Oui.", "<Salut."]) == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("Just words", "no cue"),
        (srt("a") + "2\n00:00:03,000 -> 00:00:04,000\nb", "line 6"),
        (srt("a" * 2001), "2,000"),
    ],
    ids=["prose", "arrow", "long"],
)
def test_what_is_no_subtitles_is_refused(source, message):
    with pytest.raises(DocumentError, match=message):
        read_subtitles(source)
