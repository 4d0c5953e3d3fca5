"""What `generate` hands to a custom decoding method, in the terms of our searches."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import AutoTokenizer, EosTokenCriteria, MaxLengthCriteria, StoppingCriteriaList

from bleuprint.errors import BleuprintError
from bleuprint.hf.constraint import ProcessorConstraint
from bleuprint.interface import Source, Tokens
from bleuprint.models.wrapped import Prefixes, WrappedModel, WrappedState
from bleuprint.search.tree import SearchContext

_UNDERSTOOD = {"attention_mask", "decoder_attention_mask", "labels", "position_ids"}


@dataclass(frozen=True)
class GenerateCall:
    model: WrappedModel
    source: Source
    state: WrappedState
    context: SearchContext
    prompts: Tensor
    """[B, P]: what each output starts with."""
    padding: int
    settings: dict[str, Any]
    """Those of a search that the caller's generation settings decide."""


def prepare_call(
    model: Any,
    input_ids: Tensor,
    logits_processor: Any,
    stopping_criteria: Any,
    generation_config: Any,
    inputs_tensor: Tensor | None = None,
    tokenizer: Any = None,
    **model_kwargs: Any,
) -> GenerateCall:
    """Has the signature of a decoding method. `generate` has repeated each input once per beam."""
    config, beams = generation_config, generation_config.num_beams
    if config.do_sample:
        raise BleuprintError("single-queue decoding does not sample; pass do_sample=False")
    if config._eos_token_tensor is None:
        raise BleuprintError("single-queue decoding needs an eos_token_id")
    if unsupported := [
        name for name, value in model_kwargs.items() if isinstance(value, Tensor) and name not in _UNDERSTOOD
    ]:
        raise BleuprintError(f"single-queue decoding cannot pass {unsupported[0]} on to the model")
    prompts, ends = input_ids[::beams], config._eos_token_tensor.tolist()
    mask, encoded = model_kwargs.get("attention_mask"), None
    forced: tuple[int, ...] = ()
    values = prompts
    if model.config.is_encoder_decoder:
        encoded = model_kwargs["encoder_outputs"][0][::beams]
        is_text = inputs_tensor is not None and inputs_tensor.shape == encoded.shape[:2]
        values = inputs_tensor if is_text else prompts.new_zeros(encoded.shape[:2])  # type: ignore[assignment]
        if prompts.shape[1] == 1 and config.forced_bos_token_id is not None:
            forced = (config.forced_bos_token_id,)
    unpadded = mask is None or mask.shape[1] != values.shape[1]
    source = Source(values, torch.ones_like(values, dtype=torch.bool) if unpadded else mask[::beams].bool())  # type: ignore[index]
    tokens = Tokens(int(prompts[0, -1]), ends[0], forced)
    wrapped = WrappedModel(model, tokens, prompts, task_prefixes(model, tokenizer))

    for token in forced:
        prompts = F.pad(prompts, (0, 1), value=token)
    padding = ends[0] if config._pad_token_tensor is None else int(config._pad_token_tensor)
    built_in = EosTokenCriteria | MaxLengthCriteria
    criteria = StoppingCriteriaList(rule for rule in stopping_criteria if not isinstance(rule, built_in))
    constraint = ProcessorConstraint(logits_processor, criteria, prompts, beams, ends, padding)
    longest = max(1, config.max_length - prompts.shape[1])
    constraints = [constraint] if logits_processor or criteria or len(ends) > 1 else []
    context = SearchContext(constraints=constraints, max_positions=longest)
    settings = {
        "beam_size": beams,
        "length_exponent": config.length_penalty,
        "early_stopping": config.early_stopping is True,
        "min_length": 0,
        "max_length": 1 << 30,
    }
    return GenerateCall(wrapped, source, wrapped.start(source, encoded), context, prompts, padding, settings)


def task_prefixes(model: Any, tokenizer: Any) -> Prefixes:
    """The ids of the prefixes that a T5 checkpoint lists, if its tokenizer is at hand."""
    tasks = (getattr(model.config, "task_specific_params", None) or {}).values()
    texts = {task["prefix"].strip() for task in tasks if isinstance(task, dict) and task.get("prefix")}
    if texts and tokenizer is None:
        tokenizer = _local_tokenizer(model.config.name_or_path)
    if tokenizer is None:
        return ()
    return tuple(tuple(tokenizer.encode(text, add_special_tokens=False)) for text in sorted(texts))


@cache
def _local_tokenizer(name: str) -> Any:
    try:
        return AutoTokenizer.from_pretrained(name, local_files_only=True, trust_remote_code=False)
    except (OSError, ValueError):
        return None
