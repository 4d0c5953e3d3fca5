import json
import random

import pytest
import sacrebleu
from sacrebleu.significance import PairedTest
from support import toy

from bleuprint.metrics.corpus import Scorer
from bleuprint.metrics.scoring import Scoring

REFERENCES = [target for _, target in toy.pairs(150, 0)]


def noisy(share, seed):
    draw = random.Random(seed)
    return [" ".join("x" if draw.random() < share else word for word in text.split()) for text in REFERENCES]


def compared(*outputs, metrics=("bleu",)):
    return Scorer([[text] for text in REFERENCES], Scoring(), metrics).compare(outputs)


def test_scores_intervals_and_p_values_agree_with_sacrebleus():
    systems = [("old", noisy(0.2, 1)), ("new", noisy(0.19, 2))]
    ours = compared(*(texts for _, texts in systems), metrics=("bleu", "chrf", "ter"))[1]
    metrics = {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF(), "ter": sacrebleu.TER()}
    drawn, shuffled = (
        list(PairedTest(systems, metrics, [REFERENCES], kind, n_samples=2000)()[1].values())[1:]
        for kind in ("bs", "ar")
    )
    for name, (_, by_draws), (_, by_shuffles) in zip(metrics, drawn, shuffled, strict=True):
        low, high = ours[f"{name}_interval"]
        assert ours[name] == pytest.approx(by_draws.score)
        assert (high - low) / 2 == pytest.approx(by_draws.ci, rel=0.12)
        # sacrebleu leaves out the shuffles that tie, of which TER has many.
        assert -0.05 < ours[f"{name}_p"] - by_shuffles.p_value < (0.1 if name == "ter" else 0.05)


def test_the_same_output_and_three_better_sentences_are_noise_and_a_real_gain_is_not():
    old = noisy(0.3, 1)
    _, same, nearly, better = compared(old, list(old), REFERENCES[:3] + old[3:], noisy(0.1, 2))
    assert same["bleu_p"] == 1
    assert nearly["bleu_p"] > 0.2
    assert better["bleu_p"] < 0.001


def test_score_tests_several_files_against_the_first(cli, tmp_path):
    for name, lines in (
        ("ref", REFERENCES),
        ("a", noisy(0.2, 1)),
        ("b", noisy(0.2, 2)),
        ("c", noisy(0.05, 3)),
    ):
        (tmp_path / name).write_text("\n".join(lines))
    arguments = (
        "score",
        *(tmp_path / name for name in "abc"),
        "--ref",
        tmp_path / "ref",
        "--metrics",
        "bleu",
    )
    assert ["within the noise" in line for line in cli(*arguments).out.splitlines()[1:]] == [
        False,
        True,
        False,
    ]
    assert ["bleu_p" in result for result in json.loads(cli(*arguments, "--json").out)] == [False, True, True]
