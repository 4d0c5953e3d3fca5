"""A loaded captioner: a `Generator` whose sources are photos."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bleuprint.checkpoints.lstm import CaptionerCheckpoint
from bleuprint.data.cleaning import Cleaning
from bleuprint.data.corpus import Corpus, tokenize_captions
from bleuprint.data.examples import Example, ReadReport
from bleuprint.errors import BleuprintError
from bleuprint.inference.generator import Generator
from bleuprint.inference.translation import Candidate, Translation
from bleuprint.search import Search
from bleuprint.vision.cache import Features


@dataclass(repr=False)
class Captioner(Generator):
    checkpoint: CaptionerCheckpoint

    def translations(self, texts: Iterable[str], **options: Any) -> list[Translation]:
        raise BleuprintError("this model captions photos; it cannot translate text")

    def captions(
        self,
        photos: Iterable[str | os.PathLike[str]],
        *,
        search: str | None = None,
        batch_size: int | None = None,
        **settings: Any,
    ) -> list[Translation]:
        return self.generate(photos, search, batch_size, **settings)

    def remember(self, photos: Sequence[str], show: Callable[[int, int], None]) -> None:
        """Put the features of photos that will be seen many times into the cache."""
        self.checkpoint.extractor.features(photos, self.device, show)

    def encode(self, texts: Sequence[str]) -> list[Features]:
        return self.checkpoint.extractor.features(texts, self.device)

    def corpus(self, examples: Sequence[Example], cleaning: Cleaning, report: ReadReport) -> Corpus:
        pairs = tokenize_captions(examples, self.checkpoint.tokenizer, cleaning, report)
        return Corpus.of(pairs, self.encode([example.source for example in examples]))

    def _generate(self, sources: list[str], search: Search, batch_size: int) -> list[Translation]:
        decode, captions = self.checkpoint.tokenizer.decode, []
        for photo, outcome in zip(
            sources, self.outcomes(self.encode(sources), search, batch_size), strict=True
        ):
            found = [Candidate.of(decode(each.tokens), each) for each in outcome.hypotheses]
            recovered = list(outcome.trace.recoveries().values())
            captions.append(Translation(str(photo), found, recovered, frozenset(["cut"] * found[0].cut)))
        return captions
