"""`time --per` cuts each series as `time` would cut it alone."""

import numpy as np
import pandas as pd
import pytest
from support import forge, lists, lock, noted

import splitlock


def users(*counts):
    return pd.DataFrame({"user": np.repeat(np.arange(len(counts)), counts), "x": np.arange(sum(counts)) * 1.5})


def events(seed=0, rows=150):
    rng = np.random.default_rng(seed)
    day = np.datetime64("2024-01-01") + rng.integers(0, 90, rows)
    columns = {"user": rng.integers(0, 4, rows), "day": day, "end": day + rng.integers(0, 5, rows)}
    return pd.DataFrame({"id": [f"e{row * 7}" for row in range(rows)], **columns, "x": rng.normal(size=rows)})


def test_the_last_rows_of_each_user_are_test():
    assert lock(users(2, 3, 15), "time", per="user", test=1).test.tolist() == [1, 4, 19]
    manifest = lock(users(4, 6), "time", per="user", test=2)
    assert (manifest.train.tolist(), manifest.test.tolist()) == ([0, 1, 4, 5, 6, 7], [2, 3, 8, 9])


def test_a_series_that_is_too_short_stays_in_train_and_is_counted():
    manifest, said = noted(users(1, 2, 4), "time", per="user", test=1, val=1)
    assert [lists(manifest, part) for part in ("train", "val", "test")] == [[[0, 1, 2, 3, 4]], [[5]], [[6]]]
    assert "2 of 3 series (3 rows)" in said
    folds = lock(users(2, 4), "time", per="user", horizon=1, folds=2, window=1)
    assert (lists(folds, "train"), lists(folds)) == ([[1, 3], [1, 4]], [[4], [5]])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options",
    [
        {"test": 3},
        {"test": 0.2, "val": 0.1, "gap": "2rows"},
        {"test": "10d", "val": "2w", "gap": "1d", "window": "30d", "until": "end"},
        {"test": "2rows", "val": "20d", "window": "9rows"},
        {"horizon": "2w", "folds": 3, "gap": "3d", "until": "end"},
        {"horizon": "4rows", "step": "1w", "folds": 2, "window": "1mo"},
    ],
    ids=str,
)
def test_each_series_is_cut_as_it_would_be_alone(options, seed):
    data = events(seed)
    together = splitlock.create(data, "time", time="day", per="user", **options)
    for rows in data.groupby("user").indices.values():
        alone = splitlock.create(data.iloc[rows].reset_index(drop=True), "time", time="day", **options)
        for part in ("train", "test", *["val"] * ("val" in options)):
            for ours, theirs in zip(lists(together, part), lists(alone, part), strict=True):
                assert np.intersect1d(ours, rows).tolist() == rows[theirs].tolist()


@pytest.mark.parametrize("unit", [1, 10**15 + 1, 10**17], ids=["small", "common unit", "ranked"])
def test_times_of_any_size_give_the_same_rows(unit):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"user": np.arange(900) % 300, "t": rng.permutation(900) % 80 * unit + 7})
    data.loc[data["t"].idxmax(), "t"] += 1
    manifest = splitlock.create(data, "time", time="t", per="user", test=1)
    times = data.groupby("user")["t"]
    is_last = (data["t"] == times.transform("max")) & (data["t"] > times.transform("min"))
    assert manifest.test.tolist() == np.flatnonzero(is_last).tolist()


def test_microseconds_of_many_series_do_not_overflow():
    day = np.datetime64("1700-01-01") + np.arange(2000) * 100
    manifest = splitlock.create({"user": np.arange(2000) % 1000, "day": day}, "time", time="day", per="user", test="1d")
    assert manifest.test.tolist() == list(range(1000, 2000))


@pytest.mark.parametrize("stamps", ["MS", "ME", "BME"])
def test_the_last_months_of_monthly_series_are_whole_months_however_they_are_stamped(stamps):
    months = pd.date_range("2023-01-01", periods=16, freq=stamps)
    data = pd.DataFrame([(stop, month) for stop in range(6, 17) for month in months[:stop]], columns=["shop", "month"])
    manifest = splitlock.create(data, "time", time="month", per="shop", test="2mo")
    assert manifest.test.tolist() == data.groupby("shop").tail(2).index.tolist()


def test_rows_of_one_time_stay_together_and_that_is_said():
    manifest, said = noted({"user": [1, 1, 1, 2, 2], "t": [1, 5, 5, 1, 2]}, "time", time="t", per="user", test=1)
    assert manifest.test.tolist() == [1, 2, 4]
    assert "In 1 series, more rows are held out" in said


def test_rows_without_an_id_are_one_series_and_a_missing_time_is_an_error():
    data = {"user": ["a", None, "a", None], "t": [1, 2, 3, 4], "hole": [1, 2, None, 4]}
    manifest, said = noted(data, "time", time="t", per="user", test=1)
    assert manifest.test.tolist() == [2, 3]
    assert "Those rows are one series" in said
    with pytest.raises(splitlock.DataError, match="missing in 1 row"):
        splitlock.create(data, "time", time="hole", per="user", test=1)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"cutoff": "3rows"}, "same for every series"),
        ({"folds": 2}, "needs .*horizon"),
        ({"test": 10**15}, "None of the 2 series"),
        ({"test": 0}, "No series has a row for test"),
        ({"test": "0d"}, "No series has a row for test"),
        ({"horizon": 0}, "no length"),
        ({"test": "1d"}, "cannot be measured"),
    ],
)
def test_what_cannot_be_cut_is_an_error(options, said):
    with pytest.raises(splitlock.OptionError, match=said):
        splitlock.create(users(4, 6), "time", per="user", **options)


