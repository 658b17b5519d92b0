"""Ordinary data that is easy to misread: each kind gives the right rows, or an error that names the cause."""

import datetime as dt
import json
import shutil
import sqlite3
import uuid
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from support import content, lists, lock, needs_symlinks, write

import splitlock
from splitlock import DataError, OptionError
from splitlock.dataset.readers import pieces
from splitlock.dataset.revisions import Revisions

SENTENCES = [f"This is sentence {'abcdefghij'[row % 10] * (1 + row // 10)} of the set." for row in range(100)]
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


@pytest.mark.parametrize("extension", ["", ".txt", ".csv"])
@pytest.mark.parametrize(
    ("lines", "said", "options"),
    [
        (
            [f" {row}.5  {row} 7" for row in range(100)],
            "sep='whitespace' header=False",
            {"sep": "whitespace", "header": False},
        ),
        ([f"+1 1:0.{row} 4:-1" for row in range(100)], "format='lines'", {"format": "lines"}),
        (SENTENCES, "format='lines'", {"format": "lines"}),
        ([f"Well then, {line}" for line in SENTENCES], "format='lines'", {"format": "lines"}),
        (
            [line.replace(" of", ", of" * (row % 3)) for row, line in enumerate(SENTENCES)],
            "format='lines'",
            {"format": "lines"},
        ),
        ([f"scan_{row:03}" for row in range(100)], "header=False", {"header": False}),
    ],
    ids=["numbers", "libsvm", "sentences", "one comma each", "some commas", "ids"],
)
def test_a_first_line_is_never_lost_as_a_header(lines, said, options, extension):
    path = write(f"d{extension}", "\n".join(lines))
    with pytest.raises(DataError, match=said):
        content(path)
    assert lock(path, **options).rows == 100
    assert splitlock.verify("m.json", replay=True, strict=True).ok
    splitlock.export("m.json", "files", "out")
    assert sorted(line for path in Path("out").glob("t*") for line in path.read_text().splitlines()) == sorted(lines)


def test_cells_between_blanks_are_those_of_a_csv_file(monkeypatch):
    monkeypatch.setattr(pieces, "CHUNK_BYTES", 7)
    write("d.dat", '\ufeff  mpg \t name\r\n18.0   "ford  torino"  \r\n\r\n 15 rabbit\r\n')
    assert content("d.dat", sep="whitespace") == content({"mpg": [18, 15], "name": ["ford  torino", "rabbit"]})
    with pytest.raises(DataError, match="Line 3 .* 3 cells"):
        content(write("d.dat", "a b\n1 2\n3 4 5\n6 7\n8 9"), sep="whitespace")


def test_a_pattern_takes_a_label_from_each_line():
    write("d.svm", "".join(f"{'+-'[row % 4 == 0]}1 1:0.{row}\n" for row in range(40)))
    manifest = lock("d.svm", "kfold", format="libsvm", pattern=r"^(?P<label>\S+)", stratify="label")
    assert [sum(row % 4 == 0 for row in rows) for rows in lists(manifest)] == [2] * 5


ARFF = """% a note
@RELATION r
@attribute 'the id' integer
@attribute\tsize\tREAL
@attribute kind {a, 'b c'}
@attribute day date "yyyy-MM-dd"
@data
9007199254740993, 1.5, a, 2020-01-02
% among the rows
2,?,'b c',"2021-03-04"
{0 3, 3 2022-01-01}
"""


@pytest.mark.heavy
def test_arff_is_read_dense_or_sparse_and_written_back():
    same = write(
        "d.csv", "the id,size,kind,day\n9007199254740993,1.5,a,2020-01-02\n2,,b c,2021-03-04\n3,0,a,2022-01-01"
    )
    assert content(write("d.arff", ARFF)) == content(same)
    lock("d.arff", shuffle=False, test=2)
    splitlock.export("m.json", "files", "out")
    assert Path("out/train.arff").read_text() == ARFF.partition("% among")[0]
    for wrong in ("2,?,z,2021-03-04", "2,?"):
        with pytest.raises(DataError, match="Line 12 of"):
            content(write("d.arff", ARFF + wrong))


