import torch
import torch.nn.functional as F

from bleuprint.losses.log_probs import log_probs_at, smoothed_log_probs


def assert_twins(fast, plain, logits):
    torch.testing.assert_close(fast, plain)
    weights = torch.randn_like(fast)
    torch.testing.assert_close(
        torch.autograd.grad(fast, logits, weights), torch.autograd.grad(plain, logits, weights)
    )


def test_columns_over_several_chunks_equal_a_whole_log_softmax():
    logits, columns = torch.randn(3, 7, 30000, requires_grad=True), torch.randint(5, (3, 7, 6))
    assert_twins(log_probs_at(logits, columns), logits.log_softmax(-1).gather(-1, columns), logits)


def test_smoothing_equals_torchs_over_the_tokens_that_are_not_banned():
    logits, labels = torch.randn(2, 5, 9, requires_grad=True), torch.randint(9, (2, 5))
    fast = smoothed_log_probs(F.pad(logits, (0, 2), value=-torch.inf), labels, 0.2)
    plain = -F.cross_entropy(logits.mT, labels, reduction="none", label_smoothing=0.2)
    assert_twins(fast, plain, logits)
