"""transformers' trainers with our objectives for training, and our search for evaluation."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, cast

import torch
from accelerate import DistributedType
from torch import nn
from transformers import Seq2SeqTrainer, Trainer

from bleuprint.errors import BleuprintError, unknown
from bleuprint.hf.batch import RepeatedSources, check_inputs, read_pairs
from bleuprint.hf.completions import Completions, CompletionStep
from bleuprint.hf.generation import SQD, sqd
from bleuprint.metrics.rewards import Rewards
from bleuprint.metrics.scoring import Scoring, tokenizer_for
from bleuprint.models.layers import dropout_rate
from bleuprint.models.wrapped.model import WrappedModel
from bleuprint.models.wrapped.probing import can_cache_a_tree
from bleuprint.objectives import (
    CrossEntropy,
    Debleu,
    ExpectedCider,
    MinimumRisk,
    Mixture,
    Objective,
    PolicyGradient,
    Step,
)
from bleuprint.objectives.base import Sums
from bleuprint.objectives.mixture import LossFunction, as_objective
from bleuprint.objectives.training_data import TrainingData
from bleuprint.search import Sqd
from bleuprint.training.pooling import Pool

_OBJECTIVES: dict[str, Objective] = {
    "cross_entropy": CrossEntropy(),
    "debleu": Debleu(),
    "debleu_mixed": Mixture((1.0, Debleu()), (0.3, CrossEntropy())),
    "minimum_risk": MinimumRisk(),
    "policy_gradient": Mixture((0.3, PolicyGradient()), (1.0, CrossEntropy())),
}


_WITHOUT_DROPOUT = {"debleu_mixed"}


class _ObjectiveTrainer(Trainer):
    args: Any
    model: Any
    model_wrapped: Any
    loss_is_scaled_for_ga: bool | None

    def __init__(
        self,
        *args: Any,
        objective: Objective | LossFunction | str | None = None,
        target_lang: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self._with_dropout = not (isinstance(objective, str) and objective in _WITHOUT_DROPOUT)
        if isinstance(objective, str):
            if objective not in _OBJECTIVES:
                raise BleuprintError(unknown("objective", objective, _OBJECTIVES))
            objective = _OBJECTIVES[objective]
        self._criterion = None if objective is None else as_objective(objective)
        self._data = TrainingData()
        self._repeated: RepeatedSources | None = None
        self._rewards = Rewards(Scoring(tokenizer_for(target_lang)))
        if self._criterion is not None:
            self._criterion = self._with_arguments(self._criterion)
            self.loss_is_scaled_for_ga = True
            if any(map(_takes_several_references, _parts(self._criterion))):
                self._repeated = RepeatedSources()

    def _with_arguments(self, objective: Objective) -> Objective:
        """Honour the trainer's arguments that concern the loss, or say why they cannot be."""
        if getattr(self.args, "loss_type", "nll") != "nll":
            raise BleuprintError("loss_type and objective= both give the loss; pass one of them")
        if getattr(self, "aux_loss_enabled", False):
            warnings.warn("objective= leaves out the router's auxiliary loss", stacklevel=3)
        if self.compute_loss_func is not None:
            raise BleuprintError("compute_loss_func and objective= both give the loss; pass one of them")
        if getattr(getattr(self.model, "active_peft_config", None), "is_prompt_learning", False):
            raise BleuprintError(
                "objective= cannot train the virtual tokens of prompt or prefix tuning; use LoRA"
            )
        if self.args.n_gpu > 1:  # DataParallel would split a batch, and not its cache
            warnings.warn("objective= runs on one GPU under DataParallel; launch with torchrun", stacklevel=3)
        if self.args.torch_compile:
            warnings.warn("torch_compile has no effect on the passes of objective=", stacklevel=3)
        if not (factor := self.args.label_smoothing_factor):
            return objective
        if not any(isinstance(part, CrossEntropy) for part in _parts(objective)):
            warnings.warn(
                "label_smoothing_factor has no effect: the objective has no CrossEntropy", stacklevel=3
            )
        return _smoothed(objective, factor)

    def train(self, *args: Any, **kwargs: Any) -> Any:
        with dropout_rate(self.model, None if self._with_dropout else 0.0):
            return super().train(*args, **kwargs)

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
        if (
            self._criterion is None or return_outputs or not self.model.training
        ):  # evaluation reports the model's own loss
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        loss = self._criterion.loss(self._pool.next_sums(lambda: self._sums(model, inputs)))
        # Each part has the whole batch's loss, and the trainer logs their sum.
        return loss - loss.detach() * (1 - 1 / self._parts)

    def _sums(self, wrapper: nn.Module, batch: dict[str, Any]) -> Sums:
        criterion, inputs = self._criterion, self._prepare_inputs(batch)
        assert criterion is not None
        step = self._step(inputs)
        if self._repeated is not None and self._repeated.are_in(step.batch):
            self._repeated = None
            warnings.warn(
                "some prompts come with several answers, and objective= matches each answer alone;"
                " bleuprint.train and debleu_loss(references=...) take them as several references",
                stacklevel=2,
            )
        with self.accelerator.autocast():
            if self.accelerator.distributed_type == DistributedType.NO:
                return criterion.sums(step)
            return _as_one_pass(wrapper, self.model, lambda: criterion.sums(step), inputs)

    def _step(self, inputs: dict[str, Any]) -> Step:
        check_inputs(self.model, inputs)
        caches, shared = can_cache_a_tree(self.model), (self._decode, self._rewards, self._data)
        if self.model.config.is_encoder_decoder:
            tokens, prompts, batch = read_pairs(self.model, inputs)
            return Step(WrappedModel(self.model, tokens, caches, prompts), batch, *shared)
        completions = Completions(self.model, inputs)
        network = WrappedModel(self.model, completions.tokens, caches)
        return CompletionStep(network, completions.batch, *shared, completions=completions)

    def _decode(self, ids: Sequence[int]) -> str:
        tokenizer = self.processing_class or getattr(self.data_collator, "tokenizer", None)
        if tokenizer is None:
            raise BleuprintError("this objective reads text: pass the tokenizer as processing_class")
        return str(tokenizer.decode(list(ids), skip_special_tokens=True))  # type: ignore[union-attr]


