"""Updates after which a recipe would no longer mean what it says."""

import numpy as np
import pandas as pd
import pytest
from support import lock, noted

import splitlock

SHOTS = pd.DataFrame(
    {"id": [f"r{row}" for row in range(120)], "x": np.arange(120) * 1.37 % 7, "g": np.arange(120) // 2}
)
SHOTS["y"] = np.array(list("abc"))[SHOTS["g"] % 3]


def outcome(data, **options):
    return splitlock.update("m.json", data.reset_index(drop=True), **options)["update"]


@pytest.mark.parametrize("options", [{}, {"size_by": "groups"}], ids=["rows", "groups"])
@pytest.mark.filterwarnings("ignore:.*(counts rows|parent's groups)")
def test_label_edits_are_refused_only_where_a_few_shot_set_would_be_inexact(options):
    parent = lock(SHOTS, path="parent.json", key="id", group="g", track_rows=True)
    manifest = lock(SHOTS, "subsets", from_="parent.json:train", per_class="3,1", stratify="y", repeats=2, **options)
    used = SHOTS["g"].isin(SHOTS["g"][np.concatenate([split.train for split in manifest.splits])])

    def relabelled(row, label):
        return SHOTS.assign(y=SHOTS["y"].mask(SHOTS["g"] == SHOTS["g"][row], label))

    shot = next(row for row in manifest.splits[-1].train if SHOTS["y"][row] == "a")
    unused = next(row for row in parent.train if not used[row] and SHOTS["y"][row] == "a")
    refusal = outcome(relabelled(shot, "b"))
    assert refusal.code == "no_sound_update"
    assert "-shot set would have" in refusal.message
    assert "of the class 'new'" in outcome(relabelled(unused, "new")).message
    for harmless in (relabelled(unused, "b"), relabelled(parent.test[0], "new"), SHOTS.replace({"y": {"a": "z"}})):
        assert outcome(harmless, dry_run=True).code == "would_update"


def test_per_class_says_that_missing_labels_are_a_class():
    data = SHOTS.drop(columns="g").assign(y=SHOTS["y"].mask(SHOTS.index < 7))
    manifest, said = noted(data, "subsets", per_class=2, stratify="y")
    assert len(manifest.train) == 8
    assert "The class is missing in 7 rows" in said
    manifest, said = noted(data, "subsets", per_class=2, stratify="y", drop_missing="y")
    assert len(manifest.train) == 6
    assert "class is missing" not in said


def test_series_that_cannot_be_cut_again_give_a_refusal_that_says_why():
    data = pd.DataFrame({"user": np.repeat([1, 2], 6), "day": np.tile(pd.date_range("2024-01-01", periods=6), 2)})
    lock(data, "time", time="day", per="user", test="1d", val="2d")
    later = pd.DataFrame({"user": [1, 2], "day": pd.Timestamp("2024-03-01")})
    check = outcome(pd.concat([data, later]))
    assert (check.status, check.code) == ("failed", "no_sound_update")
    assert "counting back from its last row" in check.message
    assert "No series has a row for val" in check.message
    assert "Change the lengths" not in check.message + check.next_step
