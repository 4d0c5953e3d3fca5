import copy

import pytest
import torch
from accelerate import Accelerator
from support.networks import lstm, random_rows

from bleuprint.interface import IGNORE, Batch, Source, pad
from bleuprint.metrics.rewards import Rewards
from bleuprint.objectives import CrossEntropy
from bleuprint.objectives.base import Criterion
from bleuprint.training.learner import Learner
from bleuprint.training.phase import Phase


def learner_for(network, accelerator=None):
    criterion = Criterion(network, CrossEntropy(), str, Rewards())
    return Learner(criterion, Phase(name="test"), accelerator or Accelerator(cpu=True), False)


def batches():
    return [Batch(Source.of_ids(random_rows(3, 5)), pad(random_rows(4, 2), IGNORE))]


def test_a_state_restores_a_network_whose_parameters_come_in_another_order():
    network, reordered, data = lstm(), lstm(), batches()
    reordered._modules = dict(reversed(reordered._modules.items()))
    assert list(reordered.state_dict()) != list(network.state_dict())
    unbroken, resumed = learner_for(network), learner_for(reordered)
    unbroken.update(data, 0.01, 0)
    resumed.restore({name: tensor.clone() for name, tensor in unbroken.tensors().items()})
    for learner in (unbroken, resumed):
        learner.update(data, 0.01, 1)
    torch.testing.assert_close(resumed.tensors(), unbroken.tensors())


def test_accelerates_float16_leaves_no_scale_on_the_gradient(monkeypatch):
    network, data = lstm(), batches()
    plain, accelerator = learner_for(copy.deepcopy(network)), Accelerator(cpu=True)
    plain.update(data, 0.01, 0)
    accelerator.scaler = torch.amp.GradScaler(
        "cpu"
    )  # as `accelerate launch --mixed_precision fp16` has on a GPU
    monkeypatch.setattr(Accelerator, "mixed_precision", "fp16")
    with pytest.warns(UserWarning, match="mixed_precision=fp16 has no effect"):
        scaled = learner_for(network, accelerator)
    scaled.update(data, 0.01, 0)
    torch.testing.assert_close(scaled.tensors(), plain.tensors())
