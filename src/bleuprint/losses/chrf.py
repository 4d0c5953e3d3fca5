"""Differentiable expected chrF (Popović 2015), for a model that writes subwords.

As in DEBLEU, positions are independent, and expected counts are clipped by the reference's. N-grams of characters
cross tokens, so two things are approximated:
- A position's distribution is cut to its few likeliest tokens and its label. The rest matches nothing.
- Each of those is read between the likeliest tokens of the other positions, and owns an n-gram by the share of its
  characters that it holds.
On one-hot outputs neither changes anything, and the counts are chrF's. Cost: one more pass over the vocabulary.
"""

from collections.abc import Sequence
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from bleuprint.losses.examples import by_example
from bleuprint.losses.hashing import MULTIPLIER, NONE, ngram_keys
from bleuprint.losses.softmax import Distributions

_ORDERS, _BETA = 6, 2
_LIKELIEST = 3
_REACH = _ORDERS - 1


def chrf_loss(
    logits: Tensor,
    labels: Tensor,
    pieces: Sequence[str],
    *,
    ignore_index: int = -100,
    segments: Tensor | None = None,
) -> Tensor:
    """Minus the logarithm of the expected chrF of `logits` [B, T, V] against `labels` [B, T], over the whole batch.

    `pieces` holds the text of each of the V tokens. Spaces do not count. `ignore_index` and `segments` are as for `debleu_loss`.
    """
    if len(pieces) != logits.shape[-1]:
        raise ValueError(
            f"pieces must hold a text for each of the {logits.shape[-1]} tokens, not {len(pieces)}"
        )
    softmax, labels = by_example(logits, labels, ignore_index, segments)
    return loss_from_counts(expected_counts(softmax, labels, spell(tuple(pieces)), ignore_index))


@lru_cache(maxsize=2)
def spell(pieces: tuple[str, ...]) -> Tensor:
    """[V, longest]: code points, padded with -1."""
    rows = [
        torch.tensor([ord(letter) for letter in "".join(piece.split())], dtype=torch.int32)
        for piece in pieces
    ]
    return F.pad(pad_sequence(rows, True, -1), (0, 1), value=-1)


def expected_counts(softmax: Distributions, labels: Tensor, spellings: Tensor, ignore_index: int) -> Tensor:
    """[3, orders], summed over the batch: the outputs' n-grams, the references', and their matches."""
    real, spellings = labels != ignore_index, spellings.to(labels.device)
    labels, likeliest = (
        labels.masked_fill(~real, 0).long(),
        softmax.likeliest(min(_LIKELIEST, len(spellings))),
    )
    ids = torch.cat([likeliest, labels[..., None]], dim=-1)
    probabilities = softmax.among(ids)[real].exp()  # [R, K]
    sentences, ids = real.nonzero()[:, 0], ids[real]
    probabilities = probabilities * F.pad(
        (ids[:, :-1] != ids[:, -1:]).all(1, keepdim=True), (ids.shape[1] - 1, 0), value=True
    )

    lengths = (spellings >= 0).sum(1)[ids]
    letters = spellings[:, : int(lengths.max()) if len(ids) else 0][ids].long()  # [R, K, L]
    output, starts = _joined(letters[:, 0], sentences, len(labels))
    reference, _ = _joined(letters[:, -1], sentences, len(labels))
    known, limits = _keys(reference, torch.arange(len(labels), device=labels.device)).unique(
        return_counts=True
    )

    # Each candidate between its neighbours' letters, of which an n-gram can reach so many.
    places, size = (
        torch.arange(letters.shape[2] + 2 * _REACH, device=labels.device) - _REACH,
        lengths[..., None],
    )
    around = starts[:, None, None] + torch.where(places < 0, places, places - size + size[:, :1]).clamp(
        max=letters.shape[2] + _REACH
    )
    around = F.pad(output, (0, len(places)), value=-1)[sentences[:, None, None], around]
    windows = torch.where((places >= 0) & (places < size), F.pad(letters, (_REACH, _REACH)), around)
    orders = torch.arange(1, _ORDERS + 1, device=labels.device)[:, None, None, None]
    held = (places + orders).minimum(size) - places.clamp(min=0)
    keys = _keys(windows, sentences[:, None])
    order, row, candidate, place = ((held > 0) & (keys != NONE)).nonzero(as_tuple=True)
    keys, shares = (
        keys[order, row, candidate, place],
        held[order, row, candidate, place].to(probabilities) / (order + 1),
    )

    found = torch.searchsorted(known, keys).clamp_(max=len(known) - 1)
    amounts = (
        probabilities.flatten().index_select(0, row * ids.shape[1] + candidate)
        * shares
        * (known[found] == keys)
    )
    expected = amounts.new_zeros(len(known)).index_add(0, found, amounts)
    clipped = amounts * (limits / torch.maximum(expected, limits)).index_select(0, found)
    matches = amounts.new_zeros(_ORDERS).index_add(0, order, clipped)

    written = lengths[:, 0] + (probabilities * (lengths - lengths[:, :1])).sum(1)
    written = written.new_zeros(len(labels)).index_add(0, sentences, written)
    in_references = ((reference >= 0).sum(1) - orders.view(-1, 1) + 1).clamp(min=0)
    in_outputs = (written - orders.view(-1, 1) + 1).clamp(min=0) * (in_references > 0)
    return torch.stack([in_outputs.sum(1), in_references.sum(1).to(matches), matches])


def _joined(letters: Tensor, sentences: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The tokens [R, L] of `sentences` [R] as texts [B, ...] with padding on both sides, and where each token starts."""
    lengths = (letters >= 0).sum(1)
    before = lengths.cumsum(0) - lengths
    starts = _REACH + before - before[torch.searchsorted(sentences, sentences)]
    texts = letters.new_full((count, int(F.pad(starts + lengths, (0, 1)).max()) + _REACH), -1)
    rows, places = (letters >= 0).nonzero(as_tuple=True)
    texts[sentences[rows], starts[rows] + places] = letters[rows, places]
    return texts, starts


def _keys(letters: Tensor, sentences: Tensor) -> Tensor:
    """As `ngram_keys`, but an n-gram has another key in each sentence."""
    keys = ngram_keys(letters, _ORDERS)
    return (keys * MULTIPLIER + sentences[..., None]) * (keys != NONE)


def loss_from_counts(counts: Tensor) -> Tensor:
    """Precision and recall are means over the orders that both sides have."""
    in_outputs, in_references, matches = counts[:, (counts[:2] > 0).all(0)]
    precision, recall = (
        (matches / total).sum() / max(1, len(total)) for total in (in_outputs, in_references)
    )
    score: Tensor = (1 + _BETA**2) * precision * recall / (_BETA**2 * precision + recall).clamp(min=1e-20)
    return -score.clamp(min=1e-20).log()
