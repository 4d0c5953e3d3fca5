"""A table of probabilities behind the model interface."""

import random
from dataclasses import dataclass

import torch

from bleuprint.interface import ROOT, Source, Tokens

END = 0


@dataclass
class TableState:
    sources: list
    prefixes: list

    selects_cheaply = False

    @property
    def lengths(self):
        return torch.tensor([len(source) for source in self.sources])

    @property
    def summary(self):
        return self.lengths[:, None].float()

    def select(self, rows):
        return TableState([self.sources[row] for row in rows], [list(self.prefixes[row]) for row in rows])


class Table:
    """`probabilities(source, prefix)` gives the next token's. A hidden state is their logarithm."""

    output_layer = None

    def __init__(self, probabilities, size, forced=()):
        self.probabilities, self.tokens = probabilities, Tokens(start=size, end=END, forced=forced)

    def start(self, source):
        rows = [tuple(ids[mask].tolist()) for ids, mask in zip(source.values, source.mask, strict=True)]
        return TableState(rows, [[] for _ in rows])

    def embed(self, tokens):
        return tokens[..., None].float()

    def extend(self, state, inputs, parents=None, live=None):
        hidden = []
        for row, (source, nodes) in enumerate(zip(state.sources, state.prefixes, strict=True)):
            for place, token in enumerate(inputs[row, :, 0].long().tolist()):
                parent = len(nodes) - 1 if parents is None else int(parents[row, place])
                nodes.append((*(() if parent == ROOT else nodes[parent]), token))
            prompt = len(self.tokens.prompt)
            hidden.append([self.probabilities(source, node[prompt:]) for node in nodes[-inputs.shape[1] :]])
        return torch.tensor(hidden).log()

    def head(self, hidden):
        return hidden


def random_table(size, seed=0, **options):
    def probabilities(source, prefix):
        draw = random.Random(repr((seed, source, prefix)))
        weights = [draw.random() ** 3 + 1e-3 for _ in range(size)]
        return [weight / sum(weights) for weight in weights]

    return Table(probabilities, size, **options)


def by_hand(rows, size):
    """From `{prefix: {token: probability}}`. Any other prefix ends."""
    return Table(
        lambda _, prefix: [rows.get(prefix, {END: 1.0}).get(token, 0.0) for token in range(size)], size
    )


def sources(*lengths):
    return Source.of_ids([[1 + (length + place) % 3 for place in range(length)] for length in lengths])
