"""Learning a model's lexicon, with the tokens that its text steps and a copied word need."""

import numpy as np

from bleuprint.data.corpus import Corpus
from bleuprint.search.tokens.lexicon import Lexicon
from bleuprint.steps.stand_ins import STAND_INS
from bleuprint.tokenization.tokenizer import Tokenizer
from bleuprint.tokenization.words import Words
from bleuprint.translation.generator import Generator

_MOST_PAIRS = 200_000
_WORD_STARTS = "▁Ġ"


def learn_lexicon(generator: Generator, corpus: Corpus) -> Lexicon | None:
    """None for a model that does not show its output layer."""
    network, tokenizer = generator.checkpoint.network, generator.checkpoint.tokenizer
    if (layer := network.output_layer) is None:
        return None
    # A stand-in is spelt otherwise after a space, a letter and a mark.
    texts = [f"{name} x{name}{name} ({name})" for name in STAND_INS]
    needed = {network.tokens.end}.union(*tokenizer.encode_targets(texts))
    spellings = [] if generator.task.sources_are_files else _spellings(tokenizer, len(layer[0]))
    order = np.random.default_rng(0).permutation(len(corpus))[:_MOST_PAIRS]
    return Lexicon.learn(map(corpus.pair, order.tolist()), needed, spellings)


def _spellings(tokenizer: Tokenizer, size: int) -> list[list[int]]:
    """For each source token: itself, at the start of a word and within one."""
    if isinstance(tokenizer, Words):  # which can write only the words of its training targets
        return [[] for _ in range(tokenizer.source_size)]
    pieces = [tokenizer.piece(token).lstrip(_WORD_STARTS) for token in range(size)]
    tokens: dict[str, list[int]] = {}
    for token, piece in enumerate(pieces):
        tokens.setdefault(piece, []).append(token)
    return [list(dict.fromkeys([token, *tokens[piece][:2]])) for token, piece in enumerate(pieces)]
