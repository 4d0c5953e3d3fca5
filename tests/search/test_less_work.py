"""The margin, recombination, ragged rows, waiting sources and the shortlist."""

from dataclasses import replace

import pytest
import torch
from support.guides import Rewards, random_rewards
from support.networks import NETWORKS, SIZE, forced_log_prob, random_rows
from support.table import END, by_hand, random_table, sources

from bleuprint import BleuprintError
from bleuprint.checkpoints.tuned import load_lexicon, save_lexicon
from bleuprint.interface import Source
from bleuprint.models.cpu.products import has_onednn
from bleuprint.models.packing import Packer
from bleuprint.search import Beam, Greedy, Sample, Sqd
from bleuprint.search.nodes import Nodes
from bleuprint.search.tokens.lexicon import Lexicon
from bleuprint.search.tree import SearchContext
from bleuprint.translation.engine import Engine, shortlists

NARROW = [Beam(margin=0.4, recombine=True), Sqd(margin=0.4, token_reward=2.5, recombine=True)]
LEXICON = Lexicon(
    torch.tensor([0, 1, 2]),
    torch.tensor([5, 9, 4]),
    torch.tensor([[token, (token + 7) % SIZE, -1] for token in range(SIZE)]),
)


def best(outcomes):
    return [outcome.hypotheses[0].tokens for outcome in outcomes]


def engine_for(network, lexicon=LEXICON):
    packer = Packer()
    return Engine(
        network, SearchContext(shortlists=shortlists(network, packer, lexicon)), Source.of_ids, packer
    )


@pytest.mark.parametrize("search", [Beam(), Sqd()])
def test_a_vast_margin_changes_nothing(search):
    model, source = random_table(7), sources(*range(1, 9))
    assert best(search.replace(margin=1e6)(model, source)) == best(search(model, source))


@pytest.mark.parametrize("search", [Beam(), Sqd(token_reward=100)])
def test_no_margin_at_all_is_greedy(search):
    model, source = random_table(7), sources(*range(1, 9))
    assert best(search.replace(margin=0)(model, source)) == best(Greedy()(model, source))


@pytest.mark.parametrize("kind", [Beam, Sqd])
def test_a_search_is_wide_only_where_the_model_is_unsure(kind):
    rows = {(): {1: 0.9, 2: 0.1}, (1,): {1: 0.5, 2: 0.45, 3: 0.05}, (1, 1): {END: 0.5, 3: 0.1, 2: 0.1}}
    (outcome,) = kind(margin=0.5)(by_hand(rows, 4), sources(3))
    assert outcome.hypotheses[0].tokens == (1, 2)
    assert outcome.trace.work == 4  # the root, 1, 11 and 12


@pytest.mark.parametrize("kind", [Beam, Sqd])
def test_recombination_expands_one_of_the_hypotheses_that_go_on_alike(kind):
    rows = {(): {1: 0.55, 2: 0.45}}
    for first in (1, 2):
        rows |= {(first,): {3: 1.0}, (first, 3): {4: 1.0}, (first, 3, 4): {5: 1.0}}
        rows[first, 3, 4, 5] = {END: 1.0}
    (both,), (one,) = (kind(margin=1, recombine=on)(by_hand(rows, 6), sources(3)) for on in (False, True))
    assert best([both]) == best([one]) == [(1, 3, 4, 5)]
    assert (both.trace.work, one.trace.work) == (9, 7)


def test_merging_keeps_the_likeliest_of_those_that_agree():
    generator = torch.Generator().manual_seed(0)
    parents, tokens, lengths, banks = torch.randint(3, (4, 6, 30), generator=generator)
    log_probs = -torch.rand(6, 30, generator=generator)
    nodes = Nodes(parents, tokens, lengths, log_probs).without(parents == 0)
    keys = torch.stack([tokens, lengths, banks], -1)
    alike = (keys[:, :, None] == keys[:, None]).all(-1)
    outdone = (alike & (nodes.log_probs[:, None] > nodes.log_probs[..., None])).any(-1)
    assert (outdone & nodes.alive).any()
    assert nodes.merged([tokens, lengths, banks]).log_probs.equal(nodes.without(outdone).log_probs)


def test_the_queue_returns_to_what_the_margin_made_a_beam_drop():
    flat = {END: 0.04} | dict.fromkeys(range(1, 13), 0.08)
    model = by_hand({(): {1: 0.6, 2: 0.4}, (1,): flat, (2,): {3: 1.0}}, 13)
    assert best(Beam(margin=0.2)(model, sources(2)))[0][0] == 1
    (outcome,) = Sqd(margin=0.2)(model, sources(2))
    assert outcome.hypotheses[0].tokens == (2, 3)
    assert outcome.trace.recoveries()


@pytest.mark.parametrize(
    "search", [*NARROW, Greedy(), Beam(), Sqd(max_lag=2), Sqd(shortlist=2, no_repeat_ngram=2)]
)
@pytest.mark.parametrize("network", NETWORKS)
def test_sources_that_wait_for_a_place_get_what_they_would_alone(search, network):
    engine, rows = engine_for(NETWORKS[network]()), random_rows(*range(1, 7), 3, 1, 11)
    together, alone = (
        engine.search(rows, search, batch_size=4),
        [engine.search([row], search)[0] for row in rows],
    )
    assert best(together) == best(alone)
    assert [outcome.trace.work for outcome in together] == [outcome.trace.work for outcome in alone]
    for row, outcome in zip(rows, together, strict=True) if not search.shortlist else ():
        found = outcome.hypotheses[0]
        assert found.log_prob == pytest.approx(forced_log_prob(engine.network, row, found), abs=1e-3)


