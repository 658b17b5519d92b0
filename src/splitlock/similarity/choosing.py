"""Choosing what to search in a scanned dataset: what an option names, or else all its text and images."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.phrases import counted
from splitlock.rows import Mask
from splitlock.similarity.contents import Content, Images, SampleFiles, Texts, holds_images, stored_vectors
from splitlock.similarity.text_fields import TextField, read_text_fields
from splitlock.similarity.text_leaves import lies_in

# Past these sizes a search takes minutes or gigabytes, so it runs only when it is asked for.
MOST_TEXTS = 1_000_000
MOST_TEXT_BYTES = 250_000_000
MOST_IMAGES = 100_000


@dataclass
class Chosen:
    contents: list[Content] = field(default_factory=list)
    fields: list[TextField] = field(default_factory=list)
    """Every field of text, also those that are not searched."""
    too_large: list[str] = field(default_factory=list)
    """What was passed over for its size, in words."""
    lacks_pillow: bool = False


def _add_images(chosen: Chosen, images: Images, is_asked: bool) -> None:
    if not is_asked and find_spec("PIL") is None:
        chosen.lacks_pillow = True
    elif not is_asked and len(images.rows) > MOST_IMAGES:
        chosen.too_large.append(f"{counted(len(images.rows), 'image')} are more than the {MOST_IMAGES:,}")
    else:
        chosen.contents.append(images)


def _add_files(chosen: Chosen, scan: Scan, files: SampleFiles, is_asked: bool) -> None:
    if images := files.images():
        _add_images(chosen, images, is_asked)
    elif files.are_texts:
        source = scan.dataset.source
        size = sum(file.size for file in (source.named_files.files if files.names else source.files))
        if is_asked or (len(files.rows) <= MOST_TEXTS and size <= MOST_TEXT_BYTES):
            chosen.contents.append(files.texts())
        else:
            chosen.too_large.append(_too_much_text())


def _too_much_text() -> str:
    return f"There is more text than the {MOST_TEXTS:,} texts or {MOST_TEXT_BYTES // 10**6:,} MB"


def choose_contents(
    scan: Scan,
    samples: Mask,
    wanted: Sequence[str] = (),
    ignored: Collection[str] = (),
    is_asked: bool = True,
    joins: bool = False,
) -> Chosen:
    """Return what can be searched in the `wanted` columns, or else in all but the `ignored` ones.

    `samples` is false for the files that only annotate another. Unless the search `is_asked` for, the limits on size
    apply, and images are passed over where Pillow is absent. With `joins`, the `wanted` columns of a row are one text.
    """
    dataset, chosen = scan.dataset, Chosen()
    kinds = {name: column.kind for name, column in scan.columns.items()}
    of_files = {name: file.path for file in dataset.file_columns for name in (file.path, file.content)}
    paths = [of_files[name] for name in wanted if name in of_files] if wanted else list(of_files.values())[:1]
    for path in dict.fromkeys(paths):
        _add_files(chosen, scan, SampleFiles.of(dataset, path, samples), is_asked)

    texts, pictured = [], []
    for name in wanted or [name for name in kinds if kinds[name] in ("binary", "nested") and name not in ignored]:
        if name in of_files:
            continue
        if holds_images(dataset, name):
            pictured.append(name)
        elif (len(wanted) == 1 or (wanted and not joins)) and (vectors := stored_vectors(dataset, name, scan.rows)):
            chosen.contents.append(vectors)
        elif wanted:
            texts.append(name)
    if pictured:
        _add_images(chosen, Images(pictured, np.tile(np.arange(scan.rows), len(pictured)), dataset), is_asked)
    # Where a row is a file, its other columns only describe it.
    is_table = not any(reader.row_file for reader in dataset.readers)
    if texts or (is_table and not wanted):
        limits: tuple[float, float] = (math.inf, math.inf) if is_asked else (MOST_TEXTS, MOST_TEXT_BYTES)
        chosen.fields = read_text_fields(dataset, kinds, texts, {*ignored, *of_files}, *limits, joins=joins)
    prose = [one for one in chosen.fields if one.is_prose]
    if any(one.texts is None for one in prose):
        chosen.too_large.append(_too_much_text())
    elif prose:
        found = Texts.of_fields(prose)
        asked = [name for name in texts if any(lies_in(own, [name]) for own in found.names)]
        chosen.contents.append(found if joins or not asked else replace(found, names=asked))
    return chosen
