"""`Seq2SeqTrainer` with our objectives for training and our search for evaluation."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Seq2SeqTrainer

from bleuprint.errors import BleuprintError, unknown
from bleuprint.hf.generation import SQD, sqd
from bleuprint.interface import IGNORE, Batch, Source, Tokens
from bleuprint.metrics.rewards import Rewards
from bleuprint.metrics.scoring import Scoring, tokenizer_for
from bleuprint.models.wrapped import WrappedModel
from bleuprint.objectives import CrossEntropy, Debleu, MinimumRisk, Mixture, Objective, PolicyGradient, Step
from bleuprint.objectives.base import Sums
from bleuprint.objectives.mixture import LossFunction, as_objective
from bleuprint.search import Sqd
from bleuprint.training.pooling import Pool

_OBJECTIVES: dict[str, Objective] = {
    "cross_entropy": CrossEntropy(),
    "debleu": Debleu(),
    "minimum_risk": MinimumRisk(),
    "policy_gradient": Mixture((0.3, PolicyGradient()), (1.0, CrossEntropy())),
}


class SequenceTrainer(Seq2SeqTrainer):
    """Takes every argument of `Seq2SeqTrainer`, and without the three below behaves as it does.

    `objective` is a name ("debleu"), an object from `bleuprint.objectives`, one of your own, or a
    `fn(logits, labels)`. `search` is "sqd" or an `SQD`, and turns `predict_with_generate` on.
    `target_lang` chooses the tokenizer of BLEU as a reward.
    """

    args: Any
    model: Any
    model_wrapped: Any
    loss_is_scaled_for_ga: bool | None

    def __init__(
        self,
        *args: Any,
        objective: Objective | LossFunction | str | None = None,
        search: SQD | str | None = None,
        target_lang: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        if isinstance(objective, str):
            if objective not in _OBJECTIVES:
                raise BleuprintError(unknown("objective", objective, _OBJECTIVES))
            objective = _OBJECTIVES[objective]
        if isinstance(search, str) and search != "sqd":
            raise BleuprintError(unknown("search", search, ["sqd"]))
        self._criterion = None if objective is None else as_objective(objective)
        self._search = sqd if isinstance(search, str) else search
        self._rewards = Rewards(Scoring(tokenizer_for(target_lang)))
        if self._criterion is not None:
            if not self.model.config.is_encoder_decoder:
                raise BleuprintError(
                    "objective= needs an encoder-decoder; call debleu_loss in compute_loss_func instead"
                )
            self.loss_is_scaled_for_ga = True
        if self._search is not None:
            self.args.predict_with_generate = True

    def get_batch_samples(
        self, epoch_iterator: Any, num_batches: int, device: torch.device
    ) -> tuple[list[Any], Any]:
        """All the batches of one update pass through here, which is where their counts are pooled."""
        batches, count = super().get_batch_samples(epoch_iterator, num_batches, device)
        if self._criterion is not None:
            self._pool = Pool(partial(self._sums, self.model_wrapped.train()), batches, self.accelerator)
            self._parts = len(batches)
        return batches, count

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        if self._criterion is None or return_outputs:  # evaluation reports the model's own loss
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        loss = self._criterion.loss(self._pool.next_sums(lambda: self._sums(model, inputs)))
        # Each part has the whole batch's loss, and the trainer logs their sum.
        return loss - loss.detach() * (1 - 1 / self._parts)

    def prediction_step(
        self,
        model: nn.Module,
        inputs: dict[str, Any],
        prediction_loss_only: bool,
        ignore_keys: list[str] | None = None,
        **gen_kwargs: Any,
    ) -> Any:
        if self._search is not None:
            gen_kwargs = (gen_kwargs or getattr(self, "_gen_kwargs", {})) | {"custom_generate": self._search}
            if not gen_kwargs.get("num_beams") and (self.model.generation_config.num_beams or 1) == 1:
                gen_kwargs["num_beams"] = Sqd().beam_size
        return super().prediction_step(model, inputs, prediction_loss_only, ignore_keys, **gen_kwargs)

    def _sums(self, wrapper: nn.Module, batch: dict[str, Any]) -> Sums:
        assert self._criterion is not None
        inputs = self._prepare_inputs(batch)
        config, ids = self.model.config, inputs["input_ids"]
        mask = inputs["attention_mask"].bool() if "attention_mask" in inputs else ids != config.pad_token_id
        prompts, labels = _split_labels(config, inputs["labels"])
        banned = (config.pad_token_id,) if config.model_type == "marian" else ()
        tokens = Tokens(int(prompts[0, -1]), config.eos_token_id, banned=banned)
        model = WrappedModel(self.model, tokens, prompts)
        if not isinstance(wrapper, nn.DataParallel):  # which would split a batch, and not its cache
            model.call = wrapper.__call__
        step = Step(model, Batch(Source(ids, mask), labels), self._decode, self._rewards)
        with self.accelerator.autocast():
            return self._criterion.sums(step)

    def _decode(self, ids: Sequence[int]) -> str:
        tokenizer = self.processing_class or getattr(self.data_collator, "tokenizer", None)
        if tokenizer is None:
            raise BleuprintError("this objective reads text: pass the tokenizer as processing_class")
        return str(tokenizer.decode(list(ids), skip_special_tokens=True))  # type: ignore[union-attr]


def _split_labels(config: Any, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The decoder's prompts [B, P] and the labels that are scored. Language codes are fed, never rewarded.

    `models/families` builds a prompt from a pair of languages. Here there is none: the caller's
    tokenizer has put the codes into the labels, and they may differ from row to row.
    """
    labels = labels.masked_fill(labels == config.pad_token_id, IGNORE)
    last = ((labels != IGNORE).sum(1, keepdim=True) - 1).clamp(min=0)
    if config.model_type == "mbart":
        # It starts from a label's last token: the end token or, in the first mBART, the language code.
        start = labels.gather(1, last)
        if (start != config.eos_token_id).all():
            return start, labels.scatter(1, last, IGNORE)[:, :-1]
    else:
        start = torch.full_like(last, config.decoder_start_token_id)
    opens_with_bos = config.model_type == "bart" and bool((labels[:, 0] == config.bos_token_id).all())
    if opens_with_bos or config.model_type in ("mbart", "m2m_100"):
        return torch.cat([start, labels[:, :1]], dim=1), labels[:, 1:]
    return start, labels
