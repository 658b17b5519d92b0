"""The first release read each shard by its own separator, and recorded only the first one."""

from pathlib import Path

import pytest
from support import forge, lock, write

import splitlock

ROWS = {"id": [1, 2, 3, 4, 5, 6], "x": list("abcdef")}


@pytest.fixture(params=[";", "\t", ", "])
def old(request):
    write("shards/a.csv", "id,x\n1,a\n2,b\n3,c\n")
    write("shards/b.csv", "id,x\n4,d\n5,e\n6,f\n".replace(",", request.param))
    lock("shards", test=0.5)
    forge(lambda raw: raw["dataset"]["read"].update(sep=","))
    return splitlock.load("m.json").splits[0]


def test_read_gives_the_locked_rows(old):
    for part in ("train", "test"):
        expected = {name: [values[row] for row in getattr(old, part)] for name, values in ROWS.items()}
        assert old.read(part).to_pydict() == expected


def test_export_writes_the_locked_rows(old):
    splitlock.export("m.json", "files", "out")
    expected = [f"{ROWS['id'][row]},{ROWS['x'][row]}" for row in old.test]
    assert Path("out/test.csv").read_text().splitlines()[1:] == expected


def test_the_draw_is_replayed(old):
    assert splitlock.verify("m.json", replay=True).ok


def test_a_separator_that_was_given_for_all_shards_still_holds():
    write("shards/a.csv", "id,x\n1,a\n2,b\n3,c\n")
    write("shards/b.csv", "id, x\n4, d\n5, e\n6, f\n")
    lock("shards", test=0.5, sep=",")
    split = splitlock.load("m.json").splits[0]
    values = [value for part in ("train", "test") for value in split.read(part)["x"].to_pylist()]
    assert sorted(values) == [" d", " e", " f", "a", "b", "c"]


def test_shards_that_no_reading_fits_are_refused(old):
    forge(lambda raw: raw["dataset"]["content"]["columns"][1].update(digest="0" * 64))
    with pytest.raises(splitlock.DataError, match="different separators"):
        splitlock.load("m.json").splits[0].read("test")
