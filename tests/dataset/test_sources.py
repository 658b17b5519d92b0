"""Formats other than delimited text, shards, and folders of files."""

import gzip
import hashlib
import os
import unicodedata
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from blake3 import blake3
from support import content, lists, lock, needs_named_pipes, needs_symlinks, noted, write

import splitlock
from splitlock import DataError
from splitlock.dataset.readers import columnar, pieces
from splitlock.dataset.sources import byte_hash, small_files
from splitlock.dataset.sources.files import find_files


def test_json_lines_split_at_line_feeds_only_and_a_late_key_is_a_column(monkeypatch):
    lines = [f'{{"id": {row}, "t": "a\u2028b"}}' for row in range(1500)]
    write("d.jsonl.gz", gzip.compress("\n".join([*lines, '{"id": 1500, "late": "x"}']).encode()))
    expected = content({"id": range(1501), "t": ["a\u2028b"] * 1500 + [None], "late": [None] * 1500 + ["x"]})
    assert content("d.jsonl.gz") == expected
    monkeypatch.setattr(pieces, "CHUNK_BYTES", 2000)
    assert content("d.jsonl.gz") == expected
    assert lists(splitlock.create("d.jsonl.gz", "leave-out", group="late"))[0] == [1500]
    with pytest.raises(DataError, match="All 1,501 rows"):
        splitlock.create("d.jsonl.gz", "holdout", drop_missing="*")


def test_an_empty_record_is_a_row():
    assert splitlock.create(write("d.jsonl", '{"a":1,"b":1}\n{}\n{"a":2,"b":2}\n'), "holdout").dropped.tolist() == [1]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("d.jsonl", '{"a": 1}\n\n{"a": \n', "Line 3"),
        ("d.jsonl", '{"a": 1}\nnull\n', "Line 2 .* not a record"),
        ("d.jsonl", '{"a": 1}\n{"a": ' + "[" * 100_000, "nesting"),
        ("d.json", '{"a": {"0": 1, "1": 2}}', "orient='records'"),
        ("d.json", "[]", "no rows"),
        ("d.parquet", "a,b\n1,2\n", "format="),
        ("d.arrow", "a,b\n1,2\n", "format="),
        ("d.npy", "a,b\n1,2\n", "format="),
        ("d.xlsx", "a,b\n1,2\n", "format="),
        ("d.csv.gz", gzip.compress(b"a,b\n" + b"1,2\n" * 999)[:-12], "whole"),
    ],
    ids=range(10),
)
def test_a_broken_file_gets_an_error(name, text, said):
    with pytest.raises(DataError, match=said):
        splitlock.create(write(name, text), "holdout")


def test_arrays_read_as_columns_and_pickles_are_refused():
    matrix = np.arange(12.0).reshape(4, 3)
    np.save("d.npy", matrix)
    np.savetxt("d.csv", matrix, delimiter=",")
    assert content("d.npy") == content(matrix) == content("d.csv", no_header=True)
    np.savez("d.npz", x=matrix, y=list("abab"))
    assert content("d.npz") == content({"x": matrix.tolist(), "y": list("abab")})
    np.savez("uneven.npz", x=matrix, y=[1])
    np.save("objects.npy", np.array([{}, {}]))
    np.savez("objects.npz", x=np.array([{}, {}]))
    for name in ("uneven.npz", "objects.npy", "objects.npz"):
        with pytest.raises(DataError):
            content(name)


def test_a_sparse_matrix_is_the_same_in_any_layout():
    matrix = scipy.sparse.random_array((20, 5), density=0.3, rng=0)
    assert content(matrix.tocsr()) == content(matrix.tocsc()) != content(matrix * 2)


def test_a_workbook_needs_its_sheet_named_and_reads_as_pandas_reads_it(frame):
    frame = frame.assign(date=pd.to_datetime(frame["date"])).reindex([*range(5), -1, *range(5, 30)])
    with pd.ExcelWriter("d.xlsx") as book:
        frame.to_excel(book, sheet_name="Visits", index=False)
        frame.to_excel(book, sheet_name="Titled", index=False, startrow=2)
        book.sheets["Titled"]["A1"] = "Clinic visits"
    with pytest.raises(DataError, match="'Visits', 'Titled'.*`sheet=`"):
        content("d.xlsx")
    with pytest.raises(DataError, match="skip_rows=2"):
        content("d.xlsx", sheet="Titled")
    assert (
        content("d.xlsx", sheet="visits")
        == content("d.xlsx", sheet="Titled", skip_rows=2)
        == content(pd.read_excel("d.xlsx", engine="openpyxl"))
    )


