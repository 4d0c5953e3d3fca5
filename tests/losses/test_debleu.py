import json
import math
from collections import Counter
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

import bleuprint
from bleuprint import debleu_loss, expected_matches
from bleuprint.interface import pad
from bleuprint.losses.debleu import log_counts
from bleuprint.losses.softmax import LogitSoftmax


def ngrams(tokens, order):
    return [tuple(tokens[start : start + order]) for start in range(len(tokens) - order + 1)]


def plain_matches(probabilities, reference, order):
    """Eq. 14 for one sentence, as loops."""
    grams = ngrams(reference, order)

    def chance(start, gram):
        return math.prod(probabilities[start + offset, token] for offset, token in enumerate(gram))

    total = torch.zeros((), dtype=probabilities.dtype)
    for start in range(len(grams)):
        for gram in grams:
            count = grams.count(gram)
            elsewhere = sum(chance(other, gram) for other in range(len(grams)) if other != start)
            total = total + chance(start, gram) / count * min(1, count / (1 + elsewhere))
    return total


def test_gives_the_reference_values_and_gradients(shared):
    cases = [json.loads(line) for line in (shared / "cases/debleu.jsonl").read_text().splitlines()]
    assert cases
    for case in cases:
        logits = torch.tensor(case["logits"], dtype=torch.float64, requires_grad=True)
        labels = torch.tensor(case["labels"])
        loss = debleu_loss(logits, labels)
        loss.backward()
        assert loss.item() == pytest.approx(case["loss"], abs=1e-6)
        assert (logits.grad - torch.tensor(case["gradient"], dtype=torch.float64)).abs().max() < 1e-6
        matches = expected_matches(logits, labels).matches.sum(0)
        assert matches.tolist() == pytest.approx(case["expected_matches"], abs=1e-6)


def test_equals_plain_loops_in_value_and_gradient():
    logits = (2 * torch.randn(2, 7, 3, dtype=torch.float64)).requires_grad_()
    references = [[0, 1, 0, 1, 0, 2, 2], [2, 1, 2, 1, 0]]
    labels = torch.tensor([references[0], [*references[1], -100, -100]])
    plain = 0
    for order, weight in enumerate((0.1, 0.3, 0.3, 0.3), start=1):
        matches = sum(
            plain_matches(row.softmax(-1), ids, order) for row, ids in zip(logits, references, strict=True)
        )
        plain = plain - weight * (matches / sum(len(ids) - order + 1 for ids in references)).log()
    fast = debleu_loss(logits, labels)
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(torch.autograd.grad(fast, logits), torch.autograd.grad(plain, logits))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=12))
def test_matches_of_one_hot_outputs_are_clipped_counts(positions):
    output, reference = map(list, zip(*positions, strict=True))
    logits = F.one_hot(torch.tensor([output]), 3).double().log()
    counts = expected_matches(logits, torch.tensor([reference]))
    clipped = [(Counter(ngrams(output, n)) & Counter(ngrams(reference, n))).total() for n in (1, 2, 3, 4)]
    assert counts.matches[0].tolist() == pytest.approx(clipped, abs=1e-9)
    assert counts.slots[0].tolist() == [len(ngrams(reference, n)) for n in (1, 2, 3, 4)]


sentences = st.lists(st.integers(0, 2), min_size=1, max_size=9)


