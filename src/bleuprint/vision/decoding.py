"""Photos as a person sees them: upright, in sRGB, on white, and whole."""

import hashlib
import io
import struct
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from bleuprint.errors import InputError

MOST_PIXELS = 120_000_000

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")  # Pillow would hand EPS to Ghostscript
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, struct.error)


class Photo(str):
    """A photo's path, with the digest of its content: a copy is the same photo, and an edit another."""

    digest: bytes

    def __new__(cls, path: str, digest: bytes = b"") -> Self:
        photo = super().__new__(cls, path)
        photo.digest = digest
        return photo


def identified(path: str) -> Photo:
    if isinstance(path, Photo):
        return path
    try:
        with Path(path).open("rb") as file:
            return Photo(path, hashlib.file_digest(file, "sha256").digest()[:16])
    except FileNotFoundError:
        raise InputError(path, "no such photo") from None
    except (OSError, ValueError) as error:
        raise InputError(path, str(getattr(error, "strerror", error)).lower()) from None


def pixels(path: str, side: int) -> NDArray[np.uint8]:
    """[side, side, 3]. The photo is squeezed into the square, since cropping would hide its ends."""
    return np.asarray(_decoded(path, side).resize((side, side), Image.Resampling.BICUBIC))


def thumbnail(path: str, side: int = 320) -> bytes | None:
    """A small JPEG, or None if the photo can no longer be read."""
    try:
        photo, file = _decoded(path, side), io.BytesIO()
    except InputError:
        return None
    photo.thumbnail((side, side))
    photo.save(file, "JPEG", quality=80)
    return file.getvalue()


def inspect(paths: Sequence[str]) -> list[Photo | InputError]:
    """Decode each photo once. One that cannot be used gives the error that says why."""
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor() as pool:
        return list(pool.map(_photo_or_fault, paths))


def _decoded(path: str, side: int) -> Image.Image:
    """With at least the detail that a copy of this `side` needs."""
    with _opened(path) as photo:
        photo.draft(None, (2 * side, 2 * side))  # a JPEG can be decoded at a fraction of its size
        return _in_srgb(ImageOps.exif_transpose(photo))


def _photo_or_fault(path: str) -> Photo | InputError:
    try:
        photo = identified(path)
        _decoded(photo, 8)
    except InputError as fault:
        return fault
    return photo


@contextmanager
def _opened(path: str) -> Iterator[Image.Image]:
    too_large = InputError(path, f"this photo has over {MOST_PIXELS:,} pixels; shrink it")
    try:
        with Image.open(path, formats=_FORMATS) as photo:
            if photo.width * photo.height > MOST_PIXELS:
                raise too_large
            yield photo
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError(path, f"this is not a photo in one of {', '.join(_FORMATS)}") from None
    except _DAMAGE as error:
        raise InputError(path, f"this photo is damaged or cut short: {error}") from None


def _in_srgb(photo: Image.Image) -> Image.Image:
    profile = photo.info.get("icc_profile")
    if photo.mode.startswith(("I", "F")):  # Pillow would clip these at 255, which turns them white
        values = np.asarray(photo, dtype=np.float32)
        white = 1 if photo.mode == "F" else 65535
        photo = Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if photo.has_transparency_data:
        layer = photo.convert("RGBA")
        photo = Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer).convert("RGB")
    if profile:
        with suppress(ImageCms.PyCMSError):  # viewers pass over a profile that does not fit, too
            srgb = ImageCms.createProfile("sRGB")
            photo = ImageCms.profileToProfile(photo, io.BytesIO(profile), srgb, outputMode="RGB") or photo
    return photo.convert("RGB")
