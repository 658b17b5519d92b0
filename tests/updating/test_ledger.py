"""What the ledger remembers, where it is kept, and what it gives away."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import reference
from support import DIE, ROOT, cli, git, lock, needs_git, write

import splitlock
from splitlock.manifest import ledger_cache


def outcome(*data, **options):
    return splitlock.update("m.json", *data, **options)["update"]


def ids(frame, part="test", column="id"):
    return set(frame[column].iloc[splitlock.load("m.json", frame).splits[0][part]])


def strangers(frame, count=20):
    return frame[:count].assign(
        id=[f"N{row}" for row in range(count)], patient=[f"Q{row}" for row in range(count)], age=200
    )


@pytest.fixture
def elsewhere(monkeypatch):
    """Go on as on a teammate's machine, which has no cache."""
    return lambda: monkeypatch.setenv("SPLITLOCK_CACHE", "off")


def test_a_test_patient_whose_only_visit_is_replaced_stays_in_test(frame, elsewhere):
    first = frame.drop_duplicates("patient")
    lock(first, group="patient", key="id", track_rows=True)
    patients = ids(first, column="patient")
    elsewhere()
    newer = first.assign(id=first["id"].where(first.index % 3 == 0, first["id"] + "b"), date="2026-01-01")
    assert outcome(newer).code == "updated"
    assert ids(newer, column="patient") == patients


@pytest.mark.parametrize("key", ["id", "date+id", None])
def test_rows_that_leave_and_return_have_the_first_split_again(frame, key, elsewhere):
    first = lock(frame, val=0.1, key=key)
    old = None if key else frame
    assert outcome(frame[:300], old=old).code == "ledger_needed"
    assert outcome(frame[:300], old=old, track_rows=True).code == "updated"
    elsewhere()
    assert outcome(frame).details["returned"] == 300
    again = splitlock.load("m.json", frame)
    assert [sorted(again[part]) for part in ("val", "test")] == [sorted(first[part]) for part in ("val", "test")]


def test_a_batch_that_is_appended_twice_follows_the_rows_that_it_copies(frame):
    old = lock(frame)
    twice = pd.concat([frame, frame[:200]])
    assert outcome(twice).code == "updated"
    assert {row - 600 for row in splitlock.load("m.json", twice).test if row >= 600} == {
        row for row in old.test if row < 200
    }


def test_copies_under_a_saved_index_follow_too(frame):
    frame.to_csv("d.csv")
    old = lock("d.csv")
    pd.concat([frame, frame.iloc[old.test]], ignore_index=True).to_csv("d.csv")
    assert outcome().details["parts"]["added"] == {"test": 150}


def test_an_edit_that_makes_a_training_row_a_copy_of_a_test_row_is_refused(frame):
    old = lock(frame, key="id")
    frame.iloc[old.train[0], 1:] = frame.iloc[old.test[0], 1:]
    assert outcome(frame).code == "copy_would_cross"


def test_a_rule_places_a_copy_and_the_update_says_so(frame):
    lock(frame, "hash", key="id")
    found = outcome(pd.concat([frame, frame[:50].assign(id=range(50))]))
    assert (found.code, "on another side than a copy" in found.warnings[0]) == ("updated", True)


def test_a_removed_test_row_cannot_return_in_the_training_file(frame):
    def save(train, test):
        return {"train": write("a.csv", train.to_csv(index=False)), "test": write("b.csv", test.to_csv(index=False))}

    lock(save(frame[:400], frame[400:]), "predefined", key="id", track_rows=True)
    assert outcome(save(frame[:400], frame[401:])).code == "updated"
    assert outcome(save(frame[:401], frame[401:])).code == "rows_would_move"


def test_new_files_with_the_bytes_of_test_files_are_test_files(images):
    for number, path in enumerate(lock(images).paths("test")):
        shutil.copy(path, images / f"cat/again{number}.png")
    assert outcome().details["parts"]["added"] == {"test": 10}


@pytest.mark.parametrize("share", [3, 1])
def test_files_that_were_converted_keep_their_sides(images, share, elsewhere):
    stems = {path.stem for path in lock(images).paths("test")}
    for path in sorted(images.glob("*/*"))[::share]:
        write(path.with_suffix(".jpg"), path.read_bytes() + b" as JPEG")
        path.unlink()
    if share > 1:
        elsewhere()
    assert outcome().details["added"] == 0
    assert {path.stem for path in splitlock.load("m.json").paths("test")} == stems


def test_a_folder_that_no_file_opens_needs_the_old_one(images, elsewhere):
    elsewhere()
    lock(images)
    shutil.copytree(images, "before")
    for path in images.glob("*/*"):
        write(path, path.read_bytes() + b" again")
    assert "old=" in outcome().next_step
    assert outcome(old="before").details["edited"] == 40


