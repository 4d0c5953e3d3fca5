"""A translator for commands, which loads its model, and torch, only when a text is not in the memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.glossary.glossary import Glossary
from bleuprint.memory.retrieval import Memory
from bleuprint.steps import StepContext, keeping_lines
from bleuprint.translation.checking import check_output, is_set_aside
from bleuprint.translation.job import Job
from bleuprint.translation.lookup import look_up
from bleuprint.translation.request import Segment
from bleuprint.translation.translation import Translation

if TYPE_CHECKING:
    from bleuprint.translation.translator import Translator

_USUAL_BATCH_SIZE = 128


@dataclass(frozen=True)
class LazyTranslator:
    load: Callable[[], "Translator"]
    """It gives the same model each time, without a memory or a glossary."""
    config: ModelConfig
    """As far as it is known without loading the model."""
    settings: dict[str, Any]
    """The search and its settings."""
    memory: Memory | None = None
    glossary: Glossary | None = None
    keeps_lines: bool = False

    @cached_property
    def loaded(self) -> "Translator":
        model = replace(self.load(), memory=self.memory, glossary=self.glossary)
        steps = keeping_lines(model.config.steps) if self.keeps_lines else model.config.steps
        return replace(model, config=model.config.replace(steps=steps))

    @property
    def batch_size(self) -> int:
        settings = dict(self.settings)
        if stated := settings.pop("batch_size", None):
            return int(stated)
        if not settings:
            return _USUAL_BATCH_SIZE
        return self.loaded.search(settings.pop("search", None), **settings).batch_size

    def generate(self, segments: Sequence[Segment]) -> list[Translation]:
        if "loaded" not in vars(self) and (recalled := self._recalled(segments)):
            return recalled
        return self.loaded.generate(segments, **self.settings)

    def _recalled(self, segments: Sequence[Segment]) -> list[Translation] | None:
        """What `Translator.answer` gives, if it would search none of them."""
        if self.memory is None:
            return None
        config, jobs = self.config, [Job.of(*numbered) for numbered in enumerate(segments)]
        look_up(replace(self.memory, has_close_matches=False), jobs)
        for job in jobs:
            if not job.segment.text.strip():
                job.prepare(
                    config.text_steps, StepContext(config.source_lang, config.target_lang), lambda _: []
                )
                job.restore()
        if not all(job.candidates for job in jobs):
            return None
        for job in jobs:
            with job.isolated():
                if is_set_aside(
                    checked := check_output(config, self.glossary, job.segment, job.candidates[0])
                ):
                    return None
                job.keep(checked)
        return [job.result(self.settings.get("n_best", 1), config.confidence) for job in jobs]
