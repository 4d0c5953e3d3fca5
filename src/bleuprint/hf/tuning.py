"""Finding the weights of single-queue decoding for a user's own model and sentences."""

import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from bleuprint.chunks import in_chunks
from bleuprint.errors import BleuprintError, unknown
from bleuprint.hf.call import GenerateCall, prepare_call, task_prefixes
from bleuprint.hf.generation import SQD
from bleuprint.interface import IGNORE, Batch, Tokens, pad
from bleuprint.metrics.scoring import References, Scoring, tokenizer_for
from bleuprint.models.wrapped.model import WrappedModel
from bleuprint.models.wrapped.probing import can_cache_a_tree
from bleuprint.search import Beam, Sqd
from bleuprint.tuning.dev_set import DevSet, EncodedBatch
from bleuprint.tuning.predictors import fit_predictors
from bleuprint.tuning.speed import find_pruning
from bleuprint.tuning.study import tune_searches

_FEWEST = 12


def tune(
    model: Any,
    tokenizer: Any,
    sources: Sequence[str],
    references: Sequence[str],
    *,
    minutes: float = 5.0,
    batch_size: int = 16,
    tokenize: str | None = None,
    goal: str = "quality",
    **generate_options: Any,
) -> SQD:
    """The `SQD` with the best BLEU, or the defaults if nothing beats them on sentences kept aside.

    A quarter of the pairs fits the length predictors, half goes to the trials, and a quarter checks.

    Args:
        model, tokenizer: Your own, from transformers.
        sources: The model's whole inputs, with any task prefix or prompt.
        references: One for each source.
        minutes: The time to take.
        batch_size: Sources searched together.
        tokenize: BLEU's tokenizer. By default, it follows the script of the references.
        goal: With "speed", in place of the weights, `recombine` and the narrowest `margin` that keep
            the BLEU of beam search.
        generate_options: What you will pass to `generate`, such as `num_beams` (5 here) and `max_new_tokens`.
    """
    if len(sources) != len(references) or len(sources) < _FEWEST:
        raise BleuprintError(f"tuning needs one reference for each source, and at least {_FEWEST} pairs")
    if goal not in ("quality", "speed"):
        raise BleuprintError(unknown("goal", goal, ["quality", "speed"]))
    deadline, quarter = time.monotonic() + 60 * minutes, len(sources) // 4
    pairs = random.Random(0).sample(list(zip(sources, references, strict=True)), len(sources))
    scoring = Scoring(tokenize or tokenizer_for(None, references))
    detokenize = partial(tokenizer.decode, skip_special_tokens=True)
    calls: list[GenerateCall] = []

    def encoded(part: Sequence[tuple[str, str]]) -> Iterator[EncodedBatch]:
        for batch in in_chunks(sorted(part, key=lambda pair: len(pair[0])), batch_size):
            call = _prepared_call(model, tokenizer, [source for source, _ in batch], generate_options)
            calls.append(call)
            context = replace(call.context, detokenize=detokenize, scoring=scoring)
            yield EncodedBatch(call.model, call.source, call.state, context, [[text] for _, text in batch])

    def labelled(part: Sequence[EncodedBatch]) -> list[Batch]:
        return [Batch(batch.source, _labels(tokenizer, batch.references).to(model.device)) for batch in part]

    was_training = model.training
    model.eval()
    try:
        fitting, trials, checks = (
            list(encoded(part)) for part in (pairs[:quarter], pairs[quarter:-quarter], pairs[-quarter:])
        )
        if goal == "speed":
            return _narrowest(
                calls[0].settings, (DevSet(fitting + trials, "bleu"), DevSet(checks, "bleu")), deadline
            )
        network = WrappedModel(
            model, _tokens(calls[0]), can_cache_a_tree(model), None, task_prefixes(model, tokenizer)
        )
        context = replace(calls[0].context, stops=None)  # its criteria know one batch's prompts
        fit = partial(fit_predictors, network, labelled(fitting), labelled(trials), context)
        starts, seconds = {"sqd": Sqd.parse(calls[0].settings)}, max(deadline - time.monotonic(), 1e-3)
        predictor, tuned = tune_searches(starts, fit, (trials, checks), "bleu", seconds)
    finally:
        model.train(was_training)
    found = tuned["sqd"].search.model_dump(exclude_unset=True, exclude={"early_stopping", "min_length"})
    return SQD._fitted(found, predictor) if tuned["sqd"].improved else SQD()


def _narrowest(settings: dict[str, Any], dev_sets: tuple[DevSet, DevSet], deadline: float) -> SQD:
    found = find_pruning(Beam.parse(settings), {"sqd": Sqd.parse(settings)}, (), dev_sets, deadline)
    return SQD(margin=found.search.margin, recombine=found.search.recombine) if found else SQD()


def _prepared_call(model: Any, tokenizer: Any, texts: list[str], options: dict[str, Any]) -> GenerateCall:
    """Lets `generate` prepare the batch, so that the trials run under the caller's own processors."""
    rows = tokenizer(texts, truncation=True)["input_ids"]
    filler = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
    ids = pad(rows, -1) if model.config.is_encoder_decoder else pad((row[::-1] for row in rows), -1).flip(1)
    ids = ids.to(model.device)
    with torch.no_grad():
        call: GenerateCall = model.generate(
            input_ids=ids.masked_fill(ids < 0, filler),
            attention_mask=(ids >= 0).long(),
            custom_generate=prepare_call,
            tokenizer=tokenizer,
            **{"num_beams": 5} | options,
        )
    return call


def _tokens(call: GenerateCall) -> Tokens:
    """The predictors are fitted without processors, so a forced first token must be part of the prompt."""
    forced = call.replayed.generation_config.forced_bos_token_id
    is_first = forced is not None and call.replayed.prompts.shape[1] == 1
    return replace(call.model.tokens, forced=(forced,) if is_first else ())


def _labels(tokenizer: Any, references: References) -> Tensor:
    rows = tokenizer(text_target=[texts[0] for texts in references], add_special_tokens=False)["input_ids"]
    return pad(([*row, tokenizer.eos_token_id] for row in rows), IGNORE)
