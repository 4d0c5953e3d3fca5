"""Expected CIDEr-D and chrF are the real ones on one-hot outputs, and their gradients are right."""

import random

import pytest
import torch
import torch.nn.functional as F
from sacrebleu.metrics.chrf import CHRF

from bleuprint import Rarities, chrf_loss, cider_loss
from bleuprint.interface import IGNORE, pad
from bleuprint.metrics.cider import CiderWeights

PIECES = ["a", " the", "re", " ", "ther", " a", "e", " theater", "é日"]
SIZE = len(PIECES)


def rows(draw, lengths):
    return [draw.choices(range(SIZE), k=length) for length in lengths]


def one_hot(outputs):
    return 60.0 * F.one_hot(pad(outputs, 0), SIZE).double()


@pytest.mark.parametrize("seed", range(30))
def test_chrf_of_one_hot_outputs_is_sacrebleus(seed):
    draw = random.Random(seed)
    lengths = [draw.randint(1, 9) for _ in range(draw.randint(2, 4))]
    outputs, labels = rows(draw, lengths), rows(draw, lengths)
    texts, references = (
        ["".join(PIECES[token] for token in row) for row in side] for side in (outputs, labels)
    )
    found = 100 * float((-chrf_loss(one_hot(outputs), pad(labels, IGNORE), PIECES)).exp())
    assert found == pytest.approx(CHRF().corpus_score(texts, [references]).score, abs=1e-6)


@pytest.mark.parametrize("seed", range(30))
def test_cider_of_one_hot_outputs_is_the_real_one_on_all_references(seed):
    draw = random.Random(seed)
    documents = [rows(draw, [draw.randint(1, 12) for _ in range(draw.randint(1, 3))]) for _ in range(12)]
    batch = documents[:3]
    outputs = rows(draw, [len(references[0]) for references in batch])
    references = pad((row for rows in batch for row in rows + [[]] * (3 - len(rows))), IGNORE).unflatten(
        0, (3, 3)
    )
    labels = pad((rows[0] for rows in batch), IGNORE)
    for known, rarities in ((documents, Rarities(documents)), (batch, None)):
        expected = sum(map(CiderWeights(known).similarity, outputs, batch)) / 3
        loss = cider_loss(one_hot(outputs), labels, references=references, rarities=rarities)
        assert float((-loss).exp()) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("loss", [cider_loss, lambda logits, labels: chrf_loss(logits, labels, PIECES)])
def test_the_gradient_is_right_and_leads_to_the_reference(loss):
    labels = pad([[1, 2, 0, 7, 4], [8, 6, 5], [4, 4]], IGNORE)
    logits = torch.randn(3, 5, SIZE, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda values: loss(values, labels), logits)
    first, optimizer = loss(logits, labels).item(), torch.optim.Adam([logits], 0.2)
    for _ in range(60):
        optimizer.zero_grad()
        loss(logits, labels).backward()
        optimizer.step()
    assert loss(logits, labels) < first - 0.5
    assert not logits.grad[labels == IGNORE].any()
    assert loss(logits, torch.full_like(labels, IGNORE)).isfinite()


def test_cider_prefers_a_common_token_to_a_rare_one_where_both_are_wrong():
    common, rare, labels = 0, 1, torch.tensor([[2, 3, 4]])
    rarities = Rarities([[[common, 5]], [[common, 6]], [[common, rare]], [[2, 3, 4]]])
    logits = one_hot([[2, 3, common]]).requires_grad_()
    with torch.no_grad():
        logits[0, 2, rare] = 59
    cider_loss(logits, labels, rarities=rarities).backward()
    assert logits.grad[0, 2, common] < -0.001 < 0.001 < logits.grad[0, 2, rare]
