import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from support import lock, write

import splitlock
from splitlock.dataset import row_reader
from splitlock.dataset.readers import columnar, delimited, pieces

pytestmark = pytest.mark.filterwarnings("ignore::splitlock.SplitlockWarning")

ROWS = 6000
NOTES = ["plain", 'a "quote"', "two\nlines", "a, comma", "\ufeffmark", " blanks ", "cr\r\nlf\n\n"]


@pytest.fixture
def large(monkeypatch):
    """Small files are read as large ones are: in many pieces, and typed by their first and wanted rows."""
    monkeypatch.setattr(row_reader, "_SMALL", 0)
    monkeypatch.setattr(row_reader, "_MANY_ROWS", 1)
    monkeypatch.setattr(pieces, "CHUNK_BYTES", 4096)
    monkeypatch.setattr(delimited, "_BYTES_PER_COLUMN", 0)
    monkeypatch.setattr(columnar, "BATCH_ROWS", 500)


@pytest.fixture
def notes():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"note": rng.choice(NOTES, ROWS), "n": range(ROWS), "x": rng.normal(size=ROWS).round(3)})


def with_blank_lines(frame, path):
    lines = frame.to_json(orient="records", lines=True).splitlines()
    write(
        path,
        "".join(line + ("\n", "\r\n\n", "\n \t\n")[(at % 9 == 0) + (at % 999 == 0)] for at, line in enumerate(lines)),
    )


def in_shards(frame, path):
    Path(path).mkdir()
    for shard in range(3):
        frame[shard * 2000 :][:2000].to_csv(f"{path}/{shard}.csv", index=False, quoting=1)


SAVERS = {
    "d.csv": lambda frame, path: frame.to_csv(path, index=False),
    "crlf.csv": lambda frame, path: frame.to_csv(path, index=False, lineterminator="\r\n\r\n"),
    "d.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "d.jsonl": with_blank_lines,
    "d.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=250),
    "d.feather": lambda frame, path: frame.to_feather(path),
    "shards": in_shards,
}


@pytest.mark.parametrize("path", SAVERS)
def test_a_part_is_read_in_its_own_order_and_comes_in_batches_in_file_order(large, notes, path):
    SAVERS[path](notes, path)
    manifest, records = splitlock.create(path, "holdout"), notes.to_dict("records")
    table, batches = manifest.read("test"), list(manifest.batches("test"))
    assert table.to_pylist() == [records[row] for row in manifest.test]
    assert pa.Table.from_batches(batches).equals(table.sort_by("n"))
    assert len(batches) > 2 or path == "d.feather"
    assert manifest.read("test", ["X", "n"]).equals(table.select(["x", "n"]))
    assert pa.Table.from_batches(manifest.batches("test", columns="n"))["n"].to_pylist() == sorted(manifest.test)


def test_lines_of_blanks_are_no_rows_and_lines_of_empty_cells_are(large):
    fillers = {100: "  \n", 3000: " \t\n", 4000: "\t\t\n"}
    write("d.tsv", "a\tb\tc\n" + "".join(f"{fillers.get(n, '')}{n}\t{n % 7}\tx\n" for n in range(ROWS)))
    manifest = splitlock.create("d.tsv", "holdout")
    assert manifest.read("test")["a"].to_pylist() == [row - (row > 4000) for row in manifest.test]


def test_rows_that_are_not_wanted_are_not_parsed(large, notes, monkeypatch):
    notes.to_csv("d.csv", index=False)
    manifest, parse, parsed = splitlock.create("d.csv", "holdout", test=0.01), delimited._arrow, []
    monkeypatch.setattr(delimited, "_arrow", lambda *arguments: parsed.append(parse(*arguments)) or parsed[-1])
    assert len(manifest.read("test")) == 60
    assert sum(map(len, parsed)) < ROWS


def test_a_bootstrap_s_rows_come_as_often_as_they_were_drawn(large, notes):
    notes.to_csv("d.csv", index=False)
    split = splitlock.create("d.csv", "bootstrap").splits[0]
    assert split.read("train")["n"].to_pylist() == split.train.tolist()
    assert pa.Table.from_batches(split.batches("train"))["n"].to_pylist() == sorted(split.train)


@pytest.mark.parametrize(
    ("last", "type", "value"),
    [("0.5", pa.float64(), 0.5), ("?", pa.string(), "?"), (str(2**60 + 1), pa.int64(), 2**60 + 1)],
)
@pytest.mark.parametrize("is_large", [True, False])
def test_a_late_value_settles_the_type_of_its_whole_column(request, is_large, last, type, value):
    if is_large:
        request.getfixturevalue("large")
    write("d.csv", "a,b\n" + "".join(f"{n},{n}\n" for n in range(20_000)) + f"{last},-1\n")
    manifest = splitlock.create("d.csv", "holdout", shuffle=False, test=0.5)
    table = manifest.read("test")
    assert (table["a"].type, table["a"][-1].as_py()) == (type, value)
    assert float(table["a"][0].as_py()) == table["b"][0].as_py()
    assert pa.Table.from_batches(manifest.batches("test")).equals(table)
    assert is_large or manifest.read("train").schema == table.schema


