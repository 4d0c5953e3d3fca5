"""A loaded model whose sources are photos."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bleuprint.checkpoints.lstm import CaptionerCheckpoint
from bleuprint.console import Console
from bleuprint.data.cleaning import Cleaning
from bleuprint.data.corpus import Collate, Pair
from bleuprint.data.tasks import CAPTIONING
from bleuprint.formats.examples import Example, ReadReport
from bleuprint.interface import Source
from bleuprint.search import Search
from bleuprint.translation.generator import Generator
from bleuprint.translation.translation import Translation
from bleuprint.vision.cache import Features


@dataclass(frozen=True, repr=False)
class Captioner(Generator):
    checkpoint: CaptionerCheckpoint

    task = CAPTIONING

    def _generate(self, sources: list[str], search: Search, batch_size: int | None) -> list[Translation]:
        outcomes = self.engine.search(self.encode(sources), search, batch_size)
        return [
            Translation.of(
                str(photo), outcome, self.checkpoint.tokenizer.decode, cut=outcome.hypotheses[0].cut
            )
            for photo, outcome in zip(sources, outcomes, strict=True)
        ]

    def encode(self, sources: Sequence[str]) -> list[Features]:
        return self.checkpoint.extractor.features(sources, self.engine.device)

    def collate(self, encoded: Sequence[Features]) -> Source:
        return Source.of_features(encoded)

    def tokenize(self, prepared: Iterable[Example], cleaning: Cleaning, report: ReadReport) -> Iterator[Pair]:
        """A pair holds its photo's index, so that a run survives the loss of the feature cache."""
        tokenizer = self.checkpoint.tokenizer
        for index, example in enumerate(prepared):
            for target in tokenizer.encode_targets(example.targets):
                if cleaning.admits([len(target) - 1], tokenizer.unknown in target, report):
                    yield [index], target

    def corpus_collate(self, sources: Iterable[str]) -> Collate:
        features = self.encode(list(sources))
        return lambda rows: self.collate([features[index] for (index,) in rows])

    def preload(self, sources: Sequence[str], console: Console) -> None:
        with console.progress("features", echo=True) as show:
            self.checkpoint.extractor.features(
                sources,
                self.engine.device,
                lambda done, count: show(done / count, f"{done:,} of {count:,} photos"),
            )
