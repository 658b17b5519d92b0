"""tests/v1 holds one manifest of each strategy and packing. Those files are never regenerated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import reference
from support import ROOT, cli

import splitlock
from splitlock.manifest.stored import read
from splitlock.strategies.registry import STRATEGIES

FIXTURES = ROOT / "tests/v1"
LARGE = {"row": np.arange(110_000)}
RECIPES = json.loads((FIXTURES / "recipes.txt").read_bytes())


def draw(name):
    strategy, options = RECIPES[name]
    if "from_" in options:
        splitlock.create(LARGE, "holdout", test=100).save("parent.json")
    shutil.copy(FIXTURES / "visits.csv", "visits.csv")
    splitlock.create(LARGE if name.startswith("large") else "visits.csv", strategy, **options).save(f"{name}.json")


@pytest.mark.parametrize("name", RECIPES)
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
    assert {strategy for strategy, _ in RECIPES.values()} == STRATEGIES.keys()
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
