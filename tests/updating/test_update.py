from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import lists, lock, write

import splitlock
from splitlock.manifest import packing
from splitlock.manifest.stored import read


def rows(rng, start, count):
    ids = np.arange(start, start + count)
    return pd.DataFrame(
        {
            "id": ids,
            "x": rng.random(count).round(9),
            "y": rng.choice(list("aab"), count),
            "g": rng.integers(0, start // 3 + 80, count),
            "note": "",
        }
    )


def sides(frame):
    """Each id's part, in every split and inner split."""
    return {
        (name, int(id)): part
        for name, splits, position in read("m.json").splits.walk()
        for part in splits.splits[position].sizes
        for id in frame["id"].to_numpy()[splits.indices(position, part)]
    }


def outcome(*data, **options):
    before = {path: path.read_bytes() for path in Path().glob("m.*")}
    report = splitlock.update("m.json", *data, **options)
    if not report.ok or options.get("dry_run"):
        assert {path: path.read_bytes() for path in Path().glob("m.*")} == before
    return report["update"]


RECIPES = [
    ("holdout", {"val": 0.1, "test": 0.2}),
    ("holdout", {"test": 0.2, "stratify": "y", "repeats": 2}),
    ("holdout", {"group": "g", "stratify": "y", "train": 0.5, "test": 0.2}),
    ("kfold", {"stratify": "y", "repeats": 2, "folds": 3}),
    ("kfold", {"group": "g", "test": 0.2, "inner_folds": 2, "folds": 3}),
    ("hash", {"group": "g", "test": 0.3}),
]


@pytest.mark.parametrize("identity", ["key, tracked", "key, old", "key, cached"])
@pytest.mark.parametrize("number", range(2 * len(RECIPES)))
def test_through_any_changes_no_row_moves_no_group_straddles_and_sizes_hold(number, identity, monkeypatch):
    strategy, options = RECIPES[number % len(RECIPES)]
    if number >= len(RECIPES):
        monkeypatch.setattr(packing, "PLAIN_UP_TO", 0)
    rng = np.random.default_rng(number)
    frame = rows(rng, 0, 300)
    lock(frame, strategy, key="id", track_rows="tracked" in identity, **options)
    for step in range(1, 5):
        old, before = frame.copy(), sides(frame)
        frame = frame.drop(frame.index[rng.choice(len(frame), rng.integers(15), replace=False)])
        frame.loc[frame.index[rng.choice(len(frame), rng.integers(9))], "x"] = rng.random()
        frame = pd.concat([frame, rows(rng, 1000 * step, 90)], ignore_index=True)
        frame = frame.sample(frac=1, random_state=step) if rng.random() < 0.5 else frame
        assert outcome(frame, old=old if "old" in identity else None, track_rows=True).code == "updated"
        after, alive = sides(frame), set(frame["id"])
        assert all(after.get(place) == part for place, part in before.items() if place[1] in alive)
        assert splitlock.audit("m.json", frame).ok
    assert len(list(Path().glob("*.rows"))) == 1
    for split in splitlock.load("m.json", frame).splits if "group" not in options else ():
        assert len(split.test) / len(frame) == pytest.approx(options.get("test", 1 / 3), abs=0.01)
        if "stratify" in options:
            assert (frame["y"].iloc[split.test] == "b").mean() == pytest.approx((frame["y"] == "b").mean(), abs=0.01)


@pytest.fixture
def grown(visits, frame):
    return pd.concat(
        [
            frame,
            frame[:100].assign(id=range(100), patient=[f"N{row // 5}" for row in range(100)], date="2025-01-01"),
        ],
        ignore_index=True,
    )


def test_an_append_needs_only_the_manifest_and_keeps_the_drawn_order(visits, grown):
    old = lock(visits, test=0.2)
    grown.to_csv(visits, index=False)
    assert outcome(dry_run=True).code == "would_update"
    assert outcome().details["added"] == 100
    new = splitlock.load("m.json")
    assert (new.test[:120].tolist(), len(new.test)) == (old.test.tolist(), 140)
    assert new.to_dict()["origin"] == {
        "kind": "updated",
        "parent": old.digest,
        "aligned": True,
        "updates": [{"parent": old.digest, "added": {"train": 80, "test": 20}}],
    }
    assert splitlock.verify("m.json", replay=True)["replay"].status == "not run"
    assert outcome().code == "up_to_date"


@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        ("holdout", {}),
        ("kfold", {"inner_folds": 2}),
        ("bootstrap", {"features": 2}),
        ("time", {"time": "date"}),
        ("leave-out", {}),
        ("predefined", {"column": "label"}),
    ],
)
def test_a_resave_and_a_new_column_change_no_split(visits, frame, strategy, options):
    old = lock(visits, strategy, **options)
    frame.assign(extra=1).to_parquet("d.parquet")
    assert outcome("d.parquet").code == "updated"
    assert splitlock.load("m.json").to_dict()["splits"] == old.to_dict()["splits"]
    assert splitlock.verify("m.json", strict=True).ok


