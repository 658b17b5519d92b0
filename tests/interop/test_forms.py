"""Exports in the source's own form, and keys of several columns."""

import gzip
import json
import re
import shutil
import subprocess
import unicodedata
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, cli, content, lists, lock, needs_symlinks, write

import splitlock
from splitlock import OptionError, SplitlockError
from splitlock.dataset.readers import delimited, pieces
from splitlock.interop import gathering


def test_json_lines_of_mixed_types_stay_the_same_lines():
    lines = [b'{"a": 1,   "b": "\\u00e9"}\r\n', b'{"a": "x", "b": [1.50]}\n', b'{"b": {"c": null}}\n', b'{"a": 1e3}\n']
    write("d.jsonl.gz", gzip.compress(b"\xef\xbb\xbf" + b"\n".join(lines).rstrip()))
    manifest = lock("d.jsonl.gz", test=2)
    splitlock.export("m.json", "files", "out")
    for part in ("train", "test"):
        assert Path(f"out/{part}.jsonl").read_bytes() == b"".join(lines[row] for row in manifest[part])


def test_lines_keep_the_partitions_that_their_folders_gave():
    for year in (2020, 2021):
        write(f"d/year={year}/a.jsonl", "".join(f'{{"n": {year * 10 + row}}}\n' for row in range(6)))
    lock("d", test=7)
    splitlock.export("m.json", "files", "out")
    table = lock("out/test", path="again.json", test=1).read("train").to_pylist()
    assert [row["year"] for row in table] == [row["n"] // 10 for row in table] != []


@pytest.mark.parametrize("name", ["d.npy", "d.npz", "d.feather", "d.json"])
def test_arrays_and_typed_tables_keep_their_format(name):
    def save(path, rows):
        matrix = np.arange(24, dtype=np.float32).reshape(8, 3)[rows]
        frame = pd.DataFrame(matrix, columns=list("xyz"))
        {
            ".npy": lambda: np.save(path, matrix),
            ".npz": lambda: np.savez(path, x=matrix),
            ".feather": lambda: frame.to_feather(path),
            ".json": lambda: frame.to_json(path, orient="records"),
        }[Path(path).suffix]()
        return path

    manifest = lock(save(name, slice(None)))
    splitlock.export("m.json", "files", "out")
    assert content(f"out/train{Path(name).suffix}") == content(save(f"expected-{name}", manifest["train"]))


@pytest.mark.parametrize(
    "name", [".env", "train/.git/config", "test.csv", "empty/", pytest.param("link", marks=needs_symlinks)]
)
def test_force_never_deletes_what_the_export_did_not_write(visits, name):
    lock(visits)
    splitlock.export("m.json", "files", "out")
    splitlock.export("m.json", "files", "out", force=True)
    path = Path("out", name)
    path.mkdir() if name.endswith("/") else path.symlink_to(Path.cwd()) if name == "link" else write(path, "mine")
    with pytest.raises(SplitlockError, match=re.escape(name)):
        splitlock.export("m.json", "files", "out", force=True)
    assert path.exists()


def test_nnunet_lists_cases_and_not_channels():
    for case in range(10):
        for name in (f"imagesTr/case_{case:03}_0000", f"imagesTr/case_{case:03}_0001", f"labelsTr/case_{case:03}"):
            write(f"raw/{name}.nii.gz", name)
    lock("raw", "kfold", pattern=r"(?P<case>case_\d{3})", group="case")
    splitlock.export("m.json", "nnunet", "s.json")
    held = [case for fold in json.loads(Path("s.json").read_bytes()) for case in fold["val"]]
    assert sorted(held) == [f"case_{case:03}" for case in range(10)]
    lock("raw", "kfold", glob="*_0000.nii.gz")
    with pytest.raises(OptionError, match="channel"):
        splitlock.export("m.json", "nnunet", "t.json")


@pytest.mark.parametrize("key", ["site+n", "meta.id"])
@pytest.mark.parametrize(("to", "path"), [("table", "s.csv"), ("table", "s.parquet"), ("json", "s.json")])
def test_a_key_of_several_columns_or_a_field_goes_out_and_in(key, to, path):
    rows = [{"site": ["=a", "b+c", "d"][row % 3], "n": row // 3, "meta": {"id": f"r{row}"}} for row in range(30)]
    manifest = lock(rows, "kfold", key=key)
    splitlock.export("m.json", to, path, rows, key=key)
    again = splitlock.import_splits(path, rows[::-1], key=key)
    assert [sorted(29 - row for row in held) for held in lists(again)] == list(map(sorted, lists(manifest)))


def test_lists_of_stems_find_the_rows_of_a_table_of_files():
    for number in range(4):
        write(f"{number}_a.jpg", str(number))
    write("d.csv", "name,box\n" + "".join(f"{row // 2}_a.jpg,{row}\n" for row in range(8)))
    sources = {"train": write("a.txt", "0_a\n1_a\n3_a"), "test": write("b.txt", "2_a")}
    assert lists(splitlock.import_splits(sources, "d.csv", files="name")) == [[4, 5]]


@pytest.mark.parametrize("stored_as", ["DOUBLE", "BIGINT", "DECIMAL(20, 2)", "VARCHAR"])
def test_sql_gives_whole_numbers_their_sides_however_they_are_stored(stored_as):
    ids = [row * 10 ** (row % 14) * (-1) ** row for row in range(200)]
    ids = list(dict.fromkeys(ids))
    manifest = lock({"id": np.array(ids, float)}, "hash", key="id")
    expression = splitlock.export("m.json", "sql", dialect="duckdb")
    query = f"SELECT {expression} FROM (SELECT CAST(unnest(?) AS {stored_as}) AS id)"
    sides = [side for (side,) in duckdb.execute(query, [ids]).fetchall()]
    assert [row for row, side in enumerate(sides) if side == "test"] == sorted(manifest["test"])


def test_spark_s_guard_covers_all_text_that_nfc_changes():
    lock({"id": list("abcdefghijklmnop")}, "hash", key="id")
    guard = re.compile(re.search("RLIKE '(.*?)'", splitlock.export("m.json", "sql", dialect="spark"))[1])
    single = [chr(code) for code in range(0x80, 0x30000) if not 0xD800 <= code < 0xE000]
    texts = [*single, *(unicodedata.normalize("NFD", text) for text in single), "\u05d0\u05b8\u05b0"]
    assert [text for text in texts if not unicodedata.is_normalized("NFC", text) and not guard.search(text)] == []
    assert not any(map(guard.search, ["Zoë", "한국어", "हिन्दी", "データ"]))


def test_sql_is_refused_where_files_were_hashed_by_their_sample():
    for number in range(40):
        write(f"set/{number // 2}.{'png' if number % 2 else 'json'}", str(number))
    lock("set", "hash")
    with pytest.raises(OptionError, match="sample"):
        splitlock.export("m.json", "sql", dialect="duckdb")


@pytest.mark.parametrize("index", [pd.RangeIndex(4), pd.Index([7, 3, 9, 1]), pd.Index([7, 3, 9, 1], name="id")])
def test_parquet_keeps_the_types_that_pandas_noted(index):
    frame = pd.DataFrame({"long": pd.array([2**60 + 1, None, 2**60 + 3, None], "Int64"), "x": range(4)}, index)
    frame.to_parquet("d.parquet")
    manifest = lock("d.parquet", test=1)
    splitlock.export("m.json", "files", "out")
    expected = frame.iloc[manifest["train"]].reset_index(drop=index.name is None)
    pd.testing.assert_frame_equal(pd.read_parquet("out/train.parquet"), expected, check_like=True)


CELLS = st.sampled_from(["", " ", "a", "007", "1.50", '"x\r\n\ny"', '"q""r"', 'b"c', '""', "é"])


@given(
    st.integers(1, 3).flatmap(lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), max_size=12)),
    st.sampled_from([",", "\t"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "", " ", "\t\t\t\t"]),
    st.booleans(),
    st.booleans(),
)
def test_delimited_parts_hold_the_source_s_own_lines(rows, sep, end, blank, header, shuffle):
    width = len(rows[0]) if rows else 1
    lines = [sep.join(cells) for cells in [["h"] * width, *rows, *([str(row)] * width for row in range(3))]]
    write("d.csv", end.join(line + (end + blank) * (place % 3 == 1) for place, line in enumerate(lines)))
    lines = [line for line in lines if line.strip() or width > 1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gathering, "RUN_BYTES", 20)
        patch.setattr(pieces, "CHUNK_BYTES", 16)
        patch.setattr(delimited, "_SAMPLE_BYTES", 8)
        patch.setattr(delimited, "_BYTES_PER_COLUMN", 1)
        manifest = lock("d.csv", test=1, sep=sep, quote='"', header=header, shuffle=shuffle)
        splitlock.export("m.json", "files", "out", force=True)
    for part in ("train", "test"):
        expected = lines[:header] + [lines[header + row] for row in manifest[part]]
        assert next(Path("out").glob(f"{part}.*")).read_bytes().decode() == "".join(line + end for line in expected)


def test_shards_of_another_separator_and_column_order_are_written_as_one_table():
    write("d/0.csv", "a,b\n1,x\n2,y\n")
    write("d/1.csv", "b;a\nz;3\nw;4\n")
    lock("d", test=1, shuffle=False)
    splitlock.export("m.json", "files", "out")
    assert pd.read_csv("out/train.csv").to_dict("list") == {"a": [1, 2, 3], "b": ["x", "y", "z"]}


@pytest.mark.parametrize("base", [0, 1])
def test_a_wide_table_lines_up_with_the_data_and_names_its_base(base):
    data = {"id": [f"r{row}" for row in range(20)], "x": [None, *range(19)]}

    def table(strategy, **options):
        manifest = lock(data, strategy, key="id", drop_missing="x", **options)
        splitlock.export("m.json", "table", "s.csv", data, wide=True, base=base, force=True)
        found = pd.read_csv("s.csv")
        assert found[["row", "row_from_1"][base]].tolist() == list(range(base, 20 + base))
        assert found["id"].tolist() == data["id"]
        assert found.iloc[0].isna().sum() == found.shape[1] - 2
        return manifest, found

    manifest, found = table("holdout")
    assert np.flatnonzero(found["part"] == "test").tolist() == sorted(manifest["test"])
    manifest, found = table("kfold", folds=3, test=4)
    assert [np.flatnonzero(found["fold"] == fold + base).tolist() for fold in range(3)] == lists(manifest, "val")
    assert np.flatnonzero(found["part"] == "test").tolist() == sorted(manifest.splits[0]["test"])
    manifest, found = table("kfold", folds=2, repeats=2)
    assert [np.flatnonzero(found[f"part_{split + base}"] == "test").tolist() for split in range(4)] == lists(manifest)
    with pytest.raises(OptionError, match="bootstrap"):
        table("bootstrap")
    with pytest.raises(OptionError, match="table"):
        splitlock.export("m.json", "json", "s.json", data, base=base)


@pytest.mark.heavy
def test_the_manual_s_r_code_selects_the_locked_rows():
    page = (ROOT / "docs/interop.md").read_text("utf-8").partition("## Reading a split in R")[2].partition("\n## ")[0]
    for folder in ("examples", "manifests"):
        shutil.copytree(ROOT / folder, folder)
    for command in re.findall(r"^\$ splitlock (.*)", page, re.M):
        assert cli(*command.split()).returncode == 0
    code = "".join(re.findall(r"^```r\n(.*?)^```", page, re.S | re.M))
    write("split.R", code + "for (part in list(train, test, held_out)) cat(part$id, '\\n')\n")
    printed = subprocess.run(["Rscript", "split.R"], check=True, capture_output=True, text=True).stdout
    ids, main = pd.read_csv("examples/visits.csv")["id"], splitlock.load("manifests/main.json")
    parts = [main["train"], main["test"], lists(splitlock.load("manifests/folds.json"), "val")[0]]
    assert [line.split() for line in printed.splitlines()] == [ids[sorted(rows)].tolist() for rows in parts]


def test_an_unsaved_manifest_is_verified_and_exported_with_its_own_data():
    data = {"id": list("abcdef"), "x": list(range(6))}
    manifest = splitlock.create(data, "holdout", test=2, key="id")
    assert splitlock.verify(manifest, replay=True).ok
    assert not splitlock.verify(manifest, {**data, "x": [0] * 6}).ok
    splitlock.export(manifest, "files", "out")
    assert pd.read_parquet("out/test.parquet")["x"].tolist() == manifest["test"].tolist()
