"""The layout of a YOLO dataset: its data.yaml, its images, and the label file of each."""

import os
import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from splitlock.dataset.formats import YOLO
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.files import File, find_files, is_url, reading, selects, shown
from splitlock.dataset.sources.named_files import ELSEWHERE, find_named
from splitlock.errors import DataError, MissingDataError
from splitlock.phrases import flag, quoted

SPLITS = ("train", "val", "test")
VAL_ALIASES = ("validation", "valid")
_SETTINGS = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
_IMAGES = (".avif", ".bmp", ".dng", ".heic", ".heif", ".jp2", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp")
_LARGEST_SETTINGS = 4 << 20


class Sample(NamedTuple):
    image: File
    label: File | None
    split: str
    """The entries of data.yaml that list the image, joined by +."""
    below: str
    """The image's path below the folder that the entry names."""


class Layout(NamedTuple):
    settings: dict[str, Any]
    classes: dict[int, str]
    samples: list[Sample]
    descriptions: list[File]
    """data.yaml, and any lists of images or of classes."""

    @property
    def files(self) -> list[File]:
        """The images first, in the order of the rows."""
        labels = dict.fromkeys(sample.label for sample in self.samples if sample.label)
        return [*(sample.image for sample in self.samples), *labels, *self.descriptions]


def text_of(file: File) -> str:
    with file.open() as stream:
        return stream.read().decode("utf-8-sig")


def _settings(file: File) -> dict[str, Any]:
    import yaml

    with reading(file.location):
        text = text_of(file) if file.size < _LARGEST_SETTINGS else ""
        # Every value stays text, so that a class named "no" or "007" keeps its name.
        settings = yaml.load(text, yaml.BaseLoader)
    if not isinstance(settings, dict):
        return {}
    other = next(filter(None, map(settings.get, VAL_ALIASES)), None)
    return {**settings, "val": other} if other and not settings.get("val") else settings


def _classes(settings: dict[str, Any], where: str) -> dict[int, str]:
    given = settings.get("names") or {}
    pairs = [(str(number), name) for number, name in enumerate(given)] if isinstance(given, list) else given
    if isinstance(pairs, str) or not all(
        re.fullmatch("[0-9]{1,9}", key) and isinstance(name, str) for key, name in dict(pairs).items()
    ):
        raise DataError(f"'names' in {where} must be a list of class names, or map numbers to them. Mend it.")
    return {int(key): name for key, name in dict(pairs).items()}


def _entry(folder: Path, settings: dict[str, Any], entry: object) -> Path:
    """`path` is often that of the author's machine, and Roboflow writes one ../ too many."""
    base = settings.get("path") or ""
    if not isinstance(entry, str) or not isinstance(base, str) or ELSEWHERE.search(entry) or ELSEWHERE.search(base):
        raise DataError(f"The YOLO settings in {shown(str(folder))} must name local folders or lists of images.")
    entry = entry.replace("\\", "/")
    places = [folder / base / entry, folder / entry, folder / entry.removeprefix("../")]
    # A copy of a dataset must not be taken for the original that its settings still point to.
    places = sorted(map(Path, map(os.path.normpath, places)), key=lambda place: not place.is_relative_to(folder))
    if (found := next(filter(os.path.exists, places), None)) is None:
        raise MissingDataError(f"The YOLO settings in {shown(str(folder))} name {quoted(entry)}, which is not there.")
    return found


def _images(place: Path, descriptions: list[File]) -> list[File]:
    if place.is_dir():
        try:
            return [file for file in find_files(str(place), ()) if file.name.lower().endswith(_IMAGES)]
        except MissingDataError:
            return []
    descriptions += find_files(str(place), ())
    lines = filter(None, map(str.strip, text_of(descriptions[-1]).splitlines()))
    found = (file for line in lines for file in find_named(f"{place.parent}{os.sep}", line.removeprefix("./"))[1])
    return [file._replace(name=Path(file.location).name, location=os.path.normpath(file.location)) for file in found]


def _label(image: File) -> File | None:
    """In the nearest folder `labels` that stands where `images` does, or else beside the image."""
    location = "/labels/".join(image.location.replace(os.sep, "/").rsplit("/images/", 1))
    for place in dict.fromkeys([location, image.location]):
        if os.path.lexists(path := place.rpartition(".")[0] + ".txt"):
            return find_named("", path)[1][0]
    return None


def _layout(folder: Path, file: File | None, options: ReadOptions) -> Layout:
    settings, descriptions = (_settings(file), [file]) if file else ({}, [])
    classes = _classes(settings, file.shown) if file else {}
    listed: dict[str, tuple[File, dict[str, None]]] = {}
    for split in SPLITS if file else ("",):
        entries = settings.get(split) or [] if file else "."
        for entry in entries if isinstance(entries, list) else [entries]:
            try:
                place = _entry(folder, settings, entry) if entry not in ("null", "~") else None
            except MissingDataError:
                # Settings often name a test folder that was never made.
                if split != "test":
                    raise
                place = None
            for image in _images(place, descriptions) if place else ():
                listed.setdefault(image.location, (image, {}))[1][split] = None
    if not file and (
        path := next((p for p in (folder / "classes.txt", folder / "labels/classes.txt") if p.is_file()), None)
    ):
        descriptions += find_files(str(path), ())
        classes = dict(enumerate(filter(None, map(str.strip, text_of(descriptions[-1]).splitlines()))))
    top = os.path.join(folder, "")  # noqa: PTH118

    def named(found: File) -> File:
        try:
            name = (
                found.location[len(top) :] if found.location.startswith(top) else os.path.relpath(found.location, top)
            )
        except ValueError:
            raise DataError(f"{found.shown} and {shown(top)} lie on different drives. Move them to one.") from None
        return found._replace(name=unicodedata.normalize("NFC", name.replace(os.sep, "/")))

    samples = []
    for image, splits in listed.values():
        if not options.glob or selects(options.glob, named(image).name):
            label = _label(image)
            samples.append(Sample(named(image), label and named(label), "+".join(splits), image.name))
    if not samples:
        raise MissingDataError(f"The YOLO dataset at {shown(str(folder))} has no images.")
    if not any(sample.label for sample in samples):
        raise DataError(
            f"No image of {shown(str(folder))} has a label file, such as labels/a.txt for images/a.jpg. Restore the "
            f"labels, or lock the images alone with {flag('format', 'files')}."
        )
    return Layout(
        settings, classes, sorted(samples, key=lambda sample: sample.image.name), list(map(named, descriptions))
    )


def _leads_to_images(folder: Path, file: File) -> bool:
    """Any folder may hold a data.yaml. Only one with class names and a place for training images is YOLO's."""
    try:
        settings = _settings(file)
        train = settings.get("train")
        return "names" in settings and bool(
            train and _entry(folder, settings, train[0] if isinstance(train, list) else train)
        )
    except DataError:
        return False


def yolo_layout(location: str, options: ReadOptions) -> Layout | None:
    """None if the data is not YOLO. Unless that is asked for, it takes settings with `names` and `train`."""
    is_asked, is_settings = options.format == YOLO.name, location.lower().endswith((".yaml", ".yml"))
    if not is_asked and (options.format or options.files):
        return None
    if is_url(location):
        if is_asked or is_settings:
            raise DataError(f"YOLO data is read from local files only. Download {shown(location)} first.")
        return None
    paths = [Path(location)] if is_settings else [Path(location, name) for name in _SETTINGS]
    path = next(filter(os.path.isfile, paths), None)
    file = find_files(str(path), ())[0] if path else None
    if is_asked or (is_settings and file):
        with reading(location):
            Path(location).stat()
            if file and not any(map(_settings(file).get, SPLITS)):
                raise DataError(f"{file.shown} has no entry train, val or test, so it does not describe YOLO data.")
            return _layout(path.parent if path else Path(location), file, options)
    if path and file and _leads_to_images(path.parent, file):
        with reading(location):
            return _layout(path.parent, file, options)
    return None
