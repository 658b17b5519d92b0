import json

import pandas as pd
import pytest
from support import cli, git, lock

import splitlock


def test_another_seed_moves_rows_and_test_to_train_comes_first(visits):
    old, new = lock(visits, path="old.json"), lock(visits, seed=1)
    visits.unlink()
    found = splitlock.diff("old.json", "m.json")
    assert (found.ok, found.recipe, found.dataset) == (False, {"seed": [0, 1]}, {})
    assert found.moves[0].rows == found.test_to_train == len(set(old.test) & set(new.train))
    assert cli("diff", "old.json", "m.json").returncode == 0
    failed = cli("diff", "old.json", "m.json", "--fail-on", "moved", "--markdown")
    assert failed.returncode == 1
    assert f"| `holdout` | test | train | {found.test_to_train} |" in failed.stdout


def test_positions_in_other_data_are_not_compared_and_do_not_pass(frame):
    lock(frame, path="old.json")
    lock(frame[::-1])
    found = splitlock.diff("old.json", "m.json")
    assert (found.compared_by, found.moves, found.ok) == (None, [], False)
    assert "cannot be compared" in cli("diff", "old.json", "m.json").stdout


def test_tracked_rows_are_followed_through_a_reordering(frame):
    lock(frame, "hash", path="old.json", key="id", track_rows=True)
    lock(frame[:9:-1], "hash", key="id", track_rows=True)
    found = splitlock.diff("old.json", "m.json")
    assert (found.compared_by, found.ok, found.dataset["rows_removed"]) == ("tracked rows", True, 10)


def test_an_edited_label_leaves_positions_comparable(frame):
    lock(frame, path="old.json", key="id")
    lock(frame.assign(label="x"), key="id")
    found = splitlock.diff("old.json", "m.json")
    assert (found.ok, found.compared_by, found.dataset) == (True, "key", {"columns_changed": ["label"]})


def test_replaced_splits_do_not_pass(frame):
    lock(frame, path="old.json")
    lock(frame, "kfold")
    found = splitlock.diff("old.json", "m.json")
    assert (found.ok, found.splits_removed, len(found.splits_added)) == (False, ["holdout"], 5)


@pytest.mark.parametrize("tracked", [False, True])
def test_a_pull_request_is_checked_against_git_without_the_data(visits, frame, tracked):
    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    lock(visits, path="manifests/m.json", key="id", track_rows=tracked)
    assert splitlock.diff("manifests/m.json", against="HEAD").is_new
    git("add", "manifests")
    git("commit", "-m", "Lock")
    assert splitlock.diff("manifests/m.json", against="HEAD").same
    grown = pd.concat([frame, frame[:50].assign(id=range(50))])
    (grown[::-1] if tracked else grown).to_csv(visits, index=False)
    assert splitlock.update("manifests/m.json").ok
    visits.unlink()
    done = cli("diff", "manifests/m.json", "--against", "HEAD", "--fail-on", "moved", "--json")
    assert (done.returncode, json.loads(done.stdout)["compared_by"]) == (
        0,
        "tracked rows" if tracked else "update",
    )
    assert cli("diff", "manifests/m.json", "--against", "no-such-branch").returncode == 2
    assert cli("diff", "manifests/m.json", "--against=--output=x").returncode == 2