class SequenceTrainer(_ObjectiveTrainer, Seq2SeqTrainer):
    """Takes every argument of `Seq2SeqTrainer`, and without the three below behaves as it does.

    `objective` is a name ("debleu_mixed"), an object from `bleuprint.objectives`, one of your own, or a
    `fn(logits, labels)`. `search` is "sqd" or an `SQD`, and turns `predict_with_generate` on.
    `target_lang` chooses the tokenizer of BLEU as a reward.
    """

    def __init__(
        self,
        *args: Any,
        objective: Objective | LossFunction | str | None = None,
        search: SQD | str | None = None,
        target_lang: str | None = None,
        **kwargs: Any,
    ) -> None:
        if isinstance(search, str) and search != "sqd":
            raise BleuprintError(unknown("search", search, ["sqd"]))
        super().__init__(*args, objective=objective, target_lang=target_lang, **kwargs)
        self._search = sqd if isinstance(search, str) else search
        if self._search is not None:
            self.args.predict_with_generate = True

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
        if (
            not self.model.config.is_encoder_decoder
            and self.args.predict_with_generate
            and not prediction_loss_only
        ):
            return self._complete(model, inputs, gen_kwargs or getattr(self, "_gen_kwargs", {}))
        return super().prediction_step(model, inputs, prediction_loss_only, ignore_keys, **gen_kwargs)

    @torch.no_grad()
    def _complete(self, model: nn.Module, inputs: dict[str, Any], options: dict[str, Any]) -> Any:
        """The loss, the completions and their labels. `Seq2SeqTrainer` would let a causal model read its answers."""
        inputs = self._prepare_inputs(inputs)
        check_inputs(self.model, inputs)
        completions = Completions(self.model, inputs)
        tokens, batch = completions.tokens, completions.batch
        mask = batch.source.mask.flip(1)
        ids = batch.source.values.gather(1, batch.source.mask.int().argsort(dim=1, stable=True))
        options = {name: value for name, value in options.items() if value is not None}
        if "max_new_tokens" not in options:
            options["max_new_tokens"] = options.pop("max_length", 2 * batch.labels.shape[1])
        outputs = self.model.generate(
            input_ids=ids.masked_fill(~mask, tokens.end), attention_mask=mask.long(), **options
        )
        return self.compute_loss(model, inputs).detach(), outputs[:, ids.shape[1] :], batch.labels


@cache
def with_objective(trainer: type[Trainer]) -> Any:
    """A subclass of `trainer`, such as TRL's `SFTTrainer`, that also takes `objective` and `target_lang`."""
    return type(trainer.__name__, (_ObjectiveTrainer, trainer), {"__module__": __name__})


def _as_one_pass(wrapper: nn.Module, model: Any, compute: Callable[[], Sums], inputs: dict[str, Any]) -> Sums:
    """Run `compute` in place of the `model`'s forward pass, inside one call of its distributed `wrapper`.

    Each call of the wrapper waits for the other processes, and an objective calls the model as often
    as its own batch is long.
    """
    forward = model.forward

    def once(**_: Any) -> Sums:
        model.forward = forward
        return compute()

    model.forward = torch.compiler.disable(once)
    try:
        return cast(Sums, wrapper(**inputs))
    finally:
        model.forward = forward


def _smoothed(objective: Objective, factor: float) -> Objective:
    """With the trainer's label smoothing in each cross-entropy."""
    if isinstance(objective, Mixture):
        return Mixture(*((weight, _smoothed(part, factor)) for weight, part in objective.parts))
    if not isinstance(objective, CrossEntropy):
        return objective
    if "label_smoothing" in objective.model_fields_set and objective.label_smoothing != factor:
        stated = f"CrossEntropy(label_smoothing={objective.label_smoothing})"
        raise BleuprintError(f"label_smoothing_factor={factor} contradicts {stated}; give one of them")
    return objective.replace(label_smoothing=factor)


def _parts(objective: Objective) -> list[Objective]:
    if isinstance(objective, Mixture):
        return [leaf for _, part in objective.parts for leaf in _parts(part)]
    return [objective]


def _takes_several_references(objective: Objective) -> bool:
    if isinstance(objective, Debleu):
        return objective.references == "all"
    return isinstance(objective, ExpectedCider | MinimumRisk | PolicyGradient)
