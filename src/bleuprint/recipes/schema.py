"""The shape of a recipe: every setting of a run."""

import math
from collections import defaultdict
from functools import cache
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, cast

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    SerializerFunctionWrapHandler,
    create_model,
    field_validator,
    model_serializer,
    model_validator,
)

from bleuprint.data.cleaning import Cleaning
from bleuprint.data.tasks import CAPTIONING, TRANSLATION, Task
from bleuprint.errors import BleuprintError, unknown
from bleuprint.formats.examples import ReadOptions, Split
from bleuprint.metrics import TrainingMetric
from bleuprint.models.captioner import CaptionerSettings
from bleuprint.models.lstm import LstmSettings
from bleuprint.models.sizes import TransformerSettings
from bleuprint.objectives import OBJECTIVES
from bleuprint.objectives.mixture import Mixture
from bleuprint.settings import Settings, refuse_unknown_keys
from bleuprint.training.phase import Phase, TrainingSettings

_ROUGE_ORDER_WEIGHTS = (0.6, 0.4)
_MODELS: dict[str, type[Settings]] = {
    "lstm": LstmSettings,
    "transformer": TransformerSettings,
    "captioner": CaptionerSettings,
}


class DataSettings(Settings):
    train: tuple[str, ...] = ()
    valid: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    source_lang: str | None = None
    target_lang: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    images: str | None = None
    encoding: str | None = None

    def options(self, split: Split) -> ReadOptions:
        return ReadOptions(split=split, **self.model_dump(exclude={"train", "valid", "test"}))


class TokenizerSettings(Settings):
    kind: Literal["sentencepiece", "words"] = "sentencepiece"
    size: PositiveInt | None = None
    """Without it, the vocabulary grows with the corpus."""

    def size_for(self, pairs: int) -> int:
        return self.size or min(32_000, max(500, round(35 * pairs**0.5)))


class ValidationSettings(Settings):
    set_aside: PositiveInt = 1000
    """Sources taken from the training data when there is no validation data; at most a tenth."""
    hold_back: float = Field(0.333, ge=0, le=0.5)
    """Without test data, the share of the validation sources that choose nothing, for the report's verdict."""
    most: PositiveInt = 2000
    """Sentences translated at each validation, spread evenly over a larger set."""
    search: Literal["greedy", "beam"] = "greedy"
    """Beam search takes longer, but a phase can gain with greedy decoding and lose with it."""
    tokenize: Literal["none", "13a", "intl", "char", "zh", "ja-mecab", "coco"] | None = None
    lowercase: bool = False


class TuningSettings(Settings):
    minutes: NonNegativeFloat = 2.0
    """At the end of training; never more than a twentieth of the run's time. 0 turns it off."""


class _Weighted(Settings):
    weight: PositiveFloat = 1.0


@cache
def _table_for(objective: type[Settings]) -> type[_Weighted]:
    return create_model(objective.__name__, __base__=(objective, _Weighted))  # type: ignore[arg-type]


