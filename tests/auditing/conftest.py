import io

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def sentences():
    """Unrelated sentences."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), rng.integers(3, 8))) for _ in range(3000)]
    return [" ".join(rng.choice(words, 14)).capitalize() + "." for _ in range(600)]


@pytest.fixture
def photo():
    """Makes a JPEG with detail at every scale. The same seed gives the same picture."""

    def jpeg(seed, width=160):
        rng = np.random.default_rng(seed)
        image = Image.new("RGB", (4, 3))
        for step, side in enumerate((8, 20, 40, 160)):
            noise = Image.fromarray(rng.integers(0, 220, (side * 3 // 4, side, 3), np.uint8))
            image = Image.blend(image.resize(noise.size), noise, 0.5**step)
        image.resize((width, width * 3 // 4)).save(file := io.BytesIO(), "JPEG")
        return file.getvalue()

    return jpeg
