"""Ids that were numbered anew after a sort, where the locked file is not in the order of its ids."""

import numpy as np
import pandas as pd
import pytest

import splitlock
from splitlock.errors import VerificationError


@pytest.fixture(params=[False, True], ids=["alone", "with times that rise with the ids"])
def data(request):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"id": rng.permutation(500), "x": rng.normal(size=500), "y": rng.integers(0, 3, 500)})
    return data.assign(at=np.cumsum(rng.random(500))[data["id"]]) if request.param else data


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_the_column_that_was_sorted_by_proves_nothing(data, is_shuffled):
    manifest = splitlock.create(data, "holdout", key="id")
    wrong = data.sort_values("x").assign(id=range(500))
    wrong = (wrong.sample(frac=1, random_state=0) if is_shuffled else wrong).reset_index(drop=True)
    for given in (wrong, wrong.assign(row=wrong["id"])):
        with pytest.raises(VerificationError, match="numbered anew"):
            manifest.take(given, "test")
    with pytest.raises(VerificationError, match="numbered anew"):
        manifest.take(wrong, "test", by="id")
    with pytest.raises(VerificationError):
        manifest.take({"ids": wrong[["id"]].assign(y=wrong["y"]), "X": wrong[["x"]].to_numpy()}, "test")


def test_rows_that_keep_their_ids_are_taken_in_any_order(data):
    manifest = splitlock.create(data, "holdout", key="id")
    for given in (data.sort_values("x"), data.sort_values("id"), data.assign(x=np.exp(data["x"]))):
        assert manifest.take(given.reset_index(drop=True), "test")["id"].tolist() == data["id"][manifest.test].tolist()
