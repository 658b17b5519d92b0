"""Index for index, and in order, as scikit-learn."""

import math
import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as sk

import splitlock

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")

CASES = range(40)


def case(number):
    rng = np.random.default_rng(number)
    rows = int(rng.integers(60, 400))

    def column(count):
        values = rng.choice(np.arange(-5, 120), count, replace=False)
        picked = rng.permutation(
            np.r_[np.tile(values, 6), rng.choice(values, rows - 6 * count, p=rng.dirichlet(np.ones(count)))]
        )
        return [picked, np.char.add("é", picked.astype(str)), picked.astype(str), picked + 2**60][number % 4]

    data = {
        "row": np.arange(rows),
        "y": column(int(rng.integers(2, 6))),
        "g": column(int(rng.integers(6, 11))),
    }
    return data, int(rng.integers(2**32)), int(rng.integers(2, 6)), rng


def sizes(rng, rows):
    share = int(rng.integers(15, 45)) / 100
    # Where float rounding differs from exact arithmetic, the departure is deliberate.
    if math.ceil(share * rows) != math.ceil(Fraction(str(share)) * rows) or math.floor(share * rows) != math.floor(
        Fraction(str(share)) * rows
    ):
        share = 0.25
    return [
        {},
        {"test": share},
        {"test": rows // 4},
        {"train": share},
        {"train": rows // 2},
        {"train": 0.5, "test": share},
    ][rng.integers(6)]


def assert_same(data, strategy, options, pairs):
    ours = [(split.train.tolist(), split.test.tolist()) for split in splitlock.create(data, strategy, **options).splits]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert ours == [(train.tolist(), test.tolist()) for train, test in pairs]


@pytest.mark.parametrize("number", CASES)
def test_hold_outs(number):
    data, seed, repeats, rng = case(number)
    rows, y, g = data.values()
    ours = sizes(rng, len(rows))
    theirs = {f"{part}_size": size for part, size in ours.items()}
    assert_same(data, "holdout", {**ours, "seed": seed}, [sk.train_test_split(rows, random_state=seed, **theirs)])
    assert_same(data, "holdout", {**ours, "no_shuffle": True}, [sk.train_test_split(rows, shuffle=False, **theirs)])
    assert_same(
        data,
        "holdout",
        {**ours, "seed": seed, "stratify": "y"},
        [sk.train_test_split(rows, stratify=y, random_state=seed, **theirs)],
    )
    ours, theirs = (
        {**ours, "seed": seed, "repeats": repeats},
        {**(theirs or {"test_size": 0.25}), "random_state": seed},
    )
    assert_same(data, "holdout", ours, sk.ShuffleSplit(repeats, **theirs).split(rows))
    assert_same(
        data,
        "holdout",
        {**ours, "stratify": "y"},
        sk.StratifiedShuffleSplit(repeats, **theirs).split(rows, y),
    )
    size = [0.25, 2][number % 2]
    grouped = {"test": size, "seed": seed, "repeats": repeats, "group": "g", "size_by": "groups"}
    assert_same(
        data,
        "holdout",
        grouped,
        sk.GroupShuffleSplit(repeats, test_size=size, random_state=seed).split(rows, groups=g),
    )


@pytest.mark.parametrize("number", CASES)
def test_folds(number):
    data, seed, folds, _ = case(number)
    rows, y, g = data.values()
    for options, splitter in [
        ({"shuffle": False}, sk.KFold(folds)),
        ({}, sk.KFold(folds, shuffle=True, random_state=seed)),
        ({"repeats": 3}, sk.RepeatedKFold(n_splits=folds, n_repeats=3, random_state=seed)),
        ({"stratify": "y", "shuffle": False}, sk.StratifiedKFold(folds)),
        ({"stratify": "y"}, sk.StratifiedKFold(folds, shuffle=True, random_state=seed)),
        (
            {"stratify": "y", "repeats": 3},
            sk.RepeatedStratifiedKFold(n_splits=folds, n_repeats=3, random_state=seed),
        ),
        ({"group": "g", "shuffle": False}, sk.GroupKFold(folds)),
        ({"group": "g", "size_by": "groups"}, sk.GroupKFold(folds, shuffle=True, random_state=seed)),
    ]:
        assert_same(data, "kfold", {**options, "folds": folds, "seed": seed}, splitter.split(rows, y, g))


def test_stratified_folds_with_more_folds_than_most_classes_have_rows():
    y = np.random.default_rng(0).permutation(np.r_[np.arange(300) // 2, np.zeros(20, int)])
    assert_same(
        {"y": y},
        "kfold",
        {"stratify": "y", "folds": 7},
        sk.StratifiedKFold(7, shuffle=True, random_state=0).split(y, y),
    )


def test_more_classes_than_sixteen_bits_hold():
    y = np.random.default_rng(0).permutation(np.arange(140_000) // 2)
    assert_same(
        {"y": y},
        "holdout",
        {"stratify": "y", "test": 0.5},
        [sk.train_test_split(np.arange(len(y)), stratify=y, test_size=0.5, random_state=0)],
    )


@pytest.mark.parametrize("number", CASES[:8])
def test_leaving_out_predefined_and_bootstrap(number):
    data, seed, _, rng = case(number)
    rows, _, g = data.values()
    assert_same(rows[:30], "leave-out", {}, sk.LeaveOneOut().split(rows[:30]))
    assert_same(rows[:9], "leave-out", {"p": 3}, sk.LeavePOut(3).split(rows[:9]))
    assert_same(data, "leave-out", {"group": "g"}, sk.LeaveOneGroupOut().split(rows, groups=g))
    assert_same(data, "leave-out", {"group": "g", "p": 2}, sk.LeavePGroupsOut(2).split(rows, groups=g))
    folds = rng.choice([-1, 0, 2, 10], len(rows))
    assert_same({"fold": folds}, "predefined", {"column": "fold", "rest": "train"}, sk.PredefinedSplit(folds).split())
    drawn = np.random.RandomState(seed).randint(0, len(rows), len(rows))
    assert_same(data, "bootstrap", {"seed": seed}, [(drawn, np.setdiff1d(rows, drawn))])


@pytest.mark.parametrize("number", CASES)
def test_time_series(number):
    data, _, folds, rng = case(number)
    gap, horizon, window = int(rng.integers(4)), [None, 7][rng.integers(2)], [None, 20][rng.integers(2)]
    splitter = sk.TimeSeriesSplit(folds, gap=gap, test_size=horizon, max_train_size=window)
    assert_same(
        data,
        "time",
        {"folds": folds, "gap": gap, "horizon": horizon, "window": window},
        splitter.split(data["row"]),
    )


def test_dropping_missing_rows_gives_what_dropna_and_then_scikit_learn_give(frame):
    frame.loc[::7, "marker_a"] = None
    frame.loc[::11, "label"] = "NA"
    frame.to_csv("holes.csv", index=False)
    kept = pd.read_csv("holes.csv").dropna()
    expected = sk.train_test_split(kept.index.to_numpy(), stratify=kept["label"], random_state=3)
    assert_same("holes.csv", "holdout", {"drop_missing": "*", "stratify": "label", "seed": 3}, [expected])
