"""COCO and YOLO, in and out."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from support import cli, content, lock, replace_in, write

import splitlock
from splitlock import DataError, OptionError

NAMES = ["cell", "no", "rare"]


def boxes(number):
    return [0] * (number % 3) + [1] * (number % 2) + [2] * (number % 10 == 0)


def coco(count=40, path="set/annotations/instances_all.json", folder="set/all", first=0):
    images, annotations = [], []
    for number in range(count):
        write(f"{folder}/V{number // 2}_{number}.jpg", f"image {first + number}")
        images.append({"id": number + 1, "file_name": f"V{number // 2}_{number}.jpg", "width": 64, "height": 48})
        for kind in boxes(number):
            box = {"image_id": number + 1, "category_id": kind + 1, "bbox": [1, 2.5, 3, number]}
            annotations.append({"id": len(annotations) + 1, **box})
    categories = [{"id": kind + 1, "name": name} for kind, name in enumerate(NAMES)]
    document = {"info": {"year": 2020}, "annotations": annotations, "images": images, "categories": categories}
    return write(path, json.dumps(document))


def yolo(count=40):
    for number in range(count):
        name = f"{'val' if number % 4 == 3 else 'train'}/V{number // 2}_{number}"
        write(f"set/images/{name}.jpg", f"image {number}")
        if boxes(number):
            write(f"set/labels/{name}.txt", "".join(f"{kind} 0.5 0.5 0.25 0.{number + 10}\n" for kind in boxes(number)))
    write("set/labels/train.cache", "left by a training run")
    text = "path: /home/author/set\ntrain: images/train\nval: images/val\ntest:\nkpt_shape: [1, 3]\ndownload: echo\n"
    return write("set/data.yaml", text + "names: [cell, no, rare]\n")


both = pytest.mark.parametrize("make", [coco, yolo])


def numbers(paths):
    return {int(path.stem.rpartition("_")[2]) for path in paths}


@both
def test_a_row_is_an_image_and_classes_and_groups_are_honoured(make):
    assert content(make()) == content("set")
    manifest = lock("set", "kfold", folds=4, stratify="classes", pattern=r"(?P<video>V\d+)_", group="video")
    assert manifest.rows == 40
    for split in manifest.splits:
        held = numbers(split.paths("test"))
        assert sum(number % 10 == 0 for number in held) == 1
        assert {number ^ 1 for number in held} == held
    assert splitlock.verify("m.json", replay=True, strict=True).ok
    assert splitlock.audit("m.json").ok
    table = splitlock.load("m.json").splits[0].read("train")
    assert {name for own in table["classes"].to_pylist() for name in own} == set(NAMES)


@both
def test_verify_names_the_image_whose_bytes_or_boxes_changed(make):
    lock(make())
    image = next(Path("set").rglob("V2_5.jpg"))
    image.write_text("image X")
    assert "V2_5.jpg" in splitlock.verify("m.json")["data"].message
    image.unlink()
    assert "V2_5.jpg" in splitlock.verify("m.json")["data"].message
    path = make()
    replace_in(*((path, "3, 7]", "3, 8]") if make is coco else ("set/labels/val/V3_7.txt", "0.17", "0.18")))
    assert [Path(name).name for name in splitlock.verify("m.json")["data"].details["edited_files"]] == ["V3_7.jpg"]
    replace_in(make(), "rare", "common")
    assert len(splitlock.verify("m.json")["data"].details["edited_files"]) == 4


@both
def test_an_update_keeps_sides_and_copies_follow(make):
    before = sorted(numbers(lock(make()).paths("test")))
    make(60)
    for new, old in zip(range(50, 60), before, strict=True):
        next(Path("set").rglob(f"*_{new}.jpg")).write_text(f"image {old}")
    assert cli("update", "m.json").returncode == 0
    assert {*before, *range(50, 60)} <= numbers(splitlock.load("m.json").paths("test"))


def test_coco_is_exported_as_coco_with_every_box():
    source = json.loads(coco().read_bytes())
    manifest = lock("set", val=0.15, test=0.15, stratify="classes")
    splitlock.export("m.json", "files", "out")
    parts = {
        part: json.loads(Path(f"out/annotations/instances_{part}.json").read_bytes())
        for part in ("train", "val", "test")
    }
    for part, document in parts.items():
        assert document["images"] == [source["images"][row] for row in manifest[part]]
        assert (document["info"], document["categories"]) == (source["info"], source["categories"])
        assert {box["image_id"] for box in document["annotations"]} <= {image["id"] for image in document["images"]}
        assert numbers(Path("out", part).iterdir()) == set(manifest[part].tolist())
    every = [box for document in parts.values() for box in document["annotations"]]
    assert sorted(every, key=lambda box: box["id"]) == source["annotations"]
    again = lock("out", "predefined", "again.json")
    assert numbers(again.paths("val")) == set(manifest["val"].tolist())


def test_two_coco_files_may_use_the_same_ids_and_names():
    paths = [coco(10, f"{name}/_annotations.coco.json", name, first) for name, first in (("a", 0), ("b", 50))]
    lock({"train": paths[0], "test": paths[1]}, "predefined")
    splitlock.export("m.json", "files", "out")
    assert Path("out/test/V0_0.jpg").read_text() == "image 50"
    lock(paths)
    splitlock.export("m.json", "files", "mixed")
    document = json.loads(Path("mixed/annotations/instances_train.json").read_bytes())
    names = {image["id"]: image["file_name"] for image in document["images"]}
    assert len({Path("mixed/train", name).read_text() for name in names.values()}) == 15
    assert all(names[box["image_id"]].endswith(f"_{box['bbox'][3]}.jpg") for box in document["annotations"])


def test_coco_without_its_images_needs_a_word():
    path = coco()
    shutil.move("set/all", "pictures")
    with pytest.raises(DataError, match="root='DIR', or pass images=False"):
        content(path)
    assert lock(path, root="pictures").paths("test")[0].parent.name == "pictures"
    lock(path, no_images=True, stratify="classes")
    assert splitlock.verify("m.json", replay=True, strict=True).ok
    splitlock.export("m.json", "files", "out")
    assert sorted(path.name for path in Path("out").rglob("*.*") if path.name[0] != ".") == [
        "instances_test.json",
        "instances_train.json",
    ]


def test_a_coco_name_cannot_lead_an_export_out_of_its_folder():
    write("set/x.jpg", "outside")
    replace_in(coco(), "V0_0.jpg", "../x.jpg")
    lock("set/annotations/instances_all.json")
    with pytest.raises(OptionError, match="outside of its part's folder"):
        splitlock.export("m.json", "files", "deep/out")
    assert not list(Path("deep").iterdir())


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"image_id": 1,', '"image_id": 99,', "Annotation 0 .* image_id '99'"),
        ('"category_id": 3', '"category_id": [3]', "category_id"),
        ('"id": 2, "file_name"', '"id": 1, "file_name"', "two images with the id '1'"),
        ("V0_1.jpg", "V0_0.jpg", "'V0_0.jpg' twice"),
        ("V0_1.jpg", "gone.jpg", "Row 1 names 'gone.jpg'"),
    ],
)
def test_coco_that_contradicts_itself_is_an_error(old, new, said):
    replace_in(path := coco(), old, new)
    with pytest.raises(DataError, match=said):
        content(path)


def test_yolo_is_exported_with_its_labels_and_settings():
    manifest = lock(yolo(), val=0.15, test=0.15, stratify="classes")
    splitlock.export("m.json", "files", "out")
    places = {part: f"images/{part}" for part in ("train", "val", "test")}
    expected = {**places, "names": dict(enumerate(NAMES)), "kpt_shape": [1, 3]}
    assert yaml.safe_load(Path("out/data.yaml").read_bytes()) == expected
    for part in places:
        held = numbers(manifest.paths(part))
        assert numbers(Path("out/images", part).iterdir()) == held
        lines = [line for path in Path("out/labels", part).iterdir() for line in path.read_text().splitlines()]
        assert len(lines) == sum(len(boxes(number)) for number in held)
    with pytest.raises(OptionError, match="column='split'"):
        splitlock.create("out", "predefined")
    assert numbers(lock("out", "predefined", column="split").paths("val")) == numbers(manifest.paths("val"))


def test_yolo_validates_on_a_fold_and_never_on_a_test_part():
    lock(yolo(), "kfold", folds=2)
    splitlock.export("m.json", "files", "folds")
    assert yaml.safe_load(Path("folds/fold-0/data.yaml").read_bytes())["val"] == "images/test"
    lock("set")
    splitlock.export("m.json", "files", "out")
    assert "val" not in yaml.safe_load(Path("out/data.yaml").read_bytes())


def test_yolo_reads_lists_roboflow_s_paths_and_a_folder_without_settings():
    expected = content(yolo())
    write("set/val.txt", "".join(f"./{path.relative_to('set')}\r\n" for path in Path("set/images/val").iterdir()))
    write("set/data.yaml", "train: [../images/train]\nval: val.txt\ntest: ../test\nnames: {0: cell, 1: no, 2: rare}")
    write("set/labels/train/V0_0.txt", "\ufeff2.0\t.5 0.50  2.5e-1 0.1\r\n\r\n")
    assert content("set") == expected
    Path("set/data.yaml").unlink()
    write("set/classes.txt", "\n".join(NAMES))
    assert content("set", format="yolo", ignore="split")["digest"] == content(yolo(), ignore="split")["digest"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("labels/train/V0_0.txt", "0 .5 .5 .1 .1\n0,5 0,5 0,1 0,1", "Line 2 of .*V0_0.txt"),
        ("labels/train/V0_0.txt", "7 .5 .5 .1 .1", "class 7, which has no name"),
        ("data.yaml", "train: http://127.0.0.1:9/a\nnames: [a]", "local folders"),
        ("data.yaml", "train: gone\nnames: [a]", "'gone', which is not there"),
        ("data.yaml", "[: not yaml", "Cannot read"),
    ],
)
def test_broken_yolo_data_is_an_error(name, text, said):
    path = yolo()
    write(f"set/{name}", text)
    with pytest.raises(DataError, match=said):
        content(path)


def test_broken_coco_names_its_line_and_whole_numbers_may_have_a_point():
    path = coco(4)
    expected = content(path, no_images=True)["digest"]
    write(path, json.dumps(json.loads(path.read_text(), parse_int=float)))
    assert content(path, no_images=True)["digest"] == expected
    write(path, path.read_text()[:-9])
    with pytest.raises(DataError, match="Line 1 .* is not valid JSON"):
        content(path, no_images=True)


@pytest.mark.parametrize("key", ["validation", "valid"])
def test_yolo_loses_no_image_that_its_settings_list(key):
    replace_in(yolo(8), "val:", f"{key}:")
    assert lock("set", val=2).rows == 8
    splitlock.export("m.json", "files", "out")
    assert key not in yaml.safe_load(Path("out/data.yaml").read_text())
    write("set/more/a.jpg", "a")
    write("set/test.txt", "more/a.jpg\nmore/gone.jpg\n")
    replace_in("set/data.yaml", "test:", "test: test.txt")
    with pytest.raises(DataError, match=r"gone\.jpg"):
        lock("set")