@given(sentences, st.lists(sentences, min_size=1, max_size=4), st.booleans())
def test_with_several_references_counts_are_clipped_by_the_largest(output, references, overhang):
    def grams(tokens, n):
        return Counter(ngrams(tokens + ["past the end"] * (n - 1) * overhang, n))

    logits = F.one_hot(torch.tensor([[*output, 0]]), 3).double().log()
    labels, padded = torch.tensor([[*output, -100]]), pad([*references, []], -100)[None]
    log_matches, slots = log_counts(
        LogitSoftmax(logits), labels, 4, -100, overhang=overhang, references=padded
    )
    limits = [reduce(Counter.__or__, (grams(ids, n) for ids in references)) for n in (1, 2, 3, 4)]
    clipped = [(grams(output, n) & limits[n - 1]).total() for n in (1, 2, 3, 4)]
    assert log_matches[0].exp().tolist() == pytest.approx(clipped, abs=1e-9)
    assert slots[0].tolist() == [grams(output, n).total() for n in (1, 2, 3, 4)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("spread", [0.01, 30])
def test_the_highest_order_alone_has_a_gradient_for_an_untrained_model(dtype, spread):
    logits = (spread * torch.randn(2, 9, 32000)).to(dtype).requires_grad_()
    loss = debleu_loss(logits, torch.randint(32000, (2, 9)), weights=(0, 0, 0, 1))
    loss.backward()
    assert loss.dtype == torch.float32
    assert loss.isfinite()
    assert logits.grad.isfinite().all()
    assert logits.grad.abs().max() > 0.01


def test_one_token_references_give_cross_entropy():
    logits, labels = torch.randn(3, 1, 9), torch.tensor([[1], [5], [2]])
    expected = F.cross_entropy(logits[:, 0], labels[:, 0], reduction="none")
    torch.testing.assert_close(debleu_loss(logits, labels, reduction="none"), expected)


def test_reductions_and_ignored_positions():
    logits = torch.randn(3, 6, 5, requires_grad=True)
    labels = torch.tensor([[1, 2, 3, 4, 1, 2], [-1, -1, 2, 3, 4, -1], [-1] * 6])
    losses = debleu_loss(logits, labels, reduction="none", ignore_index=-1)
    alone = [
        debleu_loss(logits[:1], labels[:1]),
        debleu_loss(logits[1:2, 2:5], labels[1:2, 2:5]),
        torch.tensor(0.0),
    ]
    torch.testing.assert_close(losses, torch.stack(alone))
    mean = debleu_loss(logits, labels, reduction="sentence", ignore_index=-1)
    torch.testing.assert_close(mean, losses.sum() / 2)
    mean.backward()
    assert (logits.grad[labels == -1] == 0).all()


def test_a_teacher_mask_is_the_label_in_place_of_the_distribution():
    logits, labels = torch.randn(2, 6, 4), torch.randint(4, (2, 6))
    given_positions = torch.tensor([True, True, False, False, True, False])
    replaced = torch.where(given_positions[:, None], F.one_hot(labels, 4).float().log(), logits)
    masked = log_counts(LogitSoftmax(logits), labels, 4, -100, given_positions)[0].exp()
    torch.testing.assert_close(masked, expected_matches(replaced, labels).matches)


@pytest.mark.parametrize(
    ("options", "message"), [({"reduction": "mean"}, "reduction"), ({"weights": (0, 0)}, "weights")]
)
def test_refuses_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        debleu_loss(torch.randn(1, 2, 3), torch.zeros(1, 2, dtype=torch.long), **options)


def test_refuses_labels_that_are_not_aligned():
    with pytest.raises(ValueError, match=r"\[1, 2, 3\] and \[1, 3\]"):
        debleu_loss(torch.randn(1, 2, 3), torch.zeros(1, 3, dtype=torch.long))


def test_overhang_is_padding_each_sentence_with_positions_that_are_given():
    logits, labels = torch.randn(2, 5, 4), torch.tensor([[1, 2, 1, 2, 0], [3, 0, -100, -100, -100]])
    log_matches, slots = log_counts(LogitSoftmax(logits), labels, 4, -100, overhang=True)
    for row, length in enumerate((5, 2)):
        for order in (1, 2, 3, 4):
            beyond = F.one_hot(torch.full((order - 1,), 4), 5)
            probabilities = torch.cat([F.pad(logits[row, :length].softmax(-1), (0, 1)), beyond])
            plain = plain_matches(probabilities, labels[row, :length].tolist() + [4] * (order - 1), order)
            torch.testing.assert_close(log_matches[row, order - 1].exp(), plain)
            assert slots[row, order - 1] == length


def test_the_manuals_way_over_micro_batches_gives_the_whole_batchs_gradient():
    page = (Path(__file__).parents[2] / "docs/transformers.md").read_text()
    code = page.split("### Micro-batches")[1].split("```")[1].removeprefix("python")
    model, inputs, labels = torch.nn.Embedding(5, 5), torch.randint(5, (6, 7)), torch.randint(5, (6, 7))
    labels[:, 3:] = -100  # too short for the highest order
    parts = [SimpleNamespace(inputs=inputs[rows], labels=labels[rows]) for rows in (slice(1), slice(1, 6))]
    exec(code, {"torch": torch, "bleuprint": bleuprint, "model": model, "parts": parts})
    (whole,) = torch.autograd.grad(debleu_loss(model(inputs), labels), model.weight)
    torch.testing.assert_close(model.weight.grad, whole)


@pytest.mark.parametrize("reduction", ["corpus", "sentence", "none"])
def test_a_packed_batch_has_the_value_and_gradient_of_the_unpacked_one(reduction):
    logits = torch.randn(2, 12, 4, dtype=torch.float64, requires_grad=True)
    labels, segments = (
        torch.randint(4, (2, 12)),
        torch.tensor([[0] * 5 + [1] * 7, [1] * 3 + [4] * 6 + [9] * 3]),
    )
    labels[0, :2] = labels[0, 8] = labels[1, 9:] = -100
    parts = [(0, 0, 5), (0, 5, 12), (1, 0, 3), (1, 3, 9)]
    unpacked = (
        torch.nn.utils.rnn.pad_sequence([tensor[row, first:end] for row, first, end in parts], True, filler)
        for tensor, filler in ((logits, 0), (labels, -100))
    )
    losses = (
        debleu_loss(logits, labels, segments=segments, reduction=reduction),
        debleu_loss(*unpacked, reduction=reduction),
    )
    torch.testing.assert_close(*((loss, torch.autograd.grad(loss.sum(), logits)) for loss in losses))
    assert not losses[0].sum().isclose(debleu_loss(logits, labels, reduction=reduction).sum())


def test_no_ngram_crosses_a_masked_gap_and_masked_logits_are_never_read():
    labels = torch.tensor([[-100, 1, 2, -100, -100, 3, 0]])
    logits = 50.0 * torch.nn.functional.one_hot(torch.tensor([[0, 2, 3, 0, 0, 0, 1]]), 4)
    logits = logits.masked_fill(labels[..., None] == -100, torch.nan).requires_grad_()
    matches, slots = expected_matches(logits, labels)
    assert slots.tolist() == [[4, 2, 0, 0]]
    assert matches[0].tolist() == pytest.approx([4, 0, 0, 0], abs=1e-6)
    assert torch.autograd.grad(debleu_loss(logits, labels), logits)[0].isfinite().all()
