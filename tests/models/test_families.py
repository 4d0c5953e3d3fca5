import pytest
import torch
import torch.nn.functional as F
from support.networks import CONFIGS, ours, random_rows, transformers_model

from bleuprint.interface import IGNORE, Source, pad
from bleuprint.objectives.base import forced_hidden


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("family", CONFIGS)
def test_logits_and_gradients_equal_transformers_on_padded_batches(family, training):
    dropouts = {"dropout_rate": 0.0} if "t5" in family else {"dropout": 0.0, "attention_dropout": 0.0}
    theirs = transformers_model(family, **dropouts)
    network = ours(theirs).train(training)
    rows, labels = random_rows(19, 4, 9), pad(random_rows(6, 17, 2), IGNORE)
    source, config, real = Source.of_ids(rows), theirs.config, labels != IGNORE
    fed = F.pad(labels[:, :-1], (1, 0), value=config.decoder_start_token_id)
    expected = theirs(
        input_ids=pad(rows, config.pad_token_id),
        attention_mask=source.mask,
        decoder_input_ids=fed.masked_fill(fed == IGNORE, config.pad_token_id),
    ).logits[real]
    logits = network.head(forced_hidden(network, network.start(source), labels))[real]
    assert (logits - expected).abs().max() < 1e-4

    weights = [weight for weight in theirs.parameters() if weight.requires_grad]
    gradients, wanted = (
        torch.autograd.grad(F.cross_entropy(scores, labels[real]), weights) for scores in (logits, expected)
    )
    for gradient, reference in zip(gradients, wanted, strict=True):
        # A key's bias has no effect, so its gradient is rounding error alone.
        assert (gradient - reference).norm() <= 1e-3 * reference.norm() + 1e-6
