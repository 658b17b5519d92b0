"""One table has one digest, however it is stored; another table has another."""

import csv
import datetime as dt
import json
import re
import tempfile
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import reference
from hypothesis import assume, given
from hypothesis import strategies as st
from support import ROOT, content, lock, write

import splitlock
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.encoding import Spelling, encode
from splitlock.dataset.readers import pieces

MOMENTS = st.datetimes(dt.datetime(1700, 1, 1), dt.datetime(2200, 1, 1))
VALUES = {
    "integer": st.integers(-(2**63), 2**63 - 1) | st.integers(-5, 5),
    "float": st.floats(-1e30, 1e30) | st.just(float("inf")),
    "text": st.text(st.sampled_from('ab ,;\t"\n\r\0é\u2028\ufeff😀1'), max_size=20).map("x{}".format),
    "boolean": st.booleans(),
    "date": st.dates(dt.date(1700, 1, 1), dt.date(2200, 1, 1)),
    "moment": MOMENTS,
    "zoned": MOMENTS.map(lambda moment: moment.replace(tzinfo=dt.timezone(dt.timedelta(hours=5)))),
}


@st.composite
def tables(draw):
    rows = draw(st.integers(3, 12))
    types = draw(st.lists(st.sampled_from(list(VALUES)), min_size=1, max_size=4))
    cells = {
        f"{kind} {place}": draw(st.lists(VALUES[kind] | st.none(), min_size=rows, max_size=rows))
        for place, kind in enumerate(types)
    }
    return {"id": list(range(rows)), **cells}


def spelled(value):
    return value.isoformat() if isinstance(value, dt.date) else value


def save(columns, path, random):
    names = random.sample(list(columns), len(columns))
    records = [{name: spelled(columns[name][row]) for name in names} for row in range(len(columns["id"]))]
    if path.suffix == ".csv":
        with path.open("w", encoding=random.choice(["utf-8", "utf-8-sig"]), newline="") as file:
            writer = csv.DictWriter(
                file,
                names,
                delimiter=random.choice(",;\t|"),
                quoting=random.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
            )
            writer.writeheader()
            writer.writerows(records)
    elif path.suffix == ".jsonl":
        write(path, "\n".join(json.dumps(record, ensure_ascii=False) for record in records))
    elif path.suffix == ".json":
        write(path, json.dumps(records, indent=1))
    elif path.suffix == ".parquet":
        pq.write_table(pa.table(columns).select(names), path, row_group_size=random.randint(1, 5))
    else:
        pyarrow.feather.write_feather(pa.table(columns).select(names), path, chunksize=random.randint(1, 5))
    return path


@given(tables(), st.randoms())
def test_any_format_dialect_batch_size_and_sharding_gives_one_digest(columns, random):
    expected = content(columns)
    kinds = {column["name"]: column["kind"] for column in expected["columns"]}
    assert expected == reference.fingerprint(columns, kinds)
    folder, cut = Path(tempfile.mkdtemp(dir=".")), random.randint(1, len(columns["id"]) - 1)
    suffixes = [".csv", ".jsonl", ".json", ".parquet", ".arrow"]
    halves = [{name: values[part] for name, values in columns.items()} for part in (slice(cut), slice(cut, None))]
    sources = [save(columns, folder / f"whole{suffix}", random) for suffix in suffixes]
    sources.append(
        [save(half, folder / f"{place}{random.choice(suffixes)}", random) for place, half in enumerate(halves)]
    )
    with patch.multiple(pieces, CHUNK_BYTES=random.randint(5, 300), BATCH_ROWS=random.randint(1, 9)):
        for source in [
            *sources,
            pa.table(columns),
            pl.DataFrame(pa.table(columns)),
            pd.DataFrame(columns, dtype=object),
        ]:
            found = content(source, **({"quote": '"'} if source is sources[0] else {}))
            assert [found[key] for key in ("digest", "unordered", "ranges")] == [
                expected[key] for key in ("digest", "unordered", "ranges")
            ]


@given(tables(), st.data())
def test_any_edit_to_a_cell_changes_the_digest(columns, data):
    name = data.draw(st.sampled_from(list(columns)[1:]))
    row, value = (
        data.draw(st.integers(0, len(columns["id"]) - 1)),
        data.draw(VALUES[name.split()[0]] | st.none()),
    )
    unified = [re.sub("\r\n?", "\n", cell) if isinstance(cell, str) else cell for cell in (value, columns[name][row])]
    assume(unified[0] != unified[1])
    edited = {**columns, name: [*columns[name][:row], value, *columns[name][row + 1 :]]}
    assert content(edited)["digest"] != content(columns)["digest"]


