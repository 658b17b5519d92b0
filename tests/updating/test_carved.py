"""A manifest that was carved from another follows it through updates."""

import json
from pathlib import Path

import pytest
from support import cli, lock

import splitlock


@pytest.fixture(params=[("holdout", {"val": 0.2}), ("kfold", {}), ("hash", {"val": 0.2})], ids=lambda found: found[0])
def grown(request, frame):
    """The child's name sorts first, so the order of names is not the order of descent."""
    frame[:400].to_csv("d.csv", index=False)
    lock("d.csv", path="splits/parent.json", key="id")
    lock(None, request.param[0], "splits/child.json", from_="splits/parent.json:train", **request.param[1])
    frame.to_csv("d.csv", index=False)


def agree(parent="splits/parent.json"):
    parent, child = splitlock.load(parent), splitlock.load("splits/child.json")
    return sorted(child.test) == sorted(parent.test) and {*child.splits[0].train, *child.splits[0].val} == set(
        parent.train
    )


def test_a_folder_is_updated_parents_first(grown):
    saved = Path("splits/child.json").read_bytes()
    assert [report["update"].code for report in splitlock.update("splits", dry_run=True)] == ["would_update"] * 2
    assert Path("splits/child.json").read_bytes() == saved
    assert cli("update", "splits").returncode == 0
    assert agree()
    assert cli("verify", "splits").returncode == 0


def test_a_child_waits_for_its_parent_and_the_folder_fails_meanwhile(grown):
    assert splitlock.update("splits/child.json")["update"].code == "parent_needed"
    splitlock.update("splits/parent.json").require()
    done = cli("verify", "splits", "--no-data", "--json")
    assert (done.returncode, json.loads(done.stdout)["reports"][0]["checks"][-1]["code"]) == (1, "parent_differs")
    splitlock.update("splits/child.json").require()
    assert agree()


def test_a_parent_elsewhere_is_named(grown):
    Path("splits/parent.json").rename("splits/parent.old")
    splitlock.update("splits/parent.old").require()
    assert splitlock.update("splits/child.json")["update"].code == "parent_needed"
    splitlock.update("splits/child.json", parent="splits/parent.old").require()
    assert agree("splits/parent.old")


def test_a_child_that_was_told_otherwise_than_its_parent_decided_fails_the_folder(grown):
    splitlock.update("splits/child.json", new_to="train").require()
    splitlock.update("splits/parent.json").require()
    done = cli("verify", "splits")
    assert (done.returncode, "on another side than its parent" in done.stdout) == (1, True)


def test_a_manifest_that_is_not_the_parent_is_refused(grown):
    lock("d.csv", path="other.json", seed=5)
    assert splitlock.update("splits/child.json", parent="other.json")["update"].code == "parent_differs"


def test_a_grandchild_follows_too(frame):
    lock(frame[:400], path="c.json")
    lock(frame[:400], path="b.json", from_="c.json:train", val=0.2)
    lock(frame[:400], path="a.json", from_="b.json:train", part={"calib": 0.2})
    for rows in (500, 600):
        splitlock.update(".", frame[:rows]).require()
    first, second, third = (splitlock.load(f"{name}.json", frame) for name in "cba")
    assert sorted(third.test) == sorted(first.test)
    assert sorted(third.val) == sorted(second.val)
    assert len(third["calib"]) == pytest.approx(0.2 * len(second.train), abs=1)
