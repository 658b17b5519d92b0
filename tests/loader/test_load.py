import os
import pickle
import random
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from support import lock, needs_ctime, needs_permissions, replace_in, write

import splitlock
from splitlock import DataError, SplitlockError, VerificationError
from splitlock.loader import access, cache


def test_parts_are_read_only_int64_arrays(visits):
    lock(visits, part={"calib": 0.1})
    manifest = splitlock.load("m.json")
    assert (manifest.train.dtype, len(manifest["calib"]), len(manifest.splits[-1]["calib"])) == (
        np.int64,
        60,
        60,
    )
    with pytest.raises(ValueError, match="read-only"):
        manifest.train.sort()


def test_what_is_not_there_is_an_error_and_never_drawn(visits):
    with pytest.raises(SplitlockError, match="no manifest at m.json"):
        splitlock.load("m.json")
    manifest = lock(visits, "kfold")
    with pytest.raises(SplitlockError, match="no split 5: the manifest has 5"):
        manifest.splits[5]
    with pytest.raises(SplitlockError, match="no part 'val'"):
        manifest.splits[0]["val"]
    with pytest.raises(SplitlockError, match="each have their own train"):
        manifest["train"]
    assert len(lock(visits, "kfold", test=0.2).test) == 120


def test_load_checks_the_data_unless_told_not_to(visits):
    lock(visits)
    replace_in(visits, "well", "ill")
    with pytest.raises(VerificationError, match="'label' changed"):
        splitlock.load("m.json")
    with pytest.raises(VerificationError):
        splitlock.load("m.json", verify=False).read("train")
    visits.unlink()
    with pytest.raises(DataError, match="data=.*verify=False"):
        splitlock.load("m.json")
    assert len(splitlock.load("m.json", verify=False).test) == 150


def test_a_manifest_of_data_in_memory_is_checked_against_the_data_given(frame):
    lock(frame)
    with pytest.raises(DataError, match="data="):
        splitlock.load("m.json")
    with pytest.raises(VerificationError, match="reordered"):
        splitlock.load("m.json", frame[::-1])
    assert splitlock.load("m.json", frame).read("test").num_rows == 150


def test_read_gives_typed_rows_of_the_verified_data_in_drawn_order(visits, frame):
    lock(visits)
    manifest = splitlock.load("m.json")
    table = manifest.read("test")
    assert table.drop_columns("date").to_pydict() == frame.drop(columns="date").iloc[manifest.test].to_dict("list")
    assert (table["age"].type, table["date"].type) == (pa.int64(), pa.timestamp("us"))
    replace_in(visits, "well", "ill")
    with pytest.raises(VerificationError):
        manifest.read("test")


def test_a_loaded_manifest_saved_elsewhere_still_finds_its_data_and_side_file(visits):
    lock(visits, track_rows=True)
    splitlock.load("m.json", verify=False).save("copies/other.json")
    assert splitlock.verify("copies/other.json")["data"].warnings == []


def test_eight_workers_get_equal_arrays_and_no_global_random_state_is_touched(visits):
    states = random.getstate(), pickle.dumps(np.random.get_state())
    expected = lock(visits, group="patient", stratify="label")
    splitlock.load("m.json")
    assert (random.getstate(), pickle.dumps(np.random.get_state())) == states
    with ProcessPoolExecutor(8, get_context("spawn")) as pool:
        for manifest in pool.map(splitlock.load, [Path("m.json").resolve()] * 8):
            assert manifest.train.tolist() == expected.train.tolist()


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (
            "splitlock.load('m.json').train",
            {"pyarrow", "typer", "rich", "jsonschema", "pandas", "sklearn", "torch"},
        ),
        (
            "splitlock.create('visits.csv', 'kfold', stratify='label', group='patient').splits[0].read('test'); "
            "splitlock.audit('m.json', time='date')",
            {"pandas", "polars", "sklearn", "scipy", "torch"},
        ),
    ],
)
def test_nothing_is_imported_before_it_is_needed(visits, code, unwanted):
    lock(visits)
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import splitlock, sys; {code}; print(*sys.modules)"], text=True
    )
    assert not unwanted & set(loaded.split())