def test_records_that_differ_get_one_schema(large):
    records = [{"n": n, "m": {"a": n}, "v": n} for n in range(ROWS)]
    records += [{"n": 0.5, "m": {"b": "x"}, "v": "text", "late": True}]
    write("d.jsonl", "\n".join(map(json.dumps, records)))
    manifest = splitlock.create("d.jsonl", "holdout", shuffle=False, test=0.5)
    table = manifest.read("test")
    assert table.slice(len(table) - 2).to_pylist() == [
        {"n": 5999, "m": {"a": 5999, "b": None}, "v": "5999", "late": None},
        {"n": 0.5, "m": {"a": None, "b": "x"}, "v": "text", "late": True},
    ]
    assert pa.Table.from_batches(manifest.batches("test")).equals(table)
    assert manifest.read("train", ["late"])["late"].null_count == len(manifest.train)


def test_batches_stop_when_the_file_changes(large, notes):
    notes.to_csv("d.csv", index=False)
    batches = splitlock.create("d.csv", "holdout").batches("train")
    next(batches)
    with Path("d.csv").open("a") as file:
        file.write("more,1,1\n")
    with pytest.raises(splitlock.DataError, match="changed while it was read"):
        next(batches)


def test_batches_hold_little_of_a_large_file():
    values = np.arange(3_000_000)
    pyarrow.parquet.write_table(pa.table({"a": values, "b": values}), "d.parquet", row_group_size=50_000)
    manifest, before = splitlock.create("d.parquet", "holdout", shuffle=False), pa.total_allocated_bytes()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLITLOCK_THREADS", "1")
        assert max(pa.total_allocated_bytes() for _ in manifest.batches("train")) - before < values.nbytes


def test_columns_must_be_names_of_the_dataset(visits):
    manifest = splitlock.create(visits, "holdout")
    for columns, message in ((["lable"], "Did you mean 'label'"), ([], "one or more"), ([0], "names"), (3, "names")):
        for method in (manifest.read, manifest.batches):
            with pytest.raises(splitlock.OptionError, match=message):
                method("test", columns)


def test_typed_columns_keep_their_types_and_gaps(large):
    gaps = np.arange(ROWS) % 5 == 0
    types = [pa.int8(), pa.int32(), pa.float32(), pa.uint64(), pa.bool_(), pa.string()]
    numbers = pa.array(np.arange(ROWS) % 100, mask=gaps)
    columns = {str(type): numbers.cast(type) for type in types} | {
        "n": np.arange(ROWS),
        "day": numbers.cast(pa.int32()).cast(pa.date32()),
        "when": numbers.cast(pa.timestamp("ms", "Europe/Paris")),
        "class": numbers.cast(pa.string()).dictionary_encode(),
        "none": pa.nulls(ROWS),
    }
    pyarrow.parquet.write_table(pa.table(columns), "d.parquet", row_group_size=700)
    manifest = splitlock.create("d.parquet", "holdout")
    table, expected = manifest.read("test"), pyarrow.parquet.read_table("d.parquet").take(manifest.test)
    assert (table.schema, table.to_pylist()) == (expected.schema, expected.to_pylist())


def everywhere(manifest):
    """The train rows from read, from batches and from an export, each in file order."""
    splitlock.export(manifest, to="files", path="out", force=True)
    (file,) = Path("out").glob("train.*")
    exported = (
        pyarrow.parquet.read_table(file)
        if file.suffix == ".parquet"
        else pa.ipc.open_file(file.read_bytes()).read_all()
    )
    batches = pa.Table.from_batches(list(manifest.batches("train")))
    return [table.to_pydict() for table in (manifest.read("train"), batches, exported)]


def test_categories_stay_categories_in_a_file_of_many_batches():
    values = [1, 2, None] * 500
    pd.DataFrame({"c": pd.Categorical(values), "i": range(1500)}).to_feather("d.feather", chunksize=70)
    manifest = splitlock.create("d.feather", "holdout", shuffle=False)
    assert [found["c"] for found in everywhere(manifest)] == [values[: len(manifest.train)]] * 3
    assert pa.types.is_dictionary(manifest.read("test").schema.field("c").type)


