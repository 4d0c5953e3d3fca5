"""What `generate` hands to a custom decoding method, in the terms of our searches."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from transformers import (
    AutoTokenizer,
    EosTokenCriteria,
    MaxLengthCriteria,
    StoppingCriteriaList,
    StopStringCriteria,
)

from bleuprint.errors import BleuprintError
from bleuprint.hf.arguments import check_arguments, withheld_arguments
from bleuprint.hf.constraint import ProcessorConstraint
from bleuprint.hf.replay import ReplayedModel, has_virtual_tokens
from bleuprint.hf.stopping import StoppingRule
from bleuprint.interface import Model, Source, State, Tokens
from bleuprint.models.wrapped.model import Prefixes, WrappedModel
from bleuprint.models.wrapped.probing import can_cache_a_tree, warn_of_rereading
from bleuprint.search.tree import SearchContext

_PLAIN = {
    "attention_mask",
    "labels",
    "logits_to_keep",
    "output_attentions",
    "output_hidden_states",
    "use_cache",
}


@dataclass(frozen=True)
class GenerateCall:
    model: Model
    source: Source
    state: State
    context: SearchContext
    settings: dict[str, Any]
    """Those of a search that the caller's generation settings decide."""
    replayed: ReplayedModel
    padding: int
    streamer: Any
    tokenizer: Any


def prepare_call(
    model: Any,
    input_ids: Tensor,
    logits_processor: Any,
    stopping_criteria: Any,
    generation_config: Any,
    inputs_tensor: Tensor,  # `generate` passes these two only to a method that names them
    stop_strings: str | list[str] | None = None,
    with_predictors: bool = True,
    **model_kwargs: Any,
) -> GenerateCall:
    """Has the signature of a decoding method. `generate` has repeated each input once per beam."""
    config, beams, withheld = generation_config, generation_config.num_beams, withheld_arguments()
    check_arguments(config, withheld)
    prompts, ends, tokenizer = input_ids[::beams], config._eos_token_tensor, withheld.get("tokenizer")
    encoded = model_kwargs["encoder_outputs"][0][::beams] if model.config.is_encoder_decoder else None
    source = _source(inputs_tensor, encoded, model_kwargs.get("attention_mask"), beams)
    tokens = Tokens(int(prompts[0, -1] if prompts.numel() else ends[0]), int(ends[0]))
    replayed = ReplayedModel(model, tokens, input_ids, config, model_kwargs)

    unusual = _unusual_input(model, config, model_kwargs, source)
    if unusual and with_predictors:
        raise BleuprintError(
            f"tune, beta and length_weight need length predictors, which cannot take {unusual}"
        )
    searched: Model
    state: State
    caches = not unusual and can_cache_a_tree(model)
    if not caches:
        warn_of_rereading(
            f"a tree in the cache cannot take {unusual}"
            if unusual
            else f"the cache of {model.config.model_type} cannot hold a tree"
        )
    if with_predictors or caches:
        searched = WrappedModel(model, tokens, caches, prompts, task_prefixes(model, tokenizer))
        state = searched.start(source, encoded)
    else:
        searched, state = replayed, replayed.start(source)

    padding = tokens.end if config._pad_token_tensor is None else int(config._pad_token_tensor)
    criteria = _other_criteria(stopping_criteria, config, stop_strings, tokenizer)
    context = SearchContext(
        constraints=[ProcessorConstraint(logits_processor, prompts, beams, padding)]
        if logits_processor
        else [],
        stops=StoppingRule(criteria, ends, prompts) if criteria or len(ends) > 1 else None,
        end_tokens=len(ends) * (beams if criteria else 1),  # any token may meet a criterion
        max_positions=max(1, config.max_length - prompts.shape[1]),
    )
    settings = {
        "beam_size": beams,
        "length_exponent": config.length_penalty,
        "early_stopping": config.early_stopping is True or beams == 1,
        "min_length": 0,
        "max_length": 1 << 30,
    }
    return GenerateCall(
        searched, source, state, context, settings, replayed, padding, withheld.get("streamer"), tokenizer
    )


def _source(inputs: Tensor, encoded: Tensor | None, mask: Tensor | None, beams: int) -> Source:
    """Where the inputs are not ids, it has only their number of positions."""
    shape = (inputs if encoded is None else encoded).shape[:2]
    ids = inputs if inputs.shape == shape else inputs.new_zeros(shape, dtype=torch.long)
    if mask is None or mask.shape[1] != shape[1]:
        return Source(ids, torch.ones_like(ids, dtype=torch.bool))
    return Source(ids, mask[::beams].bool())


def _unusual_input(model: Any, config: Any, model_kwargs: dict[str, Any], source: Source) -> str | None:
    """The name of something that only the model's own way of generating passes on."""
    if has_virtual_tokens(model):
        return "PEFT's virtual tokens"
    hooks = (hook for module in model.modules() for hook in module._forward_pre_hooks.values())
    if any(isinstance(hook, partial) and str(hook.func.__module__).startswith("peft.") for hook in hooks):
        return "PEFT's choice of adapters by row or by token"
    given = {name: value for name, value in model_kwargs.items() if value is not None and name not in _PLAIN}
    given |= {name: True for name in ("cache_implementation", "prefill_chunk_size") if getattr(config, name)}
    if model.config.is_encoder_decoder:
        for name in ("encoder_outputs", "inputs_embeds"):  # the encoder has run
            given.pop(name, None)
    if "decoder_attention_mask" in given and given["decoder_attention_mask"].all():
        del given["decoder_attention_mask"]
    if "cache" in given and hasattr(given["cache"], "get_seq_length") and not given["cache"].get_seq_length():
        del given["cache"]
    if "position_ids" in given and given["position_ids"].dim() == 2:
        positions, usual = given["position_ids"][:: config.num_beams], source.mask.cumsum(1) - 1
        if positions.shape[1] == usual.shape[1] and (positions == usual)[source.mask].all():
            del given["position_ids"]
    return next(iter(given), None)


def _other_criteria(
    criteria: Any, config: Any, stop_strings: str | list[str] | None, tokenizer: Any
) -> StoppingCriteriaList:
    """Those that say more than the settings' end tokens and length limit, which a search knows."""

    def is_known(rule: Any) -> bool:
        if isinstance(rule, EosTokenCriteria):
            return bool(rule.eos_token_id.tolist() == config._eos_token_tensor.tolist())
        return isinstance(rule, MaxLengthCriteria) and rule.max_length >= config.max_length

    others = [rule for rule in criteria if not is_known(rule)]
    if stop_strings is not None:
        if tokenizer is None:
            raise BleuprintError("stop_strings needs the tokenizer: pass tokenizer= to generate")
        others.append(StopStringCriteria(tokenizer, stop_strings))
    return StoppingCriteriaList(others)


def task_prefixes(model: Any, tokenizer: Any) -> Prefixes:
    """The ids of the prefixes that a T5 checkpoint lists, if its tokenizer is at hand."""
    tasks = (getattr(model.config, "task_specific_params", None) or {}).values()
    texts = {task["prefix"].strip() for task in tasks if isinstance(task, dict) and task.get("prefix")}
    if texts and tokenizer is None:
        tokenizer = local_tokenizer(model.config.name_or_path)
    if tokenizer is None:
        return ()
    return tuple(tuple(tokenizer.encode(text, add_special_tokens=False)) for text in sorted(texts))


@cache
def local_tokenizer(name: str) -> Any:
    try:
        return AutoTokenizer.from_pretrained(name, local_files_only=True, trust_remote_code=False)
    except (OSError, ValueError):
        return None