def test_pandas_own_index_is_not_a_column_and_a_named_one_is(frame):
    frame[::2].sample(frac=1, random_state=0).to_parquet("d.parquet")
    assert content("d.parquet") == content(frame[::2].sample(frac=1, random_state=0))
    assert content(frame.set_index("id")) == content(frame)


def test_one_huge_row_group_is_shared_out(frame, monkeypatch):
    frame.to_parquet("d.parquet")
    monkeypatch.setattr(columnar, "_LARGEST_TASK", 10)
    assert content("d.parquet") == content(frame)


def test_shards_go_in_natural_order_from_a_folder_or_a_pattern(frame):
    for number in range(12):
        write(f"odd [1]/part-{number}.csv", frame[50 * number :][:50].to_csv(index=False))
    write("odd [1]/_SUCCESS", "")
    write("odd [1]/README.md", "notes")
    assert content("odd [1]") == content("odd [1]/part-*.csv") == content(frame)
    write("odd [1]/part-12.csv", "other,columns\n1,2\n")
    with pytest.raises(DataError, match="part-12.csv lacks the column"):
        content("odd [1]")


def test_hive_partitions_are_columns_and_part_of_the_bytes(frame):
    pq.write_to_dataset(pa.Table.from_pandas(frame), "shards", ["label"])
    assert content("shards")["digest"] == content(frame.sort_values("label", kind="stable"))["digest"]
    lock("shards", stratify="label")
    Path("shards/label=ill").rename("shards/label=sick")
    assert splitlock.verify("m.json")["data"].details["edited"] == ["label"]


def test_a_file_given_twice_is_an_error(visits):
    with pytest.raises(DataError, match="given twice"):
        content([visits, visits])


def test_a_folder_has_the_same_rows_whatever_litter_name_form_and_listing_order():
    names = ["b/é.png", "a/2.png", "a/10.png", "a.png", "B.png"]
    for name in names:
        write(f"one/{name}", name)
    for name in reversed(names):
        write(f"two/{unicodedata.normalize('NFD', name)}", name)
    for litter in (".DS_Store", "a/Thumbs.db", ".ipynb_checkpoints/x.png", "__MACOSX/._a.png"):
        write(f"two/{litter}", "x")
    lock("one", shuffle=False, test=1)
    assert splitlock.verify("m.json", "two", strict=True).ok
    table = splitlock.load("m.json").read("train").select(["path", "folder", "stem"])
    assert table.to_pydict() == {
        "path": ["B.png", "a.png", "a/10.png", "a/2.png"],
        "folder": ["", "", "a", "a"],
        "stem": ["B", "a", "10", "2"],
    }


def test_a_pattern_adds_columns_and_every_file_must_match(images):
    options = {"pattern": r"(?P<patient>P\d+)_", "group": "patient"}
    assert [len(rows) for rows in lists(splitlock.create(images, "leave-out", **options))] == [4] * 10
    write(images / "notes.txt", "x")
    with pytest.raises(DataError, match="'notes.txt'.*`glob=`"):
        splitlock.create(images, "leave-out", **options)
    assert splitlock.create(images, "leave-out", glob="*.PNG", **options).rows == 40


def test_grouping_by_stem_keeps_an_image_with_its_annotation():
    for number in range(8):
        write(f"voc/images/{number}.nii.gz", f"image {number}")
        write(f"voc/labels/{number}.json", f"[{number}]")
    stems = [path.name.split(".")[0] for path in splitlock.create("voc", "holdout", group="stem").paths("test")]
    assert sorted(map(stems.count, stems)) == [2] * 4


def test_a_folder_that_could_be_either_needs_format():
    Path("either").mkdir()
    for number in range(3):
        np.save(f"either/{number}.npy", np.full((4, 2), number))
    with pytest.raises(DataError, match="format='npy' or format='files'"):
        content("either")
    assert [splitlock.create("either", "holdout", format=format).rows for format in ("npy", "files")] == [
        12,
        3,
    ]


def test_small_files_hash_alike_in_worker_processes_and_large_ones_in_blocks(images, monkeypatch):
    write(images / "large.png", os.urandom(3 << 20))
    expected = splitlock.create(images, "holdout").digest
    monkeypatch.setattr(byte_hash, "_LARGE", 1 << 20)
    assert splitlock.create(images, "holdout").digest == expected
    files = [(str(path), path.stat().st_size) for path in images.glob("*/*.png")]
    expected = small_files.hash_here(files, True)
    monkeypatch.setattr(small_files, "WORTH_A_PROCESS", 1)
    monkeypatch.delattr(small_files, "hash_here")
    assert small_files.hash_small(files, True) == expected


