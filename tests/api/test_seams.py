"""Ensembles, forced scores, a program's own terms, data and metric."""

import math

import datasets
import pytest
from support import album, toy

import bleuprint
from bleuprint import BleuprintError
from bleuprint.recipes.loading import load_recipe
from bleuprint.translation.loading import load_generator

LINES = [source for source, _ in toy.pairs(12, 9)]


@pytest.mark.parametrize("run", ["lstm_run", "transformer_run", "causal_run"])
def test_an_ensemble_of_one_model_twice_and_its_forced_scores_give_the_searchs(run, request):
    folder = request.getfixturevalue(run)
    model = bleuprint.load(folder)
    alone, twice = (
        [found.hypotheses[0] for found in each.translations(LINES)]
        for each in (model, bleuprint.load([folder, folder]))
    )
    texts, scores = [found.text for found in alone], [found.log_prob for found in alone]
    assert [found.text for found in twice] == texts
    assert [found.log_prob for found in twice] == pytest.approx(scores, abs=1e-3)
    # A search may spell a text with other tokens than the tokenizer does.
    pairs = zip(model.log_probs(LINES, texts), scores, strict=True)
    assert sum(abs(forced - found) > 1e-3 for forced, found in pairs) <= (run == "causal_run")


def test_an_ensemble_averages_probabilities_across_architectures(lstm_run, transformer_run):
    runs = [lstm_run, transformer_run]
    models = [bleuprint.load(name) for name in (runs, *runs)]
    search = {"search": "greedy", "max_length": 1}
    mixed, *each = (
        math.exp(model.translations(["hund sieht katze"], **search)[0].hypotheses[0].log_prob)
        for model in models
    )
    assert mixed == pytest.approx(sum(each) / 2, abs=1e-4)


def test_captioners_have_both_too(photo_run, tmp_path):
    album.write_photos(tmp_path / "album", 3, seed=5)
    photos, model = sorted((tmp_path / "album").glob("*.png")), bleuprint.load([photo_run, photo_run])
    found = [caption.hypotheses[0] for caption in bleuprint.load(photo_run).captions(photos)]
    assert model.caption(photos) == [output.text for output in found]
    assert model.log_probs(photos, model.caption(photos)) == pytest.approx(
        [output.log_prob for output in found], abs=1e-3
    )


def test_what_cannot_be_done_is_named(lstm_run, causal_run, tmp_path):
    model = bleuprint.load(lstm_run)
    for call, message in [
        (lambda: bleuprint.load([lstm_run, causal_run]), "differ in their vocabularies"),
        (lambda: bleuprint.load([lstm_run, lstm_run]).save(tmp_path), "list of its models"),
        (lambda: model.log_probs(LINES, ["dog"]), "one target for each source"),
        (lambda: model.translate(LINES, terms={"few": lambda *_: [1]}), "the term few gave 1 scores"),
        (lambda: bleuprint.train(train=[("a", "b", "c")], out=tmp_path / "run"), "item 1 is neither"),
        (lambda: bleuprint.train(train={"train": []}, out=tmp_path / "run"), "one split's rows"),
        (
            lambda: bleuprint.train(train=[("a", "b")], metric="blue", out=tmp_path / "run"),
            "did you mean 'bleu'",
        ),
    ]:
        with pytest.raises(BleuprintError, match=message):
            call()
    assert not (tmp_path / "run").exists()


def test_pairs_and_a_dataset_train_as_their_files_do(corpus, tmp_path):
    pairs, options = list(toy.pairs(1500, 1)), toy.options(corpus, 3)
    records = datasets.Dataset.from_list([{"translation": {"de": de, "en": en}} for de, en in pairs])
    runs = [
        bleuprint.train(out=tmp_path / str(number), **options | {"train": data})
        for number, data in enumerate([options["train"], pairs, records, iter(pairs)])
    ]
    assert len({(run.model / "model.safetensors").read_bytes() for run in runs}) == 1
    assert bleuprint.train(out=runs[1].folder, **options | {"train": pairs}).finished
    with pytest.raises(BleuprintError, match="other data"):
        bleuprint.train(out=runs[1].folder, **options | {"train": pairs[1:]})


@pytest.mark.parametrize(
    ("metric", "phase", "table", "title"),
    [
        ("chrf", "chrf", "expected_chrf", "chrF"),
        ("cider", "cider", "expected_cider", "CIDEr"),
        ("rouge_l", "debleu", "debleu", "ROUGE-L"),
    ],
)
def test_a_metric_sets_the_loss_the_kept_model_and_the_verdict(metric, phase, table, title, corpus, tmp_path):
    for _ in range(2):  # the same command finds its run
        run = bleuprint.train(out=tmp_path, metric=metric, **toy.options(corpus, 20))
    assert table in load_recipe(run.recipe, {}).phases[1].objectives and phase in run.phases
    assert run.log[-1][metric] == max(event[metric] for event in run.log if event["event"] == "validation")
    assert title in run.report.read_text().partition("<h1>")[2].partition("</h1>")[0]
    assert load_generator(run).config.metric == metric


def test_a_function_is_a_metric_and_the_report_says_that_bleu_fell(lstm_run, corpus, tmp_path, monkeypatch):
    def shortness(outputs, references):
        return [-len(output) / 20 for output in outputs]

    settings = {
        "phases.1.share": 0.01,
        "phases.2.learning_rate": 0.03,
        "phases.2.cross_entropy.weight": 1e-6,
        "tuning.minutes": 0,
    }
    options = toy.options(corpus, 25) | {"recipe": None, "settings": settings}
    run = bleuprint.train(start_from=lstm_run, out=tmp_path / "run", metric=shortness, **options)
    assert run.log[-1]["phase"] == "custom"
    assert "BLEU fell from" in bleuprint.write_report(run, tmp_path / "again.html").read_text()
    assert "custom" not in bleuprint.evaluate(run, test=corpus / "test", quiet=True)[0]
    monkeypatch.setattr("bleuprint.tuning.study.MOST_TRIALS", 2)
    with pytest.raises(BleuprintError, match="pass it as metric="):
        bleuprint.tune(run, valid=corpus / "valid", quiet=True)
    tuning = bleuprint.tune(run, valid=corpus / "valid", train=corpus / "test", metric=shortness, quiet=True)
    assert tuning.searches["beam"].checked.score < 0


def test_summaries_are_scored_as_rouge_score_does():
    scores = bleuprint.score(
        ["The cats were running home."], [["a cat runs home"]], metrics=["rouge_1", "rouge_2", "rouge_l_f1"]
    )
    assert [scores[name] for name in ("rouge_1", "rouge_2", "rouge_l_f1")] == pytest.approx(
        [200 / 3, 200 / 7, 200 / 3]
    )
