"""`debleu_loss` with all its arguments: beside the objectives, compiled, and over micro-batches."""

import pytest
import torch
import torch.nn.functional as F
from support.networks import NETWORKS, random_rows

from bleuprint import debleu_loss, pooled_debleu_losses
from bleuprint.interface import Batch, Source, pad
from bleuprint.objectives import CrossEntropy, Debleu, Mixture, Step
from bleuprint.objectives.rollout import teacher_mask

MEASURED = {"overhang": True, "cross_entropy": 0.3}


def with_gradient(loss, inputs):
    return loss, torch.autograd.grad(loss.sum(), inputs, retain_graph=True, materialize_grads=True)


def padded_labels(seed):
    """Each row has padding on the left, on the right or within; the last is all padding."""
    generator = torch.Generator().manual_seed(seed)
    labels = torch.randint(4, (4, 9), generator=generator)
    labels[0, : seed + 1] = labels[1, 7 - seed :] = labels[2, 2 + seed : 4 + seed] = labels[3] = -100
    return labels


@pytest.mark.parametrize("overhang", [False, True])
@pytest.mark.parametrize("pattern", ["1:0", "2:2"])
def test_it_has_the_objectives_value_and_gradient(pattern, overhang):
    model = NETWORKS["default-lstm"]().eval()
    rows = [[*row, model.tokens.end] for row in random_rows(6, 2, 4, 7, 3, 1)]
    references = pad(rows, -100).unflatten(0, (3, 2))
    step = Step(model, Batch(Source.of_ids(random_rows(4, 2, 3)), references[:, 0], references), str)
    objective = Mixture((1.0, Debleu(mask=pattern, overhang=overhang)), (0.3, CrossEntropy()))
    torch.manual_seed(1)
    expected = objective.loss(objective.sums(step))
    torch.manual_seed(1)
    mask = teacher_mask(pattern, references.shape[2])
    loss = debleu_loss(
        step.logits, references[:, 0], references=references, mask=mask, overhang=overhang, cross_entropy=0.3
    )
    torch.testing.assert_close(*(with_gradient(each, step.hidden) for each in (loss, expected)))


def test_its_cross_entropy_is_torchs():
    logits, labels = torch.randn(4, 9, 5), padded_labels(0)
    added = debleu_loss(logits, labels, cross_entropy=2, label_smoothing=0.2) - debleu_loss(logits, labels)
    torch.testing.assert_close(added, 2 * F.cross_entropy(logits.mT, labels, label_smoothing=0.2))


@pytest.mark.parametrize("options", [{}, MEASURED | {"reduction": "sentence"}])
def test_it_compiles_as_one_graph_whatever_the_padding(options):
    graphs = []
    torch.compiler.reset()
    compiled = torch.compile(
        debleu_loss, fullgraph=True, backend=lambda graph, _: graphs.append(graph) or graph
    )
    if options:
        options = options | {"mask": torch.arange(9) % 3 == 0, "references": torch.randint(4, (4, 2, 6))}
    for seed in range(3):
        labels = padded_labels(seed)
        logits = torch.randn(4, 9, 5).masked_fill(labels[..., None] == -100, torch.nan).requires_grad_()
        losses = (function(logits, labels, **options) for function in (compiled, debleu_loss))
        torch.testing.assert_close(*(with_gradient(loss, logits) for loss in losses))
    assert len(graphs) == 1


@pytest.mark.parametrize("options", [{}, MEASURED])
@pytest.mark.parametrize("length", [2, 9])
def test_micro_batches_add_up_to_the_whole_with_dropout_and_short_or_missing_targets(length, options):
    weights, labels = torch.randn(4, length, 5, requires_grad=True), padded_labels(0)[:, :length]
    parts = [slice(1), slice(1, 3), slice(3, 4)]

    def forward(rows):
        return {"logits": F.dropout(weights[rows], 0.5), "labels": labels[rows]}

    torch.manual_seed(1)
    whole = debleu_loss(torch.cat([forward(rows)["logits"] for rows in parts]), labels, **options)
    torch.manual_seed(1)
    pooled = sum(pooled_debleu_losses(forward, parts, **options))
    assert whole > 0
    torch.testing.assert_close(with_gradient(pooled, weights), with_gradient(whole, weights))


@pytest.mark.parametrize(
    "options",
    [
        {"mask": torch.ones(3)},
        {"references": torch.ones(4, 9)},
        {"references": torch.ones(3, 1, 9)},
        {"cross_entropy": -1},
        {"label_smoothing": 1},
    ],
)
def test_a_wrong_argument_is_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} "):
        debleu_loss(torch.randn(4, 9, 5), padded_labels(0), **options)
