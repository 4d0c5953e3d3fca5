"""Every search goes through the same relations and the same awkward inputs."""

import itertools
import math
from dataclasses import replace

import pytest
import torch
from support.networks import NETWORKS, forced_log_prob, random_rows
from support.table import END, Table, by_hand, random_table, sources

from bleuprint.interface import Source
from bleuprint.search import Beam, Greedy, Mbr, Sample, Sqd
from bleuprint.search.tree import SearchContext

CONTEXT = SearchContext(detokenize=lambda ids: " ".join(map(str, ids)))
SEARCHES = {
    "greedy": Greedy(),
    "sample": Sample(),
    "beam": Beam(),
    "sqd": Sqd(),
    "sqd-without-progress": Sqd(alpha=0),
    "mbr": Mbr(samples=6),
    "mbr-over-sqd": Mbr(candidates="sqd", metric="bleu"),
}


@pytest.fixture(params=SEARCHES)
def search(request):
    return SEARCHES[request.param]


def outputs(search, model, source, context=CONTEXT):
    return [
        [hypothesis.tokens for hypothesis in outcome.hypotheses] for outcome in search(model, source, context)
    ]


@pytest.mark.parametrize("network", NETWORKS)
def test_a_log_probability_equals_the_forced_one(search, network):
    model, rows = NETWORKS[network](), random_rows(2, 7, 4)
    for row, outcome in zip(rows, search.replace(n_best=3)(model, Source.of_ids(rows), CONTEXT), strict=True):
        for hypothesis in outcome.hypotheses:
            assert hypothesis.log_prob == pytest.approx(forced_log_prob(model, row, hypothesis), abs=1e-3)
            assert hypothesis.score == pytest.approx(sum(hypothesis.terms.values()))
            assert not set(hypothesis.tokens) & {model.tokens.end, *model.tokens.banned}


@pytest.mark.parametrize("model", [lambda: random_table(6), NETWORKS["lstm"], NETWORKS["t5"]])
def test_a_batch_equals_its_sentences_one_by_one(search, model):
    model, rows = model(), random_rows(1, 12, 3, 3, 8, 2, 5)
    search = search.replace(n_best=2)
    assert outputs(search, model, Source.of_ids(rows)) == [
        outputs(search, model, Source.of_ids([row]))[0] for row in rows
    ]


def test_asking_for_more_outputs_keeps_the_first(search):
    model, source = random_table(6), sources(1, 2, 3, 4, 5)
    many = outputs(search.replace(n_best=5), model, source)
    assert [ranked[:1] for ranked in many] == outputs(search, model, source)


def test_a_model_that_never_ends_is_cut_at_a_limit_that_follows_the_source(search):
    endless = Table(lambda *_: [0.0, 0.6, 0.4], 3)
    best = [outcome.hypotheses[0] for outcome in search(endless, sources(1, 6), CONTEXT)]
    assert [(len(hypothesis.tokens), hypothesis.cut) for hypothesis in best] == [(12, True), (22, True)]
    assert len(outputs(search.replace(max_length=3), endless, sources(9))[0][0]) == 3


def test_an_output_stays_within_the_models_positions(search):
    endless, context = Table(lambda *_: [0.0, 0.6, 0.4], 3), replace(CONTEXT, max_positions=4)
    assert len(outputs(search.replace(max_length=9), endless, sources(9), context)[0][0]) == 4


def test_a_beam_may_be_wider_than_the_vocabulary(search):
    model = by_hand({(): {1: 0.7, 2: 0.3}}, 3)
    (outcome,) = search.replace(beam_size=9, n_best=9)(model, sources(2), CONTEXT)
    assert {(1,)} <= {hypothesis.tokens for hypothesis in outcome.hypotheses} <= {(1,), (2,)}
    assert all(math.isfinite(hypothesis.score) for hypothesis in outcome.hypotheses)


def test_a_forced_token_is_fed_and_is_no_part_of_the_output(search):
    source = sources(2, 3)
    assert outputs(search, random_table(5, forced=(3, 4)), source) == outputs(search, random_table(5), source)


