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
from bleuprint.errors import BleuprintError
from bleuprint.hf.call import GenerateCall, prepare_call, task_prefixes
from bleuprint.hf.generation import SQD
from bleuprint.interface import IGNORE, Batch, Tokens, pad
from bleuprint.metrics.scoring import References, Scoring, tokenizer_for
from bleuprint.models.length import LengthHeads
from bleuprint.models.wrapped.model import WrappedModel
from bleuprint.models.wrapped.probing import can_cache_a_tree
from bleuprint.search import Sqd
from bleuprint.tuning.dev_set import EncodedBatch
from bleuprint.tuning.driver import Problem, Tuning, goal_named
from bleuprint.tuning.predictors import fit_predictors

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
    """The `SQD` with the best BLEU, or the defaults if nothing beats them by more than chance on sentences kept aside.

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
    tune_for = goal_named(goal).tune
    deadline, quarter = time.monotonic() + 60 * minutes, len(sources) // 4
    pairs = random.Random(0).sample(list(zip(sources, references, strict=True)), len(sources))
    detokenize = partial(tokenizer.decode, skip_special_tokens=True)
    calls: list[GenerateCall] = []

    def encoded(part: Sequence[tuple[str, str]]) -> Iterator[EncodedBatch]:
        for batch in in_chunks(sorted(part, key=lambda pair: len(pair[0])), batch_size):
            call = _prepared_call(model, tokenizer, [source for source, _ in batch], generate_options)
            calls.append(call)
            context = replace(call.context, detokenize=detokenize)
            yield EncodedBatch(call.model, call.source, call.state, context, [[text] for _, text in batch])

    def labelled(part: Sequence[EncodedBatch]) -> list[Batch]:
        return [Batch(batch.source, _labels(tokenizer, batch.references).to(model.device)) for batch in part]

    def fit(seconds: float) -> LengthHeads:
        network = WrappedModel(
            model, _tokens(calls[0]), can_cache_a_tree(model), None, task_prefixes(model, tokenizer)
        )
        context = replace(calls[0].context, stops=None)  # its criteria know one batch's prompts
        return fit_predictors(network, labelled(fitting), labelled(trials), context, seconds)

    was_training = model.training
    model.eval()
    try:
        fitting, trials, checks = (
            list(encoded(part)) for part in (pairs[:quarter], pairs[quarter:-quarter], pairs[-quarter:])
        )
        problem = Problem(
            trials=fitting + trials if goal == "speed" else trials,
            checks=checks,
            scoring=Scoring(tokenize or tokenizer_for(None, references)),
            preferred_metric="bleu",
            searches={"sqd": Sqd.parse(calls[0].settings)},
            default="sqd",
            fit_predictors=fit,
        )
        return _as_drop_in(
            tune_for(problem, max(deadline - time.monotonic(), 1e-3), lambda *_: None), problem
        )
    finally:
        model.train(was_training)


def _as_drop_in(tuning: Tuning, problem: Problem) -> SQD:
    if tuning.pruned is not None:
        start = dict(problem.searches["sqd"])
        return SQD(**{key: value for key, value in tuning.pruned if value != start[key]})
    if tuning.predictor is None or not tuning.searches["sqd"].improved:
        return SQD()
    settings = tuning.searches["sqd"].search.model_dump(
        exclude_unset=True, exclude={"early_stopping", "min_length"}
    )
    return SQD._fitted(settings, tuning.predictor)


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
