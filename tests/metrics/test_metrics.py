import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from bleuprint import BleuprintError, score
from bleuprint.metrics.pairwise import pairwise_bleu, pairwise_chrf
from bleuprint.metrics.rewards import Rewards
from bleuprint.metrics.scoring import Scoring

texts = st.lists(st.sampled_from(["a", "cat", "Cat", "sat", "on.", "aa"]), max_size=9).map(" ".join)


@given(st.lists(texts, min_size=1, max_size=4))
def test_pairwise_scores_equal_sacrebleus(candidates):
    for fast, plain in ((pairwise_bleu, sacrebleu.sentence_bleu), (pairwise_chrf, sacrebleu.sentence_chrf)):
        expected = [
            plain(hypothesis, [reference]).score for hypothesis in candidates for reference in candidates
        ]
        assert fast(candidates, Scoring()).flatten().tolist() == pytest.approx(expected, abs=1e-6)


letters = st.text("aAb 猫\U0001f600\u00a0", max_size=12)


@given(
    st.lists(st.tuples(letters, letters.filter(str.strip), letters), min_size=1, max_size=4), st.booleans()
)
def test_chrf_and_its_signature_equal_sacrebleus(sentences, lowercase):
    hypotheses, first, second = zip(*sentences * 20, strict=True)
    ours = score(hypotheses, [first, second], metrics=["chrf"], lowercase=lowercase)
    plain = sacrebleu.CHRF(lowercase=lowercase)
    theirs = plain.corpus_score(hypotheses, [first, [text if text.strip() else None for text in second]])
    assert ours["chrf"] == pytest.approx(theirs.score)
    assert ours["chrf_signature"] == str(plain.get_signature())


def test_a_reward_counts_the_ending_and_only_the_orders_that_exist():
    def reward(hypothesis, *references, tokenize="13a"):
        return Rewards(Scoring(tokenize)).bleu([hypothesis], [references])[0]

    assert reward("Save file", "Save file") == pytest.approx(1)
    assert reward("", "Save file") == 0
    assert reward("a dog plays with a", "a dog plays with a ball", "a dog sleeps on grass") < 0.9
    assert reward("猫が好きです", "猫が好きだ", tokenize="char") > 0.4


def test_references_by_sentence_are_an_error():
    with pytest.raises(BleuprintError, match="by set, not by sentence"):
        score(["a b", "c d", "e f"], [["a b"], ["c d"], ["e f"]])
    with pytest.raises(BleuprintError, match="sets of references"):
        score(["a"], ["a"])


def test_a_blank_reference_leaves_the_others():
    hypotheses, references = ["the cat sat on", "a"], ["the cat sat on the mat", "a b c d"]
    assert score(hypotheses, [references, ["", " "]])["bleu"] == score(hypotheses, [references])["bleu"] < 50


@pytest.mark.parametrize(
    ("text", "options", "tokenizer"),
    [
        ("猫が好きです", {}, "char"),
        ("我喜欢猫", {}, "zh"),
        ("a cat", {"target_lang": "ja-JP"}, "char"),
        ("猫が", {"tokenize": "none"}, "none"),
    ],
)
def test_the_tokenizer_follows_the_language(text, options, tokenizer):
    assert f"tok:{tokenizer}|" in score([text], [[text]], **options)["bleu_signature"]
