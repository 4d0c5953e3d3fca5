"""A frozen vision model from transformers, as features of the whole photo and of a grid of its regions."""

import hashlib
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bleuprint.models.layers import Linear

ARCHITECTURES = ("resnet", "convnext", "dinov2", "vit")


class ImageEncoder(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, model: Any, mean: Sequence[float], deviation: Sequence[float], grid: int) -> None:
        """`mean` and `deviation` are those of the colours that `model` was trained on, between 0 and 1."""
        super().__init__()
        self.model, self.grid = model.eval().requires_grad_(False), grid
        self.register_buffer("mean", torch.tensor(mean)[:, None, None])
        self.register_buffer("deviation", torch.tensor(deviation)[:, None, None])
        for module in model.modules():
            if type(module) is nn.Linear:
                module.__class__ = Linear  # the same weights, through the faster product

    @property
    def width(self) -> int:
        config = self.model.config
        return int(config.hidden_sizes[-1] if hasattr(config, "hidden_sizes") else config.hidden_size)

    def digest(self) -> str:
        """Changes with any weight. Their names are left out, since transformers renames some between releases."""
        tensors = (tensor.cpu().contiguous().numpy() for tensor in self.state_dict().values())
        parts = sorted(hashlib.sha256(values.tobytes()).digest() for values in tensors)
        return hashlib.sha256(b"".join(parts)).hexdigest()[:32]

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> Tensor:
        """Bytes [B, side, side, 3] to features [B, 1 + grid², D], the whole photo's first."""
        colours = (pixels.permute(0, 3, 1, 2) / 255 - self.mean) / self.deviation
        options = {"interpolate_pos_encoding": True} if self.model.config.model_type == "vit" else {}
        states = self.model(pixel_values=colours, **options).last_hidden_state
        if states.dim() == 4:
            whole, patches = states.mean((2, 3)), states
        else:
            count = pixels.shape[1] // self.model.config.patch_size
            whole, patches = states[:, 0], states[:, -count * count :].mT.unflatten(2, (count, count))
        patches = patches.cpu() if patches.is_mps else patches  # Apple's GPUs pool only into equal parts
        regions = F.adaptive_avg_pool2d(patches, self.grid).flatten(2).mT.to(whole.device)
        return torch.cat([whole[:, None], regions], dim=1)
