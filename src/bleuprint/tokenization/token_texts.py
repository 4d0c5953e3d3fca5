"""The text that each token adds to an output, whatever the tokenizer."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, count

import regex

from bleuprint.languages.scripts import UNSPACED
from bleuprint.tokenization.tokenizer import Tokenizer

_IN_A_WORD = regex.compile(rf"[^\W_{UNSPACED}]|\ufffd")  # the last is part of a character's bytes


class TokenTexts:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self.decode = tokenizer, tokenizer.decode
        *probe, self.end = tokenizer.encode_targets(["a e 1 x)."])[0]
        # Any token that is text will do, and best one with no space before it.
        texts = (token for token in chain(reversed(probe), count(self.end + 1)) if token != tokenizer.unknown)
        self._anchor = [next(token for token in texts if tokenizer.decode([token]).strip())]
        self.of = lru_cache(1 << 17)(self._decode)

    def encode(self, text: str, is_joined: bool = False) -> list[int]:
        """Without the end token. With `is_joined`, with no space before it, if the tokenizer can write it so."""
        (*tokens, _), (*hyphen, _), (*both, _) = self._tokenizer.encode_targets([text, "x-", f"x-{text}"])
        return both[len(hyphen) :] if is_joined and both[: len(hyphen)] == hyphen else tokens

    def words(self, tokens: Sequence[int]) -> list[tuple[str, range]]:
        """Each word or mark, case-folded, with the places of its tokens."""
        found: list[tuple[str, range]] = []
        for place, text in enumerate(self.of((token,)) for token in tokens):
            last = found[-1][0] if found else ""
            if text and (last.isspace() or (_IN_A_WORD.match(last[-1:]) and _IN_A_WORD.match(text))):
                found[-1] = last + text, range(found[-1][1].start, place + 1)
            else:
                found.append((text, range(place, place + 1)))
        return [(word.strip().casefold(), places) for word, places in found]

    def _decode(self, tokens: tuple[int, ...]) -> str:
        """With the spaces around them, which decoding drops at the edges of a text."""
        if tokens == (self.end,):
            return ""
        decode, anchor = self._tokenizer.decode, self._anchor
        before = decode(anchor)
        after = decode(anchor * 2).removeprefix(before)
        return decode([*anchor, *tokens, *anchor]).removeprefix(before).removesuffix(after)
