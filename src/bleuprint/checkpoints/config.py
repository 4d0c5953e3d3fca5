"""`bleuprint.json`: what a model folder says beside its weights and tokenizer."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, PositiveInt, field_validator

from bleuprint.data.cleaning import Rewriting
from bleuprint.errors import InputError
from bleuprint.metrics.scoring import Scoring, tokenizer_for
from bleuprint.settings import SettingError, Settings
from bleuprint.steps import STEPS, StepContext, TextStep, default_steps
from bleuprint.stored import Format, Values

CONFIG_FILE = "bleuprint.json"


def _with_todays_steps(values: Values) -> Values:
    """Format 1's text steps are gone. Their models keep the stand-ins that they were trained on."""
    if "placeholders" not in values.get("steps", ()):
        return values
    source_lang, target_lang = values.get("source_lang"), values.get("target_lang")
    translates = bool(source_lang and target_lang) and source_lang != target_lang
    steps = {*default_steps(translates, whole=values.get("longest_source") is None), "plain-markup"} - {
        "markup"
    }
    return values | {"steps": [name for name in STEPS if name in steps]}


_FORMAT = Format(lambda values: values | {"steps": ["placeholders", "sentences"]}, _with_todays_steps)


class ModelConfig(Settings):
    source_lang: str | None = None
    target_lang: str | None = None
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
    shortcuts: dict[str, Any] = Field(default_factory=dict)
    """What tuning for speed chose. They go on top of the default search's settings, unless a search is named."""
    memory_weights: dict[str, float] = Field(default_factory=dict)
    """How far close matches guide this model, where tuning has fitted that. They hold no text."""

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
    def translates(self) -> bool:
        """Whether outputs should say all that their sources say. Without languages, a reader of sentences does."""
        if self.source_lang and self.target_lang:
            return self.source_lang != self.target_lang
        return self.longest_source is not None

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
