"""A new group that may be a locked one, misspelled."""

import numpy as np
import pandas as pd
import pytest
from support import lock

import splitlock


def rows(groups, start=0):
    numbers = start + np.arange(len(groups))
    return pd.DataFrame({"id": [f"r{number}" for number in numbers], "site": groups, "x": numbers * 1.37 % 7})


def warnings_of(*frames, **options):
    check = splitlock.update("m.json", pd.concat(frames, ignore_index=True), **options)["update"]
    assert check.status == "passed"
    return " ".join(check.warnings)


@pytest.mark.parametrize(("held", "twin"), [("Leeds", "leeds"), ("007", "7")])
@pytest.mark.parametrize("is_named", [False, True])
def test_a_new_twin_of_a_held_out_group_is_named(held, twin, is_named):
    data = rows([held, "York", "Hull", "Bath"] * 5)
    lock(data, group="site", key="id", **({"test_groups": held} if is_named else {}))
    assert warnings_of(data, rows(["Ely", held], 100), dry_run=True) == ""
    assert f"leading zeros: '{twin}' and '{held}'." in warnings_of(data, rows([twin, held], 100))


@pytest.mark.filterwarnings("ignore:.*letter case")
def test_older_twins_neither_hide_a_new_one_nor_are_named_again():
    data = rows(["Bath", "BATH", "York", "Hull"] * 5)
    lock(data, group="site", key="id")
    assert ": 'york' and 'York'." in warnings_of(data, rows(["york"], 100))


def test_an_edit_and_a_series_are_watched_too():
    data = rows(["Leeds", "York"] * 5)
    lock(data, "time", per="site", test=1, key="id")
    assert "series in 'site'" in warnings_of(data, rows(["YORK"] * 3, 100))
    lock(data, group="site", test_groups="Leeds", key="id")
    assert "'leeds' and 'Leeds'" in warnings_of(data.assign(site=data["site"].mask(data.index == 1, "leeds")))
