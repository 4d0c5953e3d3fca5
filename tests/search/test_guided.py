"""A guided search against a plain one on a table that holds the guide's rewards."""

import math
from dataclasses import replace

import pytest
import torch
from support.guides import Rewards, random_rewards
from support.networks import NETWORKS, forced_log_prob, random_rows
from support.table import END, Table, by_hand, random_table, sources

from bleuprint.interface import Source
from bleuprint.search import Beam, Greedy, Mbr, Sample, Sqd
from bleuprint.search.tree import SearchContext

CONTEXT = SearchContext(detokenize=lambda ids: " ".join(map(str, ids)))
SEARCHES = [
    Greedy(),
    Beam(n_best=5, early_stopping=False),
    Sqd(n_best=5, early_stopping=False),
    Sqd(alpha=0, n_best=5, early_stopping=False),
    Beam(no_repeat_ngram=2, early_stopping=False),
]


def guided(keys, *guides):
    return replace(CONTEXT, guides={guide: [(key, ()) for key in keys] for guide in guides})


def with_rewards(model, size, *tables):
    """A model whose unnormalized log-probabilities hold the rewards."""

    def probabilities(source, prefix):
        rewards = [sum(table(source, prefix).get(token, 0) for table in tables) for token in range(size)]
        return [
            chance * math.exp(reward)
            for chance, reward in zip(model.probabilities(source, prefix), rewards, strict=True)
        ]

    return Table(probabilities, size)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("guides", [1, 2])
def test_equals_a_plain_search_of_the_rewarded_model(search, guides, monkeypatch):
    model, source = random_table(20), sources(1, 3, 2)
    tables = [random_rewards(20, seed) for seed in range(guides)]
    context = guided(model.start(source).sources, *(Rewards(table, str(id(table))) for table in tables))
    ours = search(model, source, context)
    monkeypatch.setattr(torch.Tensor, "log_softmax", lambda scores, *_, **__: scores.clone())
    monkeypatch.setattr("bleuprint.search.tree.Tree._may_not_end", lambda _, __, lengths: lengths < 1)
    plain = search(with_rewards(model, 20, *tables), source)
    for found, expected in zip(ours, plain, strict=True):
        assert [output.tokens for output in found.hypotheses] == [
            output.tokens for output in expected.hypotheses
        ]
        assert found.hypotheses[0].score == pytest.approx(expected.hypotheses[0].score, abs=1e-4)


@pytest.mark.parametrize("search", [Greedy(), Beam(), Sqd(), Sample(n_best=3), Mbr(samples=3)])
@pytest.mark.parametrize("network", ["lstm", "t5"])
def test_the_log_probability_stays_the_models_own(search, network):
    model, rows = NETWORKS[network](), random_rows(2, 5)
    guide = Rewards(lambda key, prefix: {3 + key + len(prefix) % 2: 6.0})
    for row, outcome in zip(rows, search(model, Source.of_ids(rows), guided([0, 1], guide)), strict=True):
        for output in outcome.hypotheses:
            assert output.log_prob == pytest.approx(forced_log_prob(model, row, output), abs=1e-3)
            assert isinstance(search, Mbr) or output.terms["rewards"] > 0


@pytest.mark.parametrize("search", [Greedy(), Beam(beam_size=1), Sqd(beam_size=1), Sample()])
def test_a_proposal_is_considered_however_unlikely_and_shows_in_the_trace(search):
    model = by_hand({(): dict.fromkeys(range(1, 49), 1 / 48) | {49: 1e-6}}, 50)
    guide = Rewards(lambda _, prefix: {} if prefix else {49: 25.0})
    (outcome,) = search(model, sources(2), guided([0], guide))
    assert outcome.hypotheses[0].tokens == (49,)
    assert {outcome.trace.tokens[node]: name for node, name in outcome.trace.guided.items()} == {
        49: "rewards"
    }


@pytest.mark.parametrize("search", [Beam(beam_size=2), Sqd(beam_size=2)])
def test_the_best_of_each_bank_is_kept_although_others_score_higher(search):
    model = by_hand({(): {1: 0.5, 2: 0.3, 3: 0.19, 4: 0.01}}, 5)

    def table(_, prefix):
        return {4: 0.0} if not prefix else {END: 0.0 if 4 in prefix else -20.0}

    def best(guide):
        return search(model, sources(2), guided([0], guide))[0].hypotheses[0].tokens

    assert best(Rewards(table, bank=lambda prefix: int(4 in prefix))) == (4,)
    assert 4 not in search(model, sources(2), guided([0], Rewards(table)))[0].trace.tokens[:3]


@pytest.mark.parametrize("search", [Beam(beam_size=2), Sqd(beam_size=2)])
def test_poor_outputs_do_not_stop_a_guided_search_before_a_better_one_ends(search):
    rows = {prefix: {1: 0.99, END: 0.01} for prefix in [(1,), (1, 1), (1, 1, 1)]}
    (outcome,) = search(by_hand({(): {1: 1.0}} | rows, 2), sources(2), guided([0], Rewards(lambda *_: {})))
    assert outcome.hypotheses[0].tokens == (1, 1, 1, 1)
