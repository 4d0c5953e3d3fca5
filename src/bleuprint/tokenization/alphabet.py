"""Which characters a tokenizer can read and write."""

import unicodedata
from collections.abc import Callable

import regex

from bleuprint.languages.scripts import UNSPACED
from bleuprint.tokenization.tokenizer import Tokenizer

_WORD_OR_CHARACTER = regex.compile(rf"[^\W{UNSPACED}]+|\X")


def can_read(tokenizer: Tokenizer, character: str) -> bool:
    return tokenizer.unknown not in tokenizer.encode_sources([character])[0]


def can_write(tokenizer: Tokenizer, character: str) -> bool:
    """As itself: a tokenizer may turn `²` into `2`, and a no-break space into a space."""
    text = f"1{character}1"
    return character in tokenizer.decode(tokenizer.encode_targets([text])[0][:-1])


class Alphabet:
    """Remembers what a tokenizer said of each character."""

    def __init__(self, tokenizer: Tokenizer, rewrite: Callable[[str], str] = str) -> None:
        """`rewrite` is what happens to a text between the steps and the tokenizer, such as lower-casing."""
        self._tokenizer, self._rewrite = tokenizer, rewrite
        self._asked: set[str] = set()
        self._lacking: set[str] = set()

    def find_unreadable(self, text: str) -> list[tuple[int, int]]:
        """Where `text` has characters that would not come through the model, with the words that they are in."""
        if self._tokenizer.unknown is None:
            return []
        if new := set(text) - self._asked:
            self._lacking.update(character for character in new if not self._passes(character))
            self._asked |= new
        if self._lacking.isdisjoint(text):
            return []
        return [
            word.span() for word in _WORD_OR_CHARACTER.finditer(text) if not self._lacking.isdisjoint(word[0])
        ]

    def _passes(self, character: str) -> bool:
        if character.isspace() or character == "’":  # a stand-in for an apostrophe would break up its word
            return True
        # Letters and punctuation are translated; a symbol or a fraction has to come out as it went in.
        is_copied = unicodedata.category(character) in ("Sc", "Sk", "Sm", "So", "No")
        is_read = can_read(self._tokenizer, self._rewrite(character))
        return is_read and (not is_copied or can_write(self._tokenizer, character))
