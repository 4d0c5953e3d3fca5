"""A loaded model: a network with its tokenizer, length predictors and search settings."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.lstm import Checkpoint
from bleuprint.data.cleaning import Cleaning, Rewriting
from bleuprint.data.corpus import Corpus, tokenize
from bleuprint.data.examples import Example, ReadReport
from bleuprint.errors import BleuprintError, InputError, unknown
from bleuprint.files import replacing_folder
from bleuprint.inference.lines import translate_lines
from bleuprint.inference.translation import Translation
from bleuprint.interface import Model, Source
from bleuprint.metrics.scoring import Scoring, tokenizer_for
from bleuprint.models.cpu.packing import Packer
from bleuprint.models.length import LengthHeads
from bleuprint.search import SEARCHES, Mbr, Search
from bleuprint.search.outcome import Outcome
from bleuprint.search.tree import SearchContext
from bleuprint.text.languages import language_of
from bleuprint.text.placeholders import Masked
from bleuprint.vision.decoding import Photo

PREDICTORS_FILE = "predictors.safetensors"

_TOKENS_PER_ROW = 64  # a batch of longer sources has fewer rows


@dataclass(repr=False)
class Generator:
    checkpoint: Checkpoint
    config: ModelConfig
    predictor: LengthHeads | None = None
    packer: Packer = field(default_factory=Packer)

    def translate(
        self,
        texts: Iterable[str],
        *,
        search: str | None = None,
        batch_size: int | None = None,
        **settings: Any,
    ) -> list[str]:
        """One translation for each text. `settings` are the search's: `beam_size=5`, `alpha=0.5`, ..."""
        return [
            each.text for each in self.translations(texts, search=search, batch_size=batch_size, **settings)
        ]

    def translations(
        self,
        texts: Iterable[str],
        *,
        search: str | None = None,
        batch_size: int | None = None,
        **settings: Any,
    ) -> list[Translation]:
        """As `translate`, with the `n_best` hypotheses, their scores, and what the search did."""
        return self.generate(texts, search, batch_size, **settings)

    def caption(
        self,
        photos: Iterable[str | os.PathLike[str]],
        *,
        search: str | None = None,
        batch_size: int | None = None,
        **settings: Any,
    ) -> list[str]:
        """One caption for each photo, given by its path. `settings` are as for `translate`."""
        return [each.text for each in self.captions(photos, search=search, batch_size=batch_size, **settings)]

    def captions(
        self,
        photos: Iterable[str | os.PathLike[str]],
        *,
        search: str | None = None,
        batch_size: int | None = None,
        **settings: Any,
    ) -> list[Translation]:
        """As `caption`, with the `n_best` hypotheses, their scores, and what the search did."""
        raise BleuprintError("this model translates text; it cannot caption photos")

    def generate(
        self,
        sources: Iterable[Any],
        search: str | None = None,
        batch_size: int | None = None,
        **settings: Any,
    ) -> list[Translation]:
        """Translations or captions, whichever this model writes."""
        if isinstance(sources, str | os.PathLike):
            raise BleuprintError("pass a list of texts or photos, not one string")
        if batch_size is not None and batch_size < 1:
            raise BleuprintError(f"the batch size must be at least 1, not {batch_size}")
        chosen = self.search(search, **settings)
        return self._generate(list(map(os.fspath, sources)), chosen, batch_size or chosen.batch_size)

    def _generate(self, sources: list[str], search: Search, batch_size: int) -> list[Translation]:
        return translate_lines(
            self, [unicodedata.normalize("NFC", text) for text in sources], search, batch_size
        )

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, in place of an earlier one."""
        check_replaceable(Path(folder))
        with replacing_folder(Path(folder)) as draft:
            self.checkpoint.save(draft)
            self.save_tuning(draft)

    def save_tuning(self, folder: Path) -> None:
        if self.predictor is not None:
            self.predictor.save(folder / PREDICTORS_FILE)
        self.config.write(folder)

    def to(self, device: torch.device) -> Self:
        for module in (self.checkpoint.network, self.predictor):
            if module is not None:
                module.to(device)
        return self

    @property
    def device(self) -> torch.device:
        device: torch.device = next(self.checkpoint.network.parameters()).device
        return device

    @property
    def searched(self) -> Model:
        """The network as searches run it."""
        model: Model = self.packer(self.checkpoint.network)
        return model

    @property
    def scoring(self) -> Scoring:
        usual = tokenizer_for(language_of(self.config.target_lang or ""))
        return Scoring(self.config.tokenize or usual, self.config.lowercase)

    @property
    def context(self) -> SearchContext:
        return SearchContext(
            self.checkpoint.tokenizer.decode, self.scoring, self.predictor, longest=self.checkpoint.positions
        )

    def search(self, name: str | None = None, **settings: Any) -> Search:
        """A search with this model's own settings, and `settings` other than None on top of them."""
        name = name or self.config.search
        if name not in SEARCHES:
            raise BleuprintError(unknown("search", name, SEARCHES))
        given = {key: value for key, value in settings.items() if value is not None}
        search = SEARCHES[name].parse(self.config.searches.get(name, {}) | given)
        if isinstance(search, Mbr):
            inner = self.config.searches.get(search.candidates, {}) | search.candidate_settings
            return search.replace(candidate_settings=inner)
        return search

    def masked(self, example: Example) -> Example:
        return masked(example, self.config.rewriting)

    def within_positions(self, cleaning: Cleaning) -> Cleaning:
        """`cleaning` with a limit on length that the network can read."""
        if self.checkpoint.positions is None:
            return cleaning
        room = self.checkpoint.positions - len(self.encode([""])[0])
        return cleaning.replace(max_length=min(cleaning.max_length, room))

    def corpus(self, examples: Sequence[Example], cleaning: Cleaning, report: ReadReport) -> Corpus:
        """Examples that are already `masked`, tokenized in memory."""
        return Corpus.of(
            tokenize(examples, self.checkpoint.tokenizer, self.within_positions(cleaning), report)
        )

    def encode(self, texts: Sequence[str]) -> list[Any]:
        """Each source as a row for `Source.of`."""
        return self.checkpoint.tokenizer.encode_sources(
            [self.config.rewriting.rewrite(text) for text in texts]
        )

    def batches(
        self, sources: Sequence[Any], size: int = Search.batch_size
    ) -> Iterator[tuple[list[int], Source]]:
        """Sources of like length together, each batch with its places in `sources`."""
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        while order:
            rows = max(1, min(size, size * _TOKENS_PER_ROW // len(sources[order[0]])))
            places, order = order[:rows], order[rows:]
            yield places, Source.of(sources[place] for place in places).to(self.device)

    def outcomes(
        self, sources: Sequence[Any], search: Search, batch_size: int | None = None
    ) -> list[Outcome]:
        if not sources:
            return []
        network, context = self.searched, self.context
        found: dict[int, Outcome] = {}
        with torch.inference_mode():
            for places, source in self.batches(sources, batch_size or search.batch_size):
                found.update(zip(places, search(network, source, context), strict=True))
        return [found[place] for place in range(len(sources))]


def masked(example: Example, rewriting: Rewriting) -> Example:
    """An example as a network sees it: with stand-ins for its placeholders, and rewritten."""
    if isinstance(example.source, Photo):
        return rewriting.rewritten(example)
    mask = Masked.of(example.source)
    return rewriting.rewritten(Example(mask.text, tuple(map(mask.mask_target, example.targets))))


def check_replaceable(folder: Path) -> None:
    if folder.exists() and not ModelConfig.is_in(folder) and (folder.is_file() or any(folder.iterdir())):
        raise InputError(folder, "holds other files; choose a new or empty folder")
