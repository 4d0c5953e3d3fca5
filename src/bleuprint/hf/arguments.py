"""The arguments of `generate` that single-queue decoding cannot honour, and those that `generate` withholds."""

import inspect
import warnings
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
    code, frame = inspect.unwrap(GenerationMixin.generate).__code__, inspect.currentframe()
    while frame is not None and frame.f_code is not code:
        frame = frame.f_back
    if frame is None or frame.f_back is None:
        return {}
    found = {name: frame.f_locals.get(name) for name in ("assistant_model", "streamer", "synced_gpus")}
    # `generate` has removed the tokenizer from its own keywords, but its decorator still has them all.
    return found | {"tokenizer": frame.f_back.f_locals.get("kwargs", {}).get("tokenizer")}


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
