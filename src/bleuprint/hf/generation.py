"""Single-queue decoding for `generate(custom_generate=...)`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from transformers.generation.utils import GenerateBeamDecoderOnlyOutput, GenerateBeamEncoderDecoderOutput

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.errors import BleuprintError
from bleuprint.hf.request import read_request
from bleuprint.inference.generator import PREDICTORS_FILE
from bleuprint.interface import pad
from bleuprint.models.length import LengthHeads
from bleuprint.search import Sqd
from bleuprint.search.tree import Tree

_CALLERS = {"beam_size": "num_beams", "n_best": "num_return_sequences", "max_length": "max_new_tokens"}


class SQD:
    """A decoding method with the settings of `translate --search sqd`: `SQD(alpha=0.5, gamma=0.8)`.

    The beam size and the length limits are `generate`'s own, and so is the length exponent
    (`length_penalty`) unless it is given here.
    """

    def __init__(self, **settings: Any) -> None:
        for name in settings.keys() & _CALLERS.keys():
            raise BleuprintError(f"pass {_CALLERS[name]} to generate, in place of {name}")
        Sqd.parse(settings)
        self.settings = settings
        self._predictor: LengthHeads | None = None

    def __repr__(self) -> str:
        return f"SQD({', '.join(f'{name}={value!r}' for name, value in self.settings.items())})"

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the settings, and the length predictors that `tune` fitted."""
        folder = Path(folder)
        card = ModelConfig.read(folder) if ModelConfig.is_in(folder) else ModelConfig()
        if self._predictor is not None:
            self._predictor.save(folder / PREDICTORS_FILE)
        card.replace(searches=card.searches | {"sqd": self.settings}).write(folder)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """From `save`, or from a model folder that `bleuprint tune` wrote."""
        folder = Path(folder)
        settings = ModelConfig.read(folder).searches.get("sqd", {})
        predictor = (
            LengthHeads.load(folder / PREDICTORS_FILE) if (folder / PREDICTORS_FILE).exists() else None
        )
        return cls._fitted(settings, predictor)

    @classmethod
    def _fitted(cls, settings: dict[str, Any], predictor: LengthHeads | None) -> Self:
        search = cls(**{name: value for name, value in settings.items() if name not in _CALLERS})
        search._predictor = predictor
        return search

    @torch.no_grad()
    def __call__(
        self,
        model: Any,
        input_ids: Tensor,
        generation_config: Any,
        inputs_tensor: Tensor | None = None,  # `generate` passes it only to a method that names it
        **arguments: Any,
    ) -> Any:
        request = read_request(
            model, input_ids, generation_config=generation_config, inputs_tensor=inputs_tensor, **arguments
        )
        wanted, device = generation_config.num_return_sequences, input_ids.device
        search = Sqd.parse(request.settings | self.settings | {"n_best": wanted})
        context = replace(request.context, predictor=self._predictor and self._predictor.to(device))
        outcomes = search.explore(Tree(request.model, request.source, request.state, search, context))
        # Where constraints leave fewer outputs than were asked for, the last is repeated.
        chosen = [
            each.hypotheses[min(rank, len(each.hypotheses) - 1)]
            for each in outcomes
            for rank in range(wanted)
        ]
        ending = (request.model.tokens.end,)
        outputs = pad((each.tokens if each.cut else each.tokens + ending for each in chosen), request.padding)
        sequences = torch.cat([request.prompts.repeat_interleave(wanted, dim=0), outputs.to(device)], dim=1)
        if not generation_config.return_dict_in_generate:
            return sequences
        kind: Any = (
            GenerateBeamEncoderDecoderOutput
            if model.config.is_encoder_decoder
            else GenerateBeamDecoderOnlyOutput
        )
        return kind(
            sequences=sequences, sequences_scores=torch.tensor([each.score for each in chosen], device=device)
        )


sqd = SQD()
