from bleuprint.languages.tags import is_common_language, matching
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