def test_no_ngram_repeats_when_that_is_asked(search):
    looping = Table(lambda *_: [1e-6, 0.9, 0.06, 0.04], 4)
    for order in (1, 2, 3):
        ((tokens,),) = outputs(search.replace(no_repeat_ngram=order), looping, sources(4))
        ngrams = [tokens[start : start + order] for start in range(len(tokens) - order + 1)]
        assert len(set(ngrams)) == len(ngrams) > 0


def test_blocking_is_waived_when_it_bans_every_continuation(search):
    stutter = by_hand({(): {1: 1.0}, (1,): {1: 1.0}, (1, 1): {2: 1.0}}, 3)
    assert outputs(search.replace(no_repeat_ngram=1), stutter, sources(2)) == [[(1, 1, 2)]]


def test_an_output_is_not_empty_while_there_is_a_choice(search):
    assert outputs(search, by_hand({(): {END: 0.99, 1: 0.01}}, 2), sources(2)) == [[(1,)]]
    assert outputs(search, by_hand({}, 2), sources(2)) == [[()]]


@pytest.mark.parametrize("kind", [Beam, Sqd])
def test_a_beam_of_one_is_greedy(kind):
    model, source = random_table(7), sources(*range(1, 9))
    narrow = kind(beam_size=1, **({"alpha": 1000} if kind is Sqd else {}))
    assert outputs(narrow, model, source) == outputs(Greedy(), model, source)


@pytest.mark.parametrize("search", [Beam(), Sqd(), Sqd(alpha=0)])
@pytest.mark.parametrize("exponent", [0, 1, 1.7])
def test_an_unbounded_search_equals_enumeration(search, exponent):
    model, max_length = random_table(3, seed=exponent), 5

    def score(tokens):
        steps = enumerate((*tokens, END))
        log_prob = sum(math.log(model.probabilities((3, 1), tokens[:place])[token]) for place, token in steps)
        return log_prob / (len(tokens) + 1) ** exponent

    everything = [
        tokens for length in range(1, max_length) for tokens in itertools.product((1, 2), repeat=length)
    ]
    search = search.replace(
        beam_size=100, n_best=len(everything), max_length=max_length, length_exponent=exponent
    )
    assert outputs(search, model, sources(2)) == [sorted(everything, key=score, reverse=True)]


def test_samples_follow_the_models_distribution_at_its_temperature():
    model = by_hand({(): {1: 0.7, 2: 0.28, 3: 0.02}}, 4)

    def shares(**settings):
        (drawn,) = outputs(Sample(n_best=1000, **settings), model, sources(1))
        return [drawn.count((token,)) / len(drawn) for token in (1, 2, 3)]

    assert shares() == pytest.approx([0.7, 0.28, 0.02], abs=0.05)
    assert shares(seed=None, temperature=2) == pytest.approx([0.555, 0.351, 0.094], abs=0.05)
    assert shares(epsilon=0.05)[2] == 0
    assert shares(seed=1) != shares(seed=2)


def test_minimum_risk_prefers_the_consensus_to_the_likeliest():
    rows = {(): {1: 0.4, 2: 0.6}, (1,): {1: 1.0}, (2,): {3: 1.0}, (2, 3): {4: 0.34, 5: 0.33, 6: 0.33}}
    model = by_hand(rows, 7)
    assert outputs(Beam(length_exponent=0), model, sources(2)) == [[(1, 1)]]
    for search in (Mbr(samples=200), Mbr(candidates="beam")):
        assert outputs(search, model, sources(2))[0][0][:2] == (2, 3)


def test_the_temperature_is_applied_before_the_softmax():
    (outcome,) = Greedy(temperature=0.5)(by_hand({(): {1: 0.75, 2: 0.25}}, 3), sources(1))
    assert torch.tensor(outcome.hypotheses[0].log_prob).exp() == pytest.approx(0.9)


@pytest.mark.parametrize("search", [Greedy(), Beam(), Sqd()])
def test_a_caller_may_stop_a_hypothesis_at_any_token(search):
    model = by_hand({(): {1: 1.0}, (1,): {2: 1.0}, (1, 2): {3: 1.0}}, 4)
    context = SearchContext(stops=lambda nodes, tree: nodes.tokens == 2, end_tokens=2)
    assert outputs(search, model, sources(2), context) == [[(1, 2)]]
