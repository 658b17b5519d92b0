"""COCO annotations: a row is an image, with all its annotations and their categories."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from splitlock.dataset.readers.folder import path_columns
from splitlock.dataset.readers.objects import from_objects, table_of
from splitlock.dataset.readers.pieces import Piece, Reading
from splitlock.dataset.readers.records import read_document
from splitlock.dataset.sources.coco import image_folder
from splitlock.errors import DataError
from splitlock.phrases import flag, quoted

_BATCH = 4096
Record = dict[str, Any]


def _by_id(document: Any, key: str, where: str) -> dict[Any, Record]:
    records = document.get(key, [] if key == "categories" else None) if isinstance(document, dict) else None
    if not isinstance(records, list) or not all(
        isinstance(one, dict) and type(one.get("id")) in (int, float, str) for one in records
    ):
        raise DataError(f"{where} is not COCO: it needs a list {quoted(key)} of records, each with an id.")
    if again := [id for id, count in Counter(record["id"] for record in records).items() if count > 1]:
        raise DataError(f"{where} has two {key} with the id {quoted(again[0])}. Give each its own.")
    return {record["id"]: record for record in records}


def _referred(records: dict[Any, Any], id: object, key: str, place: int, where: str) -> Any:
    if type(id) not in (int, float, str) or id not in records:
        raise DataError(
            f"Annotation {place:,} of {where} has the {key} {quoted(id)}, which the file does not list. Mend it."
        )
    return records[id]


def _objects(annotation: Record) -> list[Record]:
    """A panoptic annotation holds all the objects of its image."""
    segments = annotation.get("segments_info")
    return [one for one in segments if isinstance(one, dict)] if isinstance(segments, list) else [annotation]


def images_of(document: Any, where: str) -> list[tuple[Record, list[Record], list[Record]]]:
    """Each image with its annotations and the categories that they use, all in the file's order."""
    images, categories = _by_id(document, "images", where), _by_id(document, "categories", where)
    if not all(isinstance(image.get("file_name"), str) and image["file_name"] for image in images.values()):
        raise DataError(
            f"An image of {where} has no file_name. Give it one, or read the list with {flag('records', 'images')}."
        )
    if again := [name for name, count in Counter(image["file_name"] for image in images.values()).items() if count > 1]:
        raise DataError(f"{where} lists the image {quoted(again[0])} twice. Merge the two entries.")
    annotations = document.get("annotations") or []
    if not isinstance(annotations, list) or not all(isinstance(annotation, dict) for annotation in annotations):
        raise DataError(f"{where} is not COCO: 'annotations' must be a list of records.")
    rows: dict[Any, tuple[list[Record], dict[Any, Record]]] = {id: ([], {}) for id in images}
    for place, annotation in enumerate(annotations):
        own, used = _referred(rows, annotation.get("image_id"), "image_id", place, where)
        own.append(annotation)
        for id in (one["category_id"] for one in _objects(annotation) if "category_id" in one):
            category = _referred(categories, id, "category_id", place, where)
            used[id] = category
    return [(images[id], own, list(used.values())) for id, (own, used) in rows.items()]


def folder_of_images(reading: Reading, names: list[str]) -> str:
    file, options = reading.file, reading.options
    if options.root or options.images is False or not names:
        return reading.folder
    if (folder := None if file.is_remote else image_folder(file, names)) is None and not reading.allow_ambiguous:
        raise DataError(
            f"The images of {file.shown}, such as {quoted(names[0])}, are in none of the usual places. Name their "
            f"folder with {flag('root', 'DIR')}, or pass {flag('images', False)} to lock the annotations alone."
        )
    return folder or reading.folder


def read_coco(reading: Reading) -> Iterator[Piece]:
    rows = images_of(read_document(reading), reading.file.shown)
    paths = [image["file_name"] for image, _, _ in rows]
    reading.folder = folder_of_images(reading, paths)
    if reading.is_one_of_several and not reading.options.root and reading.options.images is not False:
        # Two files may each have an image 1.jpg, so the name of its folder is part of its path.
        folder = Path(reading.folder)
        reading.folder, paths = f"{folder.parent}/", [Path(folder.name, path).as_posix() for path in paths]
    for start in range(0, len(rows), _BATCH):
        images, annotations, categories = zip(*rows[start : start + _BATCH], strict=True)
        values: dict[str, Any] = {
            "classes": [sorted({str(one.get("name", one["id"])) for one in used}) for used in categories],
            "image": images,
            "annotations": annotations,
            "categories": categories,
        }
        columns = path_columns(paths[start : start + _BATCH]) | {
            name: from_objects(own) for name, own in values.items()
        }
        yield Piece.of_table(table_of(columns), reading.file.size * len(images) // len(rows))
