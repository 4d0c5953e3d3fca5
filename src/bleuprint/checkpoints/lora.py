"""A pretrained checkpoint of which only low-rank adapters learn (Hu et al. 2022), through peft.

Its folder holds the merged weights, so that it opens like any other model; and beside them the adapter alone.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.checkpoints.folders import ADAPTER_FOLDER
from bleuprint.checkpoints.hub_files import saving
from bleuprint.checkpoints.transformer import TransformerCheckpoint
from bleuprint.errors import BleuprintError
from bleuprint.files import reading
from bleuprint.models.families.base import FineTuning
from bleuprint.models.layers import merged_weight
from bleuprint.models.network import Network
from bleuprint.tokenization.tokenizer import Tokenizer


def check_lora(checkpoint: Checkpoint) -> TransformerCheckpoint:
    if not isinstance(checkpoint, TransformerCheckpoint):
        raise BleuprintError("--lora is for a pretrained Transformer or language model, given with --from")
    try:
        import peft  # noqa: F401
    except ImportError:
        raise BleuprintError("--lora needs the lora extra: pip install peft") from None
    return checkpoint


@dataclass(frozen=True)
class LoraCheckpoint:
    base: TransformerCheckpoint
    adapted: Any
    """peft's model around `base.model`."""

    @classmethod
    def of(cls, checkpoint: Checkpoint, rank: int, seed: int, base_name: str) -> Self:
        """Adds an adapter to each linear layer but the output layer. `checkpoint` must not be used afterwards."""
        base = check_lora(checkpoint)
        import peft

        settings = peft.LoraConfig(
            task_type="CAUSAL_LM" if base.is_causal else "SEQ_2_SEQ_LM",
            r=rank,
            lora_alpha=2 * rank,
            target_modules="all-linear",
        )
        torch.manual_seed(seed)
        adapted = peft.get_peft_model(base.model, settings)
        adapted.peft_config["default"].base_model_name_or_path = base_name
        if not base.is_causal:  # our Transformer shares the weights, and now takes the adapted layers too
            layers = {id(layer.weight): layer for layer in _adapted_layers(base.model).values()}
            for name, module in list(base.network.named_modules()):
                if id(getattr(module, "weight", None)) in layers:
                    base.network.set_submodule(name, layers[id(module.weight)])
        return cls(base, adapted)

    @property
    def network(self) -> Network:
        return self.base.network

    @property
    def tokenizer(self) -> Tokenizer:
        return self.base.tokenizer

    @property
    def positions(self) -> int | None:
        return self.base.positions

    @property
    def fine_tuning(self) -> FineTuning:
        return self.base.fine_tuning

    @torch.no_grad()
    def save(self, folder: Path) -> None:
        weights = self.base.model.state_dict()
        weights = {name.replace(".base_layer", ""): weights[name] for name in weights if ".lora_" not in name}
        merged = {
            f"{name}.weight": merged_weight(layer).cpu()
            for name, layer in _adapted_layers(self.base.model).items()
        }
        self.base.save(folder, weights | merged)
        with saving(folder):
            self.adapted.save_pretrained(folder / ADAPTER_FOLDER, save_embedding_layers=False)
        (folder / ADAPTER_FOLDER / "README.md").unlink(missing_ok=True)  # an empty form

    def load_weights(self, folder: Path) -> None:
        from peft import set_peft_model_state_dict

        with reading(folder / ADAPTER_FOLDER / "adapter_model.safetensors") as path:
            set_peft_model_state_dict(self.adapted, load_file(path))


def _adapted_layers(model: Any) -> dict[str, Any]:
    return {name: module for name, module in model.named_modules() if hasattr(module, "base_layer")}
