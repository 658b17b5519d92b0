"""Ids such as V007 are as easily given out anew as 7 is."""

import numpy as np
import pandas as pd
import pytest

import splitlock


@pytest.mark.parametrize("spelling", ["V{:04}", "row_{}"])
@pytest.mark.parametrize("by", ["x", "time", "age"])
@pytest.mark.parametrize("is_alone", [False, True])
def test_a_frame_that_was_sorted_scaled_and_renumbered_is_refused(spelling, by, is_alone):
    rng, ids = np.random.default_rng(0), [spelling.format(row) for row in range(600)]
    values = {"time": np.cumsum(rng.random(600)), "x": rng.normal(size=600), "age": rng.integers(20, 80, 600)}
    locked = pd.DataFrame({"id": ids, **values}).sample(frac=1, random_state=1, ignore_index=True)
    manifest = splitlock.create(locked, "holdout", key="id")
    moved = locked.sort_values(by, ascending=False, ignore_index=True)
    scaled = moved[[by] if is_alone else list(values)] * 2.0 + 1
    assert manifest.take(scaled.assign(id=moved["id"]), "test")["id"].tolist() == [*locked["id"][manifest.test]]
    with pytest.raises(splitlock.VerificationError, match="numbered anew"):
        manifest.take(scaled.assign(id=ids), "test")
