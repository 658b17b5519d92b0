"""Decoding image files at a small size, as a viewer would show them."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from splitlock.errors import DataError, import_extra
from splitlock.phrases import printable
from splitlock.rows import Array

Source = str | os.PathLike[str] | bytes
"""A path to an image file, or the file's bytes."""
Image = Any

MAX_PIXELS = 90_000_000
"""The most pixels that are decoded. A JPEG may have more, as it is decoded at a smaller size."""

# Pillow reads other formats too, but some of those start a program, such as Ghostscript.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "PPM", "JPEG2000", "AVIF")
_ORIENTATION_TAG = 0x0112
_UPRIGHT = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}
_TOO_LARGE = "it has too many pixels to decode safely"


class UndecodableError(DataError):
    """An image cannot be decoded. The message is the reason alone, for the caller to put after the file's name."""


@cache
def _pillow() -> Any:
    module = import_extra("PIL.Image", "images", "Comparing images")
    module.init()
    return module


@contextmanager
def decoding() -> Iterator[None]:
    """Load Pillow, and silence its warnings about metadata and sizes. Enter this before any thread decodes."""
    _pillow()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield


@contextmanager
def _opened(source: Source) -> Iterator[Image]:
    pillow = _pillow()
    formats = [name for name in _FORMATS if name in pillow.OPEN]
    try:
        with pillow.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=formats) as image:
            yield image
    except UndecodableError:
        raise
    except pillow.DecompressionBombError:
        raise UndecodableError(_TOO_LARGE) from None
    except pillow.UnidentifiedImageError:
        raise UndecodableError("it is not in a known image format") from None
    except Exception as error:
        # Pillow's decoders raise many kinds of error for a damaged file.
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise UndecodableError(printable(reason)) from None


def _eight_bit(image: Image, mode: str) -> Image:
    """Convert to the mode "L" or "RGB" without losing what can be seen."""
    pillow = _pillow()
    if image.mode == "F" or image.mode.startswith("I"):
        # Pillow would clip at 255. Scans use any part of their range, so the part in use is stretched to 8 bits.
        values = np.array(image, np.float32)
        finite = np.isfinite(values)
        values[~finite] = values.min(where=finite, initial=np.finfo(np.float32).max)
        values -= values.min()
        values *= 255 / (values.max() or 1)
        image = pillow.fromarray(np.rint(values, out=values).astype(np.uint8))
    elif image.mode == "LAB":
        image = image.getchannel("L")
    elif image.has_transparency_data:
        layer = image.convert("RGBA")
        # A white drawing would vanish on white, so it goes on black.
        for background in ("white", "black"):
            image = pillow.new("RGB", layer.size, background)
            image.paste(layer, mask=layer)
            if image.convert("L").getextrema()[0] < 255:
                break
    return image if image.mode == mode else image.convert(mode)


def _shrunk(image: Image, mode: str, size: tuple[int, int]) -> Image:
    pillow = _pillow()
    # A JPEG can be decoded at as little as an eighth of its size, which skips most of the work.
    drafted = image.draft(mode, (size[0] * 3 // 2, size[1] * 3 // 2))
    if image.width * image.height > MAX_PIXELS:
        raise UndecodableError(_TOO_LARGE)
    image.load()
    box = drafted[1] if drafted else None
    small = _eight_bit(image, mode).resize(size, pillow.Resampling.BICUBIC, box, reducing_gap=3)
    turn = _UPRIGHT.get(image.getexif().get(_ORIENTATION_TAG))
    return small.transpose(pillow.Transpose[turn]) if turn else small


def grey_square(source: Source, side: int) -> Array:
    """Return an image, or the first frame of an animation, squeezed into a square of grey bytes."""
    with _opened(source) as image:
        return np.frombuffer(_shrunk(image, "L", (side, side)).tobytes(), np.uint8).reshape(side, side)


def thumbnail(source: Source, side: int = 160) -> bytes:
    """Return a JPEG of an image that fits in `side` pixels and has no metadata, or raise `UndecodableError`."""
    with decoding(), _opened(source) as image:
        if image.format not in ("JPEG", "MPO") and image.width * image.height <= MAX_PIXELS:
            # Loading turns a TIFF upright, which may change its size.
            image.load()
        scale = min(1, side / max(image.size))
        small = _shrunk(image, "RGB", (max(1, round(image.width * scale)), max(1, round(image.height * scale))))
        small.info.clear()
        small.save(saved := io.BytesIO(), "JPEG", quality=80)
        return saved.getvalue()