NUMERALS = (
    st.from_regex(r" ?[+-]?[0-9]{0,22}\.?[0-9]{0,22}([eE][+-]?[0-9]{1,3})?", fullmatch=True)
    | st.floats().map("{:.18e}".format)
    | st.text("0123456789+-.exn(ai)f ", max_size=6)
)
TIMES = st.from_regex(
    r"(1[69]|20)[0-9]{2}-[01][0-9]-[0-3][0-9]([T ][0-2][0-9](:[0-6][0-9](:[0-6][0-9](\.[0-9]{0,10})?)?)?"
    r"(Z|[+-][0-2][0-9](:?[0-6][0-9])?)?)?",
    fullmatch=True,
)


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("number", NUMERALS),
        ("digits", NUMERALS),
        ("time", TIMES),
        ("boolean", st.sampled_from(["TRUE", " false", "1", "NA", "t"])),
    ],
)
@given(data=st.data())
def test_the_fast_parsers_follow_the_specified_grammar(kind, cells, data):
    texts = data.draw(st.lists(cells, min_size=1, max_size=4))
    found = encode(buffers.strings(texts), kind, Spelling())
    assert found.serialised().to_pylist() == [reference.serialised(reference.cell(text, kind)) for text in texts]


def test_blocks_and_ranges_match_the_reference_across_any_batch_boundary(monkeypatch):
    rng = np.random.default_rng(0)
    columns = {
        "x": rng.normal(size=9000).tolist(),
        "t": ["word " * count for count in rng.geometric(0.1, 9000)],
    }
    expected = reference.fingerprint(columns, {"x": "number", "t": "text"})
    for rows in (1000, 4096, 5000):
        monkeypatch.setattr(pieces, "BATCH_ROWS", rows)
        assert content(columns) == expected


def test_the_test_vectors_of_the_format_page_hold():
    page = (ROOT / "docs/format.md").read_text("utf-8")
    vectors = json.loads(re.search(r"## Test vectors.*?```json\n(.*?)```", page, re.S)[1])
    assert len(vectors) >= 3
    for vector in vectors:
        slow = reference.fingerprint(vector["columns"], vector["kinds"])
        assert {key: slow[key] for key in vector["content"]} == vector["content"]
        if "csv" in vector:
            assert content(write("d.csv", vector["csv"])) == slow
        else:
            assert content(vector["columns"]) == slow


def test_nested_values_are_the_same_in_json_and_parquet():
    columns = {
        "tokens": [[1, 2], [], None, [3, None]],
        "meta": [{"b": 1.5, "a": ["x"]}, {"b": 2}, None, {"a": []}],
        "id": [1, 2, 3, 4],
    }
    pq.write_table(pa.table(columns), "d.parquet")
    write(
        "d.jsonl",
        "\n".join(json.dumps(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)),
    )
    expected = reference.fingerprint(columns, {"tokens": "nested", "meta": "nested", "id": "number"})
    assert content("d.parquet") == content("d.jsonl") == content(pd.read_parquet("d.parquet")) == expected


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (pa.array([3, 4], pa.int8()), pa.array([3.0, 4.0])),
        (pa.array([3, 2**60], pa.uint64()), pa.array(["3", str(2**60)])),
        (pa.array([0.0, 1.5], pa.float32()), pa.array([-0.0, 1.5])),
        (pa.array([Decimal("1.50"), Decimal("200.00")]), pa.array([1.5, 200])),
        (pa.array(["b", "a"]).dictionary_encode(), pa.array(["b", "a"], pa.string_view())),
        (pa.array([0, 1], pa.timestamp("s", "Asia/Tokyo")), pa.array([0, 10**9], pa.timestamp("ns", "UTC"))),
        (pa.array([b"ab", b"cd"], pa.binary(2)), pa.array([b"ab", b"cd"], pa.large_binary())),
        (pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)), np.array([[1.0, 2], [3, 4]])),
        (pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())), [[{"key": "k", "value": 1}], []]),
        (pa.array([dt.time(1, 2), dt.time(0, 0, 10, 500)]), ["01:02:00", "00:00:10.0005"]),
        (pa.array([1, 0], pa.duration("s")), pa.array([1000, 0], pa.duration("ms"))),
        (["a\r\nb", "c"], ["a\nb", "c"]),
        ([1, "x"], ["1", "x"]),
    ],
    ids=range(13),
)
def test_a_type_s_width_and_encoding_are_not_content(one, other):
    assert content({"c": one})["digest"] == content({"c": other})["digest"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([Decimal("123456789012345.67"), 1], [Decimal("123456789012345.68"), 1]),
        ([2**53 + 1, 0.5], [2**53, 0.5]),
        ([10**30, 1], [10**30 + 1, 1]),
        (pa.array([1, 5], pa.timestamp("ns")), pa.array([2, 5], pa.timestamp("ns"))),
        (pa.array([1, 5], pa.timestamp("s")), pa.array([1, 5], pa.timestamp("s", "UTC"))),
        (["1.10", "2"], ["1.1", "2"]),
        (["1"] * 1000 + ["1.10"], ["1"] * 1000 + ["1.1"]),
        (["ab", "c"], ["a", "bc"]),
        (["a ", "b"], ["a", "b"]),
        ([[1], [2, 3]], [[1, 2], [3]]),
        ([[], [1]], [None, [1]]),
        ([True, False], [1, 0]),
    ],
    ids=range(12),
)
def test_close_values_are_not_the_same(one, other):
    lock({"c": one}, test=1)
    assert not splitlock.verify("m.json", {"c": other}).ok


