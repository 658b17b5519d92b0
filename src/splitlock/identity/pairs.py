"""Files that are one sample, such as an image and its annotation, or one picture in two encodings."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from splitlock.dataset.canonical import buffers
from splitlock.dataset.sources.descriptions import DESCRIPTION
from splitlock.rows import Array, Mask

_MEDIA = "png|jpe?g|tiff?|bmp|webp|gif|avif|heic|dcm|nii|nrrd|mh[ad]|wav|mp3|flac|ogg|mp4|avi|mov"
_SAMPLE_ROLES = "images?|imgs?|jpegimages|pngimages|audios?|wavs?|videos?|volumes?"
_ANNOTATION_ROLES = (
    "labels?|masks?|annotations?|annots?|anns?|segs?|segmentations?|segmentationclass|segmentationobject|"
    "gts?|ground_?truths?|captions?|transcripts?"
)
_ROLE = rf"(?:{_SAMPLE_ROLES}|(?P<annotation>{_ANNOTATION_ROLES}))"
# A role may stand alone, or with other words, as in train_masks and nnU-Net's labelsTr.
_ROLE_FOLDER = re.compile(rf"(?P<before>.*?[_ -])??{_ROLE}(?P<after>t[rs]|[_ -].*)?", re.I)
_ROLE_LAST = re.compile(rf"(?:(?P<sample>.+)[_.-])?{_ROLE}", re.I)
_ROLE_FIRST = re.compile(rf"{_ROLE}[_.-]?(?P<sample>[0-9].*)", re.I)
_COMPRESSED = "gz|zst|bz2|xz"
# An extension starts with a letter, so the last number of a DICOM id is none. a.png.json is named after a.png.
_FILE_NAME = re.compile(
    rf"(?P<stem>.+?)(?:(?:\.(?:{_MEDIA}|ome|aux)){{0,3}}?\.(?P<extension>(?!(?:{_COMPRESSED})$)[a-z][a-z0-9]{{0,7}}))?"
    rf"(?:\.(?:{_COMPRESSED}))?",
    re.I | re.S,
)
_CHANNEL = re.compile(r"(?<=[0-9])_00[0-9]{2}$")

# Of the files of one sample, those of the lowest rank are the sample itself, and the others annotate it.
_MEDIA_RANK, _UNKNOWN_RANK, _PREFIXED_RANK, _TEXT_RANK, _RECORD_RANK, _NAMED_RANK = range(6)
_RECORD_EXTENSIONS = {"json", "xml", "yaml", "yml", "csv", "tsv", "ann", "lab", "cls", "textgrid", "geojson", "pts"}


@lru_cache(maxsize=4096)
def _without_roles(folder: str) -> tuple[str, bool]:
    """A folder without the words that name a role, and whether the last of them names annotations."""
    kept, is_annotation = [], False
    for name in folder.split("/"):
        if role := _ROLE_FOLDER.fullmatch(name):
            name = "_".join(filter(None, (role["before"], role["after"]))).strip("_ -")
            is_annotation = bool(role["annotation"])
        kept.append(name)
    return "/".join(filter(None, kept)), is_annotation


def _rank_of(extension: str) -> int:
    if re.fullmatch(_MEDIA, extension):
        return _MEDIA_RANK
    return _RECORD_RANK if extension in _RECORD_EXTENSIONS else _TEXT_RANK if extension == "txt" else _UNKNOWN_RANK


def _parsed_name(name: str) -> tuple[str, int]:
    """A file's stem, and the rank of its extension."""
    parts = _FILE_NAME.fullmatch(name)
    return (parts["stem"], _rank_of((parts["extension"] or "").lower())) if parts else (name, _UNKNOWN_RANK)


@lru_cache(maxsize=4096)
def _parsed_ending(ending: str) -> tuple[str, int]:
    """The same for a name from its first dot on. Most files share that, so the slow pattern runs seldom."""
    stem, rank = _parsed_name(f"x{ending}")
    return stem[1:], rank


def _parsed(path: str) -> tuple[str, str, int]:
    """The name of a file's sample, its folder and its rank."""
    folder, _, name = path.rpartition("/")
    start, dot, ending = name.partition(".")
    rest, rank = _parsed_ending(dot + ending) if start else _parsed_name(name)
    stem = start + rest
    place, is_annotation = _without_roles(folder)
    # Most stems end in a number, which no role does, and that is much quicker to see.
    if stem[-1:].isalpha() and (role := _ROLE_LAST.fullmatch(stem)):
        stem, is_annotation = role["sample"] or stem, is_annotation or bool(role["annotation"])
    elif folder.endswith(("imagesTr", "imagesTs")):
        stem = _CHANNEL.sub("", stem)
    if role := _ROLE_FIRST.fullmatch(stem):
        # Without an image_1.jpg beside it, mask_1.jpg may be a sample of the class mask.
        stem, rank = role["sample"], max(rank, _PREFIXED_RANK) if role["annotation"] else rank
    return f"{place}/{stem}", folder, rank + _NAMED_RANK * is_annotation


def _codes(texts: Sequence[str]) -> Array:
    return buffers.to_numpy(buffers.strings(texts).dictionary_encode().indices, np.int32)


class Samples:
    """Which sample each of some files belongs to."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = paths
        names, self._folders, ranks = zip(*map(_parsed, paths), strict=True) if paths else [()] * 3
        self.names: Sequence[str] = names
        """A name for each path, which the files of one sample share. It depends on that path alone.

        Ledgers hold hashes of these names, and draws go by them, so a released name never changes.
        """
        self._ranks = np.array(ranks, np.int8)

    @cached_property
    def codes(self) -> Array:
        """A number for each name."""
        return _codes(self.names)

    @cached_property
    def is_sample(self) -> Mask:
        """False for the files that annotate another file or describe the dataset.

        A name alone makes no annotation: `mask/1.jpg` is a sample unless there is an image that it belongs to.
        """
        ranks, folders = self._ranks, _codes(self._folders)
        is_data = ~buffers.matches(buffers.strings(self.paths), f"(?is:(?:.*/)?(?:{DESCRIPTION}))")
        lowest, has_media = np.full(len(ranks), 2 * _NAMED_RANK, np.int8), np.zeros(len(ranks), bool)
        np.minimum.at(lowest, self.codes[is_data], ranks[is_data])
        has_media[folders[ranks == _MEDIA_RANK]] = True
        found: Mask = is_data & (ranks == lowest[self.codes]) & ((ranks < _TEXT_RANK) | ~has_media[folders])
        return found
