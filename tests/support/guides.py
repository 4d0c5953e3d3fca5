"""A guide that reads its rewards from a table."""

import random

import torch

from bleuprint.interface import pad
from bleuprint.search.outcome import EMPTY


class Rewards:
    """Its state is a source's key and the prefix. `table(key, prefix)` gives the rewards by token."""

    def __init__(self, table, name="rewards", bank=lambda prefix: 0):
        self.table, self.name, self.bank = table, name, bank

    def advance(self, state, token):
        return state[0], (*state[1], token)

    def proposals(self, states):
        return pad((list(self.table(*state)) for state in states), EMPTY)

    def advise(self, states, tokens, log_probs):
        rows = list(zip(states, tokens.tolist(), strict=True))
        rewards = [[self.table(*state).get(token, 0.0) for token in row] for state, row in rows]
        banks = [[self.bank((*state[1], token)) for token in row] for state, row in rows]
        return torch.tensor(rewards), torch.tensor(banks)


def random_rewards(size, seed=0):
    def table(key, prefix):
        draw = random.Random(repr((seed, key, prefix)))
        return {token: draw.uniform(0, 4) for token in draw.sample(range(1, size), draw.randrange(3))}

    return table
