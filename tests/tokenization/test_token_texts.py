import pytest
from support import checkpoints, toy

from bleuprint.tokenization.subwords import Subwords
from bleuprint.tokenization.token_texts import TokenTexts
from bleuprint.tokenization.words import Words
from bleuprint.translation.loading import load_generator

SOURCES, TARGETS = zip(*toy.pairs(50, 0), strict=True)


@pytest.mark.parametrize("name", ["subwords", "words", "marian", "t5", "bart", "nllb", "llama"])
def test_every_tokenizer_gives_an_outputs_words(name, tmp_path):
    if name in ("subwords", "words"):
        tokenizer = (
            Words.learn(SOURCES, TARGETS, 99) if name == "words" else Subwords.learn(SOURCES + TARGETS, 60)
        )
    else:
        folder = (
            checkpoints.write_causal(tmp_path / name)
            if name == "llama"
            else checkpoints.write(name, tmp_path / name)
        )
        tokenizer = load_generator(folder, **checkpoints.languages(name)).tokenizer
    texts = TokenTexts(tokenizer)
    assert [word for word, _ in texts.words(texts.encode("dog sees small cat"))] == [
        "dog",
        "sees",
        "small",
        "cat",
    ]