def test_without_a_key_edited_and_shuffled_rows_are_refused_until_one_is_named(frame):
    lock(frame)
    before, edited = ids(frame), frame.assign(age=frame["age"] + (frame.index % 2)).sample(frac=1, random_state=0)
    assert "key=" in outcome(edited, old=frame).next_step
    assert outcome(edited, old=frame, key="ID").details["edited"] == 300
    assert ids(edited) == before
    assert outcome(edited[::-1]).code == "updated"


@pytest.mark.parametrize("numbered", [False, True])
def test_a_key_is_followed_through_a_shuffle_removals_and_a_rounded_column(frame, numbered, elsewhere):
    frame = frame.assign(id=range(600)) if numbered else frame
    lock(frame, key="id", track_rows=True)
    before, later = ids(frame), frame.sample(550, random_state=0).round({"marker_a": 0})
    elsewhere()
    assert outcome(later, changed="marker_a").code == "updated"
    assert ids(later) == before & set(later["id"])


def test_keys_that_were_numbered_anew_are_followed_by_content_on_the_user_s_word(frame):
    lock(frame, key="id")
    before, shuffled = (
        ids(frame, column="marker_a"),
        frame.sample(frac=1, random_state=0).assign(id=frame["id"].to_numpy()),
    )
    assert outcome(shuffled).code == "ambiguous_rows"
    assert outcome(shuffled, trust_key=True, dry_run=True).code in ("would_update", "copy_would_cross")
    assert outcome(shuffled, no_edits=True).details["edited"] == 0
    assert ids(shuffled, column="marker_a") == before


@pytest.mark.parametrize("options", [{"val": 0.1}, {"stratify": "label"}])
def test_rows_appended_to_an_unshuffled_hold_out_join_its_last_part(frame, options):
    lock(frame[:500], shuffle=False, **options)
    assert outcome(frame).details["parts"]["added"] == {"test": 100}


def test_a_monthly_backtest_gains_a_window_for_each_whole_month(frame):
    def until(day):
        return frame[frame["date"] <= day]

    old = lock(until("2024-08-31"), "time", time="date", horizon="1mo", folds=3)
    for day, windows in (("2024-09-30", 4), ("2024-10-10", 4), ("2024-12-31", 7)):
        assert outcome(until(day)).code == "updated"
        splits = splitlock.load("m.json", until(day)).splits
        assert len(splits) == windows
        assert [split.test.tolist() for split in splits[:3]] == [split.test.tolist() for split in old.splits]
    assert [set(frame["date"].iloc[split.test].str[:7]) for split in splits] == [
        {f"2024-{month:02}"} for month in range(6, 13)
    ]


@pytest.mark.parametrize("with_new_rows", [False, True])
def test_flipped_test_labels_show_in_the_update_and_in_the_diff(frame, with_new_rows):
    test = frame.iloc[lock(frame, key="id").test]
    shutil.copy("m.json", "old.json")
    # As many each way, so that the column's sum stays the same.
    flipped = test.groupby("label").head(40).index
    frame.loc[flipped, "label"] = frame.loc[flipped, "label"].map({"ill": "well", "well": "ill"})
    found = outcome(pd.concat([frame, strangers(frame, 20 * with_new_rows)]).sample(frac=1, random_state=0))
    assert (found.details["parts"]["edited"], found.details["columns"]) == ({"test": 80}, ["label"])
    assert "80 edited in 'label'" in found.message
    assert "80 edited in 'label'" in cli("diff", "old.json", "m.json").stdout


@needs_git
def test_where_the_ledger_is_found_does_not_change_the_result(visits, frame, elsewhere):
    git("init")
    lock(visits, key="id", group="patient", stratify="label")
    git("add", "m.json", visits)
    git("commit", "-m", "Lock")
    locked, later = (
        Path("m.json").read_bytes(),
        pd.concat([strangers(frame), frame.assign(age=frame["age"] + (frame.index < 9))[::-1]]),
    )
    later.to_csv(visits, index=False)
    assert outcome().code == "updated"
    from_cache = Path("m.json").read_bytes()
    write("m.json", locked)
    elsewhere()
    assert "old=" in outcome().next_step
    assert cli("update", "m.json", "--old", "HEAD:visits.csv").returncode == 0
    assert Path("m.json").read_bytes() == from_cache


