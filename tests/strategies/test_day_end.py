"""A date-only --until beside a --time with hours: the label is known when that day ends."""

from pathlib import Path

import pandas as pd
import pytest
from support import lists, lock

import splitlock
from splitlock.creating import draw_manifest
from splitlock.manifest.saving import save

SPANS = {"time": "at", "until": "known"}


def events(days, slow=()):
    """Rows at 9:00 and 15:00. Labels are known the same day, and those of the `slow` rows two days later."""
    at = pd.Series(pd.date_range("2024-01-01 09:00", periods=days).repeat(2) + pd.to_timedelta([0, 6] * days, "h"))
    known = at.dt.normalize() + pd.to_timedelta([2 * (row in slow) for row in range(2 * days)], "D")
    return pd.DataFrame({"at": at, "known": known})


def version(manifest):
    return manifest.to_dict()["strategy"]["version"]


@pytest.mark.parametrize("options", [{"test": 4}, {"horizon": "2d", "folds": 1}], ids=["cut", "backtest"])
def test_a_label_known_on_the_day_that_test_starts_is_purged(options):
    data = events(6, slow=[4])
    manifest = lock(data, "time", **SPANS, **options)
    assert manifest.test.tolist() == [8, 9, 10, 11]
    assert (4 in manifest.train, 5 in manifest.train, version(manifest)) == (False, True, 2)
    report = splitlock.audit("m.json", data)
    assert (report["replay"].code, report["time"].code, report["time"].warnings) == (
        "replay_matches",
        "time_ordered",
        [],
    )


def test_version_1_is_recorded_where_no_row_changes():
    assert version(lock(events(6), "time", **SPANS, test=4)) == 1


def version_1(data, **options):
    stored = draw_manifest(data, "time", SPANS | options, version=1).stored
    save(stored, Path("m.json"), (), True)
    return splitlock.load("m.json", data)


def test_version_1_keeps_its_rows_and_the_audit_warns_of_them():
    data = events(6, slow=[4])
    assert 4 in version_1(data, test=4).train
    report = splitlock.audit("m.json", data)
    assert report.ok
    assert "train has 1 row whose label is known on the day that test starts" in report["time"].warnings[0]


def test_a_version_1_backtest_that_has_such_rows_still_grows():
    before = version_1(events(6, slow=[4]), horizon="4rows", folds=1)
    assert splitlock.update("m.json", events(8, slow=[4]))["update"].code == "updated"
    assert lists(splitlock.load("m.json", verify=False), "train") == [before.train.tolist(), list(range(12))]


def test_the_windows_that_updates_add_purge_such_rows_too():
    assert version(lock(events(6, slow=[8]), "time", **SPANS, horizon="4rows", folds=1)) == 1
    for days in (8, 10):
        assert splitlock.update("m.json", events(days, slow=[8]))["update"].code == "updated"
    assert [8 in train for train in lists(splitlock.load("m.json", verify=False), "train")] == [False, False, True]


def test_a_late_row_with_such_a_label_does_not_join_train():
    data = events(6)
    before = lock(data, "time", **SPANS, test=4)
    late = pd.DataFrame({"at": pd.to_datetime(["2024-01-02 10:00"] * 2), "known": data["known"][[8, 6]]})
    assert splitlock.update("m.json", pd.concat([data, late], ignore_index=True))["update"].code == "updated"
    assert splitlock.load("m.json", verify=False).train.tolist() == [*before.train, 13]


def test_an_edit_that_moves_a_label_to_that_day_is_refused():
    lock(events(6, slow=[4]), "time", **SPANS, test=4)
    report = splitlock.update("m.json", events(6, slow=[4, 5]), changed="known", in_place=True)
    assert report["update"].code == "time_would_leak"
