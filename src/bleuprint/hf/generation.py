"""Single-queue decoding for `generate(custom_generate=...)`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from transformers.generation.utils import GenerateBeamDecoderOnlyOutput, GenerateBeamEncoderDecoderOutput

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.saving import PREDICTORS_FILE
from bleuprint.errors import BleuprintError
from bleuprint.hf.request import prepare_call
from bleuprint.interface import exactly, pad
from bleuprint.models.length import LengthHeads
from bleuprint.search import Sqd
from bleuprint.search.tree import Tree

_GENERATE_NAMES = {"beam_size": "num_beams", "n_best": "num_return_sequences", "max_length": "max_new_tokens"}
_OUTPUTS: dict[bool, Any] = {True: GenerateBeamEncoderDecoderOutput, False: GenerateBeamDecoderOnlyOutput}


class SQD:
    """Single-queue decoding with settings: `model.generate(..., custom_generate=SQD(alpha=0.5))`."""

    def __init__(
        self,
        *,
        alpha: float | None = None,
        gamma: float | None = None,
        beta: float | None = None,
        tau: float | None = None,
        length_weight: float | None = None,
        repeat_weight: float | None = None,
        max_lag: int | None = None,
        length_exponent: float | None = None,
        **settings: Any,
    ) -> None:
        """An argument left at None has the default of `translate --search sqd`.

        `alpha` and `gamma` shape the progress penalty; `beta` and `tau` the length matching penalty.
        `length_weight` and `repeat_weight` rescore finished outputs. `max_lag` bounds how far the search
        goes back. `length_exponent` overrides `generate`'s `length_penalty`. `settings` are those of
        every search, such as `temperature`; the beam size and the length limit are `generate`'s.
        """
        named = {"alpha": alpha, "gamma": gamma, "beta": beta, "tau": tau, "length_weight": length_weight}
        named |= {"repeat_weight": repeat_weight, "max_lag": max_lag, "length_exponent": length_exponent}
        settings = {name: value for name, value in named.items() if value is not None} | settings
        for name in settings.keys() & _GENERATE_NAMES.keys():
            raise BleuprintError(f"pass {_GENERATE_NAMES[name]} to generate, in place of {name}")
        Sqd.parse(settings)
        self.settings = settings
        self._predictor: LengthHeads | None = None

    def __repr__(self) -> str:
        return f"SQD({', '.join(f'{name}={value!r}' for name, value in self.settings.items())})"

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the settings, and any length predictors that `tune` fitted, into `folder`."""
        folder = Path(folder)
        config = ModelConfig.read(folder) if ModelConfig.is_in(folder) else ModelConfig()
        if self._predictor is not None:
            self._predictor.save(folder / PREDICTORS_FILE)
        config.replace(searches=config.searches | {"sqd": self.settings}).write(folder)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """From a `folder` that `save` or `bleuprint tune` wrote."""
        folder = Path(folder)
        settings = ModelConfig.read(folder).searches.get("sqd", {})
        path = folder / PREDICTORS_FILE
        return cls._fitted(settings, LengthHeads.load(path) if path.exists() else None)

    @classmethod
    def _fitted(cls, settings: dict[str, Any], predictor: LengthHeads | None) -> Self:
        search = cls(**{name: value for name, value in settings.items() if name not in _GENERATE_NAMES})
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
        arguments |= {"generation_config": generation_config, "inputs_tensor": inputs_tensor}
        call = prepare_call(model, input_ids, **arguments)
        wanted, device = generation_config.num_return_sequences, input_ids.device
        search = Sqd.parse(call.settings | self.settings | {"n_best": wanted})
        context = replace(call.context, predictor=self._predictor and self._predictor.to(device))
        outcomes = search.explore(Tree(call.model, call.source, call.state, search, context))
        chosen = [hypothesis for outcome in outcomes for hypothesis in exactly(wanted, outcome.hypotheses)]
        outputs = pad((hypothesis.ended_by(call.model.tokens.end) for hypothesis in chosen), call.padding)
        sequences = torch.cat([call.prompts.repeat_interleave(wanted, dim=0), outputs.to(device)], dim=1)
        if not generation_config.return_dict_in_generate:
            return sequences
        scores = torch.tensor([hypothesis.score for hypothesis in chosen], device=device)
        return _OUTPUTS[model.config.is_encoder_decoder](sequences=sequences, sequences_scores=scores)


sqd = SQD()