@pytest.mark.skipif(not has_onednn(), reason="this processor takes the plain path")
@pytest.mark.parametrize("search", NARROW)
@pytest.mark.parametrize("network", ["lstm", "t5"])
def test_products_see_only_live_nodes_and_their_rows_are_used_again(search, network, monkeypatch):
    from bleuprint.models.ragged import SlotTable

    written, write = [], SlotTable.write

    def counting(self, slots, values, size):
        written.append((id(self), len(values), size))
        return write(self, slots, values, size)

    monkeypatch.setattr(SlotTable, "write", counting)
    outcomes = engine_for(NETWORKS[network]()).search(random_rows(*[*range(1, 9)] * 6), search, batch_size=8)
    work, layers = sum(outcome.trace.work for outcome in outcomes), 2 if network == "t5" else 1
    assert sum(rows for _, rows, _ in written) == layers * work
    assert max(size for *_, size in written) < work / 2
    assert len({table for table, *_ in written}) < 6 * layers  # as many as there would be batches


@pytest.mark.parametrize("search", [Greedy(), Beam(), *NARROW])
@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("unsure", [-100, -1.2])
def test_a_shortlist_gives_what_masking_the_vocabulary_does(search, network, unsure, monkeypatch):
    monkeypatch.setattr("bleuprint.search.tokens.shortlist._UNSURE", unsure)
    engine, rows, search = (
        engine_for(NETWORKS[network]()),
        random_rows(2, 7, 4, 1),
        search.replace(shortlist=2),
    )
    plain = replace(
        engine, context=replace(engine.context, constraints=[lambda log_probs, *_: log_probs.clone()])
    )
    for row, fast, slow in zip(rows, engine.search(rows, search), plain.search(rows, search), strict=True):
        assert best([fast]) == best([slow])
        assert fast.hypotheses[0].score == pytest.approx(slow.hypotheses[0].score, abs=1e-4)
        assert unsure > -100 or set(fast.hypotheses[0].tokens) <= {
            0,
            1,
            2,
            5,
            9,
            *row,
            *((token + 7) % SIZE for token in row),
        }


def test_samples_stay_in_the_shortlist_and_one_that_is_missing_is_named(monkeypatch):
    monkeypatch.setattr("bleuprint.search.tokens.shortlist._UNSURE", -100)
    (outcome,) = engine_for(NETWORKS["lstm"]()).search([[3]], Sample(shortlist=1, n_best=30))
    assert {token for found in outcome.hypotheses for token in found.tokens} == {1, 2, 3, 5, 10}
    with pytest.raises(BleuprintError, match="tune --for speed"):
        Beam(shortlist=5)(random_table(4), sources(1))


def test_a_model_that_is_unsure_gets_the_whole_vocabulary(monkeypatch):
    monkeypatch.setattr("bleuprint.search.tokens.shortlist._UNSURE", 0)
    engine, rows = engine_for(NETWORKS["lstm"]()), random_rows(2, 7, 4)
    assert best(engine.search(rows, Beam(shortlist=1))) == best(engine.search(rows, Beam()))


def test_a_lexicon_ranks_the_targets_and_finds_each_source_tokens_translation(tmp_path):
    pairs = [([1, 2], [7, 5, 0]), ([1, 3], [7, 6, 0]), ([2], [5, 0]), ([1], [7, 0])]
    save_lexicon(tmp_path, Lexicon.learn(pairs, [9], [[token] for token in range(5)]))
    lexicon = load_lexicon(tmp_path)
    assert lexicon.common(2).tolist() == [0, 7, 9]
    assert lexicon.translations[:, :2].tolist() == [[0, -1], [1, 7], [2, 5], [3, 6], [4, -1]]


@pytest.mark.skipif(not has_onednn(), reason="this processor takes the plain path")
@pytest.mark.parametrize("search", [Greedy(), Beam(), Sqd(max_lag=2), *NARROW])
@pytest.mark.parametrize("network", ["lstm", "t5", "m2m100"])
def test_guided_and_prompted_sources_refill_one_batch_and_get_what_they_would_alone(
    search, network, monkeypatch
):
    engine, rows = engine_for(NETWORKS[network]()), random_rows(*range(1, 7), 3, 1, 11)
    guide = Rewards(random_rewards(SIZE - 1), bank=lambda prefix: int(5 in prefix))
    states = [(key, ()) for key in range(len(rows))]
    alone = [
        engine.search([row], search, guidance={guide: [state]})[0]
        for row, state in zip(rows, states, strict=True)
    ]
    trees, new_tree = [], type(search).new_tree
    monkeypatch.setattr(type(search), "new_tree", lambda *given: trees.append(None) or new_tree(*given))
    together = engine.search(rows, search, 4, {guide: states})
    assert len(trees) < len(rows) / 4
    assert best(together) == best(alone)
    for ours, theirs in zip(together, alone, strict=True):
        assert ours.hypotheses[0].terms == pytest.approx(theirs.hypotheses[0].terms, abs=1e-3)
        assert len(ours.trace.guided) == len(theirs.trace.guided)
