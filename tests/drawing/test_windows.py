"""No window of time is shorter than asked, and a backtest gains windows as its data grows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import lists, lock, noted

import splitlock
from splitlock.creating import draw_manifest
from splitlock.dataset.options import LockOptions, ReadOptions
from splitlock.drawing.recipe import draw, recipe_of
from splitlock.locking.record import lock_dataset, open_dataset
from splitlock.manifest.stored import read
from splitlock.rows import expand


def table(times):
    return pd.DataFrame({"t": times, "row": np.arange(len(times))})


def hours(end):
    return pd.date_range("2023-01-01", end, freq="h")


def spans(times, manifest):
    return [(str(times[rows[0]])[:13], str(times[rows[-1]])[:13]) for rows in lists(manifest)]


NOVEMBER = hours("2023-11-02 23:00")


def test_a_month_of_test_is_counted_back_from_a_last_row_early_in_its_month():
    manifest = lock(table(NOVEMBER), "time", time="t", test="1mo", val="1mo")
    assert spans(NOVEMBER, manifest) == [("2023-10-03 00", "2023-11-02 23")]
    assert str(NOVEMBER[manifest.val[0]]) == "2023-09-03 00:00:00"
    assert splitlock.verify("m.json", table(NOVEMBER), replay=True)["replay"].status == "passed"


@pytest.mark.parametrize("options", [{"folds": 2}, {"cutoff": "2023-09-01"}])
def test_a_monthly_backtest_stops_before_a_month_that_has_only_begun(options):
    manifest, notes = noted(table(NOVEMBER), "time", time="t", horizon="1mo", **options)
    assert spans(NOVEMBER, manifest) == [("2023-09-01 00", "2023-09-30 23"), ("2023-10-01 00", "2023-10-31 23")]
    assert "once it is full" in notes
    assert manifest.to_dict()["strategy"]["version"] == 2


@pytest.mark.parametrize(("horizon", "rows"), [("1w", 168), ("36h", 36), ("100rows", 100), ("2d", 48)])
def test_no_window_from_a_cutoff_is_cut_short(horizon, rows):
    tests = lists(splitlock.create(table(NOVEMBER[:-1]), "time", time="t", cutoff="2023-10-01", horizon=horizon))
    assert list(map(len, tests)) == [rows] * ((33 * 24 - 1) // rows)


def test_windows_of_numbers_and_of_file_order_are_whole_too():
    data = table(np.arange(20) * 0.5)
    assert lists(splitlock.create(data, "time", time="t", cutoff=6, horizon=1.5)) == [[12, 13, 14], [15, 16, 17]]
    assert lists(splitlock.create(data, "time", cutoff=12, horizon=3)) == [[12, 13, 14], [15, 16, 17]]


@pytest.mark.parametrize("options", [{"cutoff": "2023-09-01", "folds": 3}, {"cutoff": "2023-11-01"}])
def test_asking_for_a_window_that_the_data_does_not_fill_is_an_error(options):
    with pytest.raises(splitlock.OptionError, match="The data ends inside the window"):
        splitlock.create(table(NOVEMBER), "time", time="t", horizon="1mo", **options)


BUSINESS_HOURS = pd.date_range("2023-01-02 09:00", "2023-09-29 16:00", freq="bh")
FULL_MONTHS = {
    "hours": hours("2023-10-31 23:00"),
    "hours up to noon of the last day": hours("2023-10-31 12:00"),
    "days": pd.date_range("2023-01-01", "2023-09-30"),
    "business days up to Friday the 29th": pd.bdate_range("2023-01-01", "2023-09-29"),
    "business hours": BUSINESS_HOURS,
    "Mondays": pd.date_range("2023-01-01", "2023-09-25", freq="W-MON"),
    "Sundays": pd.date_range("2023-01-01", "2023-09-24", freq="W-SUN"),
    "firsts of the month": pd.date_range("2023-01-01", "2023-10-01", freq="MS").repeat(3),
    "ends of the month": pd.date_range("2023-01-01", "2023-09-30", freq="ME"),
    "twice a month": pd.date_range("2023-01-01", "2023-10-15", freq="SMS"),
}


@pytest.mark.parametrize(
    "options", [{"test": "1mo"}, {"horizon": "1mo", "folds": 3}, {"horizon": "1mo", "cutoff": "2023-07-01"}], ids=str
)
@pytest.mark.parametrize("series", FULL_MONTHS)
def test_data_that_fills_its_last_month_keeps_the_released_manifest(series, options):
    data, options = table(FULL_MONTHS[series]), {"time": "t", **options}
    released = draw_manifest(data, "time", options, version=1).manifest
    assert splitlock.create(data, "time", **options).to_dict() == released.to_dict()


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2023-01-01", "2023-09-29"),
        pd.bdate_range("2023-01-01", "2023-09-28"),
        pd.date_range("2023-01-01", "2023-09-18", freq="W-MON"),
        pd.date_range("2023-01-01", "2023-02-01").append(pd.date_range("2023-06-01", "2023-09-10")),
    ],
    ids=["days", "business days", "weeks", "after an outage"],
)
def test_a_month_that_lacks_its_last_rows_is_not_full(times):
    (rows,) = lists(splitlock.create(table(times), "time", time="t", horizon="1mo", folds=1))
    assert set(times[rows].month) == {8}


def test_a_week_of_business_hours_is_full_on_friday_evening():
    options = {"time": "t", "cutoff": "2023-09-18", "horizon": "1w"}
    assert list(map(len, lists(splitlock.create(table(BUSINESS_HOURS), "time", **options)))) == [40, 40]
    assert list(map(len, lists(splitlock.create(table(BUSINESS_HOURS[:-1]), "time", **options)))) == [40]


@pytest.mark.parametrize("fraction", [0, 0.25])
def test_the_advice_for_unix_seconds_works(fraction):
    data = table((NOVEMBER - pd.Timestamp(0)).total_seconds() + fraction)
    with pytest.raises(splitlock.OptionError, match="`time_format=`: %s for Unix seconds"):
        splitlock.create(data, "time", time="t", horizon="7d")
    for options in ({"horizon": "7d"}, {"horizon": "1mo", "cutoff": "2023-08-01"}):
        expected = lists(splitlock.create(table(NOVEMBER), "time", time="t", **options))
        assert lists(splitlock.create(data, "time", time="t", time_format="%s", **options)) == expected


def test_unix_milliseconds_are_not_taken_for_seconds():
    with pytest.raises(splitlock.DataError, match="For milliseconds"):
        splitlock.create(table(1_700_000_000_000 + np.arange(50)), "time", time="t", time_format="%s")


class Backtest:
    """A backtest of m.json that is drawn again, as `update` does. Its splits hold the values of the column `row`."""

    def __init__(self, data, version=None, **options):
        draw_manifest(data, "time", options, version=version).manifest.save("m.json", force=True)
        stored = read("m.json")
        self.recipe, self.known, self.anchor = recipe_of(stored), data["row"], {}
        self.splits = [
            {part: sorted(data["row"].iloc[stored.splits.indices(place, part)]) for part in ("train", "test")}
            for place in range(len(stored.document.splits))
        ]

    def grown_to(self, data):
        dataset, options = open_dataset(data, ReadOptions(), LockOptions(), None)
        found = lock_dataset(dataset, options, self.recipe.roles).scan
        is_locked = data["row"].isin(self.known).to_numpy()
        drawn = draw(replace(self.recipe, is_locked=is_locked, anchor=self.anchor), found)
        assert [split.name for split in drawn.draws] == [f"fold-{fold}" for fold in range(len(drawn.draws))]
        assert drawn.strategy == read("m.json").raw["strategy"]
        self.known, self.anchor = data["row"], drawn.anchor
        self.splits = [
            {part: sorted(data["row"].iloc[expand(rows)]) for part, rows in split.parts.items()}
            for split in drawn.draws
        ]
        return self.splits


DAYS = table(pd.date_range("2023-01-01", "2023-12-31"))


def up_to(day):
    return DAYS[DAYS["t"] <= day]


@pytest.mark.parametrize("first_day", ["2023-06-30", "2023-07-02"])
def test_a_monthly_backtest_gains_each_month_once_it_is_full(first_day):
    backtest = Backtest(up_to(first_day), time="t", horizon="1mo", folds=3)
    old = backtest.splits
    assert backtest.grown_to(up_to("2023-07-30")) == old
    july = {"train": list(range(181)), "test": list(range(181, 212))}
    assert backtest.grown_to(up_to("2023-07-31")) == [*old, july]
    later = backtest.grown_to(up_to("2023-10-15"))
    assert later[:4] == [*old, july]
    assert [len(split["test"]) for split in later[4:]] == [31, 30]


def test_the_short_last_window_of_a_version_1_backtest_fills_up_in_place():
    backtest = Backtest(up_to("2023-07-02"), 1, time="t", horizon="1mo", folds=2)
    assert [len(split["test"]) for split in backtest.splits] == [30, 2]
    assert [len(split["test"]) for split in backtest.grown_to(up_to("2023-09-03"))] == [30, 31, 31]


LENGTHS = [
    ({}, "20", "7", "50", "3", 100),
    ({"time": "t"}, "20rows", "7rows", "50rows", "3rows", "100rows"),
    ({"time": "t"}, "20d", "7d", "50d", "3d", "2023-04-11"),
    ({"time": "t"}, "20d", "7rows", "50rows", "3d", "2023-04-11"),
    ({"time": "t"}, "20rows", "7d", "50d", "3rows", "2023-04-11"),
    ({"time": "row"}, "20", "7", "50", "3", 100),
]


@pytest.mark.parametrize("used", ["", "step", "window gap", "cutoff", "cutoff folds step window gap"])
@pytest.mark.parametrize("lengths", LENGTHS, ids=str)
def test_old_windows_stay_and_every_full_one_is_added(lengths, used):
    given = dict(zip(("horizon", "step", "window", "gap", "cutoff"), lengths[1:], strict=True), folds=2)
    options = {name: given[name] for name in ("horizon", *used.split())}
    backtest = Backtest(DAYS[:181], **lengths[0], **options)
    old, step = backtest.splits, 7 if "step" in used else 20
    for rows in (181, 182, 200, 201, 263, 365):
        splits = backtest.grown_to(DAYS[:rows])
        assert splits[: len(old)] == old
        starts = range(old[0]["test"][0], rows - 19, step)
        assert [split["test"] for split in splits] == [list(range(start, start + 20)) for start in starts]
        trains = [range(start - 53, start - 3) if "gap" in used else range(start) for start in starts]
        assert [split["train"] for split in splits] == list(map(list, trains))
        old = splits


def test_a_horizon_that_came_from_the_number_of_rows_is_kept():
    backtest = Backtest(DAYS[:120])
    for rows in (150, 200):
        assert [len(split["test"]) for split in backtest.grown_to(DAYS[:rows])] == [20] * (rows // 20 - 1)


@pytest.mark.parametrize("horizon", ["20rows", "20d"])
def test_late_rows_join_the_window_of_their_time_and_move_no_other(horizon):
    backtest = Backtest(DAYS[:100], time="t", horizon=horizon, folds=2, gap="2rows")
    late = DAYS.iloc[[5, 70]].assign(row=[1005, 1070])
    for rows in (120, 140):
        splits = backtest.grown_to(pd.concat([late, DAYS[:rows]]))
        assert splits[0] == {"train": [*range(58), 1005], "test": [*range(60, 80), 1070]}
        assert [split["test"] for split in splits[1:]] == [list(range(n, n + 20)) for n in range(80, rows, 20)]


def test_a_month_without_rows_is_passed_over():
    backtest = Backtest(up_to("2023-06-30"), time="t", horizon="1mo", folds=1)
    for last, expected in (("2023-08-31", [6, 8]), ("2023-09-30", [6, 8, 9])):
        data = up_to(last).loc[lambda frame: frame["t"].dt.month != 7]
        assert [DAYS["t"][split["test"][0]].month for split in backtest.grown_to(data)] == expected


def test_windows_of_rows_advance_over_long_ties():
    data = table(np.repeat(np.arange(30), 10))
    backtest = Backtest(data[:100], time="t", horizon="15rows", step="4rows", folds=1)
    starts = [split["test"][0] for split in backtest.grown_to(data)]
    assert starts == list(range(80, 290, 10))


def test_boundaries_hold_when_larger_numbers_get_coarser_ticks():
    data = table(np.arange(2_251_700, 2_251_900) + 0.5)
    backtest = Backtest(data[:60], time="t", horizon=20, folds=2)
    backtest.grown_to(data[:80])
    assert [split["test"] for split in backtest.grown_to(data)] == [list(range(n, n + 20)) for n in range(20, 200, 20)]


def test_a_damaged_anchor_is_an_error_that_says_so():
    backtest = Backtest(DAYS[:120])
    backtest.anchor = {"origin": "soon"}
    with pytest.raises(splitlock.ManifestError, match="Restore it from git"):
        backtest.grown_to(DAYS)
