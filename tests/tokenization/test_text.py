import pytest
from hypothesis import given
from hypothesis import strategies as st

from bleuprint.languages.tags import is_common_language, matching
from bleuprint.steps.placeholders import Masked
from bleuprint.steps.sentences import split_line
from bleuprint.tokenization.subwords import Subwords
from bleuprint.tokenization.words import Words


def test_a_learnt_tokenizer_gives_text_back_exactly(tmp_path):
    texts = ["Prêt ?", "Prêt\u00a0? Oui\u202f!", "Attends…", "（全角）ｆｉ ﬁ", "<b>{x}</b> </s> <unk>"]
    Subwords.learn(texts, 60).save(tmp_path)
    tokenizer = Subwords.load(tmp_path)
    assert [tokenizer.decode(ids[:-1]) for ids in tokenizer.encode_targets(texts)] == texts
    assert tokenizer.piece(tokenizer.target_size - 1) == "<pad>"
    assert tokenizer.unknown in tokenizer.encode_sources(["Ω"])[0]


def test_an_alphabet_larger_than_the_size_asked_for_is_covered():
    letters = [chr(0x4E00 + number) for number in range(300)]
    tokenizer = Subwords.learn(["".join(letters[:50])], 20, letters)
    assert tokenizer.unknown not in tokenizer.encode_targets(["".join(letters)])[0]


def test_whole_words_keep_the_commonest_of_each_side(tmp_path):
    Words.learn(["a a b"], ["x y y", "y z x"], 2).save(tmp_path)
    tokenizer = Words.load(tmp_path)
    assert tokenizer.decode(tokenizer.encode_targets(["y z x a"])[0][:-1]) == "y <unk> x <unk>"


def test_languages_match_across_spellings():
    assert matching("en", ["en-GB", "fr"]) == ["en-GB"]
    assert matching("pt_BR", ["pt-PT", "pt-br"]) == ["pt-br"]
    assert matching("German", ["deu_Latn", "eng_Latn"]) == ["deu_Latn"]
    assert [
        word
        for word in ("de", "fra", "French", "txt", "src", "ref", "key", "notes")
        if is_common_language(word)
    ] == ["de", "fra", "French"]


_PARTS = [
    "%s",
    "%1",
    "%(n)d",
    "%2$s",
    "{name}",
    "{{ limit }}",
    "${x}",
    "<a0>",
    "</a0>",
    "<br/>",
    "%%",
]


@given(st.lists(st.sampled_from([*_PARTS, " ", " word ", "Word", ", ", "X5", "7"]), min_size=1, max_size=9))
def test_a_model_that_copies_gives_the_text_back(parts):
    mask = Masked.of("".join(parts))
    assert not Masked.of(mask.text).placeholders
    assert mask.restore(mask.text) == "".join(parts)
    assert mask.mask_target("".join(parts)) == mask.text


@pytest.mark.parametrize(
    ("source", "output", "restored"),
    [
        ("%1 of %2", "Z2 dont Z1", "%2 dont %1"),
        ("{a} of {b}", "z2 : z1", "{b} : {a}"),
        ("%s of %d", "Z2 dont Z1", None),
        ("<b>Go</b>", "Z2 Va Z1", None),
        ("<b>Go</b> on", "Z1 Va Z2 donc", "<b>Va</b> donc"),
        ("Open %s", "Ouvrir", None),
        ("Open %s", "Z1 Z1", None),
        ("Open %s", "Z1 %d", None),
        ("50% off, a < b > c", "anything", "anything"),
    ],
)
def test_placeholders_come_back_whole_and_in_an_order_that_works(source, output, restored):
    assert Masked.of(source).restore(output) == restored


def test_long_lines_are_split_and_lose_nothing():
    def fits(text):
        return len(text) <= 60

    assert split_line("Dr. Smith came. He sat down.", "en-GB", fits) == ["Dr. Smith came. He sat down."]
    assert split_line("One cat. Two dogs! Three birds? Four.", "en", fits) == [
        "One cat.",
        "Two dogs!",
        "Three birds?",
        "Four.",
    ]
    for line in ("word, " * 600, "語" * 500):
        pieces = split_line(line, None, fits)
        assert all(map(fits, pieces))
        assert "".join(pieces).replace(" ", "") == line.replace(" ", "")
