"""tests/v1 holds one manifest of each strategy and packing. Those files are never regenerated.

Each of its folders holds a manifest of another origin as m.json, with its data, and with its rows as rows.json.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import reference
from support import ROOT, VISITS, cli, write

import splitlock
from splitlock.manifest.stored import read
from splitlock.strategies.registry import STRATEGIES

FIXTURES = ROOT / "tests/v1"
LARGE = {"row": np.arange(110_000)}
RECIPES = json.loads((FIXTURES / "recipes.txt").read_bytes())
DRAWN = ["folder", "carved"]
ORIGINS = [*DRAWN, "updated", "imported", "from-splitter"]


def draw(name):
    strategy, options = RECIPES[name]
    if "from_" in options:
        splitlock.create(LARGE, "holdout", test=100).save("parent.json")
    shutil.copy(FIXTURES / "visits.csv", "visits.csv")
    splitlock.create(LARGE if name.startswith("large") else "visits.csv", strategy, **options).save(f"{name}.json")


def test_a_grouped_and_tracked_recipe_differs_only_in_a_side_file_that_holds_the_groups():
    draw("holdout-grouped")
    now, released = (json.loads((folder / "holdout-grouped.json").read_bytes()) for folder in (Path(), FIXTURES))
    assert (now["schema_version"], now["dataset"].pop("ledger")) == (2, "open")
    for document in (now, released):
        del document["schema_version"], document["digest"], document["dataset"]["tracked"]
    assert now == released


@pytest.mark.parametrize("name", [name for name in RECIPES if name != "holdout-grouped"])
def test_a_recipe_gives_the_same_bytes_as_when_it_was_released(name):
    draw(name)
    for path in Path().glob(f"{name}.*"):
        assert path.read_bytes() == (FIXTURES / path.name).read_bytes()


@pytest.mark.parametrize("name", RECIPES)
def test_a_released_manifest_verifies_and_replays(name):
    report = splitlock.verify(FIXTURES / f"{name}.json", LARGE if name.startswith("large") else None, replay=True)
    assert [check.status for check in report.checks] == ["passed"] * 5


@pytest.mark.parametrize("name", RECIPES)
def test_a_reader_written_from_the_format_page_gets_the_same_rows_and_digest(name):
    document = json.loads((FIXTURES / f"{name}.json").read_bytes())
    assert reference.manifest_digest(document) == document["digest"]
    assert reference.read_splits(document) == {
        split: {part: splits.indices(position, part).tolist() for part in splits.splits[position].sizes}
        for split, splits, position in read(FIXTURES / f"{name}.json").splits.walk()
    }


def test_the_fixtures_have_every_strategy_and_packing():
    assert {strategy for strategy, _ in RECIPES.values()} == STRATEGIES.keys() - {"subsets"}
    splits = [split for name in RECIPES for split in json.loads((FIXTURES / f"{name}.json").read_bytes())["splits"]]
    forms = [form for split in splits for form in split["indices"].values()]
    found = {next(iter(form)) if isinstance(form, dict) else type(form).__name__ for form in forms}
    assert found == {"list", "str", "ranges", "mask", "packed", "label", "same_as"}


def test_folder_locale_time_zone_and_thread_count_change_no_byte(visits):
    options = ["--time", "date", "--horizon", "2w", "--gap", "3d", "--window", "90d", "--folds", "3"]
    Path("elsewhere").mkdir()
    env = {
        "TZ": "Pacific/Chatham",
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "SPLITLOCK_THREADS": "7",
        "PYTHONHASHSEED": "5",
    }
    cli("create", "time", "../visits.csv", *options, "-o", "../time.json", cwd="elsewhere", env=env)
    assert Path("time.json").read_bytes() == (FIXTURES / "time.json").read_bytes()


def unpack(origin):
    """Copy a manifest and its data to the test's folder. Returns the rows that it was released with."""
    shutil.copytree(FIXTURES / origin, ".", dirs_exist_ok=True)
    return json.loads(Path("rows.json").read_bytes())


def loaded_rows():
    return {
        split.name: {part: split[part].tolist() for part in split.sizes} for split in splitlock.load("m.json").splits
    }


@pytest.mark.parametrize("origin", ORIGINS)
def test_a_released_manifest_of_any_origin_verifies_and_gives_its_rows(origin):
    released = unpack(origin)
    report = splitlock.verify("m.json", replay=True)
    assert [check.status for check in report.checks] == ["passed"] * 4 + ["passed" if origin in DRAWN else "not run"]
    assert not any(check.warnings for check in report.checks)
    document = json.loads(Path("m.json").read_bytes())
    assert loaded_rows() == reference.read_splits(document) == released
    assert reference.manifest_digest(document) == document["digest"]


def test_a_released_carved_manifest_names_its_parent_and_keeps_its_test_rows():
    released = unpack("carved")
    parent = splitlock.load("parent.json")
    assert splitlock.load("m.json").to_dict()["origin"]["parent"] == parent.digest
    assert [parts["test"] for parts in released.values()] == [parent.test.tolist()] * 3
    assert splitlock.verify("parent.json", replay=True)["replay"].status == "passed"


def test_a_released_side_file_names_the_file_that_was_removed():
    unpack("folder")
    Path("images/cat/P2_5.png").unlink()
    found = splitlock.verify("m.json")["data"]
    assert (found.status, found.details["removed_files"]) == ("failed", ["cat/P2_5.png"])
    assert "cat/P2_5.png" in found.message


def test_a_released_side_file_follows_keyed_rows_into_another_order():
    released = unpack("updated")["holdout"]
    header, *lines = Path("data.csv").read_bytes().splitlines(keepends=True)
    write("data.csv", b"".join([header, *reversed(lines)]))
    assert splitlock.update("m.json").ok
    assert {part: {len(lines) - 1 - row for row in rows} for part, rows in loaded_rows()["holdout"].items()} == {
        part: set(rows) for part, rows in released.items()
    }


@pytest.mark.parametrize("origin", ORIGINS)
def test_a_released_manifest_takes_appended_rows_and_no_old_row_moves(origin):
    released, old = unpack(origin), splitlock.load("m.json").rows
    if origin == "folder":
        # These names sort last, so the old files keep their positions.
        for number in range(20):
            write(f"images/dog/P9{number // 2}_{number}.png", f"new picture {number}")
    else:
        appended = VISITS.read_bytes().splitlines(keepends=True)[100:120]
        write("data.csv", b"".join([Path("data.csv").read_bytes(), *appended]))
    assert {report["update"].code for report in splitlock.update(".")} == {"updated"}
    updated = loaded_rows()
    assert updated.keys() == released.keys()
    for name, parts in updated.items():
        assert {part: [row for row in rows if row < old] for part, rows in parts.items()} == released[name]
        assert sorted(row for rows in parts.values() for row in rows) == list(range(old + 20))