def test_the_cache_leaves_no_trace_in_the_manifest_is_capped_and_survives_damage(frame, monkeypatch):
    monkeypatch.setattr(ledger_cache, "MOST_BYTES", 3 << 20)
    cached = [lock(frame, key="id", seed=seed).to_dict() for seed in range(5)]
    entries = list(Path(os.environ["SPLITLOCK_CACHE"], "ledgers").iterdir())
    assert len(entries) == 3
    for entry in entries:
        write(entry, entry.read_bytes()[:-40] + bytes(40))
    assert outcome(frame[::-1]).code == "rows_unknown"
    monkeypatch.setenv("SPLITLOCK_CACHE", "off")
    assert lock(frame, key="id", seed=4).to_dict() == cached[-1]


@pytest.mark.parametrize("tracked", [False, True])
def test_forgotten_rows_leave_no_hash_and_later_rows_need_the_user_s_word(frame, tracked):
    erased = frame.index[lock(frame, key="id", track_rows=tracked).test[0]]
    assert outcome(frame.drop(erased), forget_removed=True).code == "updated"
    trace = reference.id_hash(frame["id"][erased]).to_bytes(8, "little")
    assert [trace in path.read_bytes() for path in Path().glob("*.rows")] == [False] * tracked
    assert outcome(frame).code == "rows_may_return"
    assert outcome(frame, new_to="test").code == "updated"
    assert outcome(pd.concat([frame, strangers(frame)]), no_edits=True).code == "updated"


def test_rows_that_were_remembered_can_be_forgotten_later(frame):
    lock(frame, key="id", track_rows=True)
    outcome(frame[1:])
    trace = reference.id_hash(frame["id"][0]).to_bytes(8, "little")
    assert trace in next(Path().glob("*.rows")).read_bytes()
    assert outcome(frame[1:], forget_removed=True).code == "updated"
    assert trace not in next(Path().glob("*.rows")).read_bytes()


def test_a_lost_side_file_that_remembered_rows_stops_the_update(frame):
    lock(frame, key="id", track_rows=True)
    outcome(frame[:500])
    next(Path().glob("*.rows")).unlink()
    assert outcome(frame).code == "ledger_needed"
    assert outcome(frame, forget_removed=True).code == "rows_may_return"


@pytest.mark.parametrize("track_rows", [None, True])
def test_by_default_nothing_for_git_confirms_a_guessed_path_or_group(images, track_rows):
    lock(images, pattern=r"(?P<patient>P\d+)_", group="patient", track_rows=track_rows)
    (images / "cat/P0_1.png").unlink()
    outcome()
    side, text = next(Path().glob("*.rows")).read_bytes(), Path("m.json").read_text("utf-8")
    guesses = [reference.id_hash(path) for path in ("cat/P0_1.png", "dog/P0_0.png")] + [
        reference.group_hash({"patient": "P0"})
    ]
    assert [guess.to_bytes(8, "little") in side for guess in guesses] == [bool(track_rows)] * 3
    assert b"P0_" not in side
    # The files' own hashes are what opens the mask.
    assert "files" not in json.loads(text)["dataset"]["bytes"]


def test_a_released_side_file_has_no_groups_so_a_lost_test_group_needs_the_old_data(visits, frame):
    for path in (ROOT / "tests/v1").glob("holdout-grouped.*"):
        shutil.copy(path, "m.json" if path.suffix == ".json" else ".")
    patient = frame["patient"][splitlock.load("m.json").test[0]]
    later = pd.concat([frame[frame["patient"] != patient], strangers(frame, 1).assign(patient=patient)])
    assert outcome(later).code == "rows_may_return"
    assert outcome(later, old=visits).details["parts"]["added"] == {"test": 1}


KILLED_AT = f"""
import os, sys
import splitlock
left = int(sys.argv[1])
def watch(event, arguments):
    global left
    if event in ("os.rename", "os.link", "os.remove") or (event == "open" and set(str(arguments[1])) & set("w+")):
        if (left := left - 1) < 0:
            {DIE}
sys.addaudithook(watch)
splitlock.update("m.json").require()
"""


def test_a_kill_before_any_write_leaves_a_manifest_and_a_ledger_that_belong_together(images):
    test = {path.name for path in lock(images).paths("test")}
    shutil.copytree(images, "all")
    for path in sorted(images.glob("*/*"))[::4]:
        path.unlink()
    saved = {path: path.read_bytes() for path in Path().glob("m.*")}
    for step in range(30):
        for path in Path().glob("m.*"):
            path.unlink()
        for path, content in saved.items():
            write(path, content)
        done = subprocess.run([sys.executable, "-B", "-c", KILLED_AT, str(step)], check=False)
        assert outcome("all").status == "passed"
        assert {path.name for path in splitlock.load("m.json", "all").paths("test")} == test
        if not done.returncode:
            break
    assert 5 < step < 29
