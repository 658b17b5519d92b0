"""A strategy that the rest of the code has never heard of works through what it declares."""

import re
from dataclasses import replace
from typing import Annotated

import numpy as np
import pytest
from support import ROOT, forge, lists, lock

import splitlock
from splitlock.options import Role, Texts, option
from splitlock.rows import REST, Draw
from splitlock.strategies import registry
from splitlock.strategies.declaration import NewRows, Strategy
from splitlock.strategies.params import Params


class Initials(Params):
    by: Annotated[str, Role.VALUES, option("COL", "Hold out the values of this column that end in an even digit.")]
    group: Annotated[Texts, Role.GROUP, option("COL", "Groups.")] = ()


def by_last_digit(remainder):
    def draw(params, sample, context):
        named = sample.columns["by"]
        is_held = np.array([int(name[-1]) % 2 == remainder for name in named.names])[named.codes.values]
        return [Draw("digits", {"train": REST, "val": np.flatnonzero(is_held)})]

    return draw


DIGITS = Strategy("digits", 1, Initials, by_last_digit(0), lambda _: NewRows.DRAWN_AGAIN)


@pytest.fixture(autouse=True)
def _registered():
    before = [dict(table) for table in (registry.REGISTRY, registry.STRATEGIES)]
    registry.register(DIGITS)
    yield
    for table, entries in zip((registry.REGISTRY, registry.STRATEGIES), before, strict=True):
        table.clear()
        table.update(entries)


def even(frame):
    return np.flatnonzero(frame["patient"].str[-1].astype(int) % 2 == 0).tolist()


def test_it_is_created_replayed_audited_and_updated(frame):
    manifest = lock(frame[:400], "digits", by="Patient", group="patient")
    assert manifest.to_dict()["strategy"]["params"]["by"] == "patient"
    assert manifest.val.tolist() == even(frame[:400])
    report = splitlock.audit("m.json", frame[:400])
    assert (report["replay"].code, report["groups"].code) == ("replay_matches", "groups_whole")
    splitlock.update("m.json", frame).require()
    assert splitlock.load("m.json", frame).val.tolist() == even(frame)


def test_it_carves_a_part(frame):
    parent = lock(frame, path="parent.json")
    child = lock(frame, "digits", by="patient", from_="parent.json:train")
    assert child.val.tolist() == sorted(set(even(frame)) - set(parent.test))
    assert splitlock.verify("m.json", frame, replay=True)["replay"].status == "passed"


def test_its_column_must_exist_and_be_locked(frame):
    for options, said in (({"by": "patent"}, "Did you mean 'patient'"), ({"by": "id", "ignore": "id"}, "be locked")):
        with pytest.raises(splitlock.OptionError, match=said):
            splitlock.create(frame, "digits", **options)


def test_a_second_version_replays_beside_the_first(frame):
    first = lock(frame, "digits", "first.json", by="patient")
    registry.register(replace(DIGITS, version=2, draw=by_last_digit(1)))
    second = lock(frame, "digits", by="patient")
    assert lists(second, "val") == lists(first, "train")
    for path in ("first.json", "m.json"):
        assert splitlock.verify(path, frame, replay=True)["replay"].status == "passed"


def test_what_is_not_declared_is_refused(frame):
    registry.register(Strategy("digits", 2, Initials, by_last_digit(0)))
    lock(frame[:400], "digits", by="patient")
    assert splitlock.update("m.json", frame)["update"].code == "no_sound_update"


@pytest.mark.parametrize("change", [{"name": "unheard-of"}, {"version": 99}])
def test_an_unknown_strategy_loads_but_takes_no_new_rows(frame, change):
    lock(frame[:400])
    forge(lambda document: document["strategy"].update(change))
    assert len(splitlock.load("m.json", frame[:400]).test) == 100
    assert splitlock.update("m.json", frame)["update"].code == "no_sound_update"


def test_no_code_outside_the_strategies_compares_a_strategy_s_name():
    names = "|".join(name for name, _ in registry.REGISTRY)
    comparison = re.compile(
        rf"""(?:strategy|rule)\.name (?:[=!]=|(?:not )?in) \(?"(?:{names})"|isinstance\(\S*params"""
    )
    sources = [path for path in (ROOT / "src").rglob("*.py") if path.parent.name != "strategies"]
    assert [path.name for path in sources if comparison.search(path.read_text("utf-8"))] == []
