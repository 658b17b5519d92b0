"""Recognising COCO annotations, and finding the folder of their images."""

import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path

from splitlock.dataset.formats import COCO
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.files import File, shown
from splitlock.dataset.sources.layout import extension_of, in_natural_order
from splitlock.dataset.sources.named_files import ELSEWHERE
from splitlock.errors import DataError

_USUAL_NAME = re.compile(r"(^|/)_annotations\.coco\.json$|^annotations/instances_[^/]*\.json$")


def _is_coco(file: File) -> bool:
    with file.open() as stream:
        start = stream.read(4096).removeprefix(BOM_UTF8)
        if not start.lstrip().startswith(b"{") or re.search(rb"\}\s*\n\{", start):
            return False
        text = start + stream.read()
    if b'"file_name"' not in text:
        return False
    try:
        # Only the keys at the top matter here, so nothing below them is kept.
        keys = json.loads(text, object_pairs_hook=lambda pairs: {key for key, value in pairs if type(value) is list})
    except (ValueError, RecursionError):
        return False
    return "images" in keys and bool(keys & {"annotations", "categories"})


def coco_files(location: str, files: list[File], options: ReadOptions) -> list[File] | None:
    """The annotation files among those found at `location`. None if the data is not COCO."""
    is_asked = options.format == COCO.name
    if not is_asked and (options.format or options.records or options.files):
        return None
    if not files[0].name:
        # With --no-images, a broken file gets the error that says where it is broken.
        is_json = extension_of(files[0]) == ".json"
        return files if is_asked or (is_json and (options.images is False or _is_coco(files[0]))) else None
    documents = [file for file in files if file.name.lower().endswith(".json")]
    usual = [file for file in documents if _USUAL_NAME.search(file.name)]
    if is_asked and not documents:
        raise DataError(f"{shown(location)} holds no JSON file of COCO annotations. Name that file.")
    if is_asked or (usual and all(map(_is_coco, usual))):
        return in_natural_order(usual or documents)
    return None


def image_folder(file: File, names: Sequence[str]) -> str | None:
    """Of the usual places for an annotation file's images, the first that has the most of some of them."""
    here = Path(file.location).parent
    stem = Path(file.location).name.partition(".")[0]
    parts = dict.fromkeys(["", stem.rpartition("_")[2], stem])
    places = [base / below / part for base in (here, here.parent) for below in ("", "images", "data") for part in parts]
    sample = [name for name in names[:: 1 + len(names) // 16] if not ELSEWHERE.search(name)]
    counts = [sum(os.path.isfile(place / name.replace("\\", "/")) for name in sample) for place in places]  # noqa: PTH113
    return f"{places[counts.index(max(counts))]}{os.sep}" if any(counts) else None