def test_above_100_files_only_the_listing_is_hashed():
    for number in range(101):
        write(f"many/{number}.png", str(number))
    assert "files" not in lock("many").to_dict()["dataset"]["bytes"]
    write("many/7.png", "8")
    assert not splitlock.verify("m.json").ok


@needs_symlinks
def test_link_loops_are_errors(images):
    (images / "cat/loop").symlink_to("..")
    with pytest.raises(DataError, match="links back"):
        content(images)
    Path("self.csv").symlink_to("self.csv")
    with pytest.raises(DataError, match="self.csv"):
        content("self.csv")


@needs_named_pipes
def test_a_named_pipe_is_an_error():
    os.mkfifo("pipe.csv")
    with pytest.raises(DataError, match="pipe.csv"):
        content("pipe.csv")


def test_an_option_for_another_format_is_an_error(frame):
    frame.to_parquet("d.parquet")
    with pytest.raises(splitlock.OptionError, match="`sep=` does not apply"):
        content("d.parquet", sep=";")


def test_no_shard_is_left_out_without_a_word():
    for name in ("a.csv", "_b.csv", "c.txt"):
        write(f"shards/{name}", "x,y\n1,a\n2,b\n")
    with pytest.raises(DataError, match="'c.txt' beside"):
        content("shards", format="csv")
    for data, options in (("shards/*", {}), ("shards", {"glob": ["*.csv", "*.txt"]})):
        assert splitlock.create(data, "holdout", format="csv", **options).rows == 6


def test_an_order_that_pandas_would_not_give_gets_a_warning():
    for number in (2, 10):
        write(f"shards/{number}.csv", f"x,y\n{number},a\n")
    assert "alphabetically" in noted("shards")[1]


def test_an_annotation_may_be_named_after_its_whole_file():
    for name in ("a.png", "a.png.json", "b.v2.png"):
        write(f"pictures/{name}", name)
    assert lists(splitlock.create("pictures", "leave-out", group="stem")) == [[0, 1], [2]]


@pytest.mark.parametrize(
    "data",
    [
        {"a": {0: 5, 1: 6}},
        {"a": np.array(1)},
        {"train": pd.DataFrame({"x": [1, 2]}), "test": [3, 4]},
        np.float64(3),
        pd.DataFrame({"t": ["\ud83d", "x"]}, dtype=object),
        {"a": [Decimal("Infinity"), Decimal(1)]},
        pa.table({"a": [1, 2]}).to_reader(),
        object(),
    ],
    ids=range(8),
)
def test_what_is_not_a_table_of_values_is_refused(data):
    with pytest.raises(DataError):
        splitlock.create(data, "holdout")


def test_a_list_column_may_have_gaps_and_lone_values():
    mixed, plain = [["a", "b"], float("nan"), "a", ["b"], ""] * 8, [["a", "b"], None, ["a"], ["b"], []] * 8
    assert lists(splitlock.create({"y": mixed}, "kfold", stratify="y")) == lists(
        splitlock.create({"y": plain}, "kfold", stratify="y")
    )


def test_a_file_that_describes_the_dataset_is_locked_but_in_no_part(images):
    for name in ("data.yaml", "README.md", "labels.cache", "P9_license.png", "cat/P9_1/metadata.csv"):
        write(images / name, name)
    manifest, notes = noted(images, "kfold", pattern=r"(?P<patient>P\d+)_", group="patient")
    manifest.save("m.json")
    held = {path.name for split in manifest.splits for path in split.paths("test")}
    assert (manifest.rows, len(held)) == (44, 42)
    assert not held & {"data.yaml", "README.md"}
    assert "'README.md', 'data.yaml'" in notes
    write(images / "labels.cache", "written again by a training run")
    assert splitlock.verify("m.json", replay=True, strict=True).ok
    write(images / "data.yaml", "edited")
    write(images / "LICENSE", "new")
    assert not splitlock.verify("m.json").ok
    splitlock.update("m.json", changed="content").require()
    assert {path.name for split in splitlock.load("m.json").splits for path in split.paths("test")} == held
    assert sum(map(len, lists(lock(images, "kfold", "all.json", glob="*", format="files")))) == 46


@pytest.mark.parametrize("threads", ["2", "4"])
def test_a_large_file_hashes_alike_with_few_threads_and_many(threads, monkeypatch):
    monkeypatch.setenv("SPLITLOCK_THREADS", threads)
    monkeypatch.setattr(byte_hash, "_LARGE", 1)
    raw = np.random.default_rng(0).bytes(5_000_001)
    (file,) = find_files(str(write("large.bin", raw)), ())
    expected = (len(raw), blake3(raw).hexdigest(), hashlib.sha256(raw).hexdigest())
    assert byte_hash.hash_file(file, sha256=True) == expected
