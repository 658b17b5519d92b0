import numpy as np
import pandas as pd
import pytest
from support import cli, lists, write

import splitlock
from splitlock import DataError, OptionError

HOURS = pd.date_range("2024-01-01", periods=24 * 60, freq="h")


def create(times, **options):
    return splitlock.create({"t": times, "row": np.arange(len(times))}, "time", time="t", **options)


def test_equal_times_stay_on_one_side_in_an_unsorted_file():
    days = np.array([2, 3, 2, 1, 2, 2])
    manifest = create(days, test=0.5)
    assert (days[manifest.train].tolist(), sorted(days[manifest.test])) == ([1], [2, 2, 2, 2, 3])


def test_a_weekly_backtest_with_a_gap_and_a_window():
    manifest = create(HOURS, folds=3, horizon="7d", gap="1d", window="2 weeks")
    for fold, split in enumerate(manifest.splits):
        start = len(HOURS) - (3 - fold) * 168
        assert split.test.tolist() == list(range(start, start + 168))
        assert split.train.tolist() == list(range(start - 24 - 336, start - 24))


def test_a_step_shorter_than_the_horizon_overlaps_the_windows():
    assert lists(create(np.arange(10), folds=3, horizon=3, step=1)) == [[5, 6, 7], [6, 7, 8], [7, 8, 9]]


def test_windows_of_months_are_calendar_months():
    ends = pd.date_range("2023-01-31", periods=11, freq="ME")
    assert lists(create(ends, folds=3, horizon="1mo")) == [[8], [9], [10]]


def test_cutoffs_start_parts_and_backtests():
    split = create(HOURS, cutoff=["2024-02-01", "2024-02-15"], gap="12h").splits[0]
    assert [str(HOURS[row]) for row in (split.train[-1], split.val[0], split.val[-1], split.test[0])] == [
        "2024-01-31 11:00:00",
        "2024-02-01 00:00:00",
        "2024-02-14 11:00:00",
        "2024-02-15 00:00:00",
    ]
    assert list(map(len, lists(create(HOURS, cutoff="2024-02-10", horizon="1w")))) == [168, 168]


def test_a_row_whose_label_reaches_into_test_is_purged():
    data = {"day": [1, 2, 4, 5, 6, 7], "known": [2, 5, 7, 6, 8, 9]}
    manifest = splitlock.create(data, "time", time="day", until="known", cutoff=6)
    assert (manifest.train.tolist(), manifest.test.tolist()) == ([0, 1], [4, 5])


@pytest.mark.parametrize("hour", [HOURS.hour, HOURS.strftime("%H:%M")])
def test_a_date_and_an_hour_make_one_time(hour):
    data = pd.DataFrame({"date": HOURS.strftime("%d/%m/%Y"), "hour": hour})
    options = {"folds": 2, "horizon": "36h", "gap": "5h"}
    assert lists(splitlock.create(data, "time", time=["date", "hour"], **options), "train") == lists(
        create(HOURS, **options), "train"
    )


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y %H:%M",
        "%Y/%m/%d",
        "%d %b %Y",
        "%B %d, %Y",
        "%m/%d/%Y %I:%M %p",
        "%Y-%m-%dT%H:%M:%S+05:30",
    ],
)
def test_any_spelling_that_the_column_settles_gives_the_same_split(spelling):
    days = pd.Series(pd.date_range("2023-11-20", periods=90)).sample(frac=1, random_state=0)
    assert lists(create(days.dt.strftime(spelling), horizon="10d")) == lists(create(days, horizon="10d"))


def test_dates_that_could_be_day_or_month_first_need_a_format():
    dates = ["03/04/2021", "01/05/2021", "02/02/2021"]
    with pytest.raises(DataError, match="time_format="):
        create(dates, test=1)
    assert create(dates, test=1, time_format="%d/%m/%Y").test.tolist() == [1]
    assert create(dates, test=1, time_format="%m/%d/%Y").test.tolist() == [0]


def test_offsets_are_compared_as_instants():
    assert create(
        ["2024-01-01T10:00:00+09:00", "2024-01-01T03:00:00Z", "2024-01-01T02:00:00Z"], test=1
    ).test.tolist() == [1]


@pytest.mark.parametrize(
    ("times", "options", "error", "said"),
    [
        (HOURS, {"gap": 1}, OptionError, "1d or 24rows"),
        (HOURS, {"horizon": "30d"}, OptionError, "would be empty"),
        (HOURS, {"folds": 2, "test": 0.2}, OptionError, "Choose one kind"),
        (np.arange(50), {"gap": "1d"}, OptionError, "plain numbers"),
        (["2024-01-01", None, "2024-01-03"], {"test": 1}, DataError, "drop_missing="),
        (["01012021", "15022021", "31122021"], {"test": 1}, DataError, "time_format="),
        ([2020.9, 2020.1, 2020.11, 2020.12], {"test": 1}, DataError, "as 2020-10"),
        ([12.202, 1.2021, 2.2021], {"test": 1}, DataError, "as 2020-10"),
        (["01-Jan-60", "01-Jan-90"], {"test": 1}, DataError, "four digits"),
        (HOURS.tz_localize("Asia/Tokyo"), {"cutoff": "2024-01-08"}, OptionError, "has none"),
        (np.arange(50) + 9, {"until": "row"}, DataError, "not a duration"),
        (["2024-01-01", "soon", "2024-01-03"], {"test": 1}, DataError, "'soon'"),
        (["2024-01-01T00:00Z", "2024-01-02T00:00"], {"test": 1}, DataError, "with and without a time zone"),
    ],
)
def test_what_cannot_be_ordered_or_measured_is_an_error(times, options, error, said):
    with pytest.raises(error, match=said):
        create(times, **options)


def test_the_summary_prints_each_part_s_bounds():
    write("d.csv", "day,x\n" + "".join(f"2024-01-{day:02},{day}\n" for day in range(1, 21)))
    said = cli("create", "time", "d.csv", "--time", "day", "--test", "5d", "-o", "m.json").stdout
    assert "train  2024-01-01  2024-01-15" in said
    assert "test   2024-01-16  2024-01-20" in said


def test_a_cutoff_with_an_offset_is_that_instant():
    assert create(HOURS.tz_localize("Asia/Tokyo"), cutoff="2024-01-02T00:00+09:00").test[0] == 24


def test_a_later_part_is_not_carved_by_time():
    create(HOURS, test=0.5).save("parent.json")
    with pytest.raises(OptionError, match="cannot carve test"):
        create(HOURS, from_="parent.json:test", val=0.5)


@pytest.mark.parametrize("per", [None, "shop"])
@pytest.mark.parametrize("rows", range(13, 25))
def test_months_that_are_counted_back_from_a_month_end_reach_the_end_of_a_shorter_month(rows, per):
    data = {"t": pd.date_range("2023-01-01", periods=rows, freq="ME"), "shop": [1] * rows}
    manifest = splitlock.create(data, "time", time="t", per=per, test=1, gap="1mo", window="3mo")
    assert manifest.train.tolist() == list(range(rows - 5, rows - 2))
    assert splitlock.verify(manifest, data, replay=True).ok
