"""YOLO data: a row is an image, with the lines of its label file."""

import math
import re
from collections.abc import Iterator
from typing import Any

from splitlock.dataset.canonical import buffers
from splitlock.dataset.readers.folder import path_columns
from splitlock.dataset.readers.objects import from_objects, table_of
from splitlock.dataset.readers.pieces import Piece
from splitlock.dataset.sources.files import File
from splitlock.dataset.sources.refusals import check_no_pointer
from splitlock.dataset.sources.source import Source
from splitlock.dataset.sources.yolo import text_of
from splitlock.errors import DataError
from splitlock.phrases import quoted

_BATCH = 4096


def _numbers(line: str) -> list[float]:
    try:
        numbers = list(map(float, line.split())) if re.fullmatch(r"[-+.0-9eE\s]*", line) else []
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _annotations(label: File | None, classes: dict[int, str]) -> list[dict[str, Any]]:
    """An image without a label file shows only background."""
    if label is None:
        return []
    annotations = []
    for number, line in enumerate(text_of(label).splitlines(), 1):
        if not line.strip():
            continue
        numbers = _numbers(line)
        if len(numbers) < 5 or numbers[0] < 0 or not numbers[0].is_integer():
            raise DataError(
                f"Line {number:,} of {label.shown} is {quoted(line)}. A YOLO label is a class number and at least "
                "four more numbers, between spaces. Mend that line."
            )
        id = int(numbers[0])
        if classes and id not in classes:
            raise DataError(f"Line {number:,} of {label.shown} has class {id}, which has no name. Add it to the names.")
        annotations.append({"class": id, "name": classes.get(id) or str(id), "values": numbers[1:]})
    return annotations


def read_yolo(source: Source, sha256: bool) -> Iterator[tuple[int, Piece]]:
    check_no_pointer(source.files)
    contents = {file.location: found.blake3 for file, found in zip(source.files, source.hashed(sha256), strict=True)}
    layout = source.layout
    assert layout is not None
    for start in range(0, len(layout.samples), _BATCH):
        samples = layout.samples[start : start + _BATCH]
        annotations = [_annotations(sample.label, layout.classes) for sample in samples]
        columns = path_columns([sample.image.name for sample in samples]) | {
            "content": buffers.strings([contents[sample.image.location] for sample in samples]),
            "split": buffers.strings([sample.split for sample in samples]),
            "classes": from_objects([sorted({one["name"] for one in own}) for own in annotations]),
            "annotations": from_objects(annotations),
        }
        yield 0, Piece.of_table(table_of(columns))
