"""The settings of a Transformer trained from scratch. They stand apart so that recipes load quickly."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from bleuprint.settings import Settings


class TransformerSettings(Settings):
    kind: Literal["transformer"] = "transformer"
    width: PositiveInt = 256
    heads: PositiveInt = 4
    feed_forward: PositiveInt = 512
    encoder_layers: PositiveInt = 3
    decoder_layers: PositiveInt = 3
    dropout: float = Field(0.2, ge=0, lt=1)

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"{self.heads} heads cannot share a width of {self.width}")
        return self
