"""Each training set holds the smaller ones, and the parent's other parts never change."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from support import lists, lock, noted, write

import splitlock

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "id": [f"r{row * 7}" for row in range(600)],
        "y": RNG.choice(list("abc"), 600, p=[0.6, 0.3, 0.1]),
        "g": RNG.integers(0, 150, 600),
        "x": RNG.normal(size=600),
    }
)


@pytest.fixture
def parent():
    return lock(DATA, path="parent.json", test=100, val=100, key="id", track_rows=True)


def subsets(**options):
    return lock(DATA, "subsets", from_="parent.json:train", **options)


def is_nested(sets):
    return all(set(small) < set(large) for small, large in pairwise(sets))


@pytest.mark.parametrize("options", [{}, {"stratify": "y"}, {"group": "g"}, {"group": "g", "stratify": "y"}], ids=str)
def test_sets_are_nested_and_keep_strata_groups_and_the_parent_s_parts(parent, options):
    manifest = subsets(sizes="100%,40,50%", repeats=2, **options)
    assert (manifest.val.tolist(), manifest.test.tolist()) == (parent.val.tolist(), parent.test.tolist())
    sets, pool = lists(manifest, "train"), DATA.iloc[parent.train]
    assert is_nested(sets[:3])
    assert is_nested(sets[3:])
    assert (sets[0] != sets[3], sets[2]) == (True, sorted(parent.train))
    assert list(map(len, sets)) == [40, 200, 400] * 2
    for rows in sets:
        held = DATA.iloc[rows]
        off = (held.y.value_counts() - pool.y.value_counts(normalize=True) * len(rows)).abs().max()
        assert "stratify" not in options or off < 2
        assert "group" not in options or pool.g.isin(held.g).sum() == len(rows)


def test_per_class_gives_exactly_that_many_rows_of_each_class(parent):
    manifest = subsets(per_class=[10, 1, 5], stratify="y", repeats=5)
    assert [split.name for split in manifest.splits[:3]] == ["repeat-0-1-shot", "repeat-0-5-shot", "repeat-0-10-shot"]
    sets = lists(manifest, "train")
    assert [DATA.y.iloc[rows].value_counts().tolist() for rows in sets] == [[1] * 3, [5] * 3, [10] * 3] * 5
    assert all(is_nested(sets[start : start + 3]) for start in range(0, 15, 3))
    assert len({tuple(rows) for rows in sets}) == 15
    assert splitlock.audit("m.json", DATA).ok


def test_per_class_counts_rows_of_a_grouped_parent_unless_told_to_count_groups():
    data = DATA.assign(y=DATA.g % 3)
    lock(data, path="parent.json", group="g")
    rows, said = noted(data, "subsets", from_="parent.json:train", per_class=2, stratify="y")
    assert (len(rows.train), "only some rows of a group" in said) == (6, True)
    held = data.iloc[
        lock(data, "subsets", from_="parent.json:train", per_class=2, stratify="y", size_by="groups").train
    ]
    assert (held.groupby("y").g.nunique().tolist(), data.g.isin(held.g).sum()) == ([2, 2, 2], len(held))


def test_an_image_and_its_annotation_are_taken_together():
    for number in range(20):
        write(f"set/images/{number:02}.png", f"picture {number}")
        write(f"set/labels/{number:02}.txt", f"box {number}")
    for rows in lists(lock("set", "subsets", sizes="20%,50%"), "train"):
        assert rows[len(rows) // 2 :] == [row + 20 for row in rows[: len(rows) // 2]]
    assert splitlock.verify("m.json", replay=True)["replay"].status == "passed"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"per_class": "1,100", "stratify": "y"}, "100 rows of every class, and 'c' has"),
        ({"per_class": 1}, "column of classes"),
        ({"per_class": 0.5, "stratify": "y"}, "whole numbers"),
        ({"per_class": 1, "stratify": "y", "multilabel": ","}, "not several labels"),
        ({}, "needs either"),
        ({"sizes": 1, "per_class": 1}, "needs either"),
        ({"sizes": 401}, "asks for 401 of 400 rows"),
        ({"sizes": "0.1%"}, "asks for 0.4 of 400 rows"),
        ({"sizes": "40,10%"}, "both come to 40"),
        ({"sizes": "0.1,0.5,1"}, "Write 100% for all"),
        ({"sizes": "few"}, "give a fraction"),
        ({"sizes": 5, "test": 0.2}, "cannot honour"),
    ],
)
def test_a_size_that_cannot_be_met_is_an_error(parent, options, said):
    with pytest.raises(splitlock.OptionError, match=said):
        subsets(**options)


def test_cv_scores_each_size_on_val_and_export_tells_the_sets_apart(parent):
    manifest = subsets(sizes=[0.1, 0.5], repeats=2)
    seen = manifest.cv.take(DATA)
    assert [(len(train), len(val)) for train, val in manifest.cv.split(seen)] == [(40, 100), (200, 100)] * 2
    assert not set(seen.id) & set(DATA.id.iloc[parent.test])
    splitlock.export("m.json", "table", "t.csv", DATA)
    assert pd.read_csv("t.csv").query("part == 'train'").groupby(["repeat", "fold"]).size().tolist() == [40, 200] * 2


def test_an_update_takes_no_new_row_and_no_edit_that_copies_a_test_row(parent):
    manifest = subsets(sizes="10%,50%")
    grown = pd.concat([DATA, DATA[:1].assign(id="new", x=9.0)], ignore_index=True)
    assert splitlock.update("m.json", grown, new_to="train")["update"].code == "no_sound_update"
    copied = DATA.copy()
    copied.iloc[manifest.splits[0].train[0], 1:] = DATA.iloc[parent.test[0], 1:]
    assert splitlock.update("m.json", copied)["update"].code == "copy_would_cross"
    assert splitlock.update("m.json", DATA[:550])["update"].code == "updated"
    assert is_nested(lists(splitlock.load("m.json", DATA[:550]), "train"))


def test_a_few_shot_set_cannot_lose_rows(parent):
    subsets(per_class=5, stratify="y")
    assert splitlock.update("m.json", DATA[:550])["update"].code == "no_sound_update"
