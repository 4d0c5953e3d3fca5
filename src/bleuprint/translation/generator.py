"""A loaded model as the package uses it: the part that a translator and a captioner share."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import torch

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.saving import save_model
from bleuprint.console import Console
from bleuprint.data.tasks import Task
from bleuprint.errors import BleuprintError
from bleuprint.formats.examples import Example, ReadReport
from bleuprint.glossary.files import Glossaries, load_glossary
from bleuprint.glossary.glossary import Glossary
from bleuprint.interface import Source
from bleuprint.memory.retrieval import Memory
from bleuprint.models.ensemble import Ensemble
from bleuprint.models.length import LengthHeads
from bleuprint.models.packing import Packer
from bleuprint.search import Search
from bleuprint.search.constraints import SourceGuide
from bleuprint.search.terms import ScoreTerm
from bleuprint.search.tokens.lexicon import Lexicon
from bleuprint.search.tree import SearchContext
from bleuprint.tokenization.tokenizer import Tokenizer
from bleuprint.translation.engine import Engine, shortlists
from bleuprint.translation.request import Segment, TranslationRequest
from bleuprint.translation.search_settings import search_for
from bleuprint.translation.translation import Translation


def _go_on() -> None:
    pass


@dataclass(frozen=True, repr=False)
class Generator(ABC):
    checkpoint: Checkpoint
    config: ModelConfig
    predictor: LengthHeads | None = None
    packer: Packer = field(default_factory=Packer)
    memory: Memory | None = None
    glossary: Glossary | None = None
    lexicon: Lexicon | None = None
    between_steps: Callable[[], None] = _go_on
    """Where a server lets other requests in. It may translate with this same model, or raise to end the work."""

    task: ClassVar[Task]

    def log_probs(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        """log p(target | source) for each pair, with the end token. Both go through the text steps."""
        pairs = enumerate(zip(sources, targets, strict=True))
        parts = [
            (at, part.source, text)
            for at, (source, target) in pairs
            for part in self.prepare([Example(source, (target,))])
            for text in part.targets
        ]
        encoded = self.encode([source for _, source, _ in parts])
        labels = self.tokenizer.encode_targets([text for *_, text in parts])
        totals, limit = [0.0] * len(sources), self.checkpoint.positions or math.inf
        for (at, *_), source, ids in zip(parts, encoded, labels, strict=True):
            if (length := max(len(source), len(ids))) > limit:
                raise BleuprintError(
                    f"pair {at + 1} has {length:,} tokens, and this model reads at most {limit:,}"
                )
        for (at, *_), log_prob in zip(parts, self.engine.log_probs(encoded, labels), strict=True):
            totals[at] += log_prob
        return totals

    @property
    def tokenizer(self) -> Tokenizer:
        return self.checkpoint.tokenizer

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, in place of an earlier one."""
        if isinstance(self.checkpoint.network, Ensemble):
            raise BleuprintError("an ensemble has no folder of its own; load it from the list of its models")
        save_model(Path(folder), self.checkpoint, self.config, self.predictor, self.lexicon)

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its cached parts anew."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def generate(
        self,
        sources: Iterable[str | Segment],
        search: str | Search | None = None,
        batch_size: int | None = None,
        *,
        glossary: Glossaries | None = None,
        guides: Sequence[SourceGuide[Any]] = (),
        terms: Mapping[str, ScoreTerm] | None = None,
        **settings: Any,
    ) -> list[Translation]:
        """Translations or captions, whichever this model writes. Every output is asked for here."""
        segments = [one if isinstance(one, Segment) else Segment.of(one) for one in sources]
        both = self.glossary
        if glossary is not None:
            given = load_glossary(glossary, (self.config.source_lang, self.config.target_lang))
            both = given if both is None else both.overridden_by(given)
        chosen = self.search(search, **settings)
        return self.answer(TranslationRequest(segments, chosen, batch_size, both, guides, terms or {}))

    def require(self, task: Task, work: str) -> None:
        if self.task is not task:
            raise BleuprintError(f"this model {self.task.action}; it cannot {work}")

    def search(self, name: str | Search | None = None, **settings: Any) -> Search:
        return search_for(self.config, name, settings)

    def prepare(self, examples: Iterable[Example], report: ReadReport | None = None) -> Iterator[Example]:
        """Examples as the network sees them."""
        return self.task.prepare(
            examples, self.config.text_steps, self.config.training_context, self.config.rewriting, report
        )

    def to(self, device: torch.device) -> Self:
        for module in (self.checkpoint.network, self.predictor):
            if module is not None:
                module.to(device)
        return self

    @cached_property
    def engine(self) -> Engine:
        checkpoint = self.checkpoint
        context = SearchContext(
            checkpoint.tokenizer.decode,
            self.config.scoring,
            self.predictor,
            max_positions=checkpoint.positions,
            shortlists=shortlists(checkpoint.network, self.packer, self.lexicon) if self.lexicon else None,
            between_steps=self.between_steps,
        )
        return Engine(checkpoint.network, context, self.collate, self.packer)

    @abstractmethod
    def answer(self, request: TranslationRequest) -> list[Translation]: ...

    @abstractmethod
    def encode(self, sources: Sequence[str]) -> list[Any]:
        """Prepared sources as the engine takes them."""

    @abstractmethod
    def collate(self, encoded: Sequence[Any]) -> Source: ...

    def check_lengths(self, sources: Sequence[str], data: str) -> None:  # noqa: B027
        """Refuse, before any work, a source of `data` that the model cannot read."""

    def preload(self, sources: Sequence[str], console: Console) -> None:  # noqa: B027
        """Do once whatever work would otherwise be repeated for each use of these sources."""
