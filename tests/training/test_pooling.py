import pytest
import torch
from accelerate import Accelerator
from support.networks import lstm, random_rows

from bleuprint.interface import IGNORE, Batch, Source, pad
from bleuprint.metrics.rewards import Rewards
from bleuprint.objectives import CrossEntropy, Debleu
from bleuprint.objectives.base import Criterion
from bleuprint.training.pooling import backward

OBJECTIVES = [CrossEntropy(), Debleu(feed="soft")]


def problem(objective, **settings):
    torch.manual_seed(0)
    criterion = Criterion(lstm(**settings).train(), objective, str, Rewards())
    sources, targets = random_rows(3, 7, 2, 5, 4, 6, 3), random_rows(9, 2, 5, 1, 6, 4, 8)
    return criterion, lambda rows: Batch(Source.of_ids(sources[rows]), pad(targets[rows], IGNORE))


def gradient(criterion):
    flat = torch.cat([weight.grad.flatten() for weight in criterion.parameters()])
    criterion.zero_grad()
    return flat


def relative_error(objective, parts, accelerator):
    criterion, batch = problem(objective)
    criterion.loss(criterion(batch(slice(None)))).backward()
    whole = gradient(criterion)
    backward(accelerator.prepare_model(criterion), criterion.loss, list(map(batch, parts)), accelerator)
    return float((gradient(criterion) - whole).norm() / whole.norm())


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_accumulated_batches_give_the_gradient_of_the_whole(objective):
    assert relative_error(objective, [slice(0, 1), slice(1, 5), slice(5, 7)], Accelerator(cpu=True)) < 1e-5


def test_both_passes_see_the_same_dropout_and_masks():
    criterion, batch = problem(Debleu(feed="gumbel", mask="2:2"), dropout=0.3)
    parts = [batch(slice(0, 3)), batch(slice(3, 7))]
    torch.manual_seed(1)
    first, second = map(criterion, parts)
    criterion.loss({name: first[name] + second[name] for name in first}).backward()
    expected = gradient(criterion)
    torch.manual_seed(1)
    backward(criterion, criterion.loss, parts, Accelerator(cpu=True))
    torch.testing.assert_close(gradient(criterion), expected)


def test_two_processes_give_the_gradient_of_one(torchrun):
    done = torchrun(__file__)
    assert done.returncode == 0, done.stderr
    errors = [float(line.split()[1]) for line in done.stdout.splitlines() if line.startswith("error ")]
    assert len(errors) == 4
    assert max(errors) < 1e-5


if __name__ == "__main__":
    accelerator = Accelerator(cpu=True)
    assert accelerator.num_processes == 2
    plain = [[slice(0, 2)], [slice(2, 7)]]
    accumulated = [[slice(0, 1), slice(1, 3)], [slice(3, 6), slice(6, 7)]]
    for each in OBJECTIVES:
        for shards in (plain, accumulated):
            accelerator.print("error", relative_error(each, shards[accelerator.process_index], accelerator))
    accelerator.wait_for_everyone()
    accelerator.end_training()
