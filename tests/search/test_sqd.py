import math

import pytest
import torch
from support.table import END, by_hand, random_table, sources

from bleuprint.errors import BleuprintError
from bleuprint.interface import Gaussian
from bleuprint.search import Beam, Sqd
from bleuprint.search.outcome import EMPTY
from bleuprint.search.sqd import length_cross_entropy
from bleuprint.search.tree import SearchContext

PAPER = Sqd()


def expanded(outcome):
    """The prefixes expanded at each step."""
    trace, steps = outcome.trace, {}
    for node, token in enumerate(trace.tokens):
        if token != EMPTY:
            steps.setdefault(trace.steps[node], set()).add(
                tuple(trace.tokens[step] for step in trace.path(node))
            )
    return list(steps.values())


def plain_sqd(model, source, search):
    """Algorithm 1 on a Python list. Returns the finished outputs, best first."""
    size, queue, finished, popped = search.beam_size, [], [], [((), 0.0)]
    for step in range(1, 1000):
        children = []
        for prefix, log_prob in popped:
            options = sorted(enumerate(model.probabilities(source, prefix)), key=lambda option: -option[1])
            options = [(token, chance) for token, chance in options if prefix or token != END]
            for token, chance in options[: size + 1]:
                tokens, total = (*prefix, token), log_prob + math.log(chance)
                likelihood = total / len(tokens) ** search.length_exponent
                children.append(
                    (
                        likelihood + search.alpha * (len(tokens) / len(source)) ** search.gamma,
                        likelihood,
                        tokens,
                        total,
                    )
                )
        final = [child for child in children if child[2][-1] == END or len(child[2]) == 2 * len(source) + 10]
        finished += [child for child in sorted(children, reverse=True)[:size] if child in final]
        queue += [child for child in children if child not in final]
        queue = sorted((child for child in queue if len(child[2]) >= step - search.max_lag), reverse=True)
        popped, queue = [(tokens, total) for *_, tokens, total in queue[:size]], queue[size:]
        if len(finished) >= size or not popped:
            break
    finished.sort(key=lambda child: (child[2][-1] != END, -child[1]))
    return [tuple(token for token in tokens if token != END) for _, _, tokens, _ in finished]


@pytest.mark.parametrize(
    "settings", [{"alpha": 0}, {"alpha": 0.3, "gamma": 0.5}, {"alpha": 0, "max_lag": 2}, {}]
)
@pytest.mark.parametrize("size", [1, 3])
def test_equals_the_algorithm_on_a_plain_list(settings, size):
    model, source, search = (
        random_table(8),
        sources(*range(1, 9)),
        PAPER.replace(beam_size=size, n_best=size, **settings),
    )
    for row, outcome in zip(model.start(source).sources, search(model, source), strict=True):
        assert [hypothesis.tokens for hypothesis in outcome.hypotheses] == plain_sqd(model, row, search)[
            :size
        ]


def test_returns_to_a_hypothesis_that_beam_search_lost():
    # 1 and 2 look best and then scatter; 3 is passed over, and is certain from then on.
    scattered = dict.fromkeys(range(4, 12), 1 / 8)
    model = by_hand({(): {1: 0.36, 2: 0.34, 3: 0.30}, (1,): scattered, (2,): scattered, (3,): {4: 1.0}}, 12)
    (lost,) = Beam(beam_size=2)(model, sources(2))
    (found,) = PAPER.replace(beam_size=2, alpha=0.1)(model, sources(2))
    assert lost.hypotheses[0].tokens[0] == 1
    assert not lost.trace.recoveries()
    assert found.hypotheses[0].tokens == (3, 4)
    assert found.hypotheses[0].score > lost.hypotheses[0].score
    recovered = {found.trace.tokens[node]: steps for node, steps in found.trace.recoveries().items()}
    assert recovered[3] == 1


@pytest.mark.parametrize("settings", [{"alpha": 100}, {"alpha": 1e7}, {"alpha": 0, "max_lag": 0}])
def test_expands_what_beam_search_expands_when_it_cannot_go_back(settings):
    model, source = random_table(9), sources(*range(1, 7))
    for ours, theirs in zip(PAPER.replace(**settings)(model, source), Beam()(model, source), strict=True):
        assert expanded(ours) == expanded(theirs)
        assert ours.hypotheses == theirs.hypotheses


def test_poor_endings_do_not_stop_the_search():
    rows = {prefix: {1: 0.9, 2: 0.06, END: 0.04} for prefix in [(), (1,), (2,), (1, 1), (1, 2), (2, 1)]}
    (outcome,) = PAPER.replace(beam_size=2)(by_hand(rows, 3), sources(3))
    assert outcome.hypotheses[0].tokens == (1, 1, 1)


class Oracle:
    """Expects four tokens of every source, and two of any prefix that ends in token 1."""

    threshold = 2.0

    def from_source(self, state):
        return Gaussian(torch.full((len(state.lengths),), 4.0), torch.ones(len(state.lengths)))

    def from_prefix(self, hidden, embedded, lengths, expected):
        return Gaussian(torch.where(embedded[..., 0] == 1, 2.0, 4.0), torch.ones(lengths.shape))


SHORT_OR_LONG = by_hand({(): {1: 0.8, 2: 0.2}, (2,): {3: 1.0}, (2, 3): {4: 1.0}}, 5)


def test_the_length_matching_penalty_changes_which_hypothesis_is_popped():
    def second_popped(**settings):
        (outcome,) = PAPER.replace(beam_size=1, **settings)(
            SHORT_OR_LONG, sources(2), SearchContext(predictor=Oracle())
        )
        return expanded(outcome)[1]

    assert second_popped() == {(1,)}
    assert second_popped(beta=-2) == {(2,)}
    assert second_popped(beta=-2, tau=10) == {(1,)}


def test_the_expected_length_chooses_among_finished_outputs():
    def best(weight):
        (outcome,) = PAPER.replace(beam_size=2, length_weight=weight)(
            SHORT_OR_LONG, sources(2), SearchContext(predictor=Oracle())
        )
        return outcome.hypotheses[0]

    assert best(0).tokens == (1,)
    assert best(0.1).terms["length"] == pytest.approx(0.1 * math.log(2 / 4))
    assert best(1).tokens == (2, 3, 4)


def test_repeated_bigrams_cost_a_finished_output():
    model = by_hand({(): {1: 1.0}, (1,): {1: 1.0}, (1, 1): {1: 0.55, 2: 0.45}}, 3)
    assert PAPER(model, sources(2))[0].hypotheses[0].tokens == (1, 1, 1)
    (outcome,) = Sqd(repeat_weight=1, n_best=2)(model, sources(2))
    assert [(hypothesis.tokens, hypothesis.terms["repeats"]) for hypothesis in outcome.hypotheses] == [
        ((1, 1, 2), 0),
        ((1, 1, 1), -1 / 4),
    ]


def test_h_is_the_cross_entropy_of_two_gaussians():
    source, prefix = torch.distributions.Normal(9.0, 2.0), torch.distributions.Normal(6.0, 2.5)
    expected = source.entropy() + torch.distributions.kl_divergence(source, prefix)
    ours = length_cross_entropy(
        Gaussian(source.loc[None], source.scale[None]), Gaussian(prefix.loc, prefix.scale)
    )
    assert float(ours) == pytest.approx(float(expected))


def test_says_when_the_predictors_are_missing():
    with pytest.raises(BleuprintError, match="length predictors"):
        Sqd(beta=-1)(SHORT_OR_LONG, sources(2))
