"""An image and its annotation stay on one side, and only the image decides what is a copy."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from support import cli, lists, lock, noted, write

import splitlock
from splitlock.identity.pairs import Samples
from splitlock.manifest.stored import read


@pytest.mark.parametrize(
    "paths",
    [
        ["a/1.png", "a/1.jpg", "a/1.XML", "a/1.png.json", "a/1_mask.png"],
        ["a/1_image.png", "a/1_mask.png", "a/1.txt.xz", "a/1.tif.aux.xml", "a/1.ome.tiff", "a/1_mask.ome.tiff"],
        ["images/image_007.png", "masks/mask_007.png", "labels/img007.txt", "masks/image_007_mask.png"],
        ["images/train/1.jpg", "labels/train/1.txt"],
        ["train/images/v1.2.jpg", "train/labels/v1.2.txt"],
        ["JPEGImages/1.jpg", "Annotations/1.xml", "SegmentationClass/1.png"],
        ["train_images/1.png", "train_masks/1.png"],
        ["imagesTr/la_003.nii.gz", "labelsTr/la_003.nii.gz", "imagesTr/la_003_0001.nii.gz"],
        ["imagesTr/case_0001.nii.gz", "labelsTr/case_0001.nii"],
    ],
    ids=lambda paths: paths[0],
)
def test_the_files_of_one_sample_share_a_name(paths):
    assert len(set(Samples(paths).names)) == 1


@pytest.mark.parametrize(
    "paths",
    [
        ["cat/1.jpg", "dog/1.jpg"],
        ["p1/scan.nii", "p2/scan.nii", "p1/seg.nii", "p2/seg.nii"],
        ["mask/1.jpg", "no_mask/1.jpg", "with_mask/1.jpg", "without_mask/1.jpg"],
        ["images/train/1.jpg", "images/val/1.jpg", "train_images/2.jpg", "test_images/2.jpg"],
        ["imagesTr/case_0001.nii", "imagesTr/case_0002.nii", "imagesTs/case_0001.nii"],
        ["ct/1.2.840.1", "ct/1.2.840.2", "a/0.5.png", "a/0.6.png", "a/x.left.png", "a/x.right.png"],
        ["images_001/1.png", "images_002/1.png"],
        ["a/image_1.png", "a/image_2.png", "a/cat_1.png", "a/dog_1.png", "a/image.png", "a/mask.png", "b/image_1.png"],
    ],
    ids=lambda paths: paths[0],
)
def test_other_files_do_not(paths):
    assert len(set(Samples(paths).names)) == len(paths)


def test_annotations_and_descriptions_are_not_samples():
    samples = ["images/1.jpg", "p1/scan.nii.gz", "mask/7.jpg", "a/1.png", "a/1.jpg", "texts/1.txt", "docs/1.json"]
    samples += ["b/image_1.png", "b/mask_2.png"]
    others = [
        "b/mask_1.png",
        "masks/1.png",
        "labels/1.txt",
        "p1/seg.nii.gz",
        "p1/info.json",
        "texts/1.ann",
        "data.yaml",
        "labels.cache",
    ]
    assert Samples(samples + others).is_sample.tolist() == [True] * len(samples) + [False] * len(others)


def detections(count=54, blank=0):
    for number in range(count):
        write(f"set/images/{number}.png", f"picture {number}")
        write(f"set/masks/{number}.png", "blank" if number < blank else f"mask {number}")
    return "set"


def parted(name=lambda path: path.stem):
    """How many names are in two parts of some split of m.json."""
    paths = sorted(Path("set").rglob("*.*"), key=lambda path: path.as_posix())
    sides = defaultdict(set)
    for split, splits, position in read("m.json").splits.walk():
        for part in splits.splits[position].sizes:
            for row in splits.indices(position, part):
                sides[split, name(paths[row])].add(part)
    return sum(len(parts) > 1 for parts in sides.values())


@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        ("holdout", {}),
        ("holdout", {"shuffle": False, "val": 0.2}),
        ("holdout", {"stratify": "folder", "repeats": 2}),
        ("holdout", {"stratify": "folder", "shuffle": False}),
        ("kfold", {"test": 0.2, "inner_folds": 2}),
        ("kfold", {"shuffle": False}),
        ("kfold", {"group_duplicates": True}),
        ("leave-out", {}),
        ("bootstrap", {}),
        ("hash", {}),
    ],
    ids=str,
)
def test_no_pair_is_parted(strategy, options):
    lock(detections(), strategy, **options)
    assert parted() == 0
    assert splitlock.verify("m.json", replay=True)["replay"].status == "passed"


def test_create_says_so_and_the_option_undoes_it():
    assert "108 files belong with another" in noted(detections())[1]
    manifest, notes = noted("set", group_duplicates=False)
    manifest.save("m.json")
    assert parted() > 10
    assert "a sample that is also in another part" in notes


@pytest.mark.parametrize("options", [{}, {"group_duplicates": True}])
def test_blank_masks_link_nothing(options):
    assert list(map(len, lists(lock(detections(100, blank=70), "kfold", **options)))) == [40] * 5
    assert parted() == 0


@pytest.mark.parametrize("options", [{}, {"group": "folder"}])
def test_blank_segmentations_beside_their_scans_link_nothing(options):
    for number in range(100):
        write(f"set/p{number}/scan.nii", f"scan {number}")
        write(f"set/p{number}/seg.nii", "blank" if number < 70 else f"seg {number}")
    manifest, notes = noted("set", "kfold", **options)
    assert list(map(len, lists(manifest))) == [40] * 5
    assert (manifest.to_dict()["strategy"]["version"], notes) == (1, "")


def test_a_copied_image_brings_its_annotation_along():
    detections(60)
    for number in range(20):
        write(f"set/images/{number + 40}.png", f"picture {number}")
    manifest = lock("set", "kfold")
    assert parted(lambda path: int(path.stem) % 40) == 0
    assert np.ptp(list(map(len, lists(manifest)))) <= 2


@pytest.mark.parametrize("size_by", ["rows", "groups"])
def test_a_file_that_two_groups_share_joins_them(size_by):
    for number in range(80):
        write(f"set/p{number // 2}/{number}.png", f"picture {number % 60 if number % 2 else number}")
    lock("set", group="folder", size_by=size_by, repeats=4)
    assert parted(Path.read_bytes) == parted(lambda path: path.parent) == 0


@pytest.mark.parametrize("options", [{}, {"shuffle": False}, {"stratify": "kind"}])
def test_the_rows_of_a_table_that_name_one_file_or_its_copy_stay_together(options):
    detections(40, blank=30)
    write("set/images/39.png", "picture 0")
    rows = [f"set/images/{row % 40}.png,set/masks/{row % 40}.png,{row % 3}\n" for row in range(120)]
    write("boxes.csv", "image,mask,kind\n" + "".join(rows))
    manifest, notes = noted("boxes.csv", "kfold", files=["image", "mask"], **options)
    images = [{row % 40 for row in rows} for rows in lists(manifest)]
    assert list(map(len, images)) == [8] * 5
    assert options.get("shuffle") is False or any({0, 39} <= held for held in images)
    assert "120 rows name the same file as another" in notes


def test_create_names_the_side_file_and_says_when_it_can_confirm_a_guess():
    for options in ([], ["--track-rows"]):
        said = cli("create", "holdout", detections(8), "-o", "m.json", "--force", *options).stdout
        (side_file,) = Path().glob("m.*.rows")
        assert f"Wrote {side_file}: commit it" in said
        assert ("confirm a guessed" in said) == bool(options)


@pytest.mark.parametrize("strategy", ["holdout", "kfold", "hash"])
def test_new_pairs_stay_together_in_an_update(strategy):
    lock(detections(30), strategy)
    detections(60)
    splitlock.update("m.json").require()
    assert parted() == 0


def test_hash_keeps_the_rows_of_one_file_together_though_each_has_a_key():
    def save(count):
        names = [f"images/{row % 40}.png" if row % 5 else "" for row in range(count)]
        return write("set/boxes.csv", "box,image\n" + "".join(f"b{row},{name}\n" for row, name in enumerate(names)))

    def images(part):
        return {row % 40 for row in splitlock.load("m.json")[part].tolist() if row % 5}

    detections(40)
    first = lock(save(120), "hash", files="image", key="box", test=0.4)
    assert 0 < sum(row % 5 == 0 for row in first["test"]) < 24
    assert splitlock.verify("m.json", replay=True)["replay"].status == "passed"
    held = images("test")
    save(160)
    splitlock.update("m.json").require()
    assert images("test") == held
    assert not held & images("train")
