"""The LSTM decoder over the features of a photo's regions.

Source: section 4.2 of the DEBLEU paper, which has one pooled feature and no attention. Attention
over regions follows Xu et al. 2015.
"""

from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeInt
from torch import Tensor, nn

from bleuprint.interface import Source, Tokens
from bleuprint.models.layers import Linear
from bleuprint.models.lstm import DecoderSettings, LstmDecoder, LstmState


class CaptionerSettings(DecoderSettings):
    kind: Literal["captioner"] = "captioner"
    encoder: str = "facebook/dinov2-small"
    """A folder, or a name on the Hub. It stays frozen."""
    side: int = Field(168, ge=32, le=1024)
    """In pixels, of the square that the encoder sees."""
    grid: NonNegativeInt = 4
    """Regions along each side. The whole photo is one more."""

    @property
    def regions(self) -> int:
        return 1 + self.grid**2


class CaptionerNetwork(LstmDecoder):
    caption_length: Tensor
    """The mean of the training captions, in tokens: the SQD paper's |X| for a photo."""

    def __init__(self, settings: CaptionerSettings, tokens: Tokens, size: int, feature_width: int) -> None:
        self._regions, self._feature_width = settings.regions, feature_width
        super().__init__(settings, tokens, size)
        self.register_buffer("caption_length", torch.tensor(1))

    def _add_encoder(self) -> None:
        hidden = self.settings.hidden
        self.to_regions = Linear(self._feature_width, hidden)
        self.places = nn.Parameter(torch.zeros(self._regions, hidden))
        self.to_keys = nn.Identity() if self.settings.attention == "none" else Linear(hidden, hidden)

    def start(self, source: Source) -> LstmState:
        features = self.dropout(F.layer_norm(source.values, source.values.shape[-1:]))
        regions = F.gelu(self.to_regions(features) + self.places)
        lengths = self.caption_length.expand(len(regions))
        return self._state(self.to_keys(regions), regions, source.mask, lengths)