def test_float32_is_recognised_when_saved_as_text_and_an_edit_is_not():
    frame = pd.DataFrame({"x": np.array([0.1, 0.7, 1e-8], np.float32)})
    lock(frame)
    assert splitlock.verify("m.json", write("d.csv", frame.to_csv(index=False))).ok
    assert splitlock.verify("m.json", {"x": [0.1, 0.7, 1e-8]}).ok
    assert not splitlock.verify("m.json", write("d.csv", "x\n0.100000001\n0.7\n1e-08\n")).ok


@pytest.mark.parametrize("late", [["NA", "x", "5"], ["5", "NA", "x"], ["NA", "NA", "2024-01-01"]])
def test_a_column_that_starts_late_has_one_kind_in_any_batch_size(late, monkeypatch):
    cells = [""] * 1200 + [cell for value in late for cell in [value] + [""] * 300]
    write("d.csv", "id,c\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells)))
    whole = content("d.csv")
    monkeypatch.setattr(pieces, "CHUNK_BYTES", 500)
    monkeypatch.setattr("splitlock.dataset.readers.delimited._SAMPLE_BYTES", 500)
    monkeypatch.setattr("splitlock.dataset.readers.delimited._BYTES_PER_COLUMN", 1)
    assert content("d.csv") == whole


@pytest.mark.parametrize(
    ("text", "options", "typed"),
    [
        ("2020-01-01\n9999-12-31", {"missing": "9999-12-31"}, [dt.date(2020, 1, 1), dt.date(9999, 12, 31)]),
        ("1,5\n-99,9", {"missing": "-99,9", "decimal": ",", "sep": ";"}, [1.5, -99.9]),
    ],
)
def test_a_mark_of_missing_holds_in_any_format(text, options, typed):
    assert lock(write("d.csv", f"c\n{text}"), **options).to_dict()["dataset"]["content"]["columns"][0]["missing"] == 1
    assert splitlock.verify("m.json", {"c": typed}).ok


def test_neighbouring_cells_do_not_change_what_is_dropped_or_a_number():
    assert splitlock.create({"t": ["a", "NA", "b", ["x"]]}, "holdout", drop_missing="t").dropped.tolist() == [1]
    assert content(write("d.csv", "x\n1.5\n-nan(ind)\n2\n"))["columns"][0]["kind"] == "text"


def test_a_wide_table_read_in_several_chunks_has_the_content_of_its_values(monkeypatch):
    rng = np.random.default_rng(0)
    columns = {f"c{place}": rng.integers(0, 99, 40) / 4 for place in range(1100)}
    columns |= {"c7": [None, *range(39)], "c8": [*map(str, range(39)), "x"], "c9": [None] * 40}
    pd.DataFrame(columns).to_csv("wide.csv", index=False)
    expected = content(columns)
    monkeypatch.setattr("splitlock.dataset.readers.pieces.CHUNK_BYTES", 4096)
    monkeypatch.setattr("splitlock.dataset.dataset.CHUNK_BYTES", 4096)
    monkeypatch.setattr("splitlock.dataset.readers.delimited._BYTES_PER_COLUMN", 30)
    assert content("wide.csv") == expected
