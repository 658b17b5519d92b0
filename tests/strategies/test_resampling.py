"""Bootstrap, leave-out, predefined, hash, and carving from a parent."""

import hashlib
from collections import Counter

import numpy as np
import pytest
from support import lists, lock, noted, replace_in, write

import splitlock
from splitlock import OptionError


def test_a_bootstrap_of_twenty_rows():
    manifest = splitlock.create(np.arange(20), "bootstrap", seed=1)
    assert manifest.train.tolist() == [5, 11, 12, 8, 9, 11, 5, 15, 0, 16, 1, 12, 7, 13, 6, 18, 5, 18, 11, 10]
    assert manifest.test.tolist() == [2, 3, 4, 14, 17, 19]
    assert len(splitlock.create(np.arange(50_000), "bootstrap").test) / 50_000 == pytest.approx(1 / np.e, abs=0.01)


def test_a_draw_with_nothing_out_of_bag_is_kept_and_flagged():
    manifest, notes = noted(np.arange(2), "bootstrap", repeats=10)
    assert [] in lists(manifest)
    assert lists(manifest, "train") == np.random.RandomState(0).randint(0, 2, (10, 2)).tolist()
    assert "no row out of bag" in notes


def test_a_bootstrap_keeps_class_sizes_or_draws_whole_groups(frame):
    train = splitlock.create(frame, "bootstrap", stratify="label").train
    assert Counter(frame["label"][train]) == Counter(frame["label"])
    drawn = Counter(splitlock.create(frame, "bootstrap", group="patient").train.tolist())
    times = frame.assign(times=[drawn[row] for row in range(600)]).groupby("patient")["times"]
    assert times.nunique().max() == 1
    assert times.first().sum() == 120


def test_bagging_draws_features_from_columns_without_a_role(frame):
    options = {"stratify": "label", "group": "patient", "key": "id", "ignore": "date", "repeats": 8}
    manifest = splitlock.create(frame, "bootstrap", features=2, **options)
    assert manifest.feature_names == ["age", "marker_a", "marker_b"]
    for split in manifest.splits:
        assert split.feature_names == [manifest.feature_names[place] for place in split.features]
        assert len(set(split.feature_names)) == 2
    assert lists(manifest) == lists(splitlock.create(frame, "bootstrap", **options))
    again = splitlock.create(frame, "bootstrap", features=3, replace_features=True, **options)
    assert any(len(set(split.features)) < 3 for split in again.splits)
    pasted = splitlock.create(frame, "bootstrap", samples=0.5, no_replace=True)
    assert len(set(pasted.train)) == len(pasted.test) == 300


def test_too_many_splits_are_refused_with_their_count():
    with pytest.raises(OptionError, match="8,250,291,250,200 splits"):
        splitlock.create(np.arange(1000), "leave-out", p=5)


def test_parts_come_from_a_column_of_names_or_from_files():
    manifest = splitlock.create({"set": ["Train", "test", "validation", "TRAIN "]}, "predefined", column="set")
    assert (manifest.train.tolist(), manifest.val.tolist(), manifest.test.tolist()) == ([0, 3], [2], [1])
    files = {"test": write("b.csv", "x,y\n1,a\n"), "train": write("a.csv", "y,x\nb,2\nc,3\n")}
    manifest = lock(files, "predefined")
    assert manifest.read("train")["y"].to_pylist() == ["b", "c"]
    write("b.csv", "x,y\n1,a\n2,b\n")
    write("a.csv", "y,x\nc,3\n")
    assert splitlock.verify("m.json")["data"].code == "rows_moved"


@pytest.mark.parametrize("options", [{}, {"key": "x"}])
def test_a_tracked_row_that_moves_to_the_next_file_is_not_called_removed(options):
    files = {"train": write("a.csv", "x,y\n1,a\n2,b\n"), "test": write("b.csv", "x,y\n3,c\n")}
    lock(files, "predefined", track_rows=True, **options)
    write("a.csv", "x,y\n1,a\n")
    write("b.csv", "x,y\n2,b\n3,c\n")
    check = splitlock.verify("m.json")["data"]
    assert (check.code, check.message) == ("rows_moved", "Rows moved from one part's file to another's.")


def test_hash_follows_its_documented_rule_and_no_row_moves_as_data_grows():
    keys = [f"user-{number}" for number in range(2000)]
    small = splitlock.create({"id": keys[:500]}, "hash", key="id", test=0.2, val=0.1, seed=7)
    large = splitlock.create({"id": keys[::-1]}, "hash", key="id", test=0.2, val=0.1, seed=7)
    share = [int(hashlib.sha256(f"7:{key}".encode()).hexdigest()[:16], 16) / 2**64 for key in keys]
    assert small.test.tolist() == [row for row in range(500) if share[row] < 0.2]
    assert sorted(1999 - large.val) == [row for row in range(2000) if 0.2 <= share[row] < 0.3]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "needs `key=`"),
        ({"key": "id", "test": 20}, "fractions"),
        ({"group": ["patient", "age"]}, "one `group=`"),
        ({"key": "patient"}, "group="),
    ],
)
def test_hash_refuses_what_could_not_stay_put(frame, options, said):
    with pytest.raises(splitlock.SplitlockError, match=said):
        splitlock.create(frame, "hash", **options)


def test_nesting_leaves_the_outer_folds_as_they_are(frame):
    assert lists(splitlock.create(frame, "kfold", inner_folds=3, repeats=2)) == lists(
        splitlock.create(frame, "kfold", repeats=2)
    )


def test_a_part_other_than_train_can_be_carved(visits):
    parent = lock(visits, path="parent.json", test=200)
    child = splitlock.create(None, "holdout", from_="parent.json:test", val=0.5)
    assert child.train.tolist() == parent.train.tolist()
    assert sorted([*child.val, *child.test]) == sorted(parent.test)
    assert len(child.val) == 100


def test_carving_refuses_a_second_test_part_and_changed_data(visits):
    lock(visits, path="parent.json")
    with pytest.raises(OptionError, match="already has the part 'test'"):
        splitlock.create(None, "holdout", from_="parent.json:train", test=0.1)
    replace_in(visits, "well", "ill")
    with pytest.raises(splitlock.VerificationError, match="'label' changed"):
        splitlock.create(None, "holdout", from_="parent.json:train", val=0.1)


def test_a_hash_split_of_a_hash_split_needs_another_seed(visits):
    lock(visits, "hash", path="parent.json", key="id")
    with pytest.raises(OptionError, match="another `seed=`"):
        splitlock.create(None, "hash", from_="parent.json:train", val=0.2)


def test_a_time_split_of_a_random_part_promises_order_only_within_it(visits):
    lock(visits, path="parent.json")
    lock(None, "time", from_="parent.json:train", time="date")
    assert [splitlock.audit("m.json", time=time)["time"].status for time in (None, "date")] == ["passed", "failed"]