def test_edits_and_removed_columns_must_be_named(visits, frame):
    old = lock(visits, stratify="label")
    frame.loc[3, "label"] = "unsure"
    assert "changed='label'" in outcome(frame).next_step
    assert outcome(frame, changed="age").status == "failed"
    assert outcome(frame.drop(columns="age"), changed="label").code == "unnamed_change"
    assert outcome(frame.drop(columns="label"), changed="label").code == "column_needed"
    assert outcome(frame.drop(columns="age"), changed=["Label", "age"]).code == "updated"
    assert lists(splitlock.load("m.json", verify=False)) == lists(old)


def test_a_reordering_cannot_pass_as_a_named_edit():
    frame = pd.DataFrame({"y": list("aaaabbbb"), "text": list("stuvwxyz")})
    lock(frame)
    assert outcome(frame.iloc[[3, 2, 1, 0, 4, 5, 6, 7]], changed="text").code == "rows_unknown"


def test_without_a_key_edits_are_followed_only_where_the_other_columns_pin_the_rows(visits, frame):
    old = lock(visits, track_rows=True)
    frame.loc[old.test[:20], "age"] = 0
    assert outcome(frame[::-1]).code == "ambiguous_rows"
    assert outcome(frame).details["parts"] == {"added": {}, "removed": {}, "edited": {"test": 20}}
    assert lists(splitlock.load("m.json", frame)) == lists(old)


def test_tracked_rows_without_a_key_follow_deletes_and_appends(visits, grown):
    lock(visits, track_rows=True)
    assert "no_edits=True" in outcome(grown.drop([5, 9])).next_step
    details = outcome(grown.drop([5, 9]), no_edits=True).details
    assert (details["added"], details["removed"]) == (100, 2)


def test_losing_one_of_two_copies_on_different_sides_is_ambiguous():
    frame = pd.DataFrame({"x": [1, 2, 3, 1], "y": list("abca")})
    lock(frame, shuffle=False, track_rows=True)
    assert outcome(frame.iloc[[2, 3, 1]]).code == "ambiguous_rows"
    assert outcome(frame[:3], dry_run=True).code == "no_sound_update"


def test_new_rows_follow_their_group_before_new_to(visits, frame, grown):
    old = lock(visits, group="patient")
    grown.loc[600, "patient"] = frame["patient"][old.test[0]]
    outcome(grown, new_to="train")
    assert sorted(splitlock.load("m.json", grown).test) == sorted([*old.test, 600])


def test_a_row_that_would_join_two_sides_or_be_dropped_is_refused(visits, frame):
    old = lock(visits, group="patient", drop_missing="age", key="id", track_rows=True)
    joined = frame.copy()
    joined.loc[old.test[0], "patient"] = frame["patient"][old.train[0]]
    assert outcome(joined).code == "group_would_cross"
    assert outcome(frame.assign(age=frame["age"].where(frame.index != 7))).code == "rows_would_move"


def test_a_row_whose_gap_is_filled_gets_a_side(frame):
    lock(frame.assign(label=frame["label"].where(frame.index != 7)), "kfold", drop_missing="label")
    outcome(frame, changed="label")
    assert sum(7 in split.test for split in splitlock.load("m.json", frame).splits) == 1


def test_a_rule_that_would_move_a_survivor_is_refused(frame):
    lock(frame, "predefined", column="label")
    frame.loc[0, "label"] = {"ill": "well", "well": "ill"}[frame["label"][0]]
    assert outcome(frame, changed="label").code == "rows_would_move"


def test_new_rows_go_by_time_and_a_broken_order_is_refused(visits, frame, grown):
    old = lock(visits, "time", time="date", test=0.2, gap="10d")
    assert outcome(grown, new_to="train").code == "time_would_leak"
    assert outcome(frame.assign(date=["2030-01-01", *frame["date"][1:]]), changed="date").code == "time_would_leak"
    grown.loc[600:601, "date"] = ["2023-01-01", frame["date"][old.test[0] - 1]]
    outcome(grown)
    new = splitlock.load("m.json", grown)
    assert (new.train.tolist(), new.test.tolist()) == ([*old.train, 600], [*old.test, *range(602, 700)])


