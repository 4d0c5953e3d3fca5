"""The shape of a recipe: every setting of a run."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from bleuprint.data.cleaning import Cleaning
from bleuprint.data.examples import Reading, Split
from bleuprint.errors import BleuprintError, unknown
from bleuprint.metrics.rewards import RewardName
from bleuprint.models.captioner import CaptionerSettings
from bleuprint.models.lstm import LstmSettings
from bleuprint.models.sizes import TransformerSettings
from bleuprint.objectives import CrossEntropy, Debleu, MinimumRisk, PolicyGradient
from bleuprint.objectives.mixture import Mixture
from bleuprint.settings import Settings
from bleuprint.training.phase import Phase, TrainingSettings

FORMAT = 1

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

    def reading(self, split: Split) -> Reading:
        return Reading(
            self.source_lang, self.target_lang, self.source_column, self.target_column, self.images, split
        )


class TokenizerSettings(Settings):
    kind: Literal["sentencepiece", "words"] = "sentencepiece"
    size: PositiveInt | None = None
    """Without it, the vocabulary grows with the corpus."""

    def size_for(self, pairs: int) -> int:
        return self.size or min(32_000, max(500, round(35 * pairs**0.5)))


class ValidationSettings(Settings):
    set_aside: PositiveInt = 1000
    """Sources taken from the training data when there is no validation data; at most a tenth."""
    most: PositiveInt = 2000
    """Sentences translated at each validation, spread evenly over a larger set."""
    tokenize: Literal["none", "13a", "intl", "char", "zh", "ja-mecab", "coco"] | None = None
    lowercase: bool = False


class TuningSettings(Settings):
    minutes: NonNegativeFloat = 2.0
    """At the end of training; never more than a tenth of the run's time. 0 turns it off."""


class _Weighted(Settings):
    weight: PositiveFloat = 1.0


class _CrossEntropy(CrossEntropy, _Weighted): ...


class _Debleu(Debleu, _Weighted): ...


class _PolicyGradient(PolicyGradient, _Weighted):
    reward: RewardName = "bleu"


class _MinimumRisk(MinimumRisk, _Weighted):
    reward: RewardName = "bleu"


class PhaseRecipe(Phase):
    """A phase, with a table for each objective in its mixture."""

    cross_entropy: _CrossEntropy | None = None
    debleu: _Debleu | None = None
    policy_gradient: _PolicyGradient | None = None
    minimum_risk: _MinimumRisk | None = None
    custom: _Weighted | None = None
    """The objective that a program passes to `train`."""

    @model_validator(mode="after")
    def _has_an_objective(self) -> Self:
        if not (self._built_in() or self.custom):
            raise ValueError(
                "a phase needs a table cross_entropy, debleu, policy_gradient, minimum_risk or custom"
            )
        return self

    def objective(self, custom: Any) -> Mixture:
        return Mixture(*self._built_in(), *([(self.custom.weight, custom)] if self.custom else []))

    @property
    def is_control(self) -> bool:
        """A branch that only goes on with cross-entropy."""
        return bool(
            self.branch_from and self.cross_entropy and len(self._built_in()) == 1 and not self.custom
        )

    def _built_in(self) -> list[tuple[float, Any]]:
        parts = (self.cross_entropy, self.debleu, self.policy_gradient, self.minimum_risk)
        return [(part.weight, part) for part in parts if part]


class Recipe(TrainingSettings):
    format: Literal[1] = 1
    start_from: str | None = None
    """A model to fine-tune. `tokenizer` and `model` are then its own."""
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
    def _branches_are_equal(self) -> Self:
        earlier, shares = ["start"] if self.start_from else [], dict[str, float]()
        for phase in self.phases:
            if (trunk := phase.branch_from) is not None:
                if trunk not in earlier:
                    advice = "which needs --from" if trunk == "start" else "which is no earlier phase"
                    raise ValueError(f"phase {phase.name} branches from {trunk!r}, {advice}")
                if shares.setdefault(trunk, phase.share) != phase.share:
                    raise ValueError(f"the branches from {trunk} must have equal shares")
            earlier.append(phase.name)
        return self

    def for_objective(self, custom: object) -> "Recipe":
        """This recipe with a place for a program's own objective, if there is one."""
        asking = [phase.name for phase in self.phases if phase.custom]
        if custom is None and asking:
            raise BleuprintError(f"phase {asking[0]} has a custom table: pass objective= to bleuprint.train")
        if custom is None or asking:
            return self
        if not any(phase.debleu for phase in self.phases):
            raise BleuprintError("the recipe has no place for objective=; give a phase a custom table")
        phases = [
            phase.replace(
                name=phase.name.replace("debleu", "custom"),
                debleu=None,
                custom={"weight": phase.debleu.weight},
            )
            if phase.debleu
            else phase
            for phase in self.phases
        ]
        return self.replace(phases=phases)

    @field_validator("phases")
    @classmethod
    def _names_differ(cls, phases: tuple[PhaseRecipe, ...]) -> tuple[PhaseRecipe, ...]:
        names = ["start", *(phase.name for phase in phases)]
        if len(set(names)) < len(names):
            raise ValueError("each phase needs a name of its own, other than 'start'")
        return phases
