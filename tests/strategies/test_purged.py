"""`kfold --time` purges exactly the rows whose spans touch a held-out block or its gap."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from support import forge, lists, lock

import splitlock


def trades(seed=0, rows=90):
    rng = np.random.default_rng(seed)
    opened = rng.integers(0, 200, rows)
    columns = {"opened": opened, "closed": opened + rng.integers(0, 9, rows), "x": rng.normal(size=rows)}
    return pd.DataFrame({"id": [f"t{row * 7}" for row in range(rows)], **columns})


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("gap", "held"), [(0, 1), (3, 1), (0, 2), (4, 3)])
def test_purging_agrees_with_a_check_of_every_pair_of_spans(seed, gap, held):
    data, options = trades(seed), {"time": "opened", "until": "closed", "folds": 7, "gap": gap}
    blocks = lists(splitlock.create(data, "kfold", **options))
    assert sorted(row for block in blocks for row in block) == list(range(len(data)))
    assert all(data.opened[one].max() < data.opened[other].min() for one, other in combinations(blocks, 2))
    manifest, spans = lock(data, "kfold", test_folds=held, **options), data[["opened", "closed"]].to_numpy().tolist()
    for split, chosen in zip(manifest.splits, combinations(blocks, held), strict=True):
        test = sorted(row for block in chosen for row in block)
        clear = [
            row
            for row, (start, end) in enumerate(spans)
            if all(end < spans[other][0] - gap or start > spans[other][1] + gap for other in test)
        ]
        assert (split.train.tolist(), split.test.tolist()) == (clear, test)
    assert splitlock.audit("m.json", data)["time"].code == "time_purged"


@pytest.mark.heavy
@pytest.mark.parametrize(("folds", "held", "purged"), [(3, 2, 0), (6, 2, 3), (5, 3, 1), (10, 8, 2)])
def test_it_gives_skfolio_s_rows_where_the_blocks_are_equal(folds, held, purged):
    from skfolio.model_selection import CombinatorialPurgedCV

    rows = np.arange(120)
    theirs = CombinatorialPurgedCV(folds, held, purged_size=purged).split(rows[:, None])
    expected = [(train.tolist(), np.concatenate(tests).tolist()) for train, tests in theirs]
    for purging in ({"gap": f"{purged}rows"}, {"gap": purged}, {"until": "end"}):
        ours = splitlock.create(
            {"t": rows, "end": rows + purged}, "kfold", time="t", folds=folds, test_folds=held, **purging
        )
        assert list(zip(lists(ours, "train"), lists(ours), strict=True)) == expected


def test_a_gap_in_rows_takes_whole_times_on_both_sides():
    manifest = lock({"t": np.arange(18) // 2}, "kfold", time="t", folds=3, gap="1rows")
    assert manifest.splits[1].train.tolist() == [0, 1, 2, 3, 14, 15, 16, 17]


def test_a_gap_in_months_is_drawn_and_audited_alike():
    data = {"month": pd.date_range("2023-01-01", periods=12, freq="MS")}
    assert lock(data, "kfold", time="month", folds=3, gap="1mo").splits[1].train.tolist() == [0, 1, 2, 9, 10, 11]
    assert splitlock.audit("m.json", data)["time"].code == "time_purged"


def test_a_label_that_has_only_a_date_is_known_when_that_day_ends():
    hours = pd.date_range("2024-01-01", periods=12, freq="6h")
    manifest = lock({"at": hours, "day": hours.normalize()}, "kfold", time="at", until="day", folds=2)
    assert lists(manifest, "train") == [[8, 9, 10, 11], [0, 1, 2, 3]]


@pytest.mark.parametrize(("fold", "row"), [(1, 8), (1, 9), (1, 21), (1, 22), (0, 5)])
def test_the_audit_finds_a_training_row_in_a_span_a_gap_or_a_block(fold, row):
    data = {"t": np.arange(30), "end": np.arange(30) + 1}
    lock(data, "kfold", time="t", until="end", gap=2, folds=3)

    def train_on_it(document):
        split = document["splits"][fold]
        split["indices"] = {
            "train": [*split["indices"]["train"], row],
            "test": [r for r in split["indices"]["test"] if r != row],
        }
        split["sizes"] = {part: len(rows) for part, rows in split["indices"].items()}

    forge(train_on_it)
    check = splitlock.audit("m.json", data)["time"]
    assert (check.code, check.details["findings"][0]["rows"]) == ("time_leaks", [row])


def test_folds_serve_scikit_learn_and_combinations_have_no_one_fold():
    data = trades()
    manifest = lock(data, "kfold", time="opened", until="closed")
    assert [train.tolist() for train, _ in manifest.cv.split(data)] == lists(manifest, "train")
    assert np.flatnonzero(manifest.fold_of(data) == 3).tolist() == lists(manifest)[3]
    with pytest.raises(splitlock.SplitlockError, match="several splits"):
        lock(data, "kfold", time="opened", test_folds=2).fold_of(data)


def test_it_tunes_within_the_train_of_a_split_in_time():
    data, spans = trades(), {"time": "opened", "until": "closed"}
    parent = lock(data, "time", "parent.json", test=0.2, **spans)
    child = lock(data, "kfold", from_="parent.json:train", gap=5, **spans)
    assert child.cv.rows.tolist() == parent.train.tolist()
    check = splitlock.audit("m.json", data)["time"]
    assert (check.code, check.details["compared"]) == ("time_purged", ["val", "test"])


def test_an_update_removes_rows_but_takes_no_new_row_or_longer_span():
    data = trades()
    lock(data, "kfold", time="opened", until="closed", gap="2rows", key="id", track_rows=True)
    assert (
        splitlock.update(
            "m.json", trades(rows=90).pipe(lambda old: pd.concat([old, old[:1].assign(id="new")], ignore_index=True))
        )["update"].code
        == "no_sound_update"
    )
    longer = data.assign(closed=data.closed.where(data.index != data.opened.idxmin(), 500))
    assert splitlock.update("m.json", longer)["update"].code == "time_would_leak"
    assert splitlock.update("m.json", data[:70])["update"].code == "updated"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"stratify": "x"}, "kfold .*time.* cannot honour"),
        ({"folds": 3, "test_folds": 3}, "nothing to train on"),
        ({"folds": 91}, "do not fill 91 blocks"),
        ({"gap": 10**18}, "leaves no training row"),
        ({"folds": 80, "test_folds": 40}, "over the limit"),
        ({"time": None, "gap": 1}, "an option of kfold .*time"),
    ],
)
def test_what_cannot_be_purged_is_an_error(options, said):
    with pytest.raises(splitlock.OptionError, match=said):
        splitlock.create(trades(), "kfold", **{"time": "opened", **options})


@pytest.mark.parametrize("months", [1, 3])
@pytest.mark.parametrize("clock", ["0h", "16h"])
def test_a_gap_in_months_purges_that_many_month_ends(months, clock):
    data = {"month": pd.date_range("2023-01-01", periods=16, freq="ME") + pd.Timedelta(clock)}
    manifest = lock(data, "kfold", time="month", folds=16, gap=f"{months}mo")
    assert lists(manifest, "train") == [[row for row in range(16) if abs(row - held) > months] for held in range(16)]
    assert splitlock.audit("m.json", data)["time"].code == "time_purged"


def test_folds_are_refused_if_their_labels_reach_the_parent_s_test():
    data, options = trades(), {"time": "opened", "until": "closed"}
    data["closed"] += 15
    lock(data, "time", time="opened", test=0.2)
    with pytest.raises(splitlock.OptionError, match="Create the parent with the same"):
        splitlock.create(data, "kfold", from_="m.json:train", **options)
    splitlock.create(data, "time", test=0.2, **options).save("m.json", force=True)
    assert (
        splitlock.audit(splitlock.create(data, "kfold", from_="m.json:train", **options), data)["time"].code
        == "time_purged"
    )
