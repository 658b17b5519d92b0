import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import lock, write

import splitlock
from splitlock import VerificationError


class Pictures:
    """A dataset class as users write one."""

    def __init__(self, paths):
        self.files, self.labels = paths, [0] * len(paths)

    def __len__(self):
        return len(self.files)

    def __getitem__(self, place):
        return self.files[place]


CARRIERS = {
    "paths": (list, list),
    "relative text": (lambda paths: [str(path.relative_to(Path.cwd())) for path in paths], list),
    "names alone": (lambda paths: [path.name for path in paths], list),
    "column": (lambda paths: pd.DataFrame({"y": 1, "file": map(str, paths)}), lambda taken: taken["file"]),
    "records": (lambda paths: [{"y": 1, "image": path} for path in paths], lambda taken: [r["image"] for r in taken]),
    "pairs": (lambda paths: [(path, 1) for path in paths], lambda taken: [path for path, _ in taken]),
    "dataset": (Pictures, list),
}


@pytest.mark.parametrize("name", CARRIERS)
def test_files_are_matched_by_path_in_any_order(images, name):
    make, paths = CARRIERS[name]
    manifest, listed = splitlock.create(images, "holdout"), sorted(images.resolve().glob("*/*"), reverse=True)
    taken = paths(manifest.take(make(listed), "test"))
    assert [Path(path).name for path in taken] == [path.name for path in manifest.paths("test")]


def test_some_or_repeated_files_need_by(images):
    manifest, listed = splitlock.create(images, "holdout"), sorted(images.resolve().glob("*/*"), reverse=True)
    for data, message in ((listed[9:], "lacks 9 locked files"), (listed * 2, "repeats 40 files")):
        with pytest.raises(VerificationError, match=message):
            manifest.take(data, "test")
        assert manifest.take(data, "test", by="path") == [path for path in data if path in manifest.paths("test")]


def test_a_file_whose_path_ends_like_another_is_told_apart():
    paths = [write(name, name).resolve() for name in ("sub/a.png", "sub/sub/a.png", "sub/b.png", "sub/c.png")]
    manifest = splitlock.create("sub", "kfold", folds=4)
    assert all(split.take(paths, "test") == split.paths("test") for split in manifest.splits)


def test_a_folder_s_labels_go_by_position_and_are_checked(images):
    manifest, labels = splitlock.create(images, "holdout"), [path.parent.name for path in sorted(images.glob("*/*"))]
    assert manifest.take(labels, "test") == [path.parent.name for path in manifest.paths("test")]
    with pytest.raises(VerificationError, match="sorted or shuffled"):
        manifest.take(["cat", "dog"] * 20, "test")


def test_without_the_folder_a_list_of_all_its_files_is_enough(images):
    names = [path.name for path in lock(images).paths("test")]
    listed = sorted(Path(shutil.move(images, "moved")).glob("*/*"), reverse=True)
    manifest = splitlock.load("m.json", verify=False)
    assert [path.name for path in manifest.take(listed, "test")] == names
    with pytest.raises(splitlock.DataError, match="data="):
        manifest.take([*listed[1:], Path("moved/cat/stray.png")], "test")


@pytest.fixture
def table(images):
    """Each image with a mask."""
    names = [str(path) for path in sorted(images.glob("*/*"))]
    masks = [str(write(f"masks/{number}.png", str(number))) for number in range(40)]
    return pd.DataFrame({"image": names, "mask": masks, "n": range(40)})


def test_a_table_that_names_files_gives_their_paths_and_is_matched_by_them(table):
    table.to_csv("t.csv", index=False)
    lock("t.csv", files=["image", "mask"])
    manifest = splitlock.load("m.json")
    for column in ("image", "mask"):
        wanted = [Path(name).resolve() for name in table[column][manifest.test]]
        assert manifest.paths("test", column) == wanted
        assert manifest.take([Path(name).resolve() for name in table[column][::-1]], "test") == wanted
    assert manifest.paths("test") == manifest.paths("test", "image")
    assert manifest.take(table[::-1], "test").equals(table.iloc[manifest.test])
    with pytest.raises(splitlock.OptionError, match="not a column of locked files"):
        manifest.paths("test", "n")


def test_rows_that_name_one_file_go_with_it(table):
    boxes = pd.concat([table, table.assign(n=range(40, 80))], ignore_index=True)
    boxes.to_csv("t.csv", index=False)
    manifest, listed = splitlock.create("t.csv", "holdout", files="image"), Pictures(table["image"].tolist()[::-1])
    assert manifest.take(boxes, "test").equals(boxes.iloc[manifest.test])
    assert sorted(manifest.take(boxes[::-1], "test")["n"]) == sorted(manifest.test)
    assert sorted(manifest.take(listed, "test")) == sorted(set(boxes["image"][manifest.test]))
    apart = splitlock.create("t.csv", "holdout", files="image", group_duplicates=False)
    with pytest.raises(splitlock.OptionError, match="different parts"):
        apart.take(listed, "test")


def test_named_files_may_lie_elsewhere_and_an_edit_to_one_is_noticed(table):
    table.to_csv("t.csv", index=False)
    lock("t.csv", files="image")
    Path("elsewhere").mkdir()
    shutil.move("images", "elsewhere")
    manifest = splitlock.load("m.json", root="elsewhere")
    first = pickle.loads(pickle.dumps(manifest)).paths("test")[0]
    assert first == Path("elsewhere", table["image"][manifest.test[0]]).resolve()
    first.write_text("edited")
    with pytest.raises(VerificationError):
        manifest.read("test")


@pytest.mark.parametrize("second", [lambda paths: list(range(40))[::-1], lambda paths: paths[::-1]])
def test_a_dataset_that_keeps_its_items_in_two_orders_is_refused(images, second):
    manifest, listed = splitlock.create(images, "holdout"), sorted(images.resolve().glob("*/*"))
    pictures = Pictures(listed)
    pictures.order = second(listed)
    with pytest.raises(VerificationError, match=r"one order in .* another in \.order"):
        manifest.take(pictures, "test")
    pictures.order = sorted(pictures.order)
    assert manifest.take(pictures, "test") == manifest.paths("test")
