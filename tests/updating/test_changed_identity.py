"""Changes to the very things that recognise a row: its key, its columns, its file's name and its group."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import git, lock, needs_git, write

import splitlock


def outcome(*data, **options):
    return splitlock.update("m.json", *data, **options)["update"]


def held(data, column, part="test"):
    return set(data[column].iloc[splitlock.load("m.json", data).splits[0][part]])


def held_files():
    return {Path(path).name for path in splitlock.load("m.json").paths("test")}


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    names = {"id": [f"{n:x}" for n in rng.integers(16**8, size=80)], "group": [f"g{n // 2}" for n in range(80)]}
    return pd.DataFrame({**names, "x": rng.random(80), "label": rng.choice(["a", "b"], 80)})


def edited_and_shuffled(table):
    return table.assign(x=table["x"].where(table.index % 2 == 0, -table["x"])).sample(frac=1, random_state=0)


@pytest.mark.parametrize("earlier_key", ["absent", "partly blank", "shared"])
def test_a_key_that_did_not_identify_the_locked_rows_vouches_for_no_edit(table, earlier_key):
    ids = {"partly blank": table["id"].where(table.index < 40), "shared": table["id"].where(table.index < 40, "same")}
    old = table.assign(id=ids[earlier_key]) if earlier_key in ids else table.drop(columns="id")
    lock(old, track_rows=True)
    assert outcome(edited_and_shuffled(table), key="id", old=old).code == "ambiguous_rows"


def test_a_new_column_becomes_the_key_while_no_row_is_edited(table):
    test = set(table["id"].iloc[lock(old := table.drop(columns="id"), track_rows=True).test])
    assert outcome(table[::-1], key="id", old=old).code == "updated"
    later = edited_and_shuffled(table)
    assert outcome(later).code == "updated"
    assert held(later, "id") == test


def test_keys_that_were_all_replaced_vouch_for_no_edit(table):
    lock(table, key="id", track_rows=True)
    assert outcome(edited_and_shuffled(table).assign(id=lambda data: "new" + data["id"])).code == "ambiguous_rows"


@pytest.mark.parametrize("key", ["id", None])
def test_a_renamed_column_is_followed_through_a_shuffle_and_a_copy(table, key):
    data = table[["x", "label"] + ["id"] * bool(key)]
    lock(data, key=key, track_rows=True)
    test, copy = held(data, "x"), data[:5].assign(**{key: list("vwxyz")} if key else {})
    later = pd.concat([data, copy]).sample(frac=1, random_state=0).rename(columns={"x": "score"})
    assert outcome(later, changed="x").details["edited"] == 0
    assert held(later, "score") == test
    assert not test & held(later, "score", "train")


def test_no_edits_does_not_make_new_rows_of_those_that_lost_their_telling_column(table):
    lock(old := table[["x", "label"]], track_rows=True)
    later = old[["label"]][::-1]
    assert outcome(later, changed="x", old=old, no_edits=True).code == "ambiguous_rows"


def test_the_refusal_of_edited_and_moved_rows_names_what_settles_it(table):
    lock(table)
    test, later = held(table, "id"), edited_and_shuffled(table)
    assert "changed" in outcome(later, old=table).next_step
    assert outcome(later, old=table, changed="x").code == "updated"
    assert held(later, "id") == test


def test_after_a_column_is_dropped_a_copy_of_a_removed_row_is_not_placed_freely(table):
    gone = table.iloc[lock(table, key="id", track_rows=True).test[:5]]
    rest = table.drop(gone.index)
    assert outcome(rest).code == "updated"
    back = pd.concat([rest, gone.assign(id=list("vwxyz"))]).drop(columns="label")
    assert outcome(back, changed="label").code == "rows_may_return"
    assert outcome(rest.drop(columns="label"), changed="label").code == "updated"
    assert outcome(back).code == "rows_may_return"


def test_a_new_telling_column_does_not_tie_rows_that_were_equal_by_chance(table):
    lock(table[["id", "label"]][:40], key="id")
    assert outcome(table[["id", "label", "x"]]).details["sizes"] == {"train": 60, "test": 20}


@pytest.mark.parametrize(("columns", "code"), [(["group"], "group_would_cross"), (["x", "label"], "copy_would_cross")])
def test_an_edit_cannot_bring_a_removed_test_row_s_group_or_values_to_train(table, columns, code):
    table = table.drop_duplicates("group").reset_index(drop=True)[["id", *columns]]
    manifest = lock(table, key="id", group="group" if "group" in columns else None, track_rows=True)
    gone = manifest.test[0]
    rest = table.drop(gone)
    assert outcome(rest).code == "updated"
    rest.loc[manifest.train[0], columns] = table.loc[gone, columns]
    assert outcome(rest, trust_key=True).code == code


def test_an_edit_that_makes_a_copy_is_seen_without_a_ledger(table):
    manifest = lock(table[["x", "group"]])
    pairs = np.arange(80).reshape(-1, 2)
    source, target = next(pair for pair in pairs if len(set(pair) & set(manifest.test)) == 1)
    table.loc[target, "x"] = table.loc[source, "x"]
    assert outcome(table[["x", "group"]], changed="x", in_place=True).code == "copy_would_cross"


def test_groups_that_were_given_each_other_s_ids_keep_their_new_rows(table):
    lock(table, key="id", group="group", track_rows=True)
    table["group"] = np.roll(table["group"], 2)
    assert outcome(table).code == "updated"
    test, more = held(table, "group"), table.assign(id=table["id"] + "+", x=table["x"] + 1)
    both = pd.concat([table, more])
    assert outcome(both).code == "updated"
    assert held(both, "group") == test
    assert not test & held(both, "group", "train")


@pytest.mark.parametrize("at_once", [True, False])
def test_test_files_that_are_edited_beside_their_originals_stay_in_test(images, at_once):
    paths = [Path(path) for path in lock(images).paths("test")]
    for path in paths:
        path.rename(path.with_stem(path.stem + "_original"))
    assert at_once or outcome().code == "updated"
    for path in paths:
        write(path, f"retouched {path.name}")
    assert outcome().code == "updated"
    assert held_files() == {name for path in paths for name in (path.name, f"{path.stem}_original.png")}


def test_the_name_of_a_removed_test_file_may_pass_to_a_training_file():
    def save(numbers):
        shutil.rmtree("files", ignore_errors=True)
        for place, number in enumerate(numbers):
            write(f"files/{place:02}.png", f"picture {number}")

    save(range(20))
    gone, *test = sorted(lock("files").test)
    save([number for number in range(20) if number != gone] + [0])
    assert outcome().code == "updated"
    assert held_files() - {"19.png"} == {f"{number - 1:02}.png" for number in test}


def test_an_erased_row_leaves_no_trace_of_an_earlier_edit_nor_in_the_cache(table, tmp_path):
    row = lock(table, key="id").test[0]
    (cached,) = Path(f"{tmp_path}-cache/ledgers").iterdir()
    key_hash = cached.read_bytes()[32 + 8 * (80 + row) :][:8]
    table.loc[row, "x"] = 5
    assert outcome(table, track_rows=True).code == "updated"
    assert key_hash in next(Path().glob("*.rows")).read_bytes()
    assert outcome(table.drop(row), forget_removed=True).code == "updated"
    assert not any(key_hash in path.read_bytes() for path in [*Path().glob("*.rows"), *cached.parent.iterdir()])


def test_a_carved_manifest_refuses_part_files_in_another_order(table):
    table[:50].to_csv("train.csv", index=False)
    table[50:70].to_csv("test.csv", index=False)
    lock({"train": "train.csv", "test": "test.csv"}, "predefined", "elsewhere/parent.json", key="id")
    lock(None, from_="elsewhere/parent.json:train", val=0.2)
    table[50:].to_csv("test.csv", index=False)
    assert outcome(["test.csv", "train.csv"]).code == "rows_would_move"
    assert outcome({"test": "test.csv", "train": "train.csv"}).details["parts"]["added"] == {"test": 10}


@pytest.mark.parametrize("files_are_in_git", [True, False])
@needs_git
def test_the_old_table_of_named_files_comes_from_git(images, files_are_in_git):
    names = pd.DataFrame({"file": sorted(path.as_posix() for path in images.glob("*/*"))})
    names.to_csv("names.csv", index=False)
    lock("names.csv", files="file", track_rows=False)
    test = held_files()
    git("init")
    git("add", "." if files_are_in_git else "names.csv")
    git("commit", "-m", "Lock")
    names[::-1].to_csv("names.csv", index=False)
    if files_are_in_git:
        write(names["file"][0], "retouched")
    assert outcome(old="HEAD:names.csv").code == "updated"
    assert held_files() == test
