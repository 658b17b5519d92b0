"""Version 2 of each strategy gives the same rows for ever. A digest here is never changed: that needs a new version."""

import hashlib

import numpy as np
import pytest
from support import write

import splitlock
from splitlock.creating import draw_manifest


def table(copies=60):
    """Rows with a counter, some of them repeated. Class 3 has three groups."""
    rng = np.random.RandomState(1)
    rows = np.concatenate([np.arange(240), rng.randint(0, 240, copies, np.int64)])
    x, z = rng.randint(0, 1000, (2, 240), np.int64)[:, rows]
    group = rows // 4
    label = np.where(group < 3, 3, group % 3)
    return {"n": np.arange(len(rows)), "x": x, "z": z, "group": group, "label": label}


def mostly_copies():
    return table(1500)


def folder():
    for number in range(30):
        write(f"set/images/{number}.png", f"picture {number % 26}")
        write(f"set/labels/{number}.txt", f"box {number % 4}")
    return "set"


def days():
    return {"day": np.datetime64("2023-01-01") + np.arange(306), "n": np.arange(306)}


RECIPES = [
    (table, "holdout", {}, "ae05fee77ba98f54"),
    (table, "holdout", {"stratify": "label", "val": 0.1, "repeats": 2}, "8320b405d306bb55"),
    (table, "holdout", {"stratify": "label", "group": "group", "val": 0.1, "test": 0.1}, "a049a9543c979107"),
    (table, "holdout", {"group_duplicates": True}, "51b3b7ee3bbc24c7"),
    (table, "kfold", {"stratify": "label", "test": 0.2, "inner_folds": 2}, "1ba25472e1c4faa0"),
    (table, "leave-out", {"group_duplicates": True}, "96a1555b82df990e"),
    (table, "bootstrap", {"group_duplicates": True}, "10ec64d00f900dc8"),
    (mostly_copies, "kfold", {"stratify": "label"}, "b5d7eb30742cc52a"),
    (folder, "holdout", {}, "b85e6c9c348190b8"),
    (folder, "kfold", {"shuffle": False}, "c998e67022c2da18"),
    (folder, "hash", {}, "af25a8bb59c80c6f"),
    (days, "time", {"time": "day", "test": "1mo"}, "b7301de4a5ef373f"),
    (days, "time", {"time": "day", "horizon": "1mo"}, "d0a96515471d61b3"),
    (days, "time", {"time": "day", "horizon": "1w", "cutoff": "2023-10-01"}, "bb88cd785272bfdf"),
]


def digest_of(stored):
    rows = hashlib.sha256()
    for name, splits, position in stored.splits.walk():
        for part in sorted(splits.splits[position].sizes):
            rows.update(f"{name} {part}".encode() + splits.indices(position, part).astype("<i8").tobytes())
    return rows.hexdigest()[:16]


@pytest.mark.parametrize(("make", "strategy", "options", "digest"), RECIPES, ids=[recipe[3] for recipe in RECIPES])
def test_version_2_draws_and_replays_the_same_rows(make, strategy, options, digest):
    data = make()
    created = draw_manifest(data, strategy, options, version=2)
    assert (created.stored.document.strategy.version, digest_of(created.stored)) == (2, digest)
    created.manifest.save("m.json")
    assert splitlock.verify("m.json", data, replay=True)["replay"].status == "passed"
