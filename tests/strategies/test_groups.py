import unicodedata

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold
from support import cli, lists, noted, write

import splitlock
from splitlock.drawing.groups import linked
from splitlock.strategies.sample import Codes


def test_equal_groups_are_dealt_by_a_stated_rule():
    g = np.arange(80) // 2
    tests = lists(splitlock.create({"g": g}, "kfold", folds=4, group="g", shuffle=False))
    assert [sorted(set(g[rows])) for rows in tests] == [list(range(3 - fold, 40, 4)) for fold in range(4)]


@pytest.mark.parametrize("seed", range(5))
def test_grouped_sizes_count_rows(seed):
    g = np.repeat(range(5), [60, 10, 10, 10, 10])
    assert len(splitlock.create({"g": g}, "holdout", test=0.2, group="g", seed=seed).test) == 20


def test_a_size_that_cannot_be_met_is_shown_as_asked_and_achieved():
    write("d.csv", "id,g\n" + "".join(f"{row},{row // 50}\n" for row in range(100)))
    said = cli("create", "holdout", "d.csv", "--test", "0.2", "--group", "g", "-o", "m.json").stdout
    assert "50 (50.0%)" in said
    assert "asked" in said
    assert "20 (20.0%)" in said


@pytest.mark.parametrize("seed", range(10))
def test_two_positive_patients_land_on_different_sides(seed):
    g = np.arange(16) // 2
    test = splitlock.create({"g": g, "y": g < 2}, "holdout", test=0.5, group="g", stratify="y", seed=seed).test
    assert (len(test), (g[test] < 2).sum()) == (8, 2)


@pytest.mark.parametrize("seed", range(10))
def test_as_many_groups_as_folds_leaves_no_fold_empty(seed):
    rng = np.random.default_rng(seed)
    g = np.repeat(range(5), rng.integers(1, 4, 5) ** 4)
    tests = lists(
        splitlock.create({"g": g, "y": rng.integers(0, 3, len(g))}, "kfold", group="g", stratify="y", seed=seed)
    )
    assert [len(set(g[rows])) for rows in tests] == [1] * 5


def test_rows_without_a_group_stay_together_with_a_warning():
    manifest, notes = noted({"id": range(8), "g": ["a", None, "b", "", "c", None, "d", "e"]}, "leave-out", group="g")
    assert [1, 3, 5] in lists(manifest)
    assert "missing in 3 rows" in notes


def test_spaces_and_unicode_form_do_not_part_a_group_and_case_is_warned_of():
    g = ["P01", " P01 ", "é", unicodedata.normalize("NFD", "é"), "p01", "NA", "None"]
    manifest, notes = noted({"g": g}, "leave-out", group="g")
    assert sorted(lists(manifest)) == [[0, 1], [2, 3], [4], [5], [6]]
    assert "'P01' and 'p01'" in notes


def test_repeated_groups_link_rows_and_a_composite_does_not():
    data = {"site": list("aabbc"), "patient": [1, 2, 2, 3, 9]}
    assert lists(splitlock.create(data, "leave-out", group=["site", "patient"])) == [[0, 1, 2, 3], [4]]
    assert len(splitlock.create(data, "leave-out", group="site+patient").splits) == 5


@pytest.mark.parametrize("seed", range(5))
def test_linking_finds_the_connected_components(seed):
    one, other = (Codes.dense(codes, 900) for codes in np.random.default_rng(seed).integers(0, 900, (2, 1000)))
    edges = coo_array((np.ones(1000), (one.values, other.values.astype(int) + 900)), (1800, 1800))
    expected = connected_components(edges, directed=False)[1][one.values]
    found = linked(one, other)
    assert len(set(zip(found.values, expected, strict=True))) == found.count == len(set(expected))


def test_identical_rows_stay_together_whatever_their_key_and_ignored_columns():
    data = {"id": range(6), "note": list("uvwxyz"), "x": [1, 2, 1, 3, 2, 1], "y": list("abaaba")}
    manifest = splitlock.create(data, "leave-out", group_duplicates=True, key="id", ignore="note")
    assert lists(manifest) == [[0, 2, 5], [1, 4], [3]]


def test_seeds_give_other_splits_and_large_groups_reach_test_too():
    g = np.repeat(range(40), np.arange(5, 45))
    tests = [frozenset(g[splitlock.create({"g": g}, "holdout", group="g", seed=seed).test]) for seed in range(60)]
    assert len(set(tests)) == 60
    for groups in (set(range(10)), set(range(30, 40))):
        assert 0.17 < np.mean([len(test & groups) / 10 for test in tests]) < 0.33


def test_skewed_groups_are_more_even_than_scikit_learn_s():
    rng = np.random.default_rng(1)
    g = np.repeat(range(200), np.ceil(rng.lognormal(3, 1, 200)).astype(int))
    y = (rng.random(len(g)) < rng.beta(1, 2, 200)[g]).astype(int)
    ours = lists(splitlock.create({"g": g, "y": y}, "kfold", group="g", stratify="y"))
    theirs = [test for _, test in StratifiedGroupKFold(5, shuffle=True, random_state=0).split(g, y, g)]
    gaps = [max(abs(y[rows].mean() - y.mean()) for rows in tests) for tests in (ours, theirs)]
    assert gaps[0] <= gaps[1]
    assert np.ptp(list(map(len, ours))) <= np.ptp(list(map(len, theirs)))


def test_too_few_groups_is_an_error_with_the_numbers():
    with pytest.raises(splitlock.OptionError, match="5 folds need as many groups, and there are 3"):
        splitlock.create({"g": list("aabbcc")}, "kfold", group="g")


def test_an_id_with_and_without_a_point_is_warned_of():
    assert "'7' and '7.0'" in noted({"g": ["7", "A1", "7.0"]}, "leave-out", group="g")[1]
