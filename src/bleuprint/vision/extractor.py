"""From photos to their features, through a frozen encoder and its cache."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import torch

from bleuprint.chunks import in_chunks
from bleuprint.errors import InputError
from bleuprint.models.captioner import CaptionerSettings
from bleuprint.vision.cache import FeatureCache, Features
from bleuprint.vision.decoding import identified, pixels
from bleuprint.vision.encoder import ARCHITECTURES, ImageEncoder

_BATCH_SIZES = {"cpu": 4}  # what fits a processor's cache
_ACCELERATOR_BATCH_SIZE = 64


@dataclass
class FeatureExtractor:
    """An encoder by its name. It is loaded only for a photo that the cache lacks."""

    settings: CaptionerSettings
    digest: str
    """Of the encoder's weights."""
    width: int
    _encoder: ImageEncoder | None = field(default=None, repr=False)

    @classmethod
    def open(cls, settings: CaptionerSettings) -> Self:
        if Path(settings.encoder).is_dir():
            settings = settings.replace(encoder=str(Path(settings.encoder).resolve()))
        encoder = _load(settings)
        return cls(settings, encoder.digest(), encoder.width, encoder)

    def features(
        self, paths: Sequence[str], device: torch.device, remember: Callable[[int, int], None] | None = None
    ) -> list[Features]:
        """With `remember`, new features go into the cache, and it is told how many of how many are done."""
        name = f"{self.digest}-{self.settings.side}-{self.settings.grid}"
        cache = FeatureCache(name, (self.settings.regions, self.width))
        known, photos = cache.read(), [identified(path) for path in paths]
        new = list({photo.digest: photo for photo in photos if photo.digest not in known}.values())
        size = _BATCH_SIZES.get(device.type, _ACCELERATOR_BATCH_SIZE)
        # Pillow warns of photos that are large, or whose metadata is odd. Both are dealt with.
        with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(torch.get_num_threads()) as pool:
            for number, chunk in enumerate(in_chunks(new, size)):
                squares = np.stack(list(pool.map(lambda photo: pixels(photo, self.settings.side), chunk)))
                features = (
                    self._loaded().to(device)(torch.from_numpy(squares).to(device)).half().cpu().numpy()
                )
                digests = [photo.digest for photo in chunk]
                if remember is None:
                    known.update(zip(digests, features, strict=True))
                else:
                    cache.add(digests, features)
                    remember(number * size + len(chunk), len(new))
        if new and remember is not None:
            known = cache.read()
        return [known[photo.digest] for photo in photos]

    def _loaded(self) -> ImageEncoder:
        if self._encoder is None:
            encoder = _load(self.settings)
            if encoder.digest() != self.digest:
                cause = "its weights are not those that this captioner was trained with"
                raise InputError(self.settings.encoder, cause)
            self._encoder = encoder
        return self._encoder


def _load(settings: CaptionerSettings) -> ImageEncoder:
    import transformers  # it takes seconds, which cached photos can do without

    from bleuprint.hub import fetching, quiet_transformers, read_weights

    name = settings.encoder
    with quiet_transformers(), fetching(name):
        kind = transformers.PreTrainedConfig.get_config_dict(name)[0].get("model_type")
        if kind not in ARCHITECTURES:
            raise InputError(
                name, f"the architecture is {kind}; supported for photos are {', '.join(ARCHITECTURES)}"
            )
        options = {"add_pooling_layer": False} if kind == "vit" else {}
        model = read_weights(transformers.AutoModel, name, **options)
        colours = transformers.ImageProcessingMixin.get_image_processor_dict(name)[0]
        return ImageEncoder(model, colours["image_mean"], colours["image_std"], settings.grid)