def test_the_records_inside_an_object_are_named_and_stay_inside_it():
    rows = [{"image": f"{row}.nii", "n": row} for row in range(8)]
    write("d.json", json.dumps({"name": "task", "data": {"training": rows}}))
    with pytest.raises(DataError, match="`records=`: 'data.training'"):
        content("d.json")
    assert content("d.json", records="data.training") == content(rows)
    manifest = lock("d.json", records="data.training")
    splitlock.export("m.json", "files", "out")
    expected = {"name": "task", "data": {"training": [rows[row] for row in manifest["test"]]}}
    assert json.loads(Path("out/test.json").read_bytes()) == expected
    assert splitlock.verify("m.json", write("d.jsonl", "\n".join(map(json.dumps, rows)))).ok


def shard(path, rows=6, **options):
    pq.write_table(pa.table({"n": range(rows)}), write(path, ""), **options)
    return Path(path)


def footer_without_rows():
    shard("data/a.parquet", 4)
    raw = shard("data/b.parquet").read_bytes()
    # In Thrift's compact form: the file's num_rows of 6, and then its list of one row group.
    assert raw.count(b"\x16\x0c\x19\x1c\x19") == 1
    write("data/b.parquet", raw.replace(b"\x16\x0c\x19\x1c\x19", b"\x16\x00\x19\x1c\x19"))
    assert pq.read_metadata("data/b.parquet").num_rows == 0
    return "data"


def old_shard():
    shard("data/part.parquet"), shard("data/_old.parquet", 4)
    return "data"


def range_index():
    pd.DataFrame({"y": list("abcdef")}, pd.RangeIndex(1, 7, name="id")).to_parquet("d.parquet", row_group_size=4)
    return "d.parquet"


