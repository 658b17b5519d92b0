"""Identical rows stay on one side by default, and a draw that parts none keeps the rows that it always had."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, train_test_split
from support import cli, lists, lock, noted

import splitlock
from splitlock.creating import draw_manifest
from splitlock.locking.roles import roles_of
from splitlock.manifest.stored import read


def wines(rows=600, copies=120, seed=0):
    """Measurements and uneven classes, with some rows repeated, in no order."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(2), columns=list("abc"))
    frame["quality"] = rng.choice([3, 5, 6, 8], rows, p=[0.04, 0.5, 0.4, 0.06])
    return pd.concat([frame, frame.sample(copies, replace=True, random_state=seed)]).sample(frac=1, random_state=seed)


def sets_of(frame):
    return frame.groupby(list(frame.columns)).ngroup().to_numpy()


def parted(sets, path="m.json"):
    """How many sets are in two parts, summed over all splits and inner folds."""
    total = 0
    for _, splits, position in read(path).splits.walk():
        held = [set(sets[splits.indices(position, part)]) for part in splits.splits[position].sizes]
        total += sum(map(len, held)) - len(set().union(*held))
    return total


def version(manifest):
    return manifest.to_dict()["strategy"]["version"]


def as_released(data, strategy, **options):
    return draw_manifest(data, strategy, options, version=1).manifest.to_dict()


RECIPES = [
    ("holdout", {}),
    ("holdout", {"val": 0.1, "test": 0.2, "repeats": 3}),
    ("holdout", {"train": 0.5, "test": 0.2, "sorted": True}),
    ("kfold", {}),
    ("kfold", {"folds": 3, "repeats": 2, "test": 0.2, "inner_folds": 3}),
]


@pytest.mark.parametrize("strata", [{}, {"stratify": "quality"}, {"stratify": "a"}])
@pytest.mark.parametrize(("strategy", "options"), RECIPES, ids=str)
def test_no_copy_crosses_at_any_level_and_every_size_is_as_before(strategy, options, strata):
    data = wines().reset_index(drop=True)
    apart = lock(data, strategy, "apart.json", group_duplicates=False, **options, **strata)
    manifest = lock(data, strategy, **options, **strata)
    assert parted(sets_of(data), "apart.json") > 0
    assert parted(sets_of(data)) == 0
    assert version(manifest) == 2
    sizes = [[split["sizes"] for split in found.to_dict()["splits"]] for found in (apart, manifest)]
    assert sizes[0] == sizes[1]
    assert splitlock.verify("m.json", data, replay=True)["replay"].status == "passed"


def test_each_fold_keeps_exactly_the_classes_that_scikit_learn_gives_it():
    data = wines(1400, 200).reset_index(drop=True)
    y = data["quality"].to_numpy()
    theirs = [test.tolist() for _, test in StratifiedKFold(5, shuffle=True, random_state=0).split(y, y)]
    manifest, notes = noted(data, "kfold", stratify="quality")
    assert [sorted(y[rows]) for rows in lists(manifest)] == [sorted(y[rows]) for rows in theirs]
    assert "Copies were kept on one side. group_duplicates=False gives scikit-learn's rows." in notes
    assert lists(splitlock.create(data, "kfold", stratify="quality", no_group_duplicates=True)) == theirs


def test_a_row_with_a_copy_is_held_out_as_often_as_any_other():
    data = wines(150, 50).reset_index(drop=True)
    has_copy = data.duplicated(keep=False).to_numpy()
    shares = [has_copy[splitlock.create(data, "holdout", seed=seed).test].mean() for seed in range(60)]
    assert np.mean(shares) == pytest.approx(has_copy.mean(), abs=0.04)


def test_version_2_is_recorded_only_where_a_copy_would_have_crossed():
    data = wines(100, 1).reset_index(drop=True)
    versions = set()
    for seed in range(12):
        lock(data, seed=seed, group_duplicates=False)
        manifest = splitlock.create(data, "holdout", seed=seed)
        versions.add(version(manifest))
        assert version(manifest) == 1 + parted(sets_of(data))
        if version(manifest) == 1:
            assert manifest.to_dict() == as_released(data, "holdout", seed=seed)
            assert manifest.test.tolist() == train_test_split(range(101), random_state=seed)[1]
    assert versions == {1, 2}


