import math

import pytest
import torch

from bleuprint.training.averaging import MovingAverage
from bleuprint.training.budget import Budget
from bleuprint.training.phase import Phase


def test_the_rate_warms_decays_to_its_floor_and_cools():
    phase = Phase(name="a", learning_rate=1, warmup_steps=3, decay=0.5, min_learning_rate=0.2, cooldown=0.5)
    assert [phase.rate(step, 0, 0) for step in (0, 1, 3, 9)] == [0.25, 0.5, 1, 1]
    assert [phase.rate(9, stalls, 0) for stalls in (1, 2, 3)] == [0.5, 0.25, 0.2]
    assert [phase.rate(9, 0, progress) for progress in (0.5, 0.75, 1)] == [1, 0.5, 0]


def test_a_budget_is_shared_and_leaves_a_step_for_each_later_phase():
    assert Budget(100, 40).part(3, [3, 1]) == Budget(75, 30)
    assert Budget(steps=3).part(98, [98, 1, 1]) == Budget(math.inf, 1)
    assert Budget().spent(1e9, 10**9) == 0


def test_the_average_stands_in_for_the_weights_only_within_its_block():
    layer = torch.nn.Linear(1, 1, bias=False)
    layer.weight.data.fill_(0)
    average = MovingAverage(dict(layer.named_parameters()), 0.75)
    layer.weight.data.fill_(8)
    average.update(step=1000)
    with average.in_place():
        assert layer.weight.item() == pytest.approx(2)
    assert layer.weight.item() == 8
