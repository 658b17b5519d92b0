from collections import Counter

import numpy as np
import pytest
from sklearn.model_selection import train_test_split
from support import lists, noted, write

import splitlock


def test_eight_rows_in_four_folds():
    data = {"y": [1, 1, 0, 0, 1, 1, 0, 0]}
    assert lists(splitlock.create(data, "kfold", folds=4, shuffle=False)) == [[0, 1], [2, 3], [4, 5], [6, 7]]
    assert lists(splitlock.create(data, "kfold", folds=4, shuffle=False, stratify="y")) == [
        [0, 2],
        [1, 3],
        [4, 6],
        [5, 7],
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_lone_class_goes_to_train_and_is_named(seed):
    manifest, notes = noted({"y": list("aaabbbz")}, stratify="y", seed=seed)
    assert 6 in manifest.train
    assert len(manifest.test) == 2
    assert "'z'" in notes


def test_a_rare_class_is_spread_over_the_folds():
    y = np.array(["ok"] * 190 + ["fraud"] * 10)
    assert [(y[rows] == "fraud").sum() for rows in lists(splitlock.create({"y": y}, "kfold", stratify="y"))] == [2] * 5


def test_empty_labels_are_a_stratum_and_na_text_is_another():
    y = np.array(["a"] * 20 + [""] * 10 + ["NA"] * 5)
    write("d.csv", "id,y\n" + "".join(f"{row},{label}\n" for row, label in enumerate(y)))
    for rows in lists(splitlock.create("d.csv", "kfold", stratify="y")):
        assert Counter(y[rows]) == {"a": 4, "": 2, "NA": 1}


def test_integer_labels_in_text_are_ordered_as_numbers():
    y = np.array([2, 10, 1] * 7)
    write("d.csv", "y\n" + "\n".join(map(str, y)))
    _, test = train_test_split(np.arange(21), stratify=y, random_state=0)
    assert splitlock.create("d.csv", "holdout", stratify="y").test.tolist() == test.tolist()


@pytest.mark.parametrize("digits", [3, 0])
def test_a_measurement_is_binned_and_that_is_recorded_and_announced(digits):
    x = np.random.default_rng(0).lognormal(8, 1, 1000).round(digits)
    manifest, notes = noted({"x": x}, test=0.2, stratify="x")
    assert manifest.to_dict()["strategy"]["params"]["bins"] == 10
    assert "10 quantile bins" in notes
    assert np.abs(np.histogram(x[manifest.test], np.quantile(x, np.linspace(0, 1, 11)))[0] - 20).max() <= 1
    assert splitlock.create({"x": x}, "holdout", stratify="x", bins=4).to_dict()["strategy"]["params"]["bins"] == 4


def test_twenty_thousand_classes_of_three_rows_stay_classes():
    y = np.arange(60_000) // 3
    for rows in lists(splitlock.create({"y": y}, "kfold", folds=3, stratify="y")):
        assert len(set(y[rows])) == len(rows) == 20_000


def test_several_columns_are_crossed():
    data = {"a": np.arange(120) % 2, "b": np.array(list("xyz"))[np.arange(120) // 40]}
    test = splitlock.create(data, "holdout", stratify=["a", "b"]).test
    assert set(Counter(zip(data["a"][test], data["b"][test], strict=True)).values()) == {5}


def label_sets(rows=1500):
    rng = np.random.default_rng(0)
    ones = rng.random((rows, 12)) < np.linspace(0.01, 0.3, 12)
    return ones, [np.flatnonzero(row).tolist() for row in ones]


def test_cells_of_several_labels_get_a_warning_that_names_multilabel():
    _, notes = noted({"y": [",".join(map(str, labels)) for labels in label_sets()[1]]}, stratify="y")
    assert "multilabel=','" in notes


@pytest.mark.parametrize("form", ["separator", "saved list", "list", "columns"])
def test_several_labels_are_balanced_in_folds_of_even_size(form):
    ones, sets = label_sets(1503)
    data, options = {
        "separator": (
            {"y": ["|".join(map(str, labels)) for labels in sets]},
            {"stratify": "y", "multilabel": "|"},
        ),
        "saved list": ({"y": list(map(str, sets))}, {"stratify": "y", "multilabel": ","}),
        "list": ({"y": sets}, {"stratify": "y"}),
        "columns": (
            {f"y{place}": ones[:, place] for place in range(12)},
            {"stratify": [f"y{place}" for place in range(12)]},
        ),
    }[form]
    tests = lists(splitlock.create(data, "kfold", **options))
    assert np.ptp([len(rows) for rows in tests]) == 1
    assert max(np.abs(ones[rows].sum(axis=0) - ones.sum(axis=0) / 5).max() for rows in tests) < 2


def test_decimal_commas_are_not_taken_for_classes():
    values = np.random.default_rng(0).normal(10, 2, 200).round(2)
    write("d.csv", "id;x\n" + "".join(f"{row};{value}\n".replace(".", ",") for row, value in enumerate(values)))
    with pytest.raises(splitlock.DataError, match="decimal="):
        splitlock.create("d.csv", "holdout", stratify="x")
    assert lists(splitlock.create("d.csv", "holdout", stratify="x", decimal=",")) == lists(
        splitlock.create({"x": values}, "holdout", stratify="x")
    )