def test_the_audit_checks_order_within_each_series_and_counts_rows_later_than_another_s():
    data = {"user": [1, 1, 2, 2, 2, 2], "t": [1, 2, 2, 3, 4, 5]}
    lock(data, "time", time="t", per="user", test=1)
    check = splitlock.audit("m.json", data)["time"]
    assert (check.code, check.details["later_than_other_series"]) == ("time_ordered", 2)
    forge(lambda document: document["splits"][0].update(indices={"train": [0, 2, 3, 5], "test": [1, 4]}))
    check = splitlock.audit("m.json", data)["time"]
    assert (check.code, check.details["findings"][0]["rows"]) == ("time_leaks", [5])


def test_backtests_are_folds_for_tuning():
    data = events()
    manifest = lock(data, "time", time="day", per="user", horizon="1w", folds=3)
    assert [test.tolist() for _, test in manifest.cv.split(data)] == lists(manifest)
    assert np.flatnonzero(manifest.fold_of(data) == 2).tolist() == lists(manifest)[2]


def updated(data, **options):
    return splitlock.update("m.json", data.reset_index(drop=True), **options)["update"].code


@pytest.fixture
def locked():
    data = events()
    return data, lock(data, "time", time="day", per="user", test=2, key="id", track_rows=True)


def test_an_update_cuts_new_series_and_takes_older_history(locked):
    data, before = locked
    new = events(1, 5).assign(id=list("abcde"), user=[9, 9, 9, 9, 0], day=pd.date_range("2023-01-01", periods=5))
    assert updated(pd.concat([data, new])) == "updated"
    assert splitlock.load("m.json", verify=False).test.tolist() == [*before.test, 152, 153]


def test_an_update_never_turns_a_test_row_into_a_training_row(locked):
    data, before = locked
    later = data[:3].assign(id=list("abc"), user=0, day=pd.date_range("2025-01-01", periods=3))
    edited = data.copy()
    edited.loc[before.train[0], "day"] = pd.Timestamp("2030-01-01")
    assert updated(edited) == "time_would_leak"
    assert updated(pd.concat([data, later])) == "updated"
    assert splitlock.load("m.json", verify=False).test.tolist() == [*before.test, 150, 151, 152]


def test_new_rows_of_a_cut_series_join_the_part_whose_span_holds_them():
    data = pd.DataFrame({"user": [1, 1, 1, 2], "t": [10, 20, 30, 10], "end": [10, 20, 30, 10]})
    lock(data, "time", time="t", per="user", test=1, val=1, gap=2, until="end")
    new = pd.DataFrame({"user": [1] * 6 + [2, 2], "t": [15, 16, 19, 25, 29, 40, 1, 5]})
    new["end"] = new["t"].replace(16, 21)
    assert updated(pd.concat([data, new])) == "updated"
    parts = splitlock.load("m.json", verify=False).part_of(pd.concat([data, new], ignore_index=True))
    assert list(parts[4:]) == ["train", "", "", "val", "", "test", "train", "train"]


def test_a_removed_test_row_blocks_no_update_and_returns_to_test(locked):
    data, before = locked
    gone = data.loc[before.test].sort_values("day")[:1]
    today = pd.concat([data.drop(gone.index), data[:1].assign(id="a", user=9)])
    assert updated(today, no_edits=True) == "updated"
    assert updated(pd.concat([today, gone])) == "updated"
    assert splitlock.load("m.json", verify=False).test[-1] == len(data)


def test_a_backtest_takes_new_series_and_says_why_it_takes_no_later_row():
    lock(users(4), "time", per="user", horizon=1, folds=2)
    assert updated(users(4, 3)) == "updated"
    check = splitlock.update("m.json", users(4, 4))["update"]
    assert check.code == "rows_would_move"
    assert "counted back from each series' last row" in check.message


@pytest.mark.parametrize("options", [{"test": 1, "val": "2d"}, {"horizon": "2d", "folds": 2}], ids=["val", "fold"])
def test_series_without_a_row_in_a_window_are_counted(options):
    day = np.datetime64("2024-01-01") + np.array([0, 5, 7, 0, 7])
    _, said = noted({"user": [1, 1, 1, 2, 2], "day": day}, "time", time="day", per="user", **options)
    assert "1 of 2 series have no row in" in said


@pytest.mark.parametrize(("forgets", "code"), [(False, "updated"), (True, "rows_may_return")])
def test_a_removed_test_row_cannot_return_as_history_under_another_key(locked, forgets, code):
    data, before = locked
    gone = data.loc[before.test].query("user == 0")
    later = gone.assign(id=gone["id"] + "b", day=pd.date_range("2025-01-01", periods=len(gone)))
    today = pd.concat([data.drop(gone.index), later])
    assert updated(today) == "updated"
    assert not forgets or updated(today, forget_removed=True) == "updated"
    assert updated(pd.concat([today, gone[:1].assign(id="again")])) == code
    assert forgets or splitlock.load("m.json", verify=False).test[-1] == len(today)


def test_without_a_column_of_times_the_audit_goes_by_file_order():
    data = users(2, 3)
    lock(data, "time", per="user", test=1)
    assert splitlock.audit("m.json", data)["time"].code == "time_ordered"
    forge(lambda document: document["splits"][0].update(indices={"train": [0, 2, 4], "test": [1, 3]}))
    assert splitlock.audit("m.json", data)["time"].details["findings"][0]["rows"] == [4]


def test_without_a_column_of_times_an_update_refuses_another_order():
    data = events()
    lock(data, "time", per="user", test=1, key="id", track_rows=True)
    assert updated(data[::-1]) == "time_would_leak"