class PhaseRecipe(Phase):
    """A phase, with a table for each objective in its mixture. `custom` is for `train(objective=...)`."""

    objectives: dict[str, SerializeAsAny[_Weighted]] = Field(default_factory=dict)

    @model_validator(mode="wrap")
    @classmethod
    def _from_tables(cls, values: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(values, dict):
            return handler(values)
        kinds = {name: _table_for(objective) for name, objective in OBJECTIVES.items()} | {
            "custom": _Weighted
        }
        refuse_unknown_keys(values, [*Phase.model_fields, *kinds])
        tables = {name: (kind, ...) for name, kind in kinds.items() if values.get(name) is not None}
        if not tables:
            raise ValueError(f"a phase needs a table {', '.join(OBJECTIVES)} or custom")
        # As fields of a model, so that a fault is located within its table.
        schema = cast(Any, create_model)("Tables", **tables)
        return handler(
            {key: values[key] for key in values if key not in kinds}
            | {"objectives": dict(schema.model_validate(values))}
        )

    @model_serializer(mode="wrap")
    def _to_tables(self, handler: SerializerFunctionWrapHandler) -> dict[str, Any]:
        values: dict[str, Any] = handler(self)
        tables: dict[str, Any] = values.pop("objectives")
        return values | tables

    def objective(self, custom: Any) -> Mixture:
        tables: dict[str, Any] = self.objectives
        return Mixture(
            *((table.weight, custom if name == "custom" else table) for name, table in tables.items()),
            names=list(tables),
        )

    @property
    def is_control(self) -> bool:
        """A branch that only goes on with cross-entropy."""
        return self.branch_from is not None and list(self.objectives) == ["cross_entropy"]


class Recipe(TrainingSettings):
    format: Literal[1] = 1
    start_from: str | None = None
    """A model to fine-tune. `tokenizer` and `model` are then its own."""
    prompt: str | None = None
    """For that model, with `{source}` where each source goes."""
    lora: PositiveInt | None = None
    """The rank of adapters, which then learn in place of that model's weights."""
    frozen: float = Field(0.0, ge=0, lt=1)
    """The lower share of a Transformer's encoder and decoder layers that does not learn. Above 0, nor do its embeddings."""
    seeds: Annotated[int, Field(gt=0, le=100)] | None = None
    """Makes the run a comparison: see `comparison.py`."""
    metric: TrainingMetric = "bleu"
    """What chooses the model and its search."""
    trackers: tuple[str, ...] = ()
    """accelerate's names for them: "tensorboard", "wandb", ..."""
    data: DataSettings = DataSettings()
    cleaning: Cleaning = Cleaning()
    tokenizer: TokenizerSettings = TokenizerSettings()
    model: LstmSettings | TransformerSettings | CaptionerSettings = LstmSettings()
    validation: ValidationSettings = ValidationSettings()
    tuning: TuningSettings = TuningSettings()
    phases: tuple[PhaseRecipe, ...] = Field(min_length=1)

    @field_validator("model", mode="before")
    @classmethod
    def _model_by_kind(cls, values: Any) -> Any:
        """Chosen here, so that a fault is reported against the one kind that was meant."""
        if not isinstance(values, dict):
            return values
        kind = values.get("kind", "lstm")
        if kind not in _MODELS:
            raise ValueError(unknown("kind of model", str(kind), _MODELS))
        return _MODELS[kind].model_validate(values)

    @model_validator(mode="after")
    def _tokenizer_suits_model(self) -> Self:
        if self.model.kind == "transformer" and self.tokenizer.kind == "words":
            raise ValueError("a Transformer needs the tokenizer kind 'sentencepiece'")
        return self

    @model_validator(mode="after")
    def _has_a_model_to_adapt(self) -> Self:
        for name in ("prompt", "lora"):
            if self.start_from is None and getattr(self, name) is not None:
                raise ValueError(f"--{name} needs a pretrained model, given with --from")
        if self.frozen and (self.lora or self.start_from is None):
            raise ValueError("frozen needs a pretrained model, given with --from, and no --lora")
        return self

    @model_validator(mode="after")
    def _branches_are_equal(self) -> Self:
        earlier, shares = ["start"] if self.start_from else [], defaultdict[str, list[float]](list)
        fork = None
        for phase in self.phases:
            if phase.annealing and (phase.branch_from or phase is self.phases[0]):
                raise ValueError(
                    f"phase {phase.name} anneals, so it must follow another phase, and be no branch"
                )
            if (parent := phase.branch_from) is not None:
                if parent not in earlier:
                    advice = "which needs --from" if parent == "start" else "which is no earlier phase"
                    raise ValueError(f"phase {phase.name} branches from {parent!r}, {advice}")
                shares[parent].append(0.0)
            if fork := fork if phase.annealing else parent:
                shares[fork][-1] += phase.share
            earlier.append(phase.name)
        for parent, totals in shares.items():
            if not math.isclose(min(totals), max(totals)):
                raise ValueError(f"the branches from {parent} must have equal shares")
        return self

    @property
    def task(self) -> Task:
        """Of `model`."""
        return CAPTIONING if self.model.kind == "captioner" else TRANSLATION

    @property
    def parents(self) -> dict[str, str]:
        """What each branch, and each step of annealing, starts from."""
        annealed = {phase.name: before.name for before, phase in pairwise(self.phases) if phase.annealing}
        return annealed | {phase.name: phase.branch_from for phase in self.phases if phase.branch_from}

    def for_objective(self, custom: object) -> "Recipe":
        """This recipe with a place for a program's own objective, if there is one."""
        asking = [phase.name for phase in self.phases if "custom" in phase.objectives]
        if custom is None and asking:
            raise BleuprintError(f"phase {asking[0]} has a custom table: pass objective= to bleuprint.train")
        if custom is None or asking:
            return self
        if not any("debleu" in phase.objectives for phase in self.phases):
            raise BleuprintError("the recipe has no place for objective=; give a phase a custom table")
        phases = [phase.model_dump() for phase in self.phases]
        for phase in phases:
            if debleu := phase.pop("debleu", None):
                phase.update(
                    name=phase["name"].replace("debleu", "custom"), custom={"weight": debleu["weight"]}
                )
        return self.replace(phases=phases)

    def for_metric(self) -> "Recipe":
        """This recipe with its `metric` in the place of BLEU, in each loss and reward."""
        if self.metric == "bleu":
            return self
        phases = [phase.model_dump() for phase in self.phases]
        for phase in phases:
            for name in phase.keys() & {"policy_gradient", "minimum_risk"}:
                phase[name]["reward"] = self.metric
            if "debleu" in phase and self.metric == "rouge_l":
                phase["debleu"]["order_weights"] = _ROUGE_ORDER_WEIGHTS
            elif debleu := phase.pop("debleu", None):
                phase["name"] = phase["name"].replace("debleu", self.metric)
                if self.metric == "custom":
                    phase["minimum_risk"] = {"reward": "custom", "weight": debleu["weight"]}
                else:
                    phase[f"expected_{self.metric}"] = {"feed": debleu["feed"], "weight": debleu["weight"]}
        names = {old.name: new["name"] for old, new in zip(self.phases, phases, strict=True)}
        return self.replace(
            phases=[
                phase | {"branch_from": names.get(phase["branch_from"], phase["branch_from"])}
                for phase in phases
            ]
        )

    @field_validator("phases")
    @classmethod
    def _names_differ(cls, phases: tuple[PhaseRecipe, ...]) -> tuple[PhaseRecipe, ...]:
        names = ["start", *(phase.name for phase in phases)]
        if len(set(names)) < len(names):
            raise ValueError("each phase needs a name of its own, other than 'start'")
        return phases
