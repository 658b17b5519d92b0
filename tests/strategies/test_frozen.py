"""Version 1 of each strategy gives the same rows for ever, or users' manifests would stop replaying.

Each line of tests/v1/frozen.jsonl is a recipe, with digests of what release 0.1.0 drew for it. Lines may be added.
Neither a line nor the data below is ever changed: a strategy that is to give other rows needs a new version.
"""

import hashlib
import json
from functools import cache

import numpy as np
import pytest
from support import ROOT, write

import splitlock
from splitlock.creating import draw_manifest
from splitlock.manifest.stored import read
from splitlock.strategies.registry import REGISTRY

RECIPES = [json.loads(line) for line in (ROOT / "tests/v1/frozen.jsonl").read_bytes().splitlines()]
# Version 1 declares these options and never draws with them, so there are no rows to freeze.
REFUSED = {
    ("bootstrap", "multilabel"): {"stratify": "tags", "multilabel": "|"},
    ("hash", "group_duplicates"): {"key": "id", "group_duplicates": True},
}


def version_1(data, strategy, options):
    return draw_manifest(data, strategy, options, version=1).manifest


def stream(seed):
    """Whole numbers below a bound. NumPy has frozen this stream, and the type makes it the same on Windows."""
    rng = np.random.RandomState(seed)
    return lambda bound, count: rng.randint(0, bound, count, np.int64)


def with_gaps(values, every):
    return [None if row % every == 3 else value for row, value in enumerate(values.tolist())]


