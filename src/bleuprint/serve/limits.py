"""How much one request may ask for."""

from collections.abc import Sequence

from bleuprint.serve.errors import TooLargeError

MAX_TEXTS = 1_000
MAX_CHARACTERS = 100_000
"""In all texts of a request."""
MAX_TAGS = 5_000
MAX_ALTERNATIVES = 10
MAX_SUGGESTION = 5_000
"""Characters on either side."""


def check_size(texts: Sequence[str], markup: bool = False) -> None:
    """Before a request's texts are parsed."""
    if len(texts) > MAX_TEXTS:
        raise TooLargeError(f"a request may have {MAX_TEXTS:,} texts, and this has {len(texts):,}")
    if (characters := sum(map(len, texts))) > MAX_CHARACTERS:
        raise TooLargeError(f"a request may have {MAX_CHARACTERS:,} characters, and this has {characters:,}")
    if markup and (tags := sum(text.count("<") for text in texts)) > MAX_TAGS:
        raise TooLargeError(f"a request may have {MAX_TAGS:,} tags, and this has {tags:,}")
