"""Arrays in place of column names, as scikit-learn takes them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import train_test_split
from support import lists, lock

import splitlock
from splitlock import DataError, OptionError, create

FORMS = {
    "series": lambda column: column,
    "renamed series": lambda column: column.rename("y"),
    "shuffled series": lambda column: column.sample(frac=1, random_state=0),
    "array": lambda column: column.to_numpy(),
    "list": lambda column: column.tolist(),
    "polars": lambda column: pl.from_pandas(column),
    "frame": lambda column: column.to_frame(),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_array_that_equals_a_column_is_recorded_as_that_column(form, frame, visits):
    for data in frame, visits:
        arrays = {"stratify": FORMS[form](frame["label"]), "group": FORMS[form](frame["patient"])}
        assert create(data, "kfold", **arrays).digest == create(data, "kfold", stratify="label", group="patient").digest


def test_another_array_gives_scikit_learn_s_rows_and_replays_only_before_it_is_saved(frame, visits):
    y = (frame["age"] > 60).to_numpy()
    manifest = lock(visits, stratify=y, seed=3)
    assert manifest.test.tolist() == train_test_split(np.arange(600), stratify=y, random_state=3)[1].tolist()
    assert splitlock.verify(manifest, replay=True)["replay"].status == "passed"
    for report in splitlock.verify("m.json", replay=True), splitlock.audit("m.json"):
        assert (report.ok, report["replay"].status, report["replay"].code) == (True, "not run", "array_not_kept")
    assert manifest.to_dict()["schema_version"] == 2


def test_names_and_arrays_go_together_and_a_short_list_is_of_names(frame):
    both = create(frame, "holdout", stratify=["label", frame["age"] > 60])
    assert lists(both) == lists(create(frame.assign(old=frame["age"] > 60), "holdout", stratify=["label", "old"]))
    assert create(frame, "holdout", stratify=frame.columns[-1:]).recipe["stratify"] == ["label"]
    assert create({"x": range(8)}, "holdout", stratify=list("aabbaabb")).recipe["stratify"] == ["<stratify array 1>"]


def test_groups_in_an_array_stay_together_and_no_new_row_is_placed_blindly(frame, visits):
    groups = frame["patient"].str[1:3]
    lock(visits, "kfold", "folds.json", group=groups, key="id")
    manifest = lock(visits, group=groups, key="id")
    assert not set(groups[manifest.train]) & set(groups[manifest.test])
    assert splitlock.audit("m.json")["groups"].status == "not run"
    with pytest.raises(OptionError, match="groups were an array"):
        create(None, "kfold", from_="m.json:train")
    assert create(None, "kfold", from_=(manifest, "train"), group=groups).test.tolist() == manifest.test.tolist()
    with visits.open("a") as file:
        file.write("V9999,2025-01-01,P001,50,1.0,2.0,ill\n")
    assert [splitlock.update(name).ok for name in ("m.json", "folds.json")] == [False, False]
    assert splitlock.update("m.json", new_to="test").ok


def test_an_array_of_other_rows_is_refused(frame):
    moved = frame.sort_values("age", ignore_index=True)
    for groups in moved["patient"], moved["patient"].to_numpy():
        with pytest.raises(DataError, match="values of 'patient' in another order"):
            create(frame, "holdout", group=groups)
    with pytest.raises(DataError, match="has 599 values"):
        create(frame, "holdout", stratify=frame["label"][1:])
    with pytest.raises(DataError, match="index that is not the data's"):
        create(frame, "holdout", stratify=frame["label"].set_axis(frame["id"]))


def test_an_array_may_leave_out_the_dropped_rows(frame):
    frame.loc[[1, 7], "age"] = np.nan
    kept, options = frame.dropna(), {"drop_missing": "age"}
    named = create(frame, "holdout", stratify="label", **options)
    assert create(frame, "holdout", stratify=kept["label"].to_numpy(), **options).digest == named.digest
    assert lists(create(frame, "holdout", stratify=kept["label"].str.upper(), **options)) == lists(named)


def test_a_parent_that_is_not_saved_can_be_carved(frame):
    parent = create(frame, "holdout")
    child = create(None, "holdout", from_=(parent, "train"), val=0.2)
    assert sorted([*child.train, *child.val]) == sorted(parent.train)


def test_a_long_list_of_names_is_columns_and_no_array():
    labels = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (200, 40))).add_prefix("label_")
    for columns in (list(labels), labels.columns):
        assert splitlock.create(labels, "holdout", stratify=columns).recipe["stratify"] == list(labels)
