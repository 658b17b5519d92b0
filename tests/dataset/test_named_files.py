"""A table together with the files that it names."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import cli, content, forge, lock, needs_named_pipes, replace_in, write

import splitlock
from splitlock import DataError, ManifestError, OptionError, VerificationError
from splitlock.loader import cache


def make(count=24, folder="set"):
    for number in range(count):
        write(f"{folder}/img/P{number // 2}_{number}.png", f"image {number}")
        write(f"{folder}/mask/{number}.png", f"mask {number}")
    lines = [f"img/P{number // 2}_{number}.png,mask/{number}.png,{'ab'[number % 2]}\n" for number in range(count)]
    return write(f"{folder}/labels.csv", "Image,mask,label\n" + "".join(lines))


def data_check(**options):
    return splitlock.verify("m.json", **options)["data"]


def test_the_same_bytes_mean_those_of_the_files_too():
    read = lock(make(), files=["image", "mask"]).to_dict()["dataset"]["read"]
    assert read["files"] == ["Image", "mask"]
    assert data_check(strict=True, replay=True).code == data_check(strict=True).code == "same_bytes"
    write("set/img/P3_7.png", "image X")
    for options in ({}, {"strict": True}, {"replay": True}):
        assert data_check(**options).message == "1 file changed: 'img/P3_7.png' (row 7)."
    assert not splitlock.audit("m.json").ok
    with pytest.raises(VerificationError, match="P3_7"):
        splitlock.load("m.json")


def test_a_second_file_is_named_also_beside_other_edits():
    lock(make(), files=["image", "mask"])
    write("set/mask/5.png", "redrawn")
    assert data_check().details["changed_files"] == ["mask/5.png"]
    replace_in("set/labels.csv", "mask/8.png,a", "mask/8.png,b")
    write("set/img/P0_1.png", "retaken")
    check = data_check()
    assert (check.details["changed_files"], check.details["edited_rows"]) == (["img/P0_1.png"], [5, 8])
    assert "mask/5.png" in check.message


def test_the_cache_of_load_watches_the_named_files(monkeypatch):
    monkeypatch.setattr(cache, "_MANY", 1)
    monkeypatch.setattr(cache, "_has_settled", lambda _: True)
    lock(make(), files="image")
    manifest = splitlock.load("m.json")
    write("set/img/P3_7.png", "image X")
    for read in (lambda: splitlock.load("m.json"), lambda: manifest.read("test")):
        with pytest.raises(VerificationError):
            read()


def test_a_missing_file_is_named_with_its_row():
    lock(make(), files=["image", "mask"])
    Path("set/mask/9.png").unlink()
    assert (data_check().code, data_check().details["missing_files"]) == ("files_missing", ["mask/9.png"])
    for action in (lambda: content("set/labels.csv", files="mask"), lambda: splitlock.update("m.json")):
        with pytest.raises(DataError, match="Row 9 names 'mask/9.png' in 'mask'"):
            action()


@needs_named_pipes
def test_a_row_that_names_a_pipe_is_an_error():
    make()
    Path("set/mask/9.png").unlink()
    os.mkfifo("set/mask/9.png")
    with pytest.raises(DataError, match="Row 9 .* not a regular file"):
        content("set/labels.csv", files="mask")


def test_a_row_may_name_no_file_but_may_not_gain_one_unseen():
    replace_in(make(), "mask/3.png", "")
    assert lock("set/labels.csv", files="mask", drop_missing="mask").dropped.tolist() == [3]
    assert data_check().code == "same_bytes"


def test_the_root_is_recorded_from_the_table_and_can_be_named_anew():
    make()
    pd.DataFrame({"name": sorted(path.name for path in Path("set/img").iterdir()), "y": range(24)}).to_parquet(
        write("set/t/d.parquet", "")
    )
    manifest = lock("set/t/d.parquet", path="set/m.json", files="name", root=Path("set/img").absolute())
    assert manifest.to_dict()["dataset"]["read"]["root"] == "../img"
    Path("set").rename("moved")
    assert splitlock.verify("moved/m.json", strict=True).ok
    assert {path.parent for path in splitlock.load("moved/m.json").paths("test")} == {Path("moved/img").absolute()}
    Path("moved/img").rename("elsewhere")
    assert "root=" in splitlock.verify("moved/m.json")["data"].next_step
    assert splitlock.verify("moved/m.json", root="elsewhere", strict=True).ok


def test_a_frame_names_files_from_the_working_folder():
    frame = pd.read_csv(make())
    lock(frame, files="Image", root="set")
    assert splitlock.verify("m.json", frame).ok
    write("set/img/P0_0.png", "other")
    assert not splitlock.verify("m.json", frame).ok


def test_identical_first_files_stay_together_and_blank_masks_link_nothing():
    make(40)
    for number in range(40):
        write(f"set/img/P{number // 2}_{number}.png", f"image {number // 2}")
        write(f"set/mask/{number}.png", "blank")
    for split in splitlock.create("set/labels.csv", "kfold", files=["image", "mask"]).splits:
        assert sorted(row // 2 for row in split.test) == sorted([*{row // 2 for row in split.test}] * 2)
        assert len(split.test) == 8


def test_an_update_keeps_each_file_s_side_and_a_copy_follows():
    before = set(lock(make(), files="image").paths("test"))
    frame = pd.read_csv(make(30))
    for number, path in enumerate(before):
        shutil.copy(path, f"set/img/copy{number}.png")
        frame.loc[len(frame)] = [f"img/copy{number}.png", "", "a"]
    frame.sample(frac=1, random_state=0).to_csv("set/labels.csv", index=False)
    assert cli("update", "m.json").returncode == 0
    after = set(splitlock.load("m.json").paths("test"))
    assert before | set(Path("set/img").absolute().glob("copy*")) <= after


def test_a_value_may_be_a_folder_or_a_list_or_spelled_for_windows():
    for case in range(8):
        for piece in range(3):
            write(f"scans/{case}/{piece}.dcm", f"{case} {piece}")
    rows = [{"series": case, "views": [f"scans\\{case}\\0.dcm", f"scans/{case}/1.dcm"]} for case in range(8)]
    write("d.jsonl", "\n".join(map(json.dumps, rows)))
    lock("d.jsonl", files="series", root="scans")
    lock("d.jsonl", path="views.json", files="views")
    Path("scans/4/2.dcm").rename("scans/4/3.dcm")
    assert (data_check().details["changed_files"], splitlock.verify("views.json").ok) == (["4"], True)
    write("scans/2/0.dcm", "other")
    assert not splitlock.verify("views.json").ok


def test_a_pattern_searches_the_first_file_column():
    manifest = lock(make(), "leave-out", files="image", pattern=r"(?P<patient>P\d+)_", group="patient")
    assert [len(split.test) for split in manifest.splits] == [2] * 12
    assert splitlock.verify("m.json", replay=True).ok


@pytest.mark.parametrize("name", ["http://127.0.0.1:9/a.png", "//127.0.0.1/share/a.png"])
def test_a_cell_cannot_have_anything_remote_read(name):
    replace_in(make(), "img/P0_0.png", name)
    with pytest.raises(DataError, match="Row 0 .* not a local path"):
        content("set/labels.csv", files="image")


@pytest.mark.parametrize("root", ["http://127.0.0.1:9/", "//127.0.0.1/share", "/tmp", "C:/data"])
def test_a_recorded_root_must_be_relative(root):
    lock(make(), files="image")
    forge(lambda document: document["dataset"]["read"].update(root=root))
    with pytest.raises(ManifestError, match="relative path"):
        splitlock.verify("m.json")


def test_options_that_cannot_hold_are_errors(images):
    make()
    for data, options, said in (
        ("set/labels.csv", {"files": "picture"}, "no column 'picture'"),
        ("set/labels.csv", {"root": "set"}, "`root=` goes with `files=`"),
        ("set/labels.csv", {"files": "image", "pattern": "(?P<label>P)"}, "has a column 'label' already"),
        (images, {"files": "path", "format": "files"}, "Leave out `files=`"),
    ):
        with pytest.raises(OptionError, match=said):
            content(data, **options)
    with pytest.raises(splitlock.SplitlockError, match="dataset itself"):
        lock("set/labels.csv", path="set/img/P0_0.png", files="image")


@pytest.mark.parametrize("start", ["", "../set/", "{}/set/"])
def test_an_export_lays_out_each_part_s_table_and_files(start):
    frame = pd.read_csv(make())
    frame[["Image", "mask"]] = start.format(Path.cwd()) + frame[["Image", "mask"]]
    frame.to_csv("set/labels.csv", index=False)
    manifest = lock("set/labels.csv", files=["image", "mask"])
    splitlock.export("m.json", "files", "out")
    (table,) = Path("out/test").rglob("labels.csv")
    part = pd.read_csv(table)
    assert part.equals(frame.iloc[manifest["test"]].reset_index(drop=True))
    assert [(table.parent / name).read_text() for name in part["mask"]] == [f"mask {row}" for row in manifest["test"]]
    assert len(list(Path("out/test").rglob("*.png"))) == 12
    assert sorted(path.name for path in Path("out").iterdir()) == [".splitlock-export", "test", "train"]


def test_a_name_of_blanks_or_a_missing_mark_names_no_file():
    replace_in(make(6), "img/P0_0.png", " ")
    replace_in("set/labels.csv", "img/P0_1.png", "?")
    lock("set/labels.csv", files="image", missing="?", pattern=r"(?P<patient>P\d)_", test=3)
    splitlock.export("m.json", "files", "out")
    linked = sorted(path.name for path in Path("out").rglob("*.png"))
    assert linked == ["P1_2.png", "P1_3.png", "P2_4.png", "P2_5.png"]
