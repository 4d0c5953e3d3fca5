"""Letting other work run between the steps of a search."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any, cast

from torch import Tensor

from bleuprint.interface import Model, Source, State
from bleuprint.models.network import Network
from bleuprint.models.packing import Packer
from bleuprint.translation.translator import Translator


def pausing(translator: Translator, pause: Callable[[], None]) -> Translator:
    """A twin that calls `pause` before it tokenizes and before each step. Another translation may run then."""

    class PausingTranslator(Translator):
        def encode(self, sources: Sequence[str]) -> list[list[int]]:
            pause()  # splitting a document tokenizes each of its sentences
            return super().encode(sources)

    parts = {field.name: getattr(translator, field.name) for field in fields(translator)}
    parts["packer"] = _PausingPacker(translator.packer, pause)
    return PausingTranslator(**parts)


class _PausingPacker(Packer):
    def __init__(self, packer: Packer, pause: Callable[[], None]) -> None:
        super().__init__(packer.precision)
        self._pause = pause

    def __call__(self, network: Network) -> Model:
        return cast(Model, _PausingModel(super().__call__(network), self._pause))


class _PausingModel:
    def __init__(self, model: Model, pause: Callable[[], None]) -> None:
        self._model, self._pause = model, pause

    def start(self, source: Source) -> State:
        self._pause()
        return self._model.start(source)

    def extend(
        self, state: Any, inputs: Tensor, parents: Tensor | None = None, live: Tensor | None = None
    ) -> Tensor:
        self._pause()
        return self._model.extend(state, inputs, parents, live)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)
