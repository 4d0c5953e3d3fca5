"""The arguments of `generate` that single-queue decoding cannot honour, and those that `generate` withholds."""

import copy
import inspect
import warnings
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

from transformers import GenerationMixin, SynthIDTextWatermarkingConfig

from bleuprint.errors import BleuprintError

_REFUSED = {  # each with the value that turns it off
    "constraints": None,
    "dola_layers": None,
    "force_words_ids": None,
    "guidance_scale": 1,  # its processor keeps a cache that follows one path
    "num_beam_groups": 1,
    "penalty_alpha": 0,
    "return_token_timestamps": False,
    "synced_gpus": False,  # the processes would take different numbers of steps
}
_FOR_SPEED = ("assistant_early_exit", "assistant_model", "low_memory", "prompt_lookup_num_tokens")
_NOT_RETURNED = ("output_attentions", "output_hidden_states")


def withheld_arguments() -> dict[str, Any]:
    """What the running `generate` hands to its own decoding methods and not to a custom one.

    Its frame is the only place where they can be had, and a streamer that is never ended hangs its reader.
    """
    if (frame := _generate_frame()) is None:
        return {}
    found = {name: frame.f_locals.get(name) for name in ("assistant_model", "streamer", "synced_gpus")}
    return found | {"tokenizer": _as_called(frame)[1].get("tokenizer")}


def call_with_beams(beams: int) -> Callable[[], Any] | None:
    """The running call of `generate` again, with these beams, if its caller named no number of them.

    By the time that a decoding method is called, the inputs and the logits processors are made for one beam.
    """
    if (frame := _generate_frame()) is None:
        return None
    args, keywords = _as_called(frame)
    if keywords.get("num_beams") is not None:
        return None
    call = inspect.signature(GenerationMixin.generate).bind(*args, **keywords)
    config = call.arguments.get("generation_config")
    if call.arguments.get("streamer") is not None or (config is not None and config.num_beams is not None):
        warnings.warn(
            "single-queue decoding with num_beams=1 is greedy decoding; pass num_beams", stacklevel=2
        )
        return None
    call.arguments["generation_config"] = copy.deepcopy(config)
    if config is None:
        call.arguments.setdefault("kwargs", {})["num_beams"] = beams
    else:  # transformers frowns on keywords beside a configuration
        call.arguments["generation_config"].num_beams = beams
    return partial(GenerationMixin.generate, *call.args, **call.kwargs)


def _generate_frame() -> FrameType | None:
    code, frame = inspect.unwrap(GenerationMixin.generate).__code__, inspect.currentframe()
    while frame is not None and frame.f_code is not code:
        frame = frame.f_back
    return frame


def _as_called(frame: FrameType) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """`generate` takes its own arguments apart, but its decorator still has them all."""
    given = frame.f_back.f_locals if frame.f_back else {}
    return given.get("args", ()), given.get("kwargs", {})


def check_arguments(generation_config: Any, withheld: dict[str, Any]) -> None:
    """Refuse by name what would give a wrong result, and warn of what has no effect."""
    given = vars(generation_config) | withheld
    if generation_config.do_sample:
        raise BleuprintError("single-queue decoding does not sample; pass do_sample=False")
    if generation_config._eos_token_tensor is None:
        raise BleuprintError("single-queue decoding needs an eos_token_id")
    for name, off in _REFUSED.items():
        if given.get(name) not in (None, off):
            raise BleuprintError(f"single-queue decoding cannot honour {name}; leave it out")
    if isinstance(given.get("watermarking_config"), SynthIDTextWatermarkingConfig):
        raise BleuprintError(
            "single-queue decoding cannot honour SynthID's watermarking_config; leave it out"
        )
    if given.get("streamer") is not None and generation_config.num_beams > 1:
        raise BleuprintError("a streamer needs num_beams=1, as it does in beam search")
    without_effect = _FOR_SPEED + _NOT_RETURNED if generation_config.return_dict_in_generate else _FOR_SPEED
    for name in without_effect:
        if given.get(name):
            warnings.warn(f"{name} has no effect on single-queue decoding", stacklevel=2)
