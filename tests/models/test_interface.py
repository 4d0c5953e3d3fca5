"""What every network owes to objectives and searches."""

import pytest
import torch
import torch.nn.functional as F
from support.networks import NETWORKS, SIZE, random_rows

from bleuprint.interface import ROOT, Source
from bleuprint.models.cpu.products import linear
from bleuprint.models.layers import Dropout, RmsNorm, unit_rows
from bleuprint.models.packing import Packer


@pytest.fixture(params=NETWORKS)
def network(request):
    return NETWORKS[request.param]()


def chain(network, row, tokens):
    return network.extend(network.start(Source.of_ids([row])), network.embed(torch.tensor([tokens])))[0]


@torch.no_grad()
@pytest.mark.parametrize("packed", [False, True])
def test_each_node_of_a_tree_equals_its_path_as_a_chain_of_its_source_alone(network, packed):
    rows, searched = random_rows(3, 20, 20), Packer()(network) if packed else network
    state, paths, kept = searched.start(Source.of_ids(rows)), [[], [], []], [0, 1, 2]
    torch.testing.assert_close(
        state.summary, network.start(Source.of_ids(rows)).summary, atol=1e-4, rtol=1e-4
    )
    for step in range(20):
        if step == 5:
            kept = [2, 0, 2]
            state, paths = state.select(torch.tensor(kept)), [list(paths[row]) for row in kept]
        parents, tokens = torch.randint(ROOT, len(paths[0]), (3, 3)), torch.randint(3, SIZE - 1, (3, 3))
        parents[0, -1] = len(paths[0]) - 1  # one path grows deep
        hidden = searched.extend(state, searched.embed(tokens), parents)
        for row, tree in enumerate(paths):
            for parent, token in zip(parents[row].tolist(), tokens[row].tolist(), strict=True):
                tree.append([*([] if parent == ROOT else tree[parent]), token])
            expected = chain(network, rows[kept[row]], tree[-1])[-1]
            torch.testing.assert_close(hidden[row, -1], expected, atol=1e-4, rtol=1e-4)


def test_a_chain_grown_by_soft_tokens_equals_one_pass_in_value_and_gradient(network):
    (row,), tokens = random_rows(5), [4, 9, 5, 6]
    state = network.start(Source.of_ids([row]))
    soft = F.one_hot(torch.tensor([tokens]), SIZE).float()
    steps = torch.cat([network.extend(state, network.embed(token)) for token in soft.split(1, dim=1)], dim=1)[
        0
    ]
    whole = chain(network, row, tokens)
    torch.testing.assert_close(steps, whole, atol=1e-4, rtol=1e-4)
    weights, direction = (
        [weight for weight in network.parameters() if weight.requires_grad],
        torch.randn_like(whole),
    )
    gradients = (
        torch.autograd.grad(hidden, weights, direction, materialize_grads=True) for hidden in (steps, whole)
    )
    torch.testing.assert_close(
        *([part.to_dense() for part in parts] for parts in gradients), atol=1e-3, rtol=1e-3
    )


def test_banned_ids_are_masked_before_the_softmax(network):
    logits = network.head(chain(network, [3, 4], [5]))[0]
    assert logits.isinf().nonzero()[:, 0].tolist() == list(network.tokens.banned)


def test_dropout_drops_and_rescales_as_torchs_does():
    ones = torch.ones(501, 399)
    ours, theirs = Dropout(0.3)(ones), F.dropout(ones, 0.3)
    torch.testing.assert_close(ours.unique(), theirs.unique())
    for lane in range(4):  # four elements share one random draw
        assert ours.flatten()[lane::4].mean() == pytest.approx(1, abs=0.015)
    assert Dropout(0.3).eval()(ones).equal(ones)


def test_the_rms_norm_equals_torchs_in_value_and_gradient():
    norm, states = RmsNorm(12, 1e-3), (torch.randn(3, 2, 12) * torch.tensor([[0.01], [5]])).requires_grad_()
    torch.nn.init.normal_(norm.weight)
    direction, results = torch.randn_like(states), (norm(states), F.rms_norm(states, [12], norm.weight, 1e-3))
    both = ((value, torch.autograd.grad(value, (states, norm.weight), direction)) for value in results)
    torch.testing.assert_close(*both, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_a_product_in_a_search_equals_torchs_also_with_a_banned_id():
    inputs, weight, bias = torch.randn(50, 3, 40)[..., :24], torch.randn(33, 24), torch.randn(33)
    bias[5] = -torch.inf
    for added in (bias, None):
        torch.testing.assert_close(linear(inputs, weight, added), F.linear(inputs, weight, added))


@pytest.mark.parametrize("sparse", [False, True])
def test_unit_rows_equal_normalize_in_value_and_gradient(sparse):
    table, ids = torch.randn(7, 5, requires_grad=True), torch.tensor([3, 0, 3])
    weights = torch.randn(3, 5)
    fast, plain = F.embedding(ids, unit_rows(table), sparse=sparse), F.normalize(table)[ids]
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(*(torch.autograd.grad(rows, table, weights) for rows in (fast, plain)))
