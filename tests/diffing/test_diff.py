import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import cli, forge, git, lock, needs_git, write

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
@needs_git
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
        "update",
    )
    assert cli("diff", "manifests/m.json", "--against", "no-such-branch").returncode == 2
    assert cli("diff", "manifests/m.json", "--against=--output=x").returncode == 2


@pytest.mark.parametrize("key", [None, "n"])
@pytest.mark.parametrize("first", [0, 1])
def test_a_column_that_only_counts_rows_does_not_make_them_comparable(frame, key, first):
    numbers = range(first, 600 + first)
    lock(frame[["marker_a"]].assign(n=numbers), path="old.json", key=key)
    lock(frame[["marker_b"]][::-1].assign(n=numbers), key=key)
    assert cli("diff", "old.json", "m.json", "--fail-on", "moved").returncode == 1


def test_any_number_of_updates_is_followed_and_a_move_among_them_is_seen(frame):
    lock(frame[:300], key="id", track_rows=True)
    old = splitlock.load("m.json", verify=False)
    old.save("earlier/old.json")
    for data in (frame[100:400][::-1], frame[:450].sample(frac=1, random_state=0), frame[50:]):
        splitlock.update("m.json", data).require()
    for path in Path().glob("**/*.rows"):
        path.unlink()
    found = splitlock.diff("earlier/old.json", "m.json")
    assert (found.ok, found.compared_by, sum(found.parts["added"].values())) == (True, "update", 300)
    assert found.parts["removed"]["test"] == sum(old.test < 50)

    def swap(document):
        parts = document["splits"][0]["indices"]
        parts["train"][0], parts["test"][0] = parts["test"][0], parts["train"][0]

    forge(swap)
    assert splitlock.diff("earlier/old.json", "m.json").test_to_train == 1


@pytest.fixture
def repository(visits):
    git("init", "-b", "main")
    lock(visits, path="manifests/a.json")
    lock(visits, "kfold", path="manifests/folds.json")
    write("manifests/other.json", "{}")
    git("add", "manifests", visits)
    git("commit", "-m", "Lock")


def verdicts(*arguments, **options):
    done = cli("diff", *arguments, "--fail-on", "moved", "--json", **options)
    found = json.loads(done.stdout)
    return done.returncode, {Path(each["new"]).name: each["ok"] for each in found.get("diffs", [found])}


@needs_git
def test_a_folder_is_compared_and_a_new_manifest_passes(repository, visits):
    lock(visits, "bootstrap", path="manifests/new.json")
    assert verdicts("manifests", "--against", "main") == (0, {"a.json": True, "folds.json": True, "new.json": True})


@pytest.mark.parametrize("path", ["manifests", "manifests/b.json", "moved/b.json"])
@pytest.mark.parametrize("seed", [0, 1])
@needs_git
def test_a_renamed_manifest_is_paired_by_its_data(repository, visits, path, seed):
    Path("manifests/a.json").unlink()
    lock(visits, path=path if path.endswith(".json") else "manifests/b.json", seed=seed)
    code, found = verdicts(path, "--against", "main")
    assert (code, found["b.json"], "a.json" in found) == (seed, not seed, False)


@pytest.mark.parametrize("path", ["manifests", "manifests/a.json"])
@needs_git
def test_a_deleted_manifest_fails(repository, path):
    Path("manifests/a.json").unlink()
    code, found = verdicts(path, "--against", "main")
    assert (code, found["a.json"]) == (1, False)
    shutil.rmtree("manifests")
    assert verdicts(path, "--against", "main")[0] == 1


@needs_git
def test_a_path_typed_in_other_letters_is_not_taken_for_a_new_manifest(repository, visits):
    if not Path("MANIFESTS").exists():
        pytest.skip("needs a disk that ignores letter case")
    lock(visits, path="manifests/a.json", seed=1)
    assert verdicts("MANIFESTS/A.json", "--against", "main")[0] == 1


@needs_git
def test_it_compares_in_a_hook_of_a_linked_worktree(repository):
    git("worktree", "add", "linked")
    lock("linked/visits.csv", path="linked/manifests/a.json", seed=1)
    hook = {"GIT_DIR": str(Path(".git/worktrees/linked").resolve()), "GIT_INDEX_FILE": "index"}
    assert verdicts("manifests/a.json", "--against", "HEAD", cwd="linked", env=hook) == (1, {"a.json": False})
