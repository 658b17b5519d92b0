"""Writing the parts of a COCO or YOLO dataset in its own layout."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from splitlock.dataset.dataset import Dataset
from splitlock.dataset.readers.coco import images_of
from splitlock.dataset.readers.pieces import Reading
from splitlock.dataset.readers.records import read_document
from splitlock.dataset.sources.yolo import SPLITS, VAL_ALIASES, Layout, text_of
from splitlock.errors import OptionError
from splitlock.interop.links import Tree, is_absolute
from splitlock.interop.tables import json_text
from splitlock.phrases import flag
from splitlock.rows import Indices, validation_part

_MOST_UNNAMED_CLASSES = 100_000

SplitWriter = Callable[[Path, Mapping[str, Indices]], None]
"""Writes the parts of one split into a folder of the export."""


class _Image(NamedTuple):
    record: dict[str, Any]
    annotations: list[dict[str, Any]]
    file: int
    """The place of the annotation file that lists it."""


def _with_distinct_ids(rows: list[_Image]) -> tuple[list[Any], list[Any]]:
    """The images and annotations of some rows. Rows from several files are numbered anew if their ids clash."""
    images, annotations = [row.record for row in rows], [one for row in rows for one in row.annotations]
    ids = [str(one["id"]) for one in annotations if "id" in one]
    is_mixed = len({row.file for row in rows}) > 1
    if not is_mixed or (len({image["id"] for image in images}) == len(images) and len(set(ids)) == len(ids)):
        return images, annotations
    owners = [number for number, row in enumerate(rows, 1) for _ in row.annotations]
    return [{**image, "id": number} for number, image in enumerate(images, 1)], [
        {**one, "image_id": owner, **({"id": number} if "id" in one else {})}
        for number, (one, owner) in enumerate(zip(annotations, owners, strict=True), 1)
    ]


def coco_writer(dataset: Dataset, tree: Tree) -> SplitWriter:
    """annotations/instances_PART.json, with the images in PART/."""
    files = dataset.source.files
    documents = [read_document(Reading(file, dataset.options)) for file in files]
    if any(document.get("categories") != documents[0].get("categories") for document in documents):
        raise OptionError(f"The files of {dataset.source.shown} list different categories. Use {flag('to', 'table')}.")
    rows = [
        _Image(image, annotations, place)
        for place, document in enumerate(documents)
        for image, annotations, _ in images_of(document, files[place].shown)
    ]
    locations = dataset.file_locations() if dataset.file_columns else None

    def write(folder: Path, parts: Mapping[str, Indices]) -> None:
        for part, chosen in parts.items():
            images, annotations = _with_distinct_ids([rows[row] for row in chosen.tolist()])
            if locations and len({image["file_name"] for image in images}) < len(images):
                # Two source files each have an image of one name.
                images = [
                    {**image, "file_name": f"{rows[row].file + 1}/{image['file_name']}"}
                    for row, image in zip(chosen.tolist(), images, strict=True)
                ]
            document = {**documents[0], "images": images}
            if annotations or "annotations" in document:
                document["annotations"] = annotations
            tree.new_file(folder / "annotations", f"instances_{part}.json").write_bytes(json_text(document))
            for row, image in zip(chosen.tolist(), images, strict=True) if locations else ():
                # An absolute name leads to its file from anywhere.
                if locations and not is_absolute(image["file_name"]):
                    tree.link(locations[row], folder / part, image["file_name"])

    return write


def _settings(layout: Layout, parts: Mapping[str, Indices], holds_out_test: bool) -> str:
    import yaml

    # What is not about places carries over, such as the shape of key points. A script to download is not passed on.
    source = yaml.safe_load(text_of(layout.descriptions[0])) if layout.settings else {}
    replaced = (*SPLITS, *VAL_ALIASES, *parts, "path", "download", "names")
    kept = {key: value for key, value in source.items() if key not in replaced}
    held = validation_part(parts) or ("test" if holds_out_test else None)
    entries = {"val" if part == held else part: f"images/{part}" for part in parts}
    classes = layout.classes or {number: str(number) for number in range(_class_count(layout))}
    note = (
        "" if held else "# There is no val part. Training needs one, and must not use test for it: draw a val part.\n"
    )
    return note + str(yaml.safe_dump({**entries, "names": classes, **kept}, allow_unicode=True, sort_keys=False))


def _class_count(layout: Layout) -> int:
    lines = (line for sample in layout.samples if sample.label for line in text_of(sample.label).splitlines())
    count = 1 + max((int(float(line.split()[0])) for line in lines if line.strip()), default=0)
    declared = str(layout.settings.get("nc", ""))
    if (count := max(count, int(declared) if declared.isdecimal() else 0)) > _MOST_UNNAMED_CLASSES:
        raise OptionError(f"The labels have a class numbered {count - 1:,}, and no names. List the names in data.yaml.")
    return count


def yolo_writer(layout: Layout, tree: Tree, holds_out_test: bool) -> SplitWriter:
    """images/PART/, labels/PART/ and data.yaml. `holds_out_test` says that test is a fold, and so is validated on."""
    samples = layout.samples
    names = [sample.below for sample in samples]
    if len({name.rpartition(".")[0] for name in names}) < len(
        {sample.image.name.rpartition(".")[0] for sample in samples}
    ):
        names = [sample.image.name for sample in samples]
    # The last folder named images is the one that a reader replaces to find the label.
    names = ["/".join(step for step in name.split("/") if step not in ("images", "..")) for name in names]

    def write(folder: Path, parts: Mapping[str, Indices]) -> None:
        tree.new_file(folder, "data.yaml").write_bytes(_settings(layout, parts, holds_out_test).encode())
        for part, rows in parts.items():
            for row in rows.tolist():
                tree.link(samples[row].image.location, folder / "images" / part, names[row])
                if label := samples[row].label:
                    tree.link(label.location, folder / "labels" / part, names[row].rpartition(".")[0] + ".txt")

    return write
