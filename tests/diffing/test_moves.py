"""The counts that are taken from packed labels, against those from each split's listed rows."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from support import lock

from splitlock.manifest import bits, packing
from splitlock.manifest.axes import rows_by_part
from splitlock.manifest.moves import moves
from splitlock.manifest.stored import read

ROWS = 5001


def parts_by_split(splits):
    found = {}
    for name, owner, position in splits.walk():
        found[name] = np.full(ROWS, None)
        for part in owner.splits[position].sizes:
            found[name][owner.indices(position, part)] = part
    return found


@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        ("kfold", {"repeats": 2}),
        ("kfold", {"folds": 20, "drop_missing": "gaps"}),
        ("kfold", {"folds": 3, "test": 0.2, "inner_folds": 2, "repeats": 2, "drop_missing": "gaps"}),
        ("holdout", {"train": 0.5, "test": 0.2, "repeats": 2}),
        ("hash", {"key": "x", "test": 0.2, "val": 0.1}),
    ],
)
def test_moves_and_parts_are_those_of_the_listed_rows(strategy, options, monkeypatch):
    monkeypatch.setattr(packing, "PLAIN_UP_TO", 0)
    data = pd.DataFrame({"x": np.arange(ROWS) * 0.37, "gaps": np.where(np.arange(ROWS) % 9, 1, np.nan)})
    for seed in (0, 1):
        lock(data, strategy, f"{seed}.json", seed=seed, **options)
    old, new = read("0.json").splits, read("1.json").splits
    was, now = parts_by_split(old), parts_by_split(new)
    for rows, today in [(slice(ROWS), slice(ROWS)), (np.arange(100), np.arange(100)[::-1])]:
        pairs = ((name, *pair) for name in was for pair in zip(was[name][rows], now[name][today], strict=True))
        found = {(move.split, move.source, move.target): move.rows for move in moves(old, new, rows, today)}
        assert found == Counter(pair for pair in pairs if pair[1] != pair[2])
    for part, held in rows_by_part(old).items():
        assert (held == np.any([was[split.name] == part for split in old.splits], axis=0)).all()


@pytest.mark.parametrize("width", range(2, 10))
def test_narrow_values_are_unpacked_across_runs(width):
    values = np.random.default_rng(width).integers(1 << width, size=140_003)
    assert np.array_equal(bits.unpack(bits.pack(values, width), width, len(values)), values)
