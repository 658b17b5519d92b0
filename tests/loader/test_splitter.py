import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from support import lock, write

import splitlock
from splitlock import SplitlockError

FEATURES = ["marker_a", "marker_b"]


def search(cv, **options):
    return GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=cv, **options)


def test_locked_folds_score_as_scikit_learn_s_own(frame):
    cv = splitlock.create(frame, "kfold", stratify="label", seed=3).cv
    scores = [
        cross_val_score(LogisticRegression(), frame[FEATURES], frame["label"], cv=folds)
        for folds in (cv, StratifiedKFold(5, shuffle=True, random_state=3))
    ]
    assert scores[0].tolist() == scores[1].tolist()
    assert LassoCV(cv=cv).fit(frame[FEATURES], frame["age"]).mse_path_.shape[1] == 5
    with pytest.raises(SplitlockError, match="sorted or shuffled"):
        cross_val_score(LogisticRegression(), frame[FEATURES][::-1], frame["label"][::-1], cv=cv)


@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        ("kfold", {"test": 0.2}),
        ("holdout", {"val": 0.2, "part": {"calib": 0.1}}),
        ("time", {"val": 0.2, "test": 0.2, "gap": 5}),
    ],
)
def test_a_set_aside_part_reaches_neither_tuning_nor_refit(frame, strategy, options):
    manifest = splitlock.create(frame, strategy, **options)
    cv = pickle.loads(pickle.dumps(manifest.cv))
    seen = cv.take(np.arange(600))
    assert not set(seen) & set(manifest.test)
    for split, (train, val) in zip(manifest.splits, cv.split(seen), strict=True):
        assert (seen[train].tolist(), seen[val].tolist()) == (split.train.tolist(), split.val.tolist())
    with pytest.raises(SplitlockError, match=r"cv.take\(X\)"):
        search(cv).fit(frame[FEATURES], frame["label"])
    assert clone(search(cv, n_jobs=2)).fit(cv.take(frame[FEATURES]), cv.take(frame["label"])).n_splits_ == len(
        manifest.splits
    )


def test_inner_folds_see_only_the_outer_train(frame):
    for split in splitlock.create(frame, "kfold", inner_folds=3, group="patient").splits:
        seen = split.inner.take(np.arange(600))
        assert seen.tolist() == split.train.tolist()
        assert sorted(row for _, val in split.inner.split(seen) for row in seen[val]) == seen.tolist()
    assert (
        search(split.inner).fit(split.take(frame[FEATURES], "train"), split.take(frame["label"], "train")).n_splits_
        == 3
    )


def test_there_is_no_splitter_where_it_would_tune_on_test_rows(frame):
    with pytest.raises(SplitlockError, match="no validation part"):
        splitlock.create(frame, "holdout").cv.get_n_splits()
    with pytest.raises(SplitlockError, match="no validation part"):
        splitlock.create(frame, "kfold").splits[0].inner.get_n_splits()
    repeated = splitlock.create(frame, "holdout", val=0.2, repeats=3)
    with pytest.raises(SplitlockError, match="split.inner"):
        repeated.cv.get_n_splits()
    assert repeated.splits[1].inner.get_n_splits() == 1


def test_dropped_rows_may_be_there_or_not(frame):
    frame.loc[::9, "age"] = None
    manifest = splitlock.create(frame, "kfold", drop_missing="age")
    for data in (frame, frame.dropna()):
        assert [data.index[test].tolist() for _, test in manifest.cv.split(data)] == [
            split.test.tolist() for split in manifest.splits
        ]


def test_other_rows_of_the_right_length_are_refused(visits, frame):
    manifest = splitlock.create(visits, "holdout", val=0.1, test=0.2)
    cv = manifest.cv
    joined = pd.concat([manifest.take(frame, "train"), manifest.take(frame, "val")])
    for wrong in (
        joined,
        joined[FEATURES],
        cv.take(frame).sort_values("age"),
        frame[: len(cv.rows)],
        frame[FEATURES][: len(cv.rows)],
    ):
        with pytest.raises(SplitlockError, match="other rows"):
            cv.split(wrong)
    assert len(list(cv.split(cv.take(frame).assign(age=0)))) == 1


def check_sees_only(cv, listed):
    assert cv.take(np.arange(600)).tolist() == listed
    with pytest.raises(SplitlockError, match=r"cv.take\(X\)"):
        cv.split(np.arange(600))


