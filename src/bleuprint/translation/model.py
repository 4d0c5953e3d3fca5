"""What `bleuprint.load` returns."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from bleuprint.data.tasks import CAPTIONING, TRANSLATION
from bleuprint.errors import BleuprintError
from bleuprint.glossary.files import Glossaries
from bleuprint.search import Search
from bleuprint.search.constraints import SourceGuide
from bleuprint.search.terms import ScoreTerm
from bleuprint.tokenization.tokenizer import Tokenizer
from bleuprint.translation.generator import Generator
from bleuprint.translation.request import Segment
from bleuprint.translation.search_settings import SearchSettings
from bleuprint.translation.translation import Translation

PhotoPaths = Iterable[str | os.PathLike[str]]


class Model:
    """A model that translates texts or captions photos. Threads may share it."""

    def __init__(self, generator: Generator) -> None:
        self._generator = generator

    def translate(
        self,
        texts: Iterable[str],
        *,
        search: str | Search | None = None,
        batch_size: int | None = None,
        glossary: Glossaries | None = None,
        contexts: Iterable[str | None] | None = None,
        guides: Sequence[SourceGuide[Any]] = (),
        terms: Mapping[str, ScoreTerm] | None = None,
        **settings: Unpack[SearchSettings],
    ) -> list[str]:
        """One translation for each of `texts`.

        Args:
            search: "greedy", "beam", "sqd", "sample" or "mbr", or a `Search` of your own. By default, the model's own.
            batch_size: Texts that are searched together.
            glossary: Terms for this call, on top of the model's: a file, a mapping, or a list of those.
            contexts: One for each text, to choose among the memory's translations of it.
            guides: Your own, which steer the search token by token.
            terms: Your own, by name. Each takes sources and finished outputs, and adds to their scores.
            settings: The search's, on top of the model's own.
        """
        translations = self.translations(
            texts,
            search=search,
            batch_size=batch_size,
            glossary=glossary,
            contexts=contexts,
            guides=guides,
            terms=terms,
            **settings,
        )
        return [translation.text for translation in translations]

    def translations(
        self,
        texts: Iterable[str],
        *,
        search: str | Search | None = None,
        batch_size: int | None = None,
        glossary: Glossaries | None = None,
        contexts: Iterable[str | None] | None = None,
        guides: Sequence[SourceGuide[Any]] = (),
        terms: Mapping[str, ScoreTerm] | None = None,
        **settings: Unpack[SearchSettings],
    ) -> list[Translation]:
        """As `translate`, with the `n_best` hypotheses, their scores, and what the search did."""
        self._generator.require(TRANSLATION, "translate text")
        segments = list(map(Segment.of, _as_list(texts)))
        if contexts is not None:
            given = list(contexts)
            if isinstance(contexts, str) or len(given) != len(segments):
                raise BleuprintError(f"give a list of {len(segments)} contexts, one for each text")
            segments = [Segment(one.text, context) for one, context in zip(segments, given, strict=True)]
        return self._generator.generate(
            segments, search, batch_size, glossary=glossary, guides=guides, terms=terms, **settings
        )

    def caption(
        self,
        photos: PhotoPaths,
        *,
        search: str | Search | None = None,
        batch_size: int | None = None,
        **settings: Unpack[SearchSettings],
    ) -> list[str]:
        """One caption for each of `photos`, given by their paths. The arguments are as for `translate`."""
        return [
            caption.text
            for caption in self.captions(photos, search=search, batch_size=batch_size, **settings)
        ]

    def captions(
        self,
        photos: PhotoPaths,
        *,
        search: str | Search | None = None,
        batch_size: int | None = None,
        **settings: Unpack[SearchSettings],
    ) -> list[Translation]:
        """As `caption`, with the `n_best` hypotheses, their scores, and what the search did."""
        self._generator.require(CAPTIONING, "caption photos")
        return self._generator.generate(_as_list(photos), search, batch_size, **settings)

    def log_probs(self, sources: PhotoPaths, targets: Iterable[str]) -> list[float]:
        """log p(target | source) for each pair, with the end token. Both go through the model's text steps.

        Args:
            sources: Texts, or the paths of photos.
            targets: One for each source.
        """
        given, texts = _as_list(sources), _as_list(targets)
        if len(given) != len(texts):
            raise BleuprintError(f"give one target for each source, not {len(texts)} for {len(given)}")
        return self._generator.log_probs(given, texts)

    @property
    def tokenizer(self) -> Tokenizer:
        return self._generator.tokenizer

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, in place of an earlier one."""
        self._generator.save(folder)


def _as_list(sources: Iterable[Any]) -> list[str]:
    if isinstance(sources, str | os.PathLike):
        raise BleuprintError("pass a list of texts or photos, not one string")
    return list(map(os.fspath, sources))
