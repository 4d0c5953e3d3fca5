import base64
import csv
import json
import re
from pathlib import Path
from statistics import fmean, stdev

import pytest
from support import toy

import bleuprint
from bleuprint import BleuprintError
from bleuprint.api.tune import training_corpus
from bleuprint.recipes.comparison import planned
from bleuprint.recipes.loading import load_recipe
from bleuprint.report.curves import mean_lines
from bleuprint.runs.results import results_of
from bleuprint.runs.validation import RunValidator
from bleuprint.translation.loading import load_generator

BENCHMARKS = Path(__file__).parents[2] / "benchmarks" / "recipes"


def options(corpus):
    changes = {
        "phases.1.share": 2,
        "phases.2.share": 0.25,
        "validation.most": 12,
        "trackers": ["tensorboard"],
    }
    return toy.options(corpus, 60, **changes) | {"seeds": 2, "test": corpus / "test"}


@pytest.fixture(scope="session")
def comparison(corpus, once):
    return once("comparison", lambda folder: bleuprint.train(out=folder / "run", **options(corpus)))


def test_one_trunk_gets_a_control_and_each_branch_for_each_seed_with_equal_steps(comparison):
    assert list(comparison.phases) == [
        "cross-entropy",
        "control-seed1",
        "debleu-seed1",
        "control-seed2",
        "debleu-seed2",
    ]
    ends = [event for event in comparison.log if event["event"] == "phase"]
    assert [event["step"] for event in ends] == [40, 45, 50, 55, 60]
    assert {event["before"] for event in ends[1:]} == {"cross-entropy"}
    assert len({(folder / "model.safetensors").read_bytes() for folder in comparison.phases.values()}) == 5


def test_the_table_has_the_means_of_what_the_saved_models_give(comparison, corpus):
    sources, references = ((corpus / f"test.{side}").read_text().splitlines() for side in ("de", "en"))
    with (comparison.folder / "comparison.csv").open() as file:
        rows = {(row["branch"], row["search"]): row for row in csv.DictReader(file)}
    means = {}
    for branch in ("control", "debleu"):
        for search, column in (("greedy", "greedy"), ("beam", "tuned beam")):
            models = (bleuprint.load(comparison.phases[f"{branch}-seed{seed}"]) for seed in (1, 2))
            scores = [
                bleuprint.score(one.translate(sources, search=search), [references])["bleu"] for one in models
            ]
            row, means[branch, search] = rows[branch, column], fmean(scores)
            assert [float(row["mean"]), float(row["deviation"])] == pytest.approx(
                [fmean(scores), stdev(scores)], abs=1e-3
            )
    gain = means["debleu", "greedy"] - means["control", "greedy"]
    assert float(rows["debleu", "greedy"]["gain"]) == pytest.approx(gain, abs=1e-3)
    assert rows["control", "greedy"]["p"] == ""
    assert (
        rf"debleu & ${means['debleu', 'greedy']:.2f} \pm"
        in (comparison.folder / "comparison.tex").read_text()
    )
    assert (
        f"{means['debleu', 'greedy']:.2f} BLEU against {means['control', 'greedy']:.2f}"
        in comparison.report.read_text()
    )


def test_mean_curves_are_drawn_on_validation_and_on_test_data(comparison):
    last = {event["phase"]: event for event in comparison.log if event["event"] == "validation"}
    for key in ("bleu", "test"):
        _, score = mean_lines(results_of(comparison), key)["debleu"][-1]
        assert score == pytest.approx(fmean(last[f"debleu-seed{seed}"][key] for seed in (1, 2)))
    pictures = b"".join(map(base64.b64decode, re.findall(r'base64,([^"]+)', comparison.report.read_text())))
    assert b"validation BLEU" in pictures
    assert b"test BLEU" in pictures


def test_trackers_get_a_series_for_each_phase_and_part_and_the_settings(comparison):
    tracked = b"".join(path.read_bytes() for path in (comparison.folder / "curves").rglob("events.*"))
    for name in (
        b"control-seed1/bleu",
        b"debleu-seed2/loss/debleu",
        b"debleu-seed2/loss/cross_entropy",
        b"phases.1.share",
    ):
        assert name in tracked
    event = [event for event in comparison.log if event["event"] == "validation"][-1]
    assert event["loss"] == pytest.approx(sum(event["parts"].values()))


def test_an_interrupted_comparison_ends_as_an_unbroken_one(comparison, corpus, tmp_path, monkeypatch):
    save = RunValidator.save

    def interrupt(self, phase, best_of_run):
        if phase.name == "control-seed2":
            raise KeyboardInterrupt
        save(self, phase, best_of_run)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunValidator, "save", interrupt)
        bleuprint.train(out=tmp_path / "run", **options(corpus))
    bleuprint.train(out=tmp_path / "run", **options(corpus))
    assert (tmp_path / "run/comparison.csv").read_text() == (comparison.folder / "comparison.csv").read_text()


