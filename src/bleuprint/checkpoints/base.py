"""A checkpoint is a network with its tokenizer, and the way that the two are stored."""

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from bleuprint.models.network import Network
from bleuprint.tokenization.tokenizer import Tokenizer

if TYPE_CHECKING:
    from bleuprint.models.families.base import FineTuning


class Checkpoint(Protocol):
    @property
    def network(self) -> Network: ...

    @property
    def tokenizer(self) -> Tokenizer: ...

    @property
    def positions(self) -> int | None:
        """The most tokens that the network can read or write, if it has a limit."""

    @property
    def fine_tuning(self) -> "FineTuning | None":
        """The learning rate and warm-up that its family is known to need."""

    def save(self, folder: Path) -> None: ...

    def load_weights(self, folder: Path) -> None:
        """Take the weights of a folder that `save` wrote for this same network."""
