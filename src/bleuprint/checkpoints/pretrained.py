"""What the checkpoints share that transformers reads and writes for us."""

from pathlib import Path
from typing import Any

from bleuprint.checkpoints.hub_files import read_model, saving


class TransformersFormat:
    model: Any
    tokenizer: Any

    def load_weights(self, folder: Path) -> None:
        self.model.load_state_dict(read_model(str(folder)).state_dict())

    def save(self, folder: Path, weights: dict[str, Any] | None = None) -> None:
        with saving(folder):
            self.model.save_pretrained(folder, state_dict=weights)
        self.save_tokenizer(folder)

    def save_tokenizer(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        with saving(folder):
            self.tokenizer.save(folder)
