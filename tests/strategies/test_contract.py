"""What every strategy promises, over every valid combination of its options."""

from itertools import product

import numpy as np
import pytest
from support import lock

import splitlock
from splitlock.manifest import packing
from splitlock.manifest.stored import read
from splitlock.phrases import shell_flag
from splitlock.strategies.registry import STRATEGIES, with_variants

RNG = np.random.default_rng(0)
ROWS = 120
DATA = {
    "id": np.arange(ROWS),
    "y": RNG.choice(["a", "b", "c"], ROWS),
    "z": RNG.integers(0, 2, ROWS),
    "x": RNG.normal(size=ROWS).round(1),
    "g": RNG.integers(0, 30, ROWS),
    "h": RNG.integers(0, 400, ROWS),
    "tags": [",".join(RNG.choice(list("pqrs"), 2)) for _ in range(ROWS)],
    "day": np.datetime64("2024-01-01") + RNG.integers(0, 60, ROWS),
    "fold": RNG.integers(-1, 3, ROWS),
    "hole": np.where(np.arange(ROWS) % 13 == 5, np.nan, 1.0),
}
DATA["end"] = DATA["day"] + 2

STRATA = [
    {},
    {"stratify": "y"},
    {"stratify": ["y", "z"]},
    {"stratify": "x"},
    {"stratify": "tags", "multilabel": ","},
]
GROUPS = [
    {},
    {"group": "g"},
    {"group": ["g", "h"]},
    {"group": "g+z", "size_by": "groups"},
    {"group_duplicates": True},
]
ORDER = [{}, {"repeats": 2}, {"shuffle": False}]


def title(strategy):
    return " ".join([strategy.name, *map(shell_flag, strategy.chosen_by[:1])])


AXES = {
    "holdout": [
        STRATA,
        GROUPS,
        ORDER,
        [{}, {"val": 0.2, "part": {"calib": 0.1}, "sorted": True}, {"train": 0.5, "test": 0.2}],
    ],
    "kfold": [STRATA, GROUPS, ORDER, [{"folds": 3}, {"folds": 2, "test": 0.2, "inner_folds": 2}]],
    "leave-out": [[{}, {"group": "g"}, {"group": "y", "p": 2}, {"group": ["g", "h"], "group_duplicates": True}]],
    "predefined": [[{"column": "fold", "rest": "train"}, {"column": "fold", "rest": "test"}, {"column": "y"}]],
    "bootstrap": [
        STRATA[:4],
        GROUPS,
        [{}, {"samples": 0.5, "replace": False}],
        [{}, {"repeats": 2, "features": 2, "replace_features": True}],
    ],
    "time": [
        [{"time": "day"}, {"time": "day", "until": "end"}],
        [{}, {"gap": "2d"}, {"gap": "3rows", "window": "20d"}],
        [
            {"folds": 3},
            {"horizon": "7d", "step": "3d"},
            {"cutoff": "2024-02-01", "horizon": "1w"},
            {"test": 0.2, "val": "10d"},
            {"cutoff": ["2024-01-25", "2024-02-10"]},
        ],
    ],
    "hash": [
        [{}, {"group": "g"}, {"group": "g+z"}],
        [{}, {"folds": 3}, {"val": 0.3, "test": 0.3}, {"train": 0.4, "test": 0.3}],
    ],
    "holdout --test-groups": [
        STRATA[:2] + STRATA[4:],
        [{"group": "g", "test_groups": "1,2"}, {"group": "g", "test_groups": 3, "val_groups": [4, 5]}],
        [{}, {"part": {"calib": 0.2}, "repeats": 2}, {"train": 0.5, "size_by": "groups"}],
    ],
    "kfold --time": [
        [{"time": "day"}, {"time": "day", "until": "end"}],
        [{}, {"gap": "2d"}, {"gap": "3rows"}],
        [{}, {"folds": 5, "test_folds": 2}],
    ],
    "time --per": [
        [{"per": "y"}, {"per": "g", "time": "day"}, {"per": "y+z", "time": "day", "until": "end"}],
        [{}, {"gap": "1rows", "window": "5rows"}],
        [{}, {"test": 1, "val": "1rows"}, {"folds": 2, "horizon": "2rows", "step": "1rows"}],
    ],
    "subsets": [STRATA, GROUPS[:4], [{"sizes": "25%,0.5,100%"}, {"sizes": [5, 20], "repeats": 2}]],
}


