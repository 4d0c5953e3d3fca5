import pytest
import torch
import torch.nn.functional as F

from bleuprint.losses.softmax import FactoredSoftmax, LogitSoftmax, OutputLayer

SIZE = 40000  # three rows to a chunk
READINGS = {
    "columns": lambda softmax, ids: softmax.at(ids),
    "labels": lambda softmax, ids: softmax.of(ids),
    "smoothed": lambda softmax, ids: softmax.of(ids, 0.2),
}


@pytest.mark.parametrize("reading", READINGS)
@pytest.mark.parametrize(("half", "error"), [(False, 1e-4), (True, 0.02)])
def test_a_factored_softmax_equals_that_of_the_logits_in_value_and_gradient(reading, half, error):
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((2, 5, 4), (SIZE, 4), (SIZE,))]
    hidden, weight, bias = inputs
    layer = OutputLayer(weight, bias.index_fill(0, torch.tensor([0, 9]), -torch.inf))
    ids, real = torch.randint(1, 5, (2, 5)), torch.arange(5) < torch.tensor([[5], [3]])
    with torch.autocast("cpu", torch.bfloat16, half):
        fast = READINGS[reading](FactoredSoftmax(layer, hidden, real), ids)[real]
    plain = READINGS[reading](LogitSoftmax(F.linear(hidden, *layer)), ids)[real]
    direction = torch.randn_like(plain)
    both = [
        (value, *torch.autograd.grad(value, inputs, direction, retain_graph=True)) for value in (fast, plain)
    ]
    for value, expected in zip(*both, strict=True):
        assert (value - expected).norm() < error * expected.norm()


def test_a_softmax_that_is_cut_equals_one_with_the_other_tokens_banned():
    inputs = hidden, weight, bias = [
        torch.randn(shape, requires_grad=True) for shape in ((2, 5, 4), (30, 4), (30,))
    ]
    used, real = torch.tensor([1, 2, 3, 4, 17]), torch.ones(2, 5, dtype=torch.bool)
    ids, banned = torch.randint(1, 5, (2, 5)), torch.full((30,), -torch.inf).index_fill(0, used, 0)
    fast = FactoredSoftmax(OutputLayer(weight, bias), hidden, real, used).of(ids, 0.2).sum()
    plain = LogitSoftmax(F.linear(hidden, weight, bias + banned)).of(ids, 0.2).sum()
    gradients = [part.to_dense() for part in torch.autograd.grad(fast, inputs)]
    torch.testing.assert_close([fast, *gradients], [plain, *torch.autograd.grad(plain, inputs)])