@pytest.mark.parametrize("held", ["val", "test"])
def test_rows_that_imported_folds_do_not_list_may_be_a_test_set_and_are_hidden(frame, held):
    folds = write("s.json", f'[{{"train": [5, 7], "{held}": [9]}}, {{"train": [5, 9], "{held}": [7]}}]')
    cv = splitlock.import_splits(folds, frame).cv
    check_sees_only(cv, [5, 7, 9])
    assert [(train.tolist(), val.tolist()) for train, val in cv.split(np.arange(3))] == [([0, 1], [2]), ([0, 2], [1])]


def test_rows_that_a_parent_left_unused_are_hidden_from_carved_folds(frame):
    splitlock.import_splits(write("s.json", '{"train": [2, 3, 5, 7]}'), frame).save("parent.json")
    check_sees_only(lock(frame, "kfold", folds=2, from_="parent.json:train").cv, [2, 3, 5, 7])


@pytest.mark.parametrize("options", [{}, {"test": 0.2}])
@pytest.mark.parametrize("is_in_memory", [True, False])
def test_a_splitter_stays_checked_in_a_worker_and_takes_no_values_there(visits, frame, is_in_memory, options):
    cv = splitlock.create(frame if is_in_memory else visits, "kfold", **options).cv
    sent, seen = pickle.dumps(cv), cv.take(frame)
    assert len(sent) < 30_000
    assert b"V0007" not in sent
    for X in (seen[FEATURES], seen[FEATURES].to_numpy() * 2):
        with warnings.catch_warnings(action="error"):
            assert len(list(pickle.loads(sent).split(X))) == 5
        with pytest.raises(SplitlockError, match="sorted or shuffled"):
            cross_val_score(
                search(cv),
                np.asarray(X)[::-1],
                seen["label"],
                cv=[(np.arange(len(X)),) * 2] * 2,
                n_jobs=2,
                error_score="raise",
            )


def test_y_is_evidence_where_x_is_a_placeholder(visits, frame):
    cv, y = splitlock.create(visits, "kfold").cv, frame["marker_a"].to_numpy("float32")
    # LightGBM's X is np.empty, and may by chance hold a column in order.
    placeholder = frame["marker_b"].to_numpy()
    assert len(list(cv.split(placeholder, y))) == 5
    with pytest.raises(SplitlockError, match="sorted or shuffled"):
        cv.split(placeholder, np.sort(y))
    assert len(list(cv.split(placeholder, np.sort(y), check_order=False))) == 5


def test_a_splitter_is_a_list_of_pairs_unless_their_positions_depend_on_x(visits):
    manifest = splitlock.create(visits, "kfold")
    assert len(manifest.cv) == 5
    assert [(train.tolist(), test.tolist()) for train, test in manifest.cv] == [
        (split.train.tolist(), split.test.tolist()) for split in manifest.splits
    ]
    with pytest.raises(TypeError, match=r"list\(cv.split\(cv.take\(X\)\)\)"):
        list(splitlock.create(visits, "kfold", test=0.2).cv)


def test_labels_in_blocks_cannot_vouch_for_an_x_that_is_out_of_sight(frame):
    """LightGBM passes an empty array in place of X."""
    ordered = frame.sort_values("label", ignore_index=True)
    with pytest.warns(splitlock.SplitlockWarning, match="not checked"):
        splitlock.create(ordered, "kfold").cv.split(np.empty(600), ordered["label"] == "ill")


@pytest.mark.parametrize(("sizes", "held"), [({"val": 0.2, "test": 0.2}, "fold"), ({}, None)])
def test_folds_carved_beside_an_inherited_val_tune_on_their_own_rows(sizes, held, frame):
    if held:
        parent = splitlock.create(frame, "holdout", **sizes)
    else:
        parent = splitlock.import_splits({"val": range(120)}, frame, rest="train")
    child = splitlock.create(None, "kfold", from_=(parent, "train"), folds=3)
    X = child.cv.take(frame)
    assert sorted(X.index) == sorted(parent.train)
    folds = [sorted(X.index[rows]) for _, rows in child.cv.split(X)]
    assert folds == [split[held or "test"].tolist() for split in child.splits]
    assert sorted(np.flatnonzero(child.fold_of(frame) >= 0)) == sorted(parent.train)
    assert child.val.tolist() == parent.val.tolist()
