"""A list of ids says how often a bootstrap drew each."""

import json
from collections import Counter
from pathlib import Path

import pytest
from support import lock, write

import splitlock


@pytest.fixture
def data():
    write("d.csv", "id,pair\n" + "".join(f"r{row},p{row // 2}\n" for row in range(40)))
    return "d.csv"


def exported(key):
    splitlock.export("m.json", "json", "lists.json", key=key)
    return json.loads(Path("lists.json").read_bytes())["train"]


def test_an_id_is_listed_as_often_as_its_row_was_drawn(data):
    train = lock(data, "bootstrap", repeats=1).splits[0].train
    assert len(set(train)) < len(train)
    assert exported("id") == sorted(f"r{row}" for row in train)


def test_a_group_is_listed_as_often_as_it_was_drawn(data):
    train = lock(data, "bootstrap", repeats=1, group="pair").splits[0].train
    assert Counter(exported("pair")) == Counter(f"p{row // 2}" for row in train if row % 2)


def test_an_id_whose_rows_were_drawn_unevenly_is_refused(data):
    write("lists.in.json", json.dumps({"train": [0, 0, 1], "test": [2, 3]}))
    splitlock.import_splits("lists.in.json", data, resampled=True).save("m.json")
    with pytest.raises(splitlock.OptionError, match="more often than others"):
        exported("pair")