class TestCache:
    @pytest.fixture
    def checks(self, visits, monkeypatch):
        """The times that the data was really checked."""
        calls, check_data = [], access.check_data
        monkeypatch.setattr(access, "check_data", lambda *arguments: calls.append(1) or check_data(*arguments))
        monkeypatch.setattr(cache, "_LARGE", 1)
        lock(visits)
        time.sleep(0.06)
        splitlock.load("m.json")
        return calls

    @needs_ctime
    def test_an_unchanged_file_is_hashed_once(self, checks):
        splitlock.load("m.json")
        assert len(checks) == 1

    @needs_ctime
    def test_read_trusts_it_for_the_same_bytes(self, checks):
        manifest = splitlock.load("m.json")
        assert len(manifest.read("test")) == len(manifest.test)
        assert len(checks) == 1

    @needs_ctime
    def test_read_finds_out_again_how_a_file_that_was_saved_anew_reads(self, checks, visits):
        expected = splitlock.load("m.json").read("test")
        visits.write_text(visits.read_text("utf-8").replace(",", ";"), "utf-8")
        time.sleep(0.06)
        splitlock.load("m.json")
        manifest = splitlock.load("m.json")
        assert len(checks) == 2
        assert manifest.read("test").equals(expected)

    def test_an_edit_that_keeps_size_and_mtime_is_seen(self, checks, visits):
        before = visits.stat()
        replace_in(visits, "V0001", "V000x")
        os.utime(visits, ns=(before.st_atime_ns, before.st_mtime_ns))
        time.sleep(0.06)
        with pytest.raises(VerificationError):
            splitlock.load("m.json")

    def test_read_sees_such_an_edit_after_the_load(self, visits):
        lock(visits)
        manifest, before = splitlock.load("m.json"), visits.stat()
        manifest.read("test")
        time.sleep(0.06)
        replace_in(visits, "V0001", "V000x")
        os.utime(visits, ns=(before.st_atime_ns, before.st_mtime_ns))
        with pytest.raises(VerificationError):
            manifest.read("test")

    @needs_ctime
    def test_verify_never_trusts_it(self, checks, visits):
        replace_in(visits, "V0001", "V000x")
        time.sleep(0.06)
        manifest = splitlock.load("m.json", verify=False)
        cache.remember(cache.entry_for(manifest.digest, access.Source(visits, access.ReadOptions()).files))
        assert splitlock.load("m.json").digest == manifest.digest
        assert not splitlock.verify("m.json").ok

    @pytest.mark.parametrize("state", ["off", pytest.param("shared", marks=needs_permissions), "unwritable"])
    def test_it_is_optional_and_the_user_s_own(self, checks, state, monkeypatch):
        if state == "shared":
            Path(os.environ["SPLITLOCK_CACHE"]).chmod(0o777)
        else:
            monkeypatch.setenv("SPLITLOCK_CACHE", "off" if state == "off" else str(write("file", "") / "cache"))
        splitlock.load("m.json")
        splitlock.load("m.json")
        assert len(checks) == 3


@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        ("holdout", {"val": 0.1, "test": 50, "stratify": "label", "group": "patient", "key": "id", "ignore": "age"}),
        ("kfold", {"folds": 3, "repeats": 2, "test": 0.2}),
        ("time", {"time": "date", "folds": 2}),
        ("hash", {"key": "id"}),
        ("bootstrap", {}),
    ],
)
def test_the_recipe_draws_the_same_manifest_again(visits, strategy, options):
    manifest = splitlock.create(visits, strategy, seed=7, **options)
    assert (manifest.seed, manifest.recipe["strategy"]) == (7, strategy)
    assert splitlock.create(visits, **manifest.recipe).digest == manifest.digest
