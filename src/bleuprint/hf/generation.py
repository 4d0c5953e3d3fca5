"""Single-queue decoding for `generate(custom_generate=...)`."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from bleuprint.errors import BleuprintError
from bleuprint.hf.arguments import call_with_beams
from bleuprint.hf.call import prepare_call
from bleuprint.hf.extensions import Terms, start_guides, with_terms
from bleuprint.hf.output import as_output
from bleuprint.hf.stopping import GenerateTree, NeverEarly
from bleuprint.models.length import LengthHeads
from bleuprint.search import Sqd
from bleuprint.search.constraints import SourceGuide
from bleuprint.search.guided import GuidedTree
from bleuprint.search.tree import Tree

_BEAM_SEARCH_ALPHA = 20  # twice the most that tuning tries; whoever sets it wants transformers' beam search
_GENERATE_NAMES = {"beam_size": "num_beams", "n_best": "num_return_sequences", "max_length": "max_new_tokens"}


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
        margin: float | None = None,
        recombine: bool | None = None,
        terms: Terms | None = None,
        guides: Sequence[SourceGuide[Any]] = (),
        **settings: Any,
    ) -> None:
        """An argument left at None has the default of `translate --search sqd`.

        `alpha` and `gamma` shape the progress penalty; `beta` and `tau` the length matching penalty.
        `length_weight` and `repeat_weight` rescore finished outputs. `max_lag` bounds how far the search
        goes back. `length_exponent` overrides `generate`'s `length_penalty`. With a `margin`, only
        hypotheses within so many nats of the best are expanded, and with `recombine`, only the likeliest
        of those with the same last two tokens. `terms` and `guides` are your own, as for `translate`.
        `settings` are those of every search, such as `temperature`; the beam size and the length limit are `generate`'s.
        """
        named = {"alpha": alpha, "gamma": gamma, "beta": beta, "tau": tau, "length_weight": length_weight}
        named |= {"repeat_weight": repeat_weight, "max_lag": max_lag, "length_exponent": length_exponent}
        named |= {"margin": margin, "recombine": recombine}
        settings = {name: value for name, value in named.items() if value is not None} | settings
        for ours, theirs in _GENERATE_NAMES.items():
            if ours in settings:
                raise BleuprintError(f"pass {theirs} to generate, in place of {ours}")
        Sqd.parse(settings)
        self.settings, self.terms, self.guides = settings, terms or {}, guides
        self._predictor: LengthHeads | None = None

    def __repr__(self) -> str:
        return f"SQD({', '.join(f'{name}={value!r}' for name, value in self.settings.items())})"

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the settings, and any length predictors that `tune` fitted, into `folder`."""
        from bleuprint.checkpoints.config import ModelConfig
        from bleuprint.checkpoints.tuned import save_predictor

        folder = Path(folder)
        config = ModelConfig.read(folder) if ModelConfig.is_in(folder) else ModelConfig()
        if self._predictor is not None:
            save_predictor(folder, self._predictor)
        config.replace(searches=config.searches | {"sqd": self.settings}, pruning={}).write(folder)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """From a `folder` that `save` or `bleuprint tune` wrote."""
        from bleuprint.checkpoints.config import ModelConfig
        from bleuprint.checkpoints.tuned import load_predictor

        config = ModelConfig.read(Path(folder))
        pruning = {name: value for name, value in config.pruning.items() if name != "shortlist"}
        return cls._fitted(
            config.searches.get("sqd", {}) | (pruning if config.search == "sqd" else {}),
            load_predictor(Path(folder)),
        )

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
        logits_processor: Any,
        stopping_criteria: Any,
        generation_config: Any,
        inputs_tensor: Tensor,  # `generate` passes these two only to a method that names them
        stop_strings: str | list[str] | None = None,
        **model_kwargs: Any,
    ) -> Any:
        """A decoding method, for `generate` to call."""
        config = generation_config
        arguments = (input_ids, logits_processor, stopping_criteria, config)
        if config.do_sample and model.config.model_type == "whisper":  # its fallback for a poor transcript
            warnings.warn("Whisper samples at a temperature above 0, in place of searching", stacklevel=2)
            return model._sample(*arguments, **model_kwargs)
        if config.num_beams == 1 and (wider := call_with_beams(Sqd().beam_size)):
            return wider()
        with_predictors = bool(self.settings.get("beta") or self.settings.get("length_weight"))
        call = prepare_call(model, *arguments, inputs_tensor, stop_strings, with_predictors, **model_kwargs)
        wanted = config.num_beams if self.terms else config.num_return_sequences  # terms need outputs to rank
        kind = NeverEarly if config.early_stopping == "never" else Sqd
        search = kind.parse(call.settings | self.settings | {"n_best": wanted})
        predictor = self._predictor and self._predictor.to(input_ids.device)
        context = replace(call.context, predictor=predictor, guides=start_guides(call, self.guides))
        as_beam_search = search.alpha >= _BEAM_SEARCH_ALPHA
        tree: type[Tree] = GenerateTree if as_beam_search else Tree
        if self.guides:
            tree = GuidedTree
        outcomes = search.explore(tree(call.model, call.source, call.state, search, context))
        outcomes = with_terms(call, outcomes, self.terms)
        return as_output(call, outcomes, logits_processor, cut_competes=as_beam_search)


sqd = SQD()
