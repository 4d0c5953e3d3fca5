"""An encoder-decoder's weights, straight from their file. `hub_files.read_model` is the plain twin.

Our Transformer needs only a checkpoint's tensors, and importing transformers' own models takes longer than
all else in a short command. Whatever is unusual about a checkpoint is left to transformers.
"""

from pathlib import Path
from typing import Any

import transformers
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers.utils.hub import cached_file

from bleuprint.checkpoints.folders import WEIGHTS_FILE
from bleuprint.hub import quiet_transformers
from bleuprint.interface import Tokens
from bleuprint.models.families import FAMILIES, marian
from bleuprint.models.transformer import Transformer


class _MappedModel(nn.Module):
    """What we read of a transformers model: its settings, and its weights under their names."""

    def __init__(self, config: Any, generation_config: Any, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.config, self.generation_config = config, generation_config
        self._prefix = "model." if any(name.startswith("model.") for name in tensors) else ""
        weights = {
            name: nn.Parameter(tensor.float(), requires_grad=False) for name, tensor in tensors.items()
        }
        for side in ("encoder", "decoder"):
            embeddings = f"{self._prefix}{side}.embed_tokens.weight"
            if embeddings not in weights:
                weights[embeddings] = weights[f"{self._prefix}shared.weight"]
            if config.model_type == "marian":
                sinusoids = nn.Parameter(marian.sinusoids(config), requires_grad=False)
                weights.setdefault(f"model.{side}.embed_positions.weight", sinusoids)
        if config.tie_word_embeddings:
            weights.setdefault("lm_head.weight", weights[embeddings])
        for name, weight in weights.items():
            *path, last = name.split(".")
            owner: nn.Module = self
            for part in path:
                if not hasattr(owner, part):
                    owner.add_module(part, nn.Module())
                owner = owner.get_submodule(part)
            owner.register_parameter(last, weight)

    def get_input_embeddings(self) -> nn.Module:
        return self.get_submodule(f"{self._prefix}encoder.embed_tokens")

    def get_decoder(self) -> nn.Module:
        return self.get_submodule(f"{self._prefix}decoder")


def mapped_model(name: str, revision: str | None) -> Any | None:
    """None where transformers must load the model, or say what is wrong with it."""
    try:
        with quiet_transformers():
            return _mapped_model(name, revision)
    except Exception:  # each file format and the Hub's client raise errors of their own
        return None


def _mapped_model(name: str, revision: str | None) -> _MappedModel | None:
    config = transformers.AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    if config.model_type not in FAMILIES or hasattr(config, "quantization_config"):
        return None
    weights = Path(str(cached_file(name, WEIGHTS_FILE, revision=revision)))
    generation = transformers.GenerationConfig.from_pretrained(name, revision=revision or "main")
    model = _MappedModel(config, generation, load_file(weights))
    family, size = FAMILIES[config.model_type], len(model.get_parameter("lm_head.weight"))
    network = family.network(model, Tokens(0, 0))  # it fails if a weight is missing
    expected = Transformer(family.config(config), network.tokens, size, 0).named_parameters()
    # Those that have no size yet take the checkpoint's.
    fits = all(network.get_parameter(key).shape == one.shape for key, one in expected if one.numel())
    return model if fits and network.output.shape == (config.vocab_size, config.d_model) else None
