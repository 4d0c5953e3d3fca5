"""Teaching a pretrained transformer, before it is fine-tuned, where the tokens that it has gained belong."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from bleuprint.chunks import in_chunks

_WEIGHT_DECAY = 0.005


def fit_output_rows(
    checkpoint: Any, tokens: list[int], were_unknown: list[bool], examples: Sequence[tuple[str, str]]
) -> None:
    """Fit the new tokens' output rows to `examples`, as a logistic regression on the decoder's frozen states.

    T5's embeddings are too large for fine-tuning to move: left as copies of `ö`, its rows would never write `Ö`.
    """
    model, tokenizer = checkpoint.model, checkpoint.tokenizer
    embeddings, output = model.get_input_embeddings().weight.data, model.get_output_embeddings().weight.data
    # A pretrained model has learnt to write <unk> where such a character belongs, and to go on from there.
    unknown = [token for token, was_unknown in zip(tokens, were_unknown, strict=True) if was_unknown]
    for table in {table.data_ptr(): table for table in (embeddings, output)}.values():
        table[unknown] = (table[unknown] + table[tokenizer.unknown]) / 2
    if not (tokens and examples):
        return
    states, logits, classes = _decoder_states(checkpoint, tokens, examples)
    scale = 1 / states.norm(dim=1).mean()  # so that the change is measured in logits
    change = torch.zeros(len(tokens), states.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([change], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        changed = logits + F.pad(scale * states @ change.T, (0, 1))
        total = F.cross_entropy(changed, classes, reduction="sum") + _WEIGHT_DECAY * change.square().sum()
        total.backward()
        return total.detach()

    optimizer.step(loss)
    output[tokens] += scale * change.detach()


@torch.no_grad()
def _decoder_states(
    checkpoint: Any, tokens: list[int], examples: Sequence[tuple[str, str]]
) -> tuple[Tensor, Tensor, Tensor]:
    """For each target position: the output layer's input, the logits, and the right class.

    The classes are the new `tokens`, and then one for all old tokens together.
    """
    model, tokenizer, prompt = (
        checkpoint.model.eval(),
        checkpoint.tokenizer,
        list(checkpoint.network.tokens.prompt),
    )
    class_of, inputs = {token: place for place, token in enumerate(tokens)}, []
    hook = model.get_output_embeddings().register_forward_pre_hook(
        lambda _, arguments: inputs.append(arguments[0])
    )
    states, logits, classes = [], [], []
    for batch in in_chunks(sorted(examples, key=lambda pair: len(pair[1])), 8):
        sources = tokenizer.encode_sources([source for source, _ in batch])
        targets = tokenizer.encode_targets([target for _, target in batch])
        outputs = model(
            input_ids=_padded(sources, checkpoint.positions),
            attention_mask=_padded([[1] * len(source) for source in sources], checkpoint.positions),
            decoder_input_ids=_padded([prompt + target[:-1] for target in targets], checkpoint.positions),
            use_cache=False,
        ).logits[:, len(prompt) - 1 :]
        for target, state, logit in zip(targets, inputs.pop()[:, len(prompt) - 1 :], outputs, strict=True):
            logit = logit[: len(target)]
            old = logit.index_fill(1, torch.tensor(tokens), -torch.inf).logsumexp(1, keepdim=True)
            states.append(state[: len(logit)])
            logits.append(torch.cat([logit[:, tokens], old], dim=1))
            classes += [class_of.get(token, len(tokens)) for token in target[: len(logit)]]
    hook.remove()
    return torch.cat(states), torch.cat(logits), torch.tensor(classes)


def _padded(rows: Sequence[list[int]], most: int | None) -> Tensor:
    return pad_sequence([torch.tensor(row[:most]) for row in rows], batch_first=True)
