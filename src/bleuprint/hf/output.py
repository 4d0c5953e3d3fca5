"""A search's outcomes, as `generate` returns those of beam search."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.generation.utils import GenerateBeamDecoderOnlyOutput, GenerateBeamEncoderDecoderOutput

from bleuprint.hf.call import GenerateCall
from bleuprint.interface import Hypothesis, pad, pad_n_best
from bleuprint.search.outcome import Outcome

_KINDS: dict[bool, Any] = {True: GenerateBeamEncoderDecoderOutput, False: GenerateBeamDecoderOnlyOutput}


def as_output(call: GenerateCall, outcomes: Sequence[Outcome], processors: Any, cut_competes: bool) -> Any:
    """With `cut_competes`, an output that reached the length limit may win by its score, though it is often a loop."""
    limit = math.inf if cut_competes else call.context.max_positions or math.inf
    config, prompts = call.replayed.generation_config, call.replayed.prompts
    wanted, beams, device = config.num_return_sequences, config.num_beams, prompts.device
    # One row for each source and beam, as the model's arguments have. The first of each source's are returned.
    found = [best for outcome in outcomes for best in pad_n_best(beams, _ranked(outcome, limit)[:wanted])]
    returned = torch.arange(len(found), device=device).view(-1, beams)[:, :wanted].flatten()
    ids = pad((hypothesis.ended_by(call.model.tokens.end) for hypothesis in found), -1).to(device)
    outputs = ids.masked_fill(ids < 0, call.padding)
    sequences = torch.cat([prompts, outputs], dim=1)
    if call.streamer is not None:
        for tokens in outputs.T.cpu():
            call.streamer.put(tokens)
        call.streamer.end()
    if not config.return_dict_in_generate:
        return sequences[returned]
    fields: dict[str, Any] = {
        "sequences": sequences[returned],
        "sequences_scores": torch.tensor([hypothesis.score for hypothesis in found], device=device)[returned],
    }
    if config.output_scores or config.output_logits:
        # The search's steps mix depths, so the outputs are read once more, position by position.
        logits: tuple[Tensor, ...] = call.replayed.logits(outputs[:, :-1]).float().unbind(1)
        fields["beam_indices"] = torch.where(ids[returned] < 0, -1, returned[:, None])
        if config.output_logits:
            fields["logits"] = logits
        if config.output_scores:
            steps = enumerate(logits, start=prompts.shape[1])
            fields["scores"] = tuple(
                processors(sequences[:, :end], row.log_softmax(-1)) for end, row in steps
            )
    return _KINDS[call.replayed.model.config.is_encoder_decoder](**fields)


def _ranked(outcome: Outcome, limit: float) -> list[Hypothesis]:
    """By score, but those that were cut at `limit` come last. A caller's criteria may end others sooner."""
    return sorted(
        outcome.hypotheses, key=lambda found: (found.cut and len(found.tokens) >= limit, -found.score)
    )
