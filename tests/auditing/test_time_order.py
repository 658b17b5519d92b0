"""The check of time says which parts it compared."""

import numpy as np
import pytest
from support import lock

import splitlock


def test_a_grouped_test_that_was_inherited_is_named_as_not_compared(frame):
    parent = lock(frame, path="parent.json", group="patient")
    child = lock(frame, "time", from_="parent.json:train", time="date", val=0.2)
    check = splitlock.audit("m.json", frame)["time"]
    assert check.message.startswith("No training row is later than a row of val. The inherited test was not compared")
    assert (check.details["compared"], check.details["not_compared"]) == (["val"], ["test"])
    later = np.count_nonzero(frame.date.iloc[child.train] > frame.date.iloc[parent.test].min())
    assert check.warnings == [f"train has {later} rows later than the start of test."]
    assert splitlock.audit("m.json", frame, time="date")["time"].code == "time_leaks"


@pytest.mark.parametrize(
    ("first", "second", "compared"),
    [({}, {}, ["val", "test"]), ({}, {"per": "label"}, ["val", "test"]), ({"per": "patient"}, {}, ["val"])],
)
def test_an_inherited_part_is_compared_where_the_parent_s_order_implies_this_one(frame, first, second, compared):
    lock(frame, "time", "parent.json", time="date", test=0.2, **first)
    lock(frame, "time", from_="parent.json:train", time="date", val=0.2, **second)
    assert splitlock.audit("m.json", frame)["time"].details["compared"] == compared
