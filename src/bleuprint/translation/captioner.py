"""A loaded model whose sources are photos."""

from collections.abc import Sequence
from dataclasses import dataclass

from bleuprint.checkpoints.lstm import CaptionerCheckpoint
from bleuprint.checks import CUT
from bleuprint.console import Console
from bleuprint.data.tasks import CAPTIONING
from bleuprint.interface import Source
from bleuprint.translation.confidence import with_confidence
from bleuprint.translation.generator import Generator
from bleuprint.translation.request import TranslationRequest
from bleuprint.translation.translation import Translation, candidates_of
from bleuprint.vision.cache import Features


@dataclass(frozen=True, repr=False)
class Captioner(Generator):
    checkpoint: CaptionerCheckpoint

    task = CAPTIONING

    def answer(self, request: TranslationRequest) -> list[Translation]:
        photos = [segment.text for segment in request.segments]
        outcomes, captions = self.engine.search(self.encode(photos), request.search, request.batch_size), []
        for photo, outcome in zip(photos, outcomes, strict=True):
            found = candidates_of(photo, outcome, self.tokenizer)
            caption = Translation(photo, found, (CUT,) if found[0].cut else ())
            captions.append(with_confidence(caption, (), self.config.confidence))
        return captions

    def encode(self, sources: Sequence[str]) -> list[Features]:
        return self.checkpoint.extractor.features(sources, self.engine.device)

    def collate(self, encoded: Sequence[Features]) -> Source:
        return Source.of_features(encoded)

    def preload(self, sources: Sequence[str], console: Console) -> None:
        with console.progress("features", echo=True) as show:
            self.checkpoint.extractor.features(
                sources,
                self.engine.device,
                lambda done, count: show(done / count, f"{done:,} of {count:,} photos"),
            )
