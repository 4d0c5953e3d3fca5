"""`bleuprint.json`: what a model folder says beside its weights and tokenizer."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, field_validator

from bleuprint.data.cleaning import Rewriting
from bleuprint.errors import InputError
from bleuprint.metrics.scoring import Scoring, tokenizer_for
from bleuprint.settings import SettingError, Settings
from bleuprint.steps import STEPS, StepContext, TextStep, default_steps
from bleuprint.stored import Format, Values

CONFIG_FILE = "bleuprint.json"


def translates_between(
    source_lang: str | None, target_lang: str | None, otherwise: bool | None
) -> bool | None:
    """Two languages settle whether a model translates."""
    return source_lang != target_lang if source_lang and target_lang else otherwise


def _from_format_2(values: Values) -> Values:
    steps, whole = values.get("steps", ()), values.get("longest_source") is None
    unnamed = False if whole else None
    translates = translates_between(
        values.get("source_lang"), values.get("target_lang"), "edges" in steps or unnamed
    )
    if "placeholders" in steps:  # format 1's steps are gone, but its models know only their own stand-ins
        todays = {*default_steps(bool(translates), whole), "plain-markup"} - {"markup"}
        values["steps"] = [name for name in STEPS if name in todays]
    values["pruning"] = values.pop("shortcuts", {})
    return values | {"translates": translates}


_FORMAT = Format(lambda values: values | {"steps": ["placeholders", "sentences"]}, _from_format_2)


class Scored(Settings):
    sentences: int
    search: str
    values: dict[str, float]


class History(Settings):
    """What a model's card says of its training."""

    start: str | None
    """The starting model's name, without the path to it."""
    pairs: int
    scores: dict[Literal["valid", "test"], Scored] = Field(default_factory=dict)

    def with_scores(self, split: str, sentences: int, search: str, values: dict[str, float]) -> Self:
        return self.replace(
            scores={**self.scores, split: Scored(sentences=sentences, search=search, values=values)}
        )


class ModelConfig(Settings):
    source_lang: str | None = None
    target_lang: str | None = None
    translates: bool | None = None
    """Whether outputs say all that their sources say. None for a reader of sentences whose task nobody named."""
    steps: tuple[str, ...] = default_steps(translates=True, whole=False)
    """The text steps that the model was trained with."""
    prompt: str | None = None
    """What the model is told, with `{source}` where each source goes."""
    rewriting: Rewriting = Rewriting()
    metric: str = "bleu"
    """What chooses its weights and its search."""
    tokenize: str | None = None
    """BLEU's tokenizer, where the recipe chose one."""
    lowercase: bool = False
    """Whether scores ignore case."""
    longest_source: PositiveInt | None = None
    """In tokens. Longer lines are split. None for a model that must read its source whole."""
    search: str = "sqd"
    """The default search."""
    searches: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Settings by search, where they differ from the defaults."""
    pruning: dict[str, Any] = Field(default_factory=dict)
    """What tuning for speed chose. It goes on top of the default search's settings, unless a search is named."""
    precision: Literal["float32", "bfloat16", "int8"] = "float32"
    """What tuning for speed chose. A processor that lacks it uses float32."""
    memory_weights: dict[str, float] = Field(default_factory=dict)
    """How far close matches guide this model, where that differs from the defaults."""
    confidence: dict[str, float] = Field(default_factory=dict)
    """The weights of its confidence, once that is calibrated."""
    history: History | None = None

    @field_validator("steps")
    @classmethod
    def _steps_are_known(cls, steps: tuple[str, ...]) -> tuple[str, ...]:
        if missing := [name for name in steps if name not in STEPS]:
            raise ValueError(f"this bleuprint lacks the text step {missing[0]!r}; upgrade it")
        return steps

    @property
    def text_steps(self) -> list[type[TextStep]]:
        return [STEPS[name] for name in self.steps]

    @property
    def training_context(self) -> StepContext:
        return StepContext(self.source_lang, self.target_lang, training=True)

    @property
    def scoring(self) -> Scoring:
        return Scoring(self.tokenize or tokenizer_for(self.target_lang), self.lowercase)

    @staticmethod
    def is_in(folder: Path) -> bool:
        return (folder / CONFIG_FILE).exists()

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.parse(_FORMAT.read(folder / CONFIG_FILE))
        except SettingError as error:
            raise InputError(folder / CONFIG_FILE, str(error)) from None

    def write(self, folder: Path) -> None:
        _FORMAT.write(folder / CONFIG_FILE, self.model_dump())
