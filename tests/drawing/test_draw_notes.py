"""Rare classes reach every part where they can, and what create says of a draw is true of it."""

import numpy as np
import pytest
from support import cli, lock, noted, write

import splitlock
from splitlock.creating import draw_manifest

GROUPS = np.arange(90) // 3
SIZES = {"val": 0.1, "test": 0.1}


@pytest.mark.parametrize("seed", range(8))
def test_three_positive_groups_reach_all_three_parts(seed):
    data = {"g": GROUPS, "y": GROUPS < 3}
    manifest, notes = noted(data, group="g", stratify="y", seed=seed, **SIZES)
    parts = (manifest.train, manifest.val, manifest.test)
    assert [(len(rows), data["y"][rows].sum()) for rows in parts] == [(72, 3), (9, 3), (9, 3)]
    assert "missing" not in notes
    manifest.save("m.json")
    assert splitlock.verify("m.json", data, replay=True)["replay"].status == "passed"


def test_a_test_part_that_is_set_aside_gets_the_rare_class_too():
    manifest = splitlock.create({"g": GROUPS, "y": GROUPS < 4}, "kfold", group="g", stratify="y", folds=3, test=0.1)
    assert [(GROUPS[split.val] < 4).sum() for split in manifest.splits] == [3, 3, 3]
    assert (GROUPS[manifest.splits[0].test] < 4).sum() == 3


@pytest.mark.parametrize("seed", range(10))
def test_trading_groups_loses_no_class_and_keeps_sizes_near(seed):
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(120), rng.integers(1, 8, 120))
    data = {"g": g, "y": np.minimum(rng.geometric(0.45, 120), 7)[g]}
    options = {"group": "g", "stratify": "y", "seed": seed, **SIZES}
    before, after = (draw_manifest(data, "holdout", options, version=version).manifest for version in (1, 2))
    for part in ("train", "val", "test"):
        old, new = before.splits[0][part], after.splits[0][part]
        assert set(data["y"][old]) <= set(data["y"][new])
        assert abs(len(new) - len(old)) <= len(old) / 4
    assert not set(g[after.train]) & set(g[after.test]) | set(g[after.train]) & set(g[after.val])


@pytest.mark.parametrize(
    ("data", "options", "said"),
    [
        ({"g": GROUPS, "y": GROUPS < 2}, {"group": "g", **SIZES}, "too few groups"),
        ({"n": np.arange(90), "y": np.arange(90) < 3}, SIZES, "too few rows"),
        ({"g": GROUPS, "y": GROUPS < 3}, {"group": "g", "strategy": "kfold"}, "from test of fold-"),
    ],
)
def test_a_class_that_cannot_be_in_every_part_is_announced(data, options, said):
    notes = noted(data, stratify="y", **options)[1]
    assert "Class 'true' is missing from" in notes
    assert said in notes


def test_classes_of_one_row_are_said_to_be_where_they_are():
    manifest, notes = noted({"n": range(41), "y": [*range(1, 41), None]}, stratify="y")
    assert len(manifest.test) == 11
    assert "30 in train, 11 in test" in notes
    assert "bins=" in notes
    assert "goes to train" not in notes
    assert noted({"n": range(41), "y": [*range(1, 41), None]}, stratify="y", bins=4)[0].test.size == 11


def test_a_group_column_of_values_seen_once_is_announced_and_is_no_pass(frame):
    manifest, notes = noted(frame, group="id")
    assert "keeps nothing together yet" in notes
    manifest.save("m.json")
    check = splitlock.audit("m.json", frame)["groups"]
    assert (check.status, check.code) == ("not run", "groups_seen_once")


def test_the_audit_passes_only_the_group_columns_that_it_could_test(frame):
    lock(frame, group="patient")
    check = splitlock.audit("m.json", frame, group="id")["groups"]
    assert (check.status, check.message) == ("passed", "No group of 'patient' is in two parts.")
    assert "'id' is seen in one row only" in check.warnings[0]


def speech(readers):
    """Twenty speakers with sentences of their own. The first `readers` also read the same one."""
    sentences = ["hello" if row % 5 == 0 and row // 5 < readers else f"s{row}" for row in range(100)]
    return {"speaker": [f"p{row // 5}" for row in range(100)], "sentence": sentences}


@pytest.mark.parametrize("strategy", ["holdout", "kfold", "leave-out"])
def test_groups_that_chain_into_one_name_the_value_that_links_most(strategy):
    with pytest.raises(splitlock.OptionError, match="'hello' of 'sentence' joins 20 values of 'speaker'"):
        splitlock.create(speech(20), strategy, group=["speaker", "sentence"])


def test_a_chain_that_takes_most_rows_is_named_even_if_the_draw_works():
    assert "chain 75 of 100 rows into one group: 'hello'" in noted(speech(15), group=["speaker", "sentence"])[1]
    assert "chain" not in noted(speech(3), group=["speaker", "sentence"])[1]


@pytest.mark.parametrize(("one", "other"), [("007", "7"), ("P01", "p01")])
def test_groups_that_other_readers_merge_are_warned_of_in_create_and_audit(one, other):
    write("d.csv", "g,x\n" + "".join(f"{g},{row}.5\n" for row, g in enumerate([one, other, "70", "8", "9"] * 2)))
    manifest, notes = noted("d.csv", "leave-out", group="g")
    manifest.save("m.json")
    assert f"'{one}' and '{other}'" in notes
    assert f"'{one}' and '{other}'" in splitlock.audit("m.json")["groups"].warnings[0]


def test_the_summary_counts_unused_rows():
    write("d.csv", "x\n" + "".join(f"{row}\n" for row in range(101)))
    said = cli("create", "holdout", "d.csv", "--train", 7, "--val", 2, "--test", 1, "-o", "m.json").stdout
    assert "(unused)" in said
    assert "91 (90.1%)" in said
    assert "unused" not in cli("create", "holdout", "d.csv", "-o", "whole.json").stdout
