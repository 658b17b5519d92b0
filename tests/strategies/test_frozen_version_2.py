"""Version 2 of each strategy gives the same rows for ever. A digest here is never changed: that needs a new version."""

import hashlib

import numpy as np
import pytest
from support import write

import splitlock
from splitlock.creating import draw_manifest
from splitlock.strategies.registry import with_variants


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


def events():
    rows = table()
    day = np.datetime64("2023-01-01") + rows["x"] % 200
    return rows | {
        "day": day,
        "end": day + rows["z"] % 9,
        "site": rows["group"] % 12,
        "tags": [f"{x % 3},{x % 5}" for x in rows["x"]],
    }


BY_DAY = {"time": "day", "per": "site"}
SITES = {"group": "site", "test_groups": "1,2"}
VARIANTS = [
    ("time", {"per": "group", "test": 1, "val": 1}, "eea1ab77f72618ac"),
    ("time", BY_DAY | {"test": 0.2, "val": "30d", "gap": "2rows", "until": "end"}, "5dda2b6f8eec5420"),
    ("time", BY_DAY | {"horizon": "1mo", "step": "2w", "folds": 3, "window": "90d"}, "39a5a47d8f5b765a"),
    ("kfold", {"time": "day", "gap": "4rows"}, "6f39e81d2de2322b"),
    ("kfold", {"time": "day", "until": "end", "gap": "3d", "folds": 7, "test_folds": 2}, "cf538b4cbcf03441"),
    ("holdout", SITES | {"val_groups": "3"}, "cee24d7bf99d2c54"),
    ("holdout", SITES | {"val": 0.2, "stratify": "label", "repeats": 2}, "9e36671e49a31b75"),
    ("holdout", SITES | {"train": 4, "part": {"calib": 2}, "size_by": "groups", "shuffle": False}, "315feab63d6d84bd"),
    ("subsets", {"sizes": "10,20%,1/2", "repeats": 2}, "146453e7885d2f59"),
    ("subsets", {"sizes": "10%,50%", "stratify": "x", "bins": 4}, "e317a535a56a3a0a"),
    ("subsets", {"sizes": "10%,50%", "stratify": "tags", "multilabel": ","}, "7035e71e31e5f840"),
    (
        "subsets",
        {"sizes": "10%,50%", "stratify": "label", "group": "group", "group_duplicates": True},
        "66ebce85cd395c2c",
    ),
    ("subsets", {"per_class": "1,5", "stratify": "label", "repeats": 2}, "894e8768ef30a898"),
    ("subsets", {"per_class": "1,2", "stratify": "label", "group": "group", "size_by": "groups"}, "de9742e9835942e7"),
]


@pytest.mark.parametrize(("strategy", "options", "digest"), VARIANTS, ids=[recipe[2] for recipe in VARIANTS])
def test_a_variant_draws_and_replays_the_same_rows_in_a_format_that_version_1_readers_refuse(strategy, options, digest):
    created = draw_manifest(events(), strategy, options)
    assert (created.stored.document.schema_version, digest_of(created.stored)) == (2, digest)
    created.manifest.save("m.json")
    assert splitlock.verify("m.json", events(), replay=True)["replay"].status == "passed"


def test_every_variant_is_frozen():
    for variant in (found for found in with_variants() if found.chosen_by):
        assert any(name == variant.name and set(variant.chosen_by) & options.keys() for name, options, _ in VARIANTS)
