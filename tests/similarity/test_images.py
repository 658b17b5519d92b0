"""Images, from files that the tests draw, and the search of hashes against brute force."""

import io
import struct
import zlib
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from splitlock.similarity import images
from splitlock.similarity.decoding import UndecodableError, thumbnail
from splitlock.similarity.images import ImageHashes, similar_images


def scene(seed):
    """A picture with detail at every scale, as a photograph has."""
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", (4, 3))
    for step, width in enumerate((8, 20, 40, 200)):
        noise = Image.fromarray(rng.integers(0, 220, (width * 3 // 4, width, 3), np.uint8))
        image = Image.blend(image.resize(noise.size), noise, 0.5**step)
    return image


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def pairs_of(matches):
    return {(left, right): score for batch in matches.pairs() for left, right, score in zip(*batch, strict=True)}


def claimed_png(width, height):
    """A tiny PNG whose header claims another size."""
    data = saved(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def test_changed_copies_are_found_and_other_pictures_are_not():
    files = []
    for image in map(scene, range(30)):
        changed = [image.resize((100, 75)), ImageEnhance.Brightness(image).enhance(1.2), ImageOps.mirror(image)]
        files += [saved(image), saved(image, "JPEG", quality=25), *(saved(one, "JPEG") for one in changed)]
    matches = similar_images(files)
    assert pairs_of(matches).keys() >= {(row - row % 5, row) for row in range(len(files)) if row % 5}
    assert matches.groups().tolist() == [row // 5 for row in range(len(files))]


def test_every_way_of_storing_a_picture_looks_the_same(tmp_path):
    image = scene(0)
    grey = np.asarray(image.convert("L"))
    floats = grey / np.float32(255)
    floats[0, 0] = np.nan
    image.save(tmp_path / "scene.bmp")
    files = [
        tmp_path / "scene.bmp",
        str(tmp_path / "scene.bmp"),
        saved(image.quantize(), "GIF"),
        saved(image.convert("RGBA"), "WEBP"),
        saved(image.convert("LA")),
        saved(image.convert("CMYK"), "JPEG"),
        saved(image, "JPEG", progressive=True),
        saved(Image.fromarray(grey.astype(np.uint16) * 257)),
        saved(Image.fromarray(grey.astype(np.uint16) * 9 + 1000), "TIFF"),
        saved(Image.fromarray(floats), "TIFF"),
    ]
    matches = similar_images(files)
    assert matches.unreadable == {}
    assert len(pairs_of(matches)) == 45
    assert all(Image.open(io.BytesIO(thumbnail(file))).size == (160, 120) for file in files)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_as_its_exif_says(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    tagged = saved(scene(1), format, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(tagged)))
    assert (0, 1) in pairs_of(similar_images([tagged, saved(upright)]))
    small = Image.open(io.BytesIO(thumbnail(tagged, 40)))
    assert small.size == ((30, 40) if orientation > 4 else (40, 30))
    assert np.abs(np.asarray(small.convert("L"), int) - np.asarray(upright.resize(small.size).convert("L"))).mean() < 6
    assert not small.getexif()


def test_what_lies_under_transparent_pixels_is_not_seen():
    shapes = [scene(seed).convert("L").point(lambda value: 255 * (value > 110)) for seed in (2, 3)]

    def drawing(shape, ink, hidden):
        image = Image.composite(Image.new("RGB", shape.size, ink), hidden, shape)
        image.putalpha(shape)
        return saved(image)

    files = [drawing(shape, ink, scene(seed)) for ink in ("black", "white") for shape in shapes for seed in (4, 5)]
    assert similar_images(files).groups().tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_flat_images_link_nothing():
    noise = np.random.default_rng(0).integers(250, 256, (200, 200), np.uint8)
    flat = [Image.new("L", (50, 50), level) for level in (0, 0, 128, 255)]
    flat += [Image.new("RGBA", (9, 9)), Image.new("I;16", (9, 9), 500), Image.fromarray(noise), Image.new("L", (1, 1))]
    matches = similar_images([*map(saved, flat), None])
    assert pairs_of(matches) == {}
    assert matches.blank.all()


def test_each_file_that_cannot_be_decoded_is_returned_with_its_reason(tmp_path, recwarn):
    good = saved(scene(6), "JPEG")
    bad = {
        "known image format": b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n",
        "not in a known": b"",
        "truncated": good[: len(good) // 2],
        "No such file": tmp_path / "absent.jpg",
        "too many pixels": claimed_png(10_000, 10_000),
        "decode safely": claimed_png(100_000, 100_000),
    }
    matches = similar_images([good] * 40 + list(bad.values()))
    assert list(matches.unreadable) == list(range(40, 46))
    assert not matches.blank.any()
    assert matches.groups().tolist() == [0] * 40 + [1, 2, 3, 4, 5, 6]
    for (words, source), reason in zip(bad.items(), matches.unreadable.values(), strict=True):
        assert words in reason
        with pytest.raises(UndecodableError, match=words):
            thumbnail(source)
    assert not recwarn.list


def test_no_images_give_no_pairs():
    assert pairs_of(similar_images([])) == {}


def close_hashes(count):
    """Hashes in pairs that are 0 to 13 bits apart. All have the same detail, which mirroring does not change."""
    rng = np.random.default_rng(count)
    hashes = rng.integers(0, 2**64, (count, 2), np.uint64)
    for row in range(1, count, 2):
        flipped = sum(1 << int(bit) for bit in rng.choice(64, rng.integers(14), replace=False))
        hashes[row, rng.integers(2)] = hashes[row - 1, rng.integers(2)] ^ np.uint64(flipped)
    detail = np.zeros((count, 192), np.int8)
    detail[:, 0] = 127
    return ImageHashes(hashes, detail, np.ones(count, bool), {})


@pytest.mark.parametrize("count", [40, 2000])
@pytest.mark.parametrize(("threshold", "bits"), [("0.7", 12), ("0.8", 8), ("0.89", 4), ("1", 0)])
def test_the_search_of_hashes_misses_nothing(count, threshold, bits):
    hashed = close_hashes(count)
    apart = np.min([np.bitwise_count(one[:, None] ^ other) for one in hashed.hashes.T for other in hashed.hashes.T], 0)
    expected = {pair: (40 - apart[pair]) / 40 for pair in zip(*np.nonzero(np.triu(apart <= bits, 1)), strict=True)}
    assert pairs_of(similar_images(hashed, Fraction(threshold))) == expected


def test_hashes_that_are_close_by_chance_fail_the_second_check():
    hashed = close_hashes(400)
    hashed.detail[2:] = np.random.default_rng(0).integers(-127, 128, (398, 192))
    hashed.hashes[1] = hashed.hashes[0]
    assert pairs_of(similar_images(hashed)).keys() == {(0, 1)}


def test_the_frames_of_a_still_video_meet_a_reported_bound_and_stay_one_group(monkeypatch):
    for bound in ("BASE_LOOKS", "LOOKS_PER_IMAGE", "BASE_PAIRS", "PAIRS_PER_IMAGE"):
        monkeypatch.setattr(images, bound, getattr(images, bound) * 0.005)
    hashed = close_hashes(600)
    hashed.hashes[:] = np.arange(600)[:, None] % 251
    hashed.detail[:, 2] = np.arange(600) // 251
    matches = similar_images(hashed)
    assert matches.crowded.any()
    assert len(matches.links.left) < 11_000
    assert not matches.groups().any()
