"""A score is 0 only for a poor output, or it says why."""

import pytest
from support import toy

import bleuprint

UNSPACED = {"th": "แมวนอนอยู่บนโต๊ะ", "km": "ឆ្មាដេកនៅលើតុ", "lo": "ແມວນອນຢູ່ເທິງໂຕະ", "my": "ကြောင်ကစားပွဲပေါ်မှာအိပ်တယ်"}


@pytest.mark.parametrize("language", UNSPACED)
@pytest.mark.parametrize("stated", [True, False])
def test_scripts_without_spaces_are_scored_by_characters(language, stated):
    text, metrics = UNSPACED[language], ["bleu", "ter", "rouge_l"]
    scores = bleuprint.score([text[:-1]], [[text]], metrics=metrics, target_lang=language if stated else None)
    assert min(scores["bleu"], 100 - scores["ter"], scores["rouge_l"]) > 85


def test_the_thai_case(shared, cli):
    cases = shared / "cases/reading"
    assert (
        "BLEU 87.57"
        in cli("score", cases / "thai.hyp", "--ref", cases / "thai.ref", "--target-lang", "th").out
    )


def test_a_zero_that_is_no_judgement_is_explained():
    with pytest.warns(UserWarning, match="0 of 2 references have four words; use chrF"):
        bleuprint.score(["Open", "Save as"], [["Open", "Save as"]])
    with pytest.warns(UserWarning, match="0 on a single photo"):
        bleuprint.score(["a dog on the grass"], [["a dog on the grass"]], metrics=["cider"])


def test_ter_refuses_a_very_long_line_and_the_other_scores_are_given():
    lines = ["a short line of words", " ".join(map(str, range(15_000)))]
    with pytest.warns(UserWarning, match="TER takes at most 1,000 words a line, and line 2 has 15,000"):
        scores = bleuprint.score(lines, [lines], metrics=["ter", "rouge_l"])
    assert "ter" not in scores
    assert scores["rouge_l"] == pytest.approx(100)


def test_short_references_choose_the_model_by_chrf(corpus, tmp_path):
    terms = tmp_path / "terms.tsv"
    terms.write_text("".join(f"{de}\t{en}\n" for de, en in toy.WORDS.items() if " " not in en))
    run = bleuprint.train(
        out=tmp_path / "run",
        **toy.options(corpus, 120, **{"phases.1.validate_every": 5}) | {"train": terms, "valid": terms},
    )
    validations = [event for event in run.log if event["event"] == "validation"]
    assert {event["bleu"] for event in validations} == {0}
    assert validations[0]["chrf"] < run.log[-1]["chrf"] == 100
    assert bleuprint.load(run).translate(["vogel"], search="greedy") == ["bird"]
    assert "100.0 chrF" in run.report.read_text()
