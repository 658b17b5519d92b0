"""Update and diff of Manifest objects."""

import pytest
from support import git, lock, needs_git

import splitlock


@pytest.mark.parametrize("is_saved", [True, False])
def test_a_manifest_follows_in_place_and_so_does_its_file(frame, is_saved):
    manifest, first = (splitlock.create(frame[:500], "holdout", key="id") for _ in range(2))
    test = set(manifest.take(frame[:500], "test")["id"])
    if is_saved:
        manifest.save("m.json")
    assert splitlock.update(manifest, frame[::-1], dry_run=True)
    assert manifest.rows == 500
    assert splitlock.update(manifest, frame[::-1]).digest == manifest.digest != first.digest
    assert len(manifest.test) == 150
    assert test < set(manifest.take(frame, "test")["id"])
    assert splitlock.diff(first, manifest).compared_by == "update"
    if not is_saved:
        manifest.save("m.json")
    assert splitlock.diff(manifest, "m.json").same


def test_an_unsaved_manifest_knows_its_data(visits, frame):
    frame[:500].to_csv(visits, index=False)
    manifest = splitlock.create(visits, "holdout")
    frame.to_csv(visits, index=False)
    assert splitlock.update(manifest)["update"].details["added"] == 100
    manifest.save("m.json")
    assert splitlock.verify("m.json")


def test_a_stale_object_does_not_overwrite_its_file(frame):
    stale = lock(frame[:500])
    lock(frame[:500], seed=1)
    with pytest.raises(splitlock.SplitlockError, match="someone else"):
        splitlock.update(stale, frame)
    assert stale.rows == 500


def test_a_diff_is_true_only_if_no_row_moved(frame):
    first, other = lock(frame, path="a/m.json"), lock(frame, path="b/m.json", seed=1)
    assert splitlock.diff(first, first)
    assert splitlock.diff("a", "a")
    assert not splitlock.diff(first, other)
    assert not splitlock.diff("a", "b")
    with pytest.raises(splitlock.OptionError, match="never saved"):
        splitlock.diff(splitlock.create(frame, "holdout"), against="HEAD")
    with pytest.raises(splitlock.OptionError, match="not a value of type DataFrame"):
        splitlock.diff(frame, first)


@needs_git
def test_an_object_is_compared_with_its_version_in_git(frame):
    lock(frame, path="a/m.json")
    git("init")
    git("add", ".")
    git("commit", "-m", "Lock")
    assert not splitlock.diff(lock(frame, path="a/m.json", seed=2), against="HEAD")
