"""A model's guides, and their first states for the parts that are searched together."""

from collections.abc import Sequence
from typing import Any

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.data.tasks import TRANSLATION
from bleuprint.formats.examples import Example
from bleuprint.glossary.guide import GlossaryGuide
from bleuprint.memory.guide import MatchState, MemoryGuide
from bleuprint.memory.retrieval import Match
from bleuprint.memory.similarity import similarity
from bleuprint.search.constraints import Guidance, Guide
from bleuprint.tokenization.tokenizer import Tokenizer
from bleuprint.translation.request import TranslationRequest


class Guides:
    """They last as long as their model, and hold nothing of a request."""

    def __init__(self, tokenizer: Tokenizer, config: ModelConfig) -> None:
        self._config = config
        self.memory = MemoryGuide(tokenizer, config.memory_weights)
        self.glossary = GlossaryGuide(tokenizer, config.rewriting.rewrite)

    def start(
        self, request: TranslationRequest, sources: Sequence[str], matches: Sequence[Sequence[Match]]
    ) -> Guidance:
        """For `sources` that have been through the text steps, each with its close `matches`."""
        guidance: dict[Guide[Any], Sequence[Any]] = {}
        if any(matches):
            guidance[self.memory] = list(map(self.follow, sources, matches))
        if request.glossary is not None:
            guidance[self.glossary] = [self.glossary.start(request.glossary.find(text)) for text in sources]
        return guidance | {guide: list(map(guide.start, sources)) for guide in request.guides}

    def follow(self, source: str, matches: Sequence[Match]) -> MatchState:
        """The memory guide's first state."""
        config = self._config
        source, pairs = config.rewriting.rewrite(source), []
        for match in matches:
            stored = [Example(match.source, (match.target,))]
            parts = TRANSLATION.prepare(stored, config.text_steps, config.training_context, config.rewriting)
            if nearest := max(parts, key=lambda part: similarity(source, part.source), default=None):
                pairs.append((nearest.source, nearest.targets[0]))
        return self.memory.start(source, pairs)
