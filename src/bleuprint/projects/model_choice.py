"""A model as a command names it, with the options that it is loaded with."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bleuprint.checkpoints.base import OtherLanguagesError
from bleuprint.checkpoints.loading import trained_languages
from bleuprint.data.tasks import TRANSLATION
from bleuprint.formats.reading import files_of
from bleuprint.languages.tags import differ_in_region, matching
from bleuprint.projects.translated_file import Languages
from bleuprint.runs.folder import Run
from bleuprint.translation.loading import load_generator
from bleuprint.translation.translator import Translator


@dataclass(frozen=True)
class ModelChoice:
    name: str
    options: Mapping[str, Any]
    """Those of `bleuprint.load`, but for the languages. A memory or a glossary is a list of names."""
    settings: dict[str, Any]
    """The search and its settings."""

    @cached_property
    def inputs(self) -> list[Path]:
        """The files that loading it reads."""
        names = (name for option in ("memory", "glossary") for name in self.options.get(option) or ())
        return [*Run(Path(self.name)).files(), *(path for name in names for path in files_of(name))]

    @property
    def uses_memory(self) -> bool:
        return self.options.get("memory") is not False

    @property
    def has_close_matches(self) -> bool:
        return self.options.get("matches") != "exact"

    def load(self, languages: Languages) -> Translator:
        model = load_generator(self.name, source_lang=languages[0], target_lang=languages[1], **self.options)
        model.require(TRANSLATION, "translate text")
        model.generate([], **self.settings)  # faulty settings are refused before any output
        assert isinstance(model, Translator)
        return model

    def setup(self, translator: Translator) -> str:
        """It changes with anything that would change the outputs, a correction in the memory too."""
        files = [
            (str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in self.inputs if path.exists()
        ]
        languages = translator.config.source_lang, translator.config.target_lang
        return repr(
            (self.name, languages, sorted(self.options.items()), sorted(self.settings.items()), sorted(files))
        )


def serving(choices: Sequence[ModelChoice], languages: Languages) -> tuple[ModelChoice, Translator] | None:
    """The model that was trained for these languages, or else the first pretrained one that knows them."""
    source, target = (tag or "" for tag in languages)
    trained = [(choice, *trained_languages(choice.name)) for choice in choices]
    fitting = [(one, to) for one, of, to in trained if to and (not of or matching(source, [of]))]
    best = matching(target, [tag for _, tag in fitting if not differ_in_region(tag, target)])
    own = [choice for choice, tag in fitting if tag in best]
    for choice in own or [choice for choice, _, tag in trained if not tag]:
        with suppress(OtherLanguagesError):
            return choice, choice.load(languages)
    return None
