import shutil
from types import SimpleNamespace

import pytest
import torch
from support import checkpoints, toy

import bleuprint
from bleuprint import BleuprintError
from bleuprint.data.corpus import Corpus
from bleuprint.formats.examples import Example
from bleuprint.interface import IGNORE, pad
from bleuprint.search import Beam, Sqd
from bleuprint.search.tree import SearchContext
from bleuprint.translation.loading import load_generator
from bleuprint.translation.model import Model
from bleuprint.tuning import spaces, study, tuner
from bleuprint.tuning.dev_set import DevSet, EncodedBatch, Result


def examples(count, seed):
    return [Example(source, (target,)) for source, target in toy.pairs(count, seed) if "%" not in source]


@pytest.fixture(autouse=True)
def _few_trials(monkeypatch):
    monkeypatch.setattr(study, "MOST_TRIALS", 8)


@pytest.mark.parametrize("name", ["lstm_run", "transformer_run"])
def test_the_predictors_beat_the_mean_length_on_sentences_they_were_not_fitted_on(name, request):
    run = request.getfixturevalue(name)
    model, new = load_generator(run), examples(200, 11)
    heads = tuner.fit_length_predictors(model, Corpus.open(run.corpus), examples(60, 12), seconds=600)
    network, (places, source) = (
        model.checkpoint.network,
        next(model.engine.batches(model.encode([each.source for each in new]), 200)),
    )
    labels = pad(
        model.checkpoint.tokenizer.encode_targets([new[place].targets[0] for place in places]), IGNORE
    )
    totals, state = (labels != IGNORE).sum(1).float(), network.start(source)
    expected = heads.from_source(state).mean
    hidden = network.extend(state, network.embed(torch.full_like(labels[:, :1], network.tokens.start)))
    likely = heads.from_prefix(
        hidden, network.embed(labels[:, :1])[:, :, None], torch.ones(len(labels), 1, 1), expected
    )

    def error(guess):
        return (guess - totals).abs().mean()

    by_ratio = state.lengths * totals.sum() / state.lengths.sum()
    assert error(expected) < error(by_ratio) < error(totals.mean())
    assert error(likely.mean.flatten()) < 0.7 * error(totals.mean())


def test_a_dev_set_finds_what_a_plain_search_finds_and_skips_known_prefixes(lstm_run, monkeypatch):
    model, own = load_generator(lstm_run), examples(30, 13)
    dev_set, network = DevSet(tuner.encoded(model, own), "bleu"), model.engine.packed
    sources = sorted(model.encode([each.source for each in own]), key=len, reverse=True)
    for search in (
        Beam(),
        Sqd(alpha=0.1),
        Sqd(temperature=2.0),
        Sqd(alpha=0),
        Beam(no_repeat_ngram=1),
        Beam(beam_size=2),
    ):
        shared, plain = (
            [each.hypotheses[0] for each in found]
            for found in (dev_set.outcomes(search), model.engine.search(sources, search))
        )
        assert [each.tokens for each in shared] == [each.tokens for each in plain]
        assert [each.score for each in shared] == pytest.approx([each.score for each in plain], abs=1e-4)
    monkeypatch.setattr(network, "head", None)
    monkeypatch.setattr(network, "start", None)
    assert len(dev_set.outcomes(Beam(length_exponent=2))) == len(own)
    with pytest.raises(TypeError, match="not callable"):  # another temperature has no prefixes yet
        dev_set.outcomes(Beam(temperature=1.5))


class Peaked:
    """A dev_set whose BLEU is highest at one length exponent."""

    def __init__(self, peak):
        self.peak = peak

    def result(self, search):
        return Result(30 - abs(search.length_exponent - self.peak), 5.0, None)

    def beats(self, result, other):
        return result.score > other.score


@pytest.mark.parametrize(("unseen_peak", "improved"), [(2.0, True), (1.0, False)])
def test_a_winner_is_kept_only_if_it_wins_on_unseen_sentences(unseen_peak, improved):
    tuned = study.tune_search(Beam(), spaces.BEAM, (Peaked(2.0), Peaked(unseen_peak)), 600)
    assert tuned.improved is improved
    assert tuned.search.length_exponent > 1.2 if improved else tuned.search == Beam()


@pytest.mark.parametrize(
    ("mended", "spoilt", "beats"), [(2, 0, False), (12, 9, False), (8, 0, True), (0, 8, False)]
)
def test_a_higher_score_wins_only_by_more_than_chance(mended, spoilt, beats):
    right = [target for _, target in toy.pairs(40, 5)]
    wrong = [f"{text} wrong" for text in right]
    dev_set = DevSet([EncodedBatch(None, None, None, SearchContext(str), [[text] for text in right])], "bleu")
    before = wrong[:20] + right[20:]
    after = right[:mended] + before[mended : 40 - spoilt] + wrong[40 - spoilt :]
    old, new = (
        dev_set.result_of([SimpleNamespace(tokens=text) for text in texts]) for texts in (before, after)
    )
    assert (new.score > old.score) is (mended > spoilt)
    assert bool(dev_set.beats(new, old)) is beats


def test_tune_saves_the_winner_and_the_predictors_with_the_model(lstm_run, corpus, tmp_path):
    folder = shutil.copytree(lstm_run.folder, tmp_path / "run")
    spoilt = {name: {"length_exponent": -8} for name in ("beam", "sqd")}
    load_generator(folder).config.replace(searches=spoilt).write(folder / "model")
    tuning = bleuprint.tune(folder, valid=corpus / "valid", quiet=True)
    model = load_generator(folder)
    assert all(tuned.improved for tuned in tuning.searches.values())
    assert model.search() == tuning.searches[tuning.chosen].search
    assert (
        Model(model)
        .translations(["hund sieht katze"], search="sqd", beta=-0.1, length_weight=0.2)[0]
        .hypotheses[0]
        .terms["length"]
        < 0
    )


def test_a_model_that_is_not_ours_needs_a_folder_for_its_copy(corpus, tmp_path):
    folder = checkpoints.write("marian", tmp_path / "model")
    options = {"valid": corpus / "valid", "source_lang": "de", "target_lang": "en", "quiet": True}
    with pytest.raises(BleuprintError, match="give --out"):
        bleuprint.tune(folder, **options)
    with pytest.raises(BleuprintError, match="needs 50 validation sentences, and has 27"):
        bleuprint.tune(folder, out=tmp_path / "tuned", **options | {"valid": corpus / "test"})


def test_training_ends_with_a_tuning(lstm_run, corpus, tmp_path):
    run = bleuprint.train(
        start_from=lstm_run, out=tmp_path, **toy.options(corpus, 2, **{"minutes": 100, "tuning.minutes": 10})
    )
    assert load_generator(run).predictor is not None and load_generator(run).config.confidence
    assert [event["event"] for event in run.log[-2:]] == ["tuning", "finished"]