def far_times():
    times = pa.array([dt.datetime(9999, 12, 31), *(dt.datetime(2020, 1, day) for day in range(1, 6))])
    pq.write_table(pa.table({"at": times}), "d.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    return "d.parquet"


def part_folders():
    for number in range(24):
        write(f"tree/{'test' if number < 8 else 'train'}/{'cat' if number % 2 else 'dog'}/{number}.png", str(number))
    return {"train": "tree/train", "test": "tree/test"}


def test_a_footer_that_counts_no_rows_hides_none():
    assert lock(footer_without_rows()).rows == 10


def test_an_underscore_hides_a_parquet_shard_as_in_pandas_and_an_empty_shard_has_no_rows():
    assert lock(old_shard()).rows == len(pd.read_parquet("data")) == 6
    assert lock("data", glob=["_*", "*.parquet"]).rows == 10
    for name, text in {"a": '{"n": 1}\n{"n": 2}\n', "b": "", "c": "\n", "d": '{"n": 3}\n'}.items():
        write(f"spark/{name}.json", text)
    assert lock("spark", format="json").rows == 3
    assert splitlock.verify("m.json", strict=True).ok


def test_a_named_range_index_is_a_column(monkeypatch):
    monkeypatch.setattr("splitlock.dataset.readers.columnar.BATCH_ROWS", 2)
    expected = content({"id": range(1, 7), "y": list("abcdef")})
    assert content(range_index()) == expected
    pa.feather.write_feather(pa.Table.from_pandas(pd.read_parquet("d.parquet")), "d.feather", chunksize=2)
    assert content("d.feather") == expected


def test_spark_s_last_day_is_the_latest():
    assert lists(splitlock.create(far_times(), "time", time="at", test=1)) == [[0]]


@pytest.mark.parametrize("make", [footer_without_rows, old_shard, range_index, far_times, part_folders])
def test_a_manifest_from_before_a_rule_changed_reads_its_data_as_it_did(make, monkeypatch):
    data, strategy = make(), "predefined" if make is part_folders else "holdout"
    with monkeypatch.context() as before:
        before.setattr(Revisions, "apply", lambda *_: False)
        old = lock(data, strategy, "old.json", track_rows=False)
    new = lock(data, strategy, track_rows=False)
    assert (old.to_dict()["schema_version"], new.to_dict()["schema_version"]) == (1, 2)
    assert old.to_dict()["dataset"]["content"] != new.to_dict()["dataset"]["content"]
    for path in ("old.json", "m.json"):
        assert splitlock.verify(path, replay=True, strict=True).ok
    assert splitlock.load("old.json").read("test").num_rows == len(old["test"])


def test_uuids_have_one_digest_and_one_split():
    ids = [uuid.UUID(int=row * 2**100 + row) for row in range(50)]
    pq.write_table(pa.table({"id": pa.array([id.bytes for id in ids], pa.uuid())}), "d.parquet")
    forms = [{"id": list(map(str, ids))}, "d.parquet", pl.DataFrame({"id": pl.Series(ids, dtype=pl.Object)})]
    manifests = [splitlock.create(data, "hash", key="id") for data in forms]
    assert len({(one.to_dict()["dataset"]["content"]["digest"], str(lists(one))) for one in manifests}) == 1
    # The first release locked such a column as its bytes, and recorded that kind.
    lock({"id": [id.bytes for id in ids]}, "hash", key="id")
    assert splitlock.verify("m.json", "d.parquet", replay=True).ok


@pytest.mark.parametrize(
    ("marker", "said"),
    [
        (".hoodie/hoodie.properties", "a Hudi table"),
        ("_delta_log/0.json", "a Delta table"),
        ("metadata/v1.metadata.json", "an Iceberg table"),
        (".zgroup", "a zarr store"),
        ("zarr.json", "a zarr store"),
    ],
)
def test_a_store_is_refused_by_name(marker, said):
    shard("store/data/a.parquet"), write(f"store/{marker}", "{}")
    for data, options in (("store", {}), ("store", {"glob": "*.parquet"}), ("store/data/*.parquet", {})):
        with pytest.raises(DataError, match=f"{said}.*from Python"):
            content(data, **options)


def test_a_format_that_is_not_read_is_refused_by_name():
    sqlite3.connect("d.db").execute("create table t (a)").connection.close()
    write("d.h5", b"\x89HDF\r\n\x1a\n\0\0")
    write("d.conllu", "1\tThe\tDET\n2\tcat\tNOUN\n")
    for name, said in {"d.db": "SQLite", "d.h5": "HDF5", "d.conllu": "CoNLL"}.items():
        with pytest.raises(DataError, match=f"{said}.*from Python"):
            content(name)


def test_git_lfs_pointers_are_not_the_data(images):
    write("d.csv", "name,y\n" + "".join(f"{path},{path.parent.name}\n" for path in images.glob("*/*")))
    write(images / "cat/P0_1.png", POINTER)
    for data, options in ((images, {}), ("d.csv", {"files": "name"})):
        with pytest.raises(DataError, match="P0_1.png is a Git LFS pointer"):
            content(data, **options)


def test_spaces_after_commas_are_named_as_the_cause():
    lock(write("d.csv", "age, job\n" + "".join(f"{row}, {'ab'[row % 2]}x\n" for row in range(9))))
    assert "skipinitialspace=True" in splitlock.verify("m.json", pd.read_csv("d.csv"))["data"].message
    assert splitlock.verify("m.json", pd.read_csv("d.csv", skipinitialspace=True)).ok


@needs_symlinks
def test_a_link_is_recorded_as_typed(visits):
    for owner in ("mine", "theirs"):
        Path(f"{owner}-disk").mkdir(), Path(f"{owner}/manifests").mkdir(parents=True)
        shutil.copy(visits, f"{owner}-disk")
        Path(f"{owner}/data").symlink_to(Path(f"{owner}-disk").absolute())
    Path("shortcut").symlink_to("mine")
    manifest = lock("shortcut/data/visits.csv", path="shortcut/manifests/m.json")
    assert manifest.to_dict()["dataset"]["path"] == ["../data/visits.csv"]
    shutil.copy("mine/manifests/m.json", "theirs/manifests"), shutil.rmtree("mine-disk")
    assert splitlock.verify("theirs/manifests/m.json").ok
    splitlock.update("theirs/manifests/m.json", visits)
    assert splitlock.load("theirs/manifests/m.json").to_dict()["dataset"]["path"] == ["../data/visits.csv"]
    Path("theirs/data").unlink()
    splitlock.update("theirs/manifests/m.json", visits)
    assert splitlock.load("theirs/manifests/m.json").to_dict()["dataset"]["path"] == ["../../visits.csv"]


def test_the_data_folder_is_searched_where_the_hint_leads_nowhere(visits, monkeypatch):
    lock(write("data/raw/visits.csv", visits.read_bytes()), path="manifests/m.json")
    write("disk/visits.csv", "a,b\n1,2\n")
    monkeypatch.setenv("SPLITLOCK_DATA", "disk")
    assert splitlock.verify("manifests/m.json").ok
    Path("data/raw").rename("disk/raw")
    assert splitlock.load("manifests/m.json").rows == 600
    monkeypatch.setenv("SPLITLOCK_DATA", "data")
    with pytest.raises(DataError, match="not in SPLITLOCK_DATA"):
        splitlock.verify("manifests/m.json")


def test_a_tree_of_parts_stays_a_class_tree():
    manifest = lock(part_folders(), "predefined")
    assert lock("tree", "predefined", "found.json").digest == manifest.digest
    assert set(manifest.read("test")["folder"].to_pylist()) == {"cat", "dog"}
    lock(None, path="carved.json", from_="m.json:train", val=4, stratify="folder")
    splitlock.export("carved.json", "files", "out")
    assert [len(list(Path("out/val", name).glob("*.png"))) for name in ("cat", "dog")] == [2, 2]
    Path("tree").rename("moved")
    assert splitlock.verify("carved.json", "moved", replay=True, strict=True).ok
    write("moved/extra/cat/1.png", "in no part")
    with pytest.raises(OptionError, match="'extra' beside its parts"):
        splitlock.create("moved", "predefined")


def test_frames_named_by_part_are_locked_together(frame):
    parts = {"train": frame[:400], "test": frame[400:]}
    assert lists(lock(parts, "predefined")) == [list(range(400, 600))]
    assert splitlock.verify("m.json", dict(reversed(parts.items())), replay=True).ok
    assert not splitlock.verify("m.json", {"train": frame[:401], "test": frame[401:]}).ok


@pytest.mark.heavy
def test_hugging_face_images_are_locked_by_their_bytes():
    import datasets

    def pictures(folder):
        paths = [str(Path(f"{folder}/{row}.png").absolute()) for row in range(8)]
        return datasets.Dataset.from_dict({"image": paths, "y": [0, 1] * 4}).cast_column("image", datasets.Image())

    for row in range(8):
        write(f"here/{row}.png", f"picture {row}")
    lock(pictures("here"))
    pictures("here").save_to_disk("saved")
    pq.write_table(pictures("here").data.table, "paths.parquet")
    with pytest.raises(DataError, match="files='image.path'"):
        content("paths.parquet")
    assert lock("paths.parquet", path="paths.json", files="image.path").rows == 8
    Path("here").rename("there")
    assert splitlock.verify("m.json", pictures("there")).ok
    assert splitlock.verify("m.json", "saved").ok
    splitlock.export("m.json", "files", "out", "saved")
    assert isinstance(datasets.Dataset.from_file("out/test.arrow").features["image"], datasets.Image)
    parts = datasets.DatasetDict(train=pictures("there").select(range(6)), test=pictures("there").select([6, 7]))
    assert lists(lock(parts, "predefined", "parts.json")) == [[6, 7]]
    parts.save_to_disk("both")
    assert splitlock.verify("parts.json", "both").ok
    write("there/3.png", "edited")
    assert not splitlock.verify("m.json", pictures("there")).ok
