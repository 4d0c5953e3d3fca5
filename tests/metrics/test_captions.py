import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bleuprint
from bleuprint.metrics.cider import CiderWeights
from bleuprint.metrics.coco_tokens import coco_tokens
from bleuprint.metrics.rewards import Rewards
from bleuprint.metrics.rouge import RougeL
from bleuprint.metrics.scoring import Scoring

needs_java = pytest.mark.skipif(shutil.which("java") is None, reason="Java is not installed")
captions = st.lists(st.sampled_from(["a", "dog", "runs", "on", "grass"]), min_size=1, max_size=9)


@given(st.lists(st.tuples(captions, st.lists(captions, min_size=1, max_size=3)), min_size=2, max_size=5))
def test_cider_and_rouge_equal_cocos(photos):
    theirs = [pytest.importorskip(f"pycocoevalcap.{name}.{name}") for name in ("cider", "rouge")]
    outputs = {number: [" ".join(words)] for number, (words, _) in enumerate(photos)}
    references = {number: list(map(" ".join, own)) for number, (_, own) in enumerate(photos)}
    for ours, scorer in (
        (CiderWeights(references for _, references in photos).similarity, theirs[0].Cider()),
        (RougeL([], Scoring()).sentence, theirs[1].Rouge()),
    ):
        expected = scorer.compute_score(references, outputs)[1]
        assert [ours(*photo) for photo in photos] == pytest.approx(expected.tolist())


def stanfords_tokens(texts):
    tokenizer = pytest.importorskip("pycocoevalcap.tokenizer.ptbtokenizer").PTBTokenizer()
    return tokenizer.tokenize({0: [{"caption": " ".join(text.split())} for text in texts]})[0]


@needs_java
def test_cocos_tokens_equal_stanfords():
    texts = [
        "A man's T-shirt isn't red, and the dogs' bowls are empty.",
        'A sign (in the U.S.) says "STOP" at 10:30 -- for $3.50!',
        "Black/white cats cannot sit on St. Patrick's 1,000 chairs...",
        "It 's five o'clock ; they 're gonna eat fish & chips ?",
    ]
    assert list(map(coco_tokens, texts)) == stanfords_tokens(texts)


@needs_java
def test_cocos_tokens_equal_stanfords_on_real_captions(shared):
    texts = [
        text
        for name in ("flickr8k", "coco")
        for each in bleuprint.read(shared / "data" / name)
        for text in each.targets
    ]
    differing = sum(
        coco_tokens(text) != tokens for text, tokens in zip(texts, stanfords_tokens(texts), strict=True)
    )
    assert differing < len(texts) / 1000


@needs_java
def test_score_gives_cocos_published_figures(cli, shared):
    folder = shared / "data/coco-scores"
    options = ("--metrics", "bleu,rouge_l,meteor,cider", "--tokenize", "none", "--json")
    (scores,) = json.loads(
        cli("score", folder / "captions.json", "--ref", folder / "references.json", *options).out
    )
    found = [scores[name] for name in ("bleu", "rouge_l", "meteor", "cider")]
    assert found == pytest.approx([19.08, 39.63, 19.53, 59.98], abs=0.01)


def test_without_java_or_the_parser_the_other_scores_still_print(cli, tmp_path, monkeypatch):
    pytest.importorskip("pycocoevalcap")
    (tmp_path / "a.txt").write_text("a dog runs on grass\n")
    arguments = ("score", tmp_path / "a.txt", "--ref", tmp_path / "a.txt", "--metrics")
    monkeypatch.setattr("shutil.which", lambda _: None)
    told = cli(*arguments, "meteor,rouge-l")
    assert told.out.startswith("ROUGE-L 100.00")
    assert "METEOR needs Java" in told.err
    monkeypatch.setattr("shutil.which", lambda _: "java")
    monkeypatch.setattr("bleuprint.metrics.java._PARSER", "absent.jar")
    assert "SPICE needs Stanford's CoreNLP" in cli(*arguments, "spice", fails=True).err


def test_cocos_results_are_matched_by_id_and_a_blank_caption_is_scored(cli, tmp_path):
    images = [{"id": 1, "file_name": "2.jpg"}, {"id": 2, "file_name": "1.jpg"}]
    annotations = [{"image_id": 1, "caption": "A dog runs."}, {"image_id": 2, "caption": "A cat."}]
    (tmp_path / "refs.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    results = [{"image_id": 2, "caption": ""}, {"image_id": 1, "caption": "a dog runs"}]
    arguments = (
        "score",
        tmp_path / "a.json",
        "--ref",
        tmp_path / "refs.json",
        "--metrics",
        "rouge_l",
        "--tokenize",
        "coco",
    )
    (tmp_path / "a.json").write_text(json.dumps(results))
    assert cli(*arguments).out.startswith("ROUGE-L 50.00")
    (tmp_path / "a.json").write_text(json.dumps([*results, {"image_id": 7, "caption": "a"}]))
    assert "refs.json: lacks 1 of the photos" in cli(*arguments, fails=True).err


def test_cider_as_a_reward_prizes_what_is_rare_in_the_training_data():
    rewards = Rewards(documents=lambda: [["a dog"], ["a cat"], ["a bird"]])
    common, rare, whole = rewards.cider(["a cat", "the dog", "a dog"], [["a dog"]] * 3)
    assert common < rare < whole
