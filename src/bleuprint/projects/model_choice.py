"""A model as a command names it, with the options that it is loaded with."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bleuprint.checkpoints.config import ModelConfig, translates_between
from bleuprint.checkpoints.folders import OtherLanguagesError, model_folder, trained_languages
from bleuprint.formats.reading import files_of
from bleuprint.glossary.files import load_glossary
from bleuprint.languages.tags import differ_in_region, matching
from bleuprint.memory.files import open_memory
from bleuprint.projects.translated_file import Languages
from bleuprint.runs.folder import Run
from bleuprint.translation.lazy import LazyTranslator

if TYPE_CHECKING:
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

    def load(self, languages: Languages) -> LazyTranslator:
        """Its weights wait until a text needs them, unless only they can tell whether it suits this command."""
        load = cache(partial(self._translator, languages))
        config = (None if self.settings else self._config(languages)) or load().config
        languages, terms = (config.source_lang, config.target_lang), self.options.get("glossary")
        glossary = None if terms is None else load_glossary(terms, languages)
        matches = self.options.get("matches", "close")
        memory = open_memory(Path(self.name), self.options.get("memory"), languages, matches)
        return LazyTranslator(load, config, self.settings, memory, glossary)

    def _config(self, languages: Languages) -> ModelConfig | None:
        """Of a model that is used for the two languages that it was trained on, or of a pretrained one."""
        folder = model_folder(self.name)
        if folder and ModelConfig.is_in(folder):
            config = ModelConfig.read(folder)
        else:
            config = ModelConfig(source_lang=languages[0], target_lang=languages[1])
        known = config.source_lang, config.target_lang
        if not translates_between(*known, None) or any(
            new not in (None, old) for new, old in zip(languages, known, strict=True)
        ):
            return None
        return config

    def _translator(self, languages: Languages) -> "Translator":
        from bleuprint.translation.loading import load_translator  # it imports torch

        options = {
            name: self.options[name] for name in ("device", "precision", "prompt") if name in self.options
        }
        model = load_translator(self.name, languages, **options)
        model.generate([], **self.settings)  # faulty settings are refused before any output
        return model

    def setup(self, translator: LazyTranslator) -> str:
        """It changes with anything that would change the outputs, a correction in the memory too."""
        files = [
            (str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in self.inputs if path.exists()
        ]
        languages = translator.config.source_lang, translator.config.target_lang
        return repr(
            (self.name, languages, sorted(self.options.items()), sorted(self.settings.items()), sorted(files))
        )


def serving(
    choices: Sequence[ModelChoice], languages: Languages
) -> tuple[ModelChoice, LazyTranslator] | None:
    """The model that was trained for these languages, or else the first pretrained one that knows them."""
    source, target = (tag or "" for tag in languages)
    trained = [(choice, *trained_languages(choice.name)) for choice in choices]
    fitting = [(one, to) for one, of, to in trained if to and (not of or matching(source, [of]))]
    best = matching(target, [tag for _, tag in fitting if not differ_in_region(tag, target)])
    own = [choice for choice, tag in fitting if tag in best]
    if own:
        return own[0], own[0].load(languages)
    for choice in (choice for choice, _, tag in trained if not tag):
        with suppress(OtherLanguagesError):
            translator = choice.load(languages)
            translator.load()  # only a loaded one can say which languages it knows
            return choice, translator
    return None
