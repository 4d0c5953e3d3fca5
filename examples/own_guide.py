"""A guide of your own, which steers the search token by token: here, outputs must begin with given words.

python examples/own_guide.py MODEL TEXT WORDS
"""

import sys

import torch

import bleuprint

model = bleuprint.load(sys.argv[1])


class Prefix:
    """A node's state is the tokens that it still owes."""

    name = "prefix"

    def start(self, source):
        return model.tokenizer.encode_targets([sys.argv[3]])[0][:-1]

    def advance(self, state, token):
        return state[1:]

    def proposals(self, states):
        return torch.tensor([state[:1] or [-1] for state in states])

    def advise(self, states, tokens, log_probs):
        owed = self.proposals(states)
        return torch.where((owed >= 0) & (tokens != owed), -torch.inf, 0.0), torch.zeros_like(tokens)


print(model.translate([sys.argv[2]], guides=[Prefix()])[0])
