"""The column that should have been a group."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine

import splitlock
from splitlock.auditing.entities import entity_notes
from splitlock.creating import draw_manifest


def entities(data, strategy="holdout", **options):
    return splitlock.audit(splitlock.create(data, strategy, **options))["entities"]


def named(check):
    return [entity["column"] for entity in check.details["entities"]]


def notes(data, **options):
    created = draw_manifest(data, "holdout", options)
    return entity_notes(created.drawn.links.scan, created.drawn.links.roles, created.stored.splits)


def test_a_patient_is_named_until_the_split_keeps_patients_whole(frame):
    manifest = splitlock.create(frame, "holdout")
    check = splitlock.audit(manifest)["entities"]
    (found,) = check.details["entities"]
    assert (found["column"], found["fixes"]) == ("patient", ["age"])
    assert found["rows"] == frame.patient[manifest.test].isin(frame.patient[manifest.train]).sum()
    assert "patient" in check.next_step
    assert "'patient' looks like a group" in notes(frame)[0]
    assert entities(frame, group="patient").code == "no_entities"
    assert notes(frame, group="patient") == []


def test_a_split_by_time_names_its_entities_without_a_warning(frame):
    check = entities(frame, "time", time="date")
    assert (named(check), check.warnings) == (["patient"], [])


@pytest.mark.parametrize("column", ["subject#", "country"])
def test_the_finest_entity_is_named_in_a_table_that_is_sorted_by_it(column):
    rng = np.random.default_rng(0)
    unit = np.repeat(np.arange(140), 12)
    data = {
        column: unit if column == "subject#" else [f"Land {number}" for number in unit],
        "region": [f"Region {number // 7}" for number in unit],
        "continent": unit // 28,
        "year": np.tile(np.arange(1952, 2012, 5), 140),
        "value": rng.random(len(unit)),
    }
    assert named(entities(data)) == [column]


def test_entities_are_found_in_a_sample_of_a_large_shuffled_table():
    rng = np.random.default_rng(0)
    user = rng.integers(0, 30_000, 150_000)
    check = entities({"who": user, "height": rng.random(30_000)[user], "x": rng.random(len(user))})
    assert named(check) == ["who"]
    assert "in a sample of" in check.message


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_tables_of_measurements_have_none_even_with_copies(load):
    data = load(as_frame=True).frame
    assert named(entities(pd.concat([data, data[::2]]), group_duplicates=False)) == []


def test_codes_bands_and_calendars_are_no_entities():
    rng = np.random.default_rng(0)
    age, school, month = rng.integers(18, 80, 2000), rng.integers(16, size=2000), rng.integers(12, size=2000)
    data = {"age": age, "age_group": age // 10, "school": [f"S{one}" for one in school], "school_code": school}
    assert named(entities(data | {"month": month, "season": month % 4, "x": rng.random(2000)})) == []


def test_neither_an_hour_in_sorted_rows_nor_a_measurement_with_a_default_is_one():
    rng = np.random.default_rng(0)
    is_coil = rng.random(4800) < 0.5
    data = {"hour": np.arange(4800) % 24, "season": np.arange(4800) // 1200, "x": rng.random(4800)}
    data |= {"length": np.where(is_coil, 0, rng.integers(-15, 15, 4800) * 2 + 1), "is_coil": is_coil}
    assert named(entities(data)) == []


def test_a_count_from_a_sample_is_given_as_a_lower_bound():
    rng = np.random.default_rng(0)
    users = rng.integers(0, 10_000, 50_000)
    rows = pd.DataFrame({"user": users, "age": users * 7919 % 60, "spent": rng.random(len(users))})
    (warning,) = splitlock.audit({"train": rows[:40_000], "test": rows[40_000:]})["entities"].warnings
    assert "at least" in warning
    assert "sampled held-out rows" in warning