def is_valid(strategy, options):
    is_searched = "multilabel" in options or ("stratify" in options and {"group", "group_duplicates"} & options.keys())
    return not (is_searched and options.get("shuffle") is False and (strategy == "holdout" or "test" in options))


COMBINATIONS = [
    (strategy.name, {name: value for choice in choices for name, value in choice.items()})
    for strategy in with_variants()
    for choices in product(*AXES[title(strategy)])
]


@pytest.mark.parametrize(
    ("number", "strategy", "options"), [(place, *found) for place, found in enumerate(COMBINATIONS)], ids=str
)
def test_a_combination_holds_its_promises_or_is_refused(number, strategy, options, monkeypatch):
    options = {**options, "key": "id", "seed": number, **({"drop_missing": "hole"} if number % 2 else {})}
    if not is_valid(strategy, options):
        with pytest.raises(splitlock.OptionError, match="shuffle=False"):
            splitlock.create(DATA, strategy, **options)
        return
    if number % 3:
        monkeypatch.setattr(packing, "PLAIN_UP_TO", 0)
    lock(DATA, strategy, **options)
    monkeypatch.setattr(packing, "PLAIN_UP_TO", 200_000)
    assert splitlock.verify("m.json", DATA, replay=True)["replay"].status == "passed"

    if "time" in options:
        assert splitlock.audit("m.json", DATA)["time"].status == "passed"

    groups = options.get("group", [])
    for _, splits, position in read("m.json").splits.walk():
        parts = {part: splits.indices(position, part) for part in splits.splits[position].sizes}
        assert all(len(rows) for rows in parts.values())
        held = np.concatenate([np.unique(rows) for rows in parts.values()])
        assert len(set(held)) == len(held)
        assert "drop_missing" not in options or not np.isnan(DATA["hole"][held]).any()
        for group in [groups] if isinstance(groups, str) else groups:
            ids = [set(zip(*(DATA[name][rows] for name in group.split("+")), strict=True)) for rows in parts.values()]
            assert sum(map(len, ids)) == len(set().union(*ids))
        if strategy == "time" and "per" not in options:
            assert (
                DATA[options.get("until", "day")][parts["train"]].max()
                < DATA["day"][parts.get("val", parts["test"])].min()
            )


CARVING = {
    "predefined": {"column": "fold", "rest": "train"},
    "time": {"time": "day", "val": 0.2},
    "time --per": {"time": "day", "per": "y"},
    "kfold --time": {"time": "day"},
    "holdout --test-groups": {"group": "y", "val_groups": "a"},
    "subsets": {"sizes": "100%"},
}


@pytest.mark.parametrize("strategy", with_variants(), ids=title)
def test_every_strategy_can_split_one_part_of_another_manifest(strategy):
    parent = lock(DATA, path="parent.json", key="id", drop_missing="hole")
    child = lock(DATA, strategy.name, from_="parent.json:train", **CARVING.get(title(strategy), {}))
    assert child.to_dict()["origin"]["parent"] == parent.digest
    assert child.test.tolist() == parent.test.tolist()
    assert all(
        {*split.train, *(split.val if strategy.holds_out else ())} == set(parent.train) for split in child.splits
    )
    assert splitlock.verify("m.json", DATA, replay=True)["replay"].status == "passed"


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_an_option_of_another_strategy_is_an_error(strategy):
    foreign = {"p": 2} if strategy != "leave-out" else {"folds": 2}
    with pytest.raises(splitlock.OptionError, match=f"{strategy} cannot honour `{next(iter(foreign))}=`"):
        splitlock.create(DATA, strategy, **foreign)