def test_opting_out_gives_the_released_manifest_and_a_warning():
    wines().to_csv("d.csv", index=False)
    done = cli("create", "holdout", "d.csv", "--no-group-duplicates", "-o", "m.json")
    assert "have an identical copy in another part" in done.stderr
    assert read("m.json").document.digest == as_released("d.csv", "holdout")["digest"]


def test_a_version_2_manifest_knows_that_the_user_opted_out():
    g = np.arange(90) // 3
    options = {"group": "g", "stratify": "y", "val": 0.1, "test": 0.1}
    for given, is_apart in (({}, False), ({"group_duplicates": False}, True)):
        assert version(lock({"g": g, "y": g < 3}, **options, **given)) == 2
        assert roles_of(read("m.json").document).copies_apart is is_apart


@pytest.mark.parametrize(("strategy", "options"), [("holdout", {"val": 0.2}), ("kfold", {"inner_folds": 2})])
def test_copies_stay_together_in_a_carved_part(strategy, options):
    data = wines().reset_index(drop=True)
    lock(data, path="parent.json")
    lock(data, strategy, from_="parent.json:train", **options)
    assert parted(sets_of(data)) == 0
    assert splitlock.verify("m.json", data, replay=True)["replay"].status == "passed"


def test_copies_that_a_parent_parted_are_blamed_on_the_parent():
    data = wines().reset_index(drop=True)
    lock(data, path="parent.json", group_duplicates=False)
    assert "The parent put them there" in noted(data, from_="parent.json:train", val=0.2)[1]


def test_a_draw_in_file_order_is_left_in_file_order():
    manifest = splitlock.create(wines().reset_index(drop=True), "holdout", shuffle=False, test=20)
    assert (manifest.test.tolist(), version(manifest)) == (list(range(700, 720)), 1)


COUNTERS = {
    "from 0": lambda n: np.arange(n),
    "from 1001": lambda n: np.arange(n) + 1001,
    "starting again": lambda n: np.r_[np.arange(n - 130), np.arange(130)],
    "with rows filtered out": lambda n: np.flatnonzero(np.arange(2 * n) % 7)[:n],
    "shuffled": lambda n: np.random.default_rng(0).permutation(n),
    "as text": lambda n: [f"row_{number:04}" for number in range(n)],
}


@pytest.mark.parametrize("counter", COUNTERS)
def test_a_column_that_only_counts_rows_hides_no_copy(counter):
    data = wines(1100, 200).reset_index(drop=True)
    data.assign(n=COUNTERS[counter](len(data))).to_csv("d.csv", index=False)
    manifest, notes = noted("d.csv", "kfold")
    manifest.save("m.json")
    assert parted(sets_of(data)) == 0
    assert "'n' only counts rows" in notes
    pd.read_csv("d.csv").iloc[:, ::-1].to_parquet("d.parquet")
    assert splitlock.verify("m.json", "d.parquet", replay=True)["replay"].status == "passed"


@pytest.mark.parametrize("strategy", ["holdout", "kfold", "leave-out", "bootstrap"])
def test_every_row_twice_under_pandas_index_stays_together_with_the_option(strategy):
    data = pd.DataFrame({"x": np.tile(np.random.default_rng(0).permutation(1000)[:40], 2)})
    data.to_csv("d.csv")
    lock("d.csv", strategy, group_duplicates=True)
    assert parted(sets_of(data)) == 0
    assert splitlock.verify("m.json", replay=True)["replay"].status == "passed"


def test_copies_between_two_files_saved_with_their_own_index_are_found():
    data = wines(200, 0)
    data[:150].reset_index(drop=True).to_csv("a.csv")
    data[140:].reset_index(drop=True).to_csv("b.csv")
    assert "10 held-out rows have an identical copy" in noted({"train": "a.csv", "test": "b.csv"}, "predefined")[1]