def test_annealed_masks_are_one_branch():
    recipe, branches = planned(load_recipe("paper-de-en", {"seeds": 2}))
    assert list(branches) == ["debleu", "policy-gradient", "control"]
    assert branches["debleu"][1] == ["debleu-2-2-seed2", "debleu-4-2-seed2", "debleu-1-0-seed2"]
    assert [recipe.parents[name] for name in branches["debleu"][1]] == [
        "cross-entropy",
        *branches["debleu"][1][:2],
    ]


def test_the_papers_comparison_for_two_cores_gives_a_row_for_each_branch(corpus, tmp_path):
    smaller = {"model.embedding": 8, "model.hidden": 8, "tuning.minutes": 0, "validation.most": 4}
    changes = {"recipe": "paper-small", "settings": smaller | {"phases.1.share": 1}, "seeds": 1}
    run = bleuprint.train(out=tmp_path, **toy.options(corpus, 13) | changes)
    assert [event["step"] for event in run.log if event["event"] == "phase"] == [1, 4, 7, 8, 9, 10, 13]
    with (tmp_path / "comparison.csv").open() as file:
        rows = [row["branch"] for row in csv.DictReader(file) if row["search"] == "greedy"]
    assert rows == ["control", "policy-gradient", "debleu-paper", "debleu"]


def test_the_branches_of_that_comparison_are_among_the_settings_that_were_tried():
    chosen = load_recipe("paper-small", {})
    tried = load_recipe(BENCHMARKS / "tatoeba-settings.toml", {"start_from": "trunk"})

    def settings(phase):
        dropout = chosen.model.dropout if phase.dropout is None else phase.dropout
        return phase.model_dump(exclude={"name", "branch_from"}) | {"dropout": dropout}

    assert all(settings(phase) in map(settings, tried.phases) for phase in chosen.phases[1:])


def test_the_captioning_benchmark_has_five_branches():
    branches = planned(load_recipe(BENCHMARKS / "flickr8k.toml", {"seeds": 3})).branches
    assert list(branches) == ["control", "policy-gradient", "minimum-risk", "debleu-paper", "debleu"]


def test_a_recipe_with_nothing_to_compare_is_refused():
    with pytest.raises(BleuprintError, match="has no others"):
        planned(load_recipe("lstm", {"seeds": 2, "phases": [{"name": "only", "cross_entropy": {}}]}))


def test_a_model_has_a_card_with_its_data_and_scores(comparison):
    card = (comparison.model / "README.md").read_text()
    (test,) = (event for event in comparison.log if event["event"] == "test" and event["part"] == "all")
    assert "translates German to English" in card
    assert "1,500 training pairs" in card
    assert f"| Test | 40 | sqd | BLEU | {test['bleu']:.2f} |" in card
    assert f"| Validation | 12 | greedy | BLEU | {comparison.log[-1]['bleu']:.2f} |" in card
    assert "may hold training text" in card


@pytest.mark.parametrize(
    "edit",
    [lambda card: "My notes\n", lambda card: card + "More\n", lambda card: card.replace("Use", "Usage")],
)
def test_a_card_is_renewed_until_a_user_edits_it(edit, lstm_run, comparison, tmp_path):
    readme = tmp_path / "README.md"
    bleuprint.load(lstm_run).save(tmp_path)
    assert "| Test |" not in readme.read_text()
    bleuprint.load(comparison).save(tmp_path)
    assert "| Test |" in readme.read_text()
    readme.write_text(theirs := edit(readme.read_text()))
    bleuprint.load(lstm_run).save(tmp_path)
    assert readme.read_text() == theirs


def test_a_phase_is_tuned_with_its_runs_corpus_as_the_kept_model_is(comparison):
    for folder in (comparison.model, comparison.phases["cross-entropy"]):
        assert len(training_corpus(load_generator(folder), folder, [])[0]) == 1500


def test_the_sqd_papers_table_comes_from_one_command(comparison, corpus, cli):
    command = (
        "searches",
        comparison.folder,
        "--valid",
        corpus / "valid",
        "--test",
        corpus / "test",
        "--trials",
        2,
    )
    rows = list(map(json.loads, cli(*command, "--beam-size", 3, "--json").out.splitlines()))
    sources, references = ((corpus / f"test.{side}").read_text().splitlines() for side in ("de", "en"))
    by_name = {row["search"]: row for row in rows}
    plain, queue = by_name["beam search"], by_name["SQD without PG"]
    assert plain["recovered"] == {"0": 40}
    assert queue["settings"]["alpha"] == 0 < by_name["SQD with PG"]["settings"]["alpha"]
    assert by_name["SQD with PG and LMP"]["settings"]["beta"] < 0
    outputs = bleuprint.load(comparison).translations(sources, search="sqd", beam_size=3, **queue["settings"])
    assert sum(queue["steps_back"].values()) == sum(len(output.recovered) for output in outputs) > 0
    assert queue["score"] == pytest.approx(
        bleuprint.score([one.text for one in outputs], [references])["bleu"], abs=3
    )
    printed = cli(*command, "--beam-size", 3).out
    assert "SQD without PG at size 3. Sentences, by" in printed
    assert printed.count("by the steps that the search went back") == sum(
        bool(row["steps_back"]) for row in rows
    )
