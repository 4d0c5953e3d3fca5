"""What objectives may know of the training data as a whole."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from bleuprint.interface import Detokenize, Tokens
from bleuprint.losses.chrf import spell
from bleuprint.losses.cider import Rarities

_END = "\0"  # the end counts as a character, or stopping would be neither right nor wrong


@dataclass
class TrainingData:
    vocabulary: Tensor | None = None
    """Ids that hold all references, to which a softmax over the references' tokens may be cut."""
    documents: Callable[[], Iterable[Sequence[Sequence[int]]]] | None = None
    """Yields each source's references."""
    _spellings: Tensor | None = None

    @cached_property
    def rarities(self) -> Rarities | None:
        return Rarities(self.documents()) if self.documents else None

    def spellings(self, detokenize: Detokenize, size: int, tokens: Tokens) -> Tensor:
        if self._spellings is None:
            special = dict.fromkeys(tokens.banned, "") | {tokens.end: _END}
            self._spellings = spell(
                tuple(special[token] if token in special else detokenize([token]) for token in range(size))
            )
        return self._spellings