@pytest.mark.parametrize("ordered", [False, True])
def test_shards_may_have_more_categories_than_the_codes_of_one_can_count(ordered):
    Path("shards").mkdir()
    values = [f"v{number}" for number in range(200)]
    for start in 0, 100:
        own = pd.Categorical(values[start : start + 100], ordered=ordered)
        pd.DataFrame({"c": own}).to_parquet(f"shards/{start}.parquet")
    manifest = splitlock.create("shards", "holdout")
    for found in everywhere(manifest):
        assert sorted(found["c"]) == sorted(values[row] for row in manifest.train)


@pytest.mark.parametrize(
    ("other", "spelled"),
    [
        (pa.array(["b", None]).dictionary_encode(), "b"),
        (pa.array(["b", None], pa.string_view()), "b"),
        (pa.array([7, None]), "7"),
    ],
    ids=["categories", "views", "numbers"],
)
def test_a_missing_value_stays_null_where_shards_differ_in_type(other, spelled):
    Path("shards").mkdir()
    for number, column in enumerate([pa.array(["a", None]), other, pa.array(["", "c"])]):
        pyarrow.parquet.write_table(
            pa.table({"c": column, "i": [2 * number, 2 * number + 1]}), f"shards/{number}.parquet"
        )
    manifest = splitlock.create("shards", "holdout", test=1, shuffle=False)
    assert [found["c"] for found in everywhere(manifest)] == [["a", None, spelled, None, ""]] * 3


def test_a_missing_value_stays_null_among_mixed_values_and_a_decimal_is_not_rounded():
    write("d.jsonl", '{"c": "x", "i": 0}\n{"c": null, "i": 1}\n{"c": 1, "i": 2}\n{"c": 2, "i": 3}\n')
    manifest = splitlock.create("d.jsonl", "holdout", test=1, shuffle=False)
    assert manifest.read("train")["c"].to_pylist() == ["x", None, "1"]
    long = "12345678901234567890.12"
    pyarrow.parquet.write_table(pa.table({"c": [Decimal(long)]}), "0.parquet")
    pyarrow.parquet.write_table(pa.table({"c": [0.5, 1.5]}), "1.parquet")
    manifest = splitlock.create(["0.parquet", "1.parquet"], "holdout", test=1, shuffle=False)
    assert manifest.read("train")["c"].to_pylist() == [long, "0.5"]


def test_a_mark_for_missing_is_null_in_every_format():
    frame = pd.DataFrame({"x": [-999, 5, 6], "t": ["a", "?", "b"]})
    frame.to_csv("d.csv", index=False)
    frame.to_parquet("d.parquet")
    frame.to_json("d.jsonl", orient="records", lines=True)
    lock("d.csv", test=1, shuffle=False, missing=["-999", "?"])
    for path in "d.csv", "d.parquet", "d.jsonl":
        assert splitlock.load("m.json", path).read("train").to_pydict() == {"x": [None, 5], "t": ["a", None]}


def test_a_row_group_comes_in_several_steps(monkeypatch):
    monkeypatch.setattr("splitlock.dataset.selection._HELD_BY_A_TASK", 1)
    monkeypatch.setattr(pieces, "BATCH_ROWS", 7)
    pyarrow.parquet.write_table(pa.table({"i": range(100)}), "d.parquet")
    manifest = splitlock.create("d.parquet", "holdout")
    assert [row for batch in manifest.batches("train") for row in batch["i"].to_pylist()] == sorted(manifest.train)


@pytest.mark.parametrize(("quote", "cell", "value"), [("none", '"hi', '"hi'), ("'", "'a,\"b'", 'a,"b')])
def test_shards_that_are_written_anew_keep_their_way_of_quoting(quote, cell, value):
    for key in 1, 2:
        write(f"shards/k={key}/0.csv", f"id,t\n{key}1,{cell}\n{key}2,x\n")
    manifest = splitlock.create("shards", "holdout", test=1, shuffle=False, quote=quote)
    splitlock.export(manifest, to="files", path="out")
    how = {"quoting": 3} if quote == "none" else {"quotechar": quote}
    exported = pd.read_csv("out/train.csv", **how).to_dict("list")
    assert exported == {"id": [11, 12, 21], "t": [value, "x", value], "k": [1, 1, 2]}


def test_categories_within_lists_may_differ_between_batches():
    words = [f"v{number}" for number in range(200)]
    codes = pa.array(range(100), pa.int8())
    runs = [pa.DictionaryArray.from_arrays(codes, words[start : start + 100]) for start in (0, 100)]
    table = pa.table({"c": pa.chunked_array(pa.ListArray.from_arrays(range(101), run) for run in runs)})
    with pa.ipc.new_stream("d.arrow", table.schema) as writer:
        writer.write_table(table)
    manifest = splitlock.create("d.arrow", "holdout")
    assert manifest.read("test")["c"].to_pylist() == [[words[row]] for row in manifest.test]