@pytest.mark.parametrize(
    ("strategy", "options"),
    [("bootstrap", {}), ("leave-out", {"group": "patient"})],
)
def test_a_strategy_with_no_sound_update_says_so(visits, grown, strategy, options):
    lock(visits, strategy, **options)
    assert outcome(grown).code == "no_sound_update"


@pytest.mark.parametrize("strategy", ["holdout", "kfold", "hash"])
def test_an_inherited_test_part_takes_no_new_rows_that_are_sent_to_train(visits, grown, strategy):
    parent = lock(visits, path="parent.json", key="id")
    lock(None, strategy, from_="parent.json:train")
    outcome(grown, new_to="train")
    new = splitlock.load("m.json", grown)
    assert new.test.tolist() == parent.test.tolist()
    assert sum(new.splits[0].sizes.values()) == 700


def test_rows_added_to_a_part_s_file_join_that_part():
    lock(
        {"train": write("a.csv", "x,y\n1,a\n2,b\n"), "test": write("b.csv", "x,y\n3,c\n")},
        "predefined",
        track_rows=True,
    )
    write("a.csv", "x,y\n1,a\n2,b\n4,d\n")
    outcome()
    assert splitlock.load("m.json").read("train")["x"].to_pylist() == [1, 2, 4]


def test_a_folder_gains_loses_and_renames_files(images):
    old = lock(images, pattern=r"(?P<patient>P\d+)_", group="patient")
    first, second, *kept = old.paths("test")
    patient = first.name.split("_")[0]
    renamed = first.rename(first.with_name(f"{patient}_renamed.png"))
    second.unlink()
    sibling = write(images / f"cat/{patient}_new.png", "more").resolve()
    assert outcome().details["added"] == 1
    assert set(splitlock.load("m.json").paths("test")) == {renamed, sibling, *kept}


def test_keys_that_were_numbered_anew_do_not_pass_as_edits(frame):
    lock(frame, path="old.json", key="id")
    lock(frame, key="id", track_rows=True)
    shuffled = frame.sample(frac=1, random_state=0).assign(id=frame["id"].to_numpy())
    assert outcome(shuffled).code == "ambiguous_rows"
    lock(shuffled, key="id")
    assert not splitlock.diff("old.json", "m.json").ok


def test_files_that_were_numbered_anew_keep_their_sides():
    for number in range(20):
        write(f"scans/{number:02}.png", f"scan {number}")
    before = {path.read_bytes() for path in lock("scans").paths("test")}
    for number in range(20):
        write(f"scans/{number:02}.png", f"scan {(number + 1) % 20}")
    outcome()
    assert {path.read_bytes() for path in splitlock.load("m.json").paths("test")} == before


class SecondWriter(ThreadPoolExecutor):
    """Runs `write` when it is handed its first task: after update has read the manifest, and before it writes."""

    def __init__(self, write):
        super().__init__(1)
        self.pending = [write]

    def submit(self, *arguments, **options):
        if self.pending:
            self.pending.pop()()
        return super().submit(*arguments, **options)


@pytest.mark.parametrize("appended", [b"V9999,2025-01-01,P001,50,1.0,2.0,well\n", b""], ids=["grown", "only moved"])
def test_a_manifest_that_someone_else_wrote_meanwhile_is_not_overwritten(visits, appended):
    lock(visits, key="id", track_rows=True)
    moved, theirs = write("moved.csv", visits.read_bytes() + appended), {}

    def redraw():
        lock(visits, key="id", track_rows=True, seed=1)
        theirs.update({path: path.read_bytes() for path in Path().glob("m.*")})

    with SecondWriter(redraw) as executor, pytest.raises(splitlock.SplitlockError, match="changed by someone else"):
        splitlock.update("m.json", moved, executor=executor)
    assert {path: path.read_bytes() for path in Path().glob("m.*")} == theirs


def test_a_changed_column_is_named_as_any_other_option_names_one(frame):
    frame = frame.rename(columns={"age": "Patient_Age"})
    lock(frame, stratify="patient age")
    assert outcome(frame.assign(Patient_Age=1), changed="patient age").code == "updated"