def test_numbers_that_repeat_beside_a_bare_label_are_data_and_not_a_counter():
    data = pd.DataFrame({"x": np.r_[np.arange(200), np.arange(40)]}).assign(y=lambda frame: frame["x"] % 2)
    lock(data, stratify="y")
    assert parted(sets_of(data)) == 0


def test_repeated_sentences_are_copies_although_they_are_the_only_column():
    data = pd.DataFrame({"text": [f"This is sentence {row * 7 % 100}, for short." for row in range(500)]})
    lock(data, "kfold")
    assert parted(sets_of(data)) == 0


BY_CHANCE = {
    "three yes/no columns": (lambda rng: {name: rng.choice(["yes", "no"], 1000) for name in "abc"}, {}),
    "a counter and classes": (lambda rng: {"n": np.arange(1000), "y": rng.integers(0, 90, 1000)}, {"stratify": "y"}),
    "the same, unstratified": (lambda rng: {"n": np.arange(1000), "y": rng.integers(0, 90, 1000)}, {}),
    "five small categories": (lambda rng: {name: rng.integers(0, 4, 1000) for name in "abcde"}, {}),
    "labels in turn": (lambda _: {"y": np.arange(900) % 90, "z": np.arange(900) % 2}, {"stratify": "y"}),
}


@pytest.mark.parametrize("strategy", ["holdout", "kfold"])
@pytest.mark.parametrize("table", BY_CHANCE)
def test_rows_that_are_equal_by_chance_are_split_as_usual(table, strategy):
    make, options = BY_CHANCE[table]
    data = make(np.random.default_rng(0))
    manifest, notes = noted(data, strategy, **options)
    assert manifest.to_dict() == as_released(data, strategy, **options)
    assert "identical copy" not in notes
    assert table != "three yes/no columns" or "expected by chance" in notes


def with_a_giant(giant, others):
    return wines(others + 1, 0).reset_index(drop=True).iloc[[0] * giant + list(range(1, others + 1))]


@pytest.mark.parametrize("seed", range(8))
def test_a_large_set_of_copies_does_not_fill_a_small_part(seed):
    data = with_a_giant(40, 160).reset_index(drop=True)
    test = splitlock.create(data, "holdout", seed=seed).test
    assert (len(test), test.min() >= 40) == (50, True)


def test_a_giant_set_makes_one_fold_large_and_leaves_the_others_even():
    data = with_a_giant(200, 200).reset_index(drop=True)
    manifest, notes = noted(data, "kfold")
    assert sorted(map(len, lists(manifest))) == [50, 50, 50, 50, 200]
    assert "The folds hold from 50 to 200 rows" in notes


@pytest.mark.parametrize("options", [{}, {"group_duplicates": True}])
def test_a_giant_set_does_not_fail_a_draw_that_worked(options):
    data = pd.DataFrame({f"c{column}": [column + 0.5] * 37 + [1.5, 2.25, 3.75] for column in range(8)})
    data.to_csv("d.csv")
    manifest, notes = noted("d.csv", "kfold", **options)
    assert manifest.to_dict() == as_released("d.csv", "kfold", **options)
    assert "too few sets are left" in notes


def test_rows_with_several_labels_stay_together_too():
    data = wines().reset_index(drop=True).assign(tags=lambda frame: np.where(frame["a"] > 0, "p,q", "q,r"))
    manifest = lock(data, "kfold", stratify="tags", multilabel=",")
    assert parted(sets_of(data)) == 0
    assert np.ptp(list(map(len, lists(manifest)))) <= 2


def test_copies_stay_together_when_a_nested_field_is_stratified():
    data = wines().reset_index(drop=True)
    records = [{"x": [a, b, c], "meta": {"quality": quality}} for a, b, c, quality in data.to_numpy().tolist()]
    pd.DataFrame(records).to_json("d.jsonl", orient="records", lines=True)
    lock("d.jsonl", stratify="meta.quality")
    assert parted(sets_of(data)) == 0
    assert splitlock.verify("m.json", replay=True)["replay"].status == "passed"
