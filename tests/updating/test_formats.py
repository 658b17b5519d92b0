"""Updates of tables that name files, of COCO and YOLO datasets, and of parts that are separate files."""

import json
import shutil
from pathlib import Path

import pytest
from support import lock, write

import splitlock


def save_table(pictures, folder="set"):
    lines = [f"images/{name},{label}\n" for name, (_, label) in pictures.items()]
    return write(f"{folder}/labels.csv", "file,label\n" + "".join(lines))


def save_coco(pictures, folder="set"):
    images = [{"id": place, "file_name": name} for place, name in enumerate(pictures)]
    boxes = [
        {"id": place, "image_id": place, "category_id": label, "bbox": [0, 0, 1, 1]}
        for place, (_, label) in enumerate(pictures.values())
    ]
    classes = [{"id": 0, "name": "cat"}, {"id": 1, "name": "dog"}]
    return write(f"{folder}/boxes.json", json.dumps({"images": images, "annotations": boxes, "categories": classes}))


def save_yolo(pictures, folder="set"):
    for name, (_, label) in pictures.items():
        write(f"{folder}/labels/{Path(name).stem}.txt", f"{label} 0.5 0.5 0.1 0.1\n")
    return write(f"{folder}/data.yaml", "train: images\nnames: [cat, dog]\n")


def saved(save, pictures, folder="set"):
    shutil.rmtree(folder, ignore_errors=True)
    for name, (content, _) in pictures.items():
        write(f"{folder}/images/{name}", content)
    return save(pictures, folder)


def names(part):
    return {Path(path).name for path in splitlock.load("m.json").paths(part)}


@pytest.mark.parametrize(("save", "options"), [(save_table, {"files": "file"}), (save_coco, {}), (save_yolo, {})])
def test_test_images_stay_in_test_through_every_kind_of_change(save, options, monkeypatch):
    monkeypatch.setenv("SPLITLOCK_CACHE", "off")
    pictures = {f"{number}.png": (f"picture {number}", number % 2) for number in range(40)}
    lock(saved(save, pictures), **options)
    train = names("train")
    gone, converted, renamed, copied, relabelled, *others = sorted(names("test"))
    away, jpeg = pictures.pop(gone), converted.replace("png", "jpg")
    pictures |= {jpeg: ("converted", pictures.pop(converted)[1]), "renamed.png": pictures.pop(renamed)}
    pictures |= {"copy.png": pictures[copied], relabelled: (pictures[relabelled][0], 1 - pictures[relabelled][1])}
    saved(save, dict(reversed(pictures.items())))
    assert splitlock.update("m.json")
    saved(save, pictures | {"back.png": away})
    assert splitlock.update("m.json")["update"].details["returned"] == 1
    assert names("test") == {"back.png", jpeg, "renamed.png", copied, "copy.png", relabelled, *others}
    assert names("train") == train


@pytest.mark.parametrize(("save", "options"), [(save_table, {"files": "file"}), (save_coco, {})])
def test_parts_that_are_separate_files_of_images_grow_and_cannot_trade_rows(save, options):
    parts = {part: {f"{part}{n}.png": (f"{part} {n}", n % 2) for n in range(8)} for part in ("train", "test")}

    def save_parts():
        return {part: saved(save, pictures, part) for part, pictures in parts.items()}

    lock(save_parts(), "predefined", **options)
    parts["test"]["new.png"] = ("new", 0)
    assert splitlock.update("m.json", dict(reversed(save_parts().items())))
    assert names("test") == parts["test"].keys()
    parts["train"]["moved.png"] = parts["test"].pop("new.png")
    assert splitlock.update("m.json", save_parts())["update"].code == "rows_would_move"