def mixed(rows):
    """A column of each kind that a recipe can name. Those called `even` tie in their sizes."""
    below, row = stream(1), np.arange(rows)
    tags = [[tag for bit, tag in enumerate("pqrstu") if mask >> bit & 1] for mask in below(64, rows) & below(64, rows)]
    return {
        "id": [f"r{number}" for number in row],
        "number": row * 7,
        "label": np.array(list("bbbbaaCé"))[below(8, rows)].tolist(),
        "even_label": row * 5 % 6,
        "rare": np.where(row % 50 == 7, row, row % 3),
        "mostly_lone": np.maximum(row, 9),
        "spelled": np.array(["a", " a", "A", "e\u0301", "\xe9", "10", "9", ""])[below(8, rows)].tolist(),
        "patient": [f"P{number}" for number in below(60, rows) * below(60, rows) // 40],
        "even_group": row * 7 % 40,
        "site": below(7, rows),
        "household": row // 2,
        "device": np.where(row % 5 == 0, below(30, rows), row + 100),
        "gappy_group": with_gaps(below(50, rows), 17),
        "price": below(10_000, rows) / 8,
        "tied_price": np.maximum(below(90, rows), 40) / 4,
        "gappy_price": with_gaps(below(900, rows) / 4, 11),
        "tags": ["|".join(held) for held in tags],
        "tag_list": tags,
        "tags_as_text": [str(held + held[:1]) for held in tags],
        **{f"bit{number}": below(2, rows) for number in range(4)},
        "lone_bit": (row == 5).astype(np.int64),
        "flag": below(3, rows) == 0,
        "gappy_bit": with_gaps(below(2, rows), 13),
        "fold": below(5, rows) * 3 // 2 - 1,
        "side": np.array(["train", "Training", "valid", "TEST", "calib"])[below(5, rows)].tolist(),
    }


def measurements():
    """Columns just on each side of the rules that tell a measurement from class numbers."""

    def whole(lone, span):
        values = np.append(np.arange(49), span)
        return np.append(values[:lone], np.resize(values[lone:], 240 - lone))

    row = np.arange(240)
    return {
        "row": row,
        "20_fractions": row % 20 / 4,
        "21_fractions": row % 21 / 4,
        "one_fraction": np.where(row % 30 == 0, 0.5, row % 30),
        "spread_and_lone": whole(11, 101),
        "too_few_lone": whole(10, 101),
        "too_close": whole(11, 100),
        "thinned_out": np.where(row % 11 == 3, row, row % 20) / 4,
        "gappy": with_gaps(row, 11),
    }


def copies():
    below = stream(2)
    x = below(150, 300)
    return {"id": np.arange(300), "x": x, "label": x % 3, "group": x // 2, "side": np.where(x % 7, "train", "test")}


def twins():
    """Whole rows that are identical, with no id to tell them apart."""
    return {name: values for name, values in copies().items() if name != "id"}


def times(in_order):
    """Several rows on most days, up to the middle of a month."""
    below = stream(3)
    days = below(440, 900)
    days = np.sort(days) if in_order else days
    day, hour = np.datetime64("2023-01-01") + days, below(24, 900)
    return {
        "row": np.arange(900),
        "day": day,
        "hour": hour,
        "moment": day.astype("M8[s]") + hour * 3600 + below(2, 900) * 1800,
        "zoned": [f"{date}T{at:02}:00:00+0{at % 3}:00" for date, at in zip(day, hour, strict=True)],
        "day_first": [f"{date:%d/%m/%Y}" for date in day.tolist()],
        "known": day + below(20, 900),
        "step": days,
        "known_step": days + below(40, 900) / 4,
        "seconds": days / 4,
        "gappy_day": with_gaps(day, 19),
    }


def crowd(groups, classes):
    """Exactly `groups` groups of uneven size, each with a leaning to some of the classes."""
    below = stream(4)
    group = np.repeat(np.arange(groups), 1 + below(3, groups) * below(3, groups))
    label = (below(classes, groups)[group] + below(2, len(group))) * (1 + below(3, len(group))) % classes
    return {"row": np.arange(len(group)), "group": group, "label": label, "tags": [f"{n % 7}|{n % 11}" for n in label]}


def large():
    """Enough rows to be packed. One `giant` group holds most of them."""
    below, row = stream(5), np.arange(110_000)
    return {
        "row": row,
        "label": below(4, len(row)),
        "group": below(300, len(row)),
        "giant": np.where(row < 90_000, 0, below(200, len(row))),
        "step": below(1000, len(row)),
        "gappy": with_gaps(row, 1000),
    }


def folder():
    """Images with annotations of the same stem, and some identical files."""
    for number in range(30):
        stem = f"files/{('cat', 'dog', 'Emu')[number % 3]}/P{number // 4}_{number}"
        write(f"{stem}.png", f"picture {number % 26}")
        write(f"{stem}.xml", f"<box>{number}</box>")
    return "files"


def named_files():
    sizes = {"train": 30, "validation": 8, "test": 12}
    return {
        part: write(f"{part}.csv", "x,y\n" + "".join(f"{size * 100 + row},{row % 2}\n" for row in range(size)))
        for part, size in sizes.items()
    }


DATA = {
    **{make.__name__: cache(make) for make in (mixed, measurements, copies, twins, times, crowd, large)},
    "folder": folder,
    "named_files": named_files,
}


def drawn(recipe):
    """Draw a recipe into m.json, after its parent if it has one. Returns its data."""
    name, *arguments = recipe["data"]
    data, options = DATA[name](*arguments), recipe["options"]
    if "parent" in recipe:
        strategy, parent_options, part = recipe["parent"]
        write("parent.json", json.dumps(version_1(data, strategy, parent_options).to_dict()))
        options = options | {"from_": f"parent.json:{part}"}
    source = list(map(str, data.values())) if name == "named_files" else data
    manifest = version_1(source if "parent" in recipe else data, recipe["strategy"], options)
    write("m.json", json.dumps(manifest.to_dict()))
    return source


def digests():
    """One digest of the rows in m.json, and one of the form in which they are written."""
    stored, rows = read("m.json"), hashlib.sha256()
    for name, splits, position in stored.splits.walk():
        for part in sorted(splits.splits[position].sizes):
            rows.update(f"{name} {part}".encode() + splits.indices(position, part).astype("<i8").tobytes())
    document = stored.raw
    features = [split.get("features") for split in document["splits"]]
    rows.update(json.dumps([features, document["strategy"]["params"].get("bins")]).encode())
    form = hashlib.sha256(json.dumps(document["splits"], sort_keys=True).encode())
    return {"rows": rows.hexdigest()[:16], "form": form.hexdigest()[:16]}


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe["name"])
def test_version_1_draws_and_replays_the_rows_that_it_was_released_with(recipe):
    data = drawn(recipe)
    found = digests()
    assert read("m.json").document.strategy.version == 1
    assert found["rows"] == recipe["rows"]
    assert found["form"] == recipe["form"]
    assert splitlock.verify("m.json", data, replay=True)["replay"].status == "passed"


def test_every_option_of_every_strategy_is_frozen_at_a_value_other_than_its_default():
    fields = {entry.name: entry.params.model_fields for entry in REGISTRY.values() if entry.version == 1 and entry.draw}
    assert {recipe["strategy"] for recipe in RECIPES} == fields.keys()
    frozen = {
        (recipe["strategy"], option)
        for recipe in RECIPES
        for option, value in recipe["options"].items()
        if option in fields[recipe["strategy"]] and value != fields[recipe["strategy"]][option].default
    }
    # Format 1 lacks these options. The rows that they give are frozen in tests/v2.
    new = {"group_similar", "threshold", "rest"}
    released = {(name, option) for name in fields for option in fields[name].keys() - new}
    assert frozen | REFUSED.keys() == released


@pytest.mark.parametrize(("strategy", "option"), REFUSED)
def test_an_option_without_frozen_rows_is_refused(strategy, option):
    with pytest.raises(splitlock.OptionError, match="several labels|no group_duplicates=True"):
        version_1(mixed(240), strategy, REFUSED[strategy, option])
