"""Finding the weights of single-queue decoding for a user's own model and sentences."""

import random
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from bleuprint.chunks import in_chunks
from bleuprint.errors import BleuprintError
from bleuprint.hf.generation import SQD
from bleuprint.hf.request import Request, read_request
from bleuprint.interface import IGNORE, Batch, pad
from bleuprint.metrics.scoring import Scoring, guess_unspaced_language, tokenizer_for
from bleuprint.search import Sqd
from bleuprint.tuning.dev_set import Case, DevSet
from bleuprint.tuning.predictors import fit_predictors
from bleuprint.tuning.spaces import sqd_space
from bleuprint.tuning.study import tune_search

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
    **generate_options: Any,
) -> SQD:
    """The `SQD` with the best BLEU, or the defaults if nothing beats them on sentences kept aside.

    `sources` are the model's whole inputs, with any task prefix or prompt. `generate_options` are
    those that you will pass to `generate`, such as `num_beams` (5 here) and `max_new_tokens`.
    A quarter of the pairs fits the length predictors, half goes to the trials, and a quarter checks.
    """
    if len(sources) != len(references) or len(sources) < _FEWEST:
        raise BleuprintError(
            f"tuning needs one reference for each source, and {_FEWEST} pairs at the very least"
        )
    deadline = time.monotonic() + 60 * minutes
    pairs = random.Random(0).sample(list(zip(sources, references, strict=True)), len(sources))
    quarter = len(pairs) // 4
    scoring = Scoring(tokenize or tokenizer_for(guess_unspaced_language(references)))

    def requests(part: Sequence[tuple[str, str]]) -> list[tuple[Request, list[str]]]:
        batches = in_chunks(sorted(part, key=lambda pair: len(pair[0])), batch_size)
        return [
            (
                _request(model, tokenizer, [pair[0] for pair in batch], generate_options),
                [pair[1] for pair in batch],
            )
            for batch in batches
        ]

    was_training = model.training
    model.eval()
    try:
        fitting, seen, unseen = (
            requests(pairs[:quarter]),
            requests(pairs[quarter:-quarter]),
            requests(pairs[-quarter:]),
        )
        first = fitting[0][0]
        batches, checked = (
            [Batch(own.source, _labels(tokenizer, texts).to(model.device)) for own, texts in part]
            for part in (fitting, seen)
        )
        predictor = fit_predictors(
            replace(first.model, prompts=None), batches, checked, first.context, 12 * minutes
        )

        def dev_set(part: list[tuple[Request, list[str]]]) -> DevSet:
            def decode(ids: Sequence[int]) -> str:
                return str(tokenizer.decode(list(ids), skip_special_tokens=True))

            cases = [
                Case(
                    own.model,
                    own.source,
                    own.state,
                    replace(own.context, predictor=predictor, detokenize=decode),
                )
                for own, _ in part
            ]
            return DevSet(cases, [[text] for _, texts in part for text in texts], scoring)

        space = sqd_space(predictor.quantiles.tolist())
        seconds = max(deadline - time.monotonic(), 1e-3)
        tuned = tune_search(
            Sqd.parse(first.settings), space, (dev_set(seen), dev_set(unseen)), seconds, lambda *_: None
        )
    finally:
        model.train(was_training)
    found = tuned.search.model_dump(exclude_unset=True, exclude={"early_stopping", "min_length"})
    return SQD._fitted(found, predictor) if tuned.improved else SQD()


def _request(model: Any, tokenizer: Any, texts: list[str], options: dict[str, Any]) -> Request:
    """Lets `generate` prepare the batch, so that the trials run under the caller's own processors."""
    rows = tokenizer(texts, truncation=True)["input_ids"]
    filler = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
    ids = pad(rows, -1) if model.config.is_encoder_decoder else pad((row[::-1] for row in rows), -1).flip(1)
    ids = ids.to(model.device)
    with torch.no_grad():
        request: Request = model.generate(
            input_ids=ids.masked_fill(ids < 0, filler),
            attention_mask=(ids >= 0).long(),
            custom_generate=read_request,
            tokenizer=tokenizer,
            **{"num_beams": 5} | options,
        )
    return request


def _labels(tokenizer: Any, texts: list[str]) -> Tensor:
    rows = tokenizer(text_target=texts, add_special_tokens=False)["input_ids"]
    return pad(([*row, tokenizer.eos_token_id] for row in rows), IGNORE)
