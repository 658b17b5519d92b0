"""Changes that could pass one row off as another. Each keeps every side, or is refused."""

import numpy as np
import pandas as pd
import pytest
from support import lock, write

import splitlock


@pytest.fixture
def texts():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"text": [f"Query {number}" for number in rng.permutation(300)], "y": np.arange(300) // 100})


def held_out(frame, column):
    return set(frame[column].iloc[splitlock.load("m.json", frame).test])


def code(data, **options):
    return splitlock.update("m.json", data, **options)["update"].code


@pytest.mark.parametrize("changed", [None, "text"])
def test_an_edit_to_the_one_telling_column_is_followed_in_place_and_refused_after_a_sort(texts, changed):
    lock(texts)
    before, edited = held_out(texts, "text"), texts.replace({"Query 7": "Query seven"})
    assert code(edited.sort_values("text"), old=texts) == "ambiguous_rows"
    assert code(edited, old=texts, changed=changed) == "updated"
    assert held_out(edited, "text") == {"Query seven" if text == "Query 7" else text for text in before}


def test_columns_that_do_not_tell_rows_apart_prove_no_order(texts):
    lock(texts)
    lowered = texts.assign(text=texts["text"].str.lower()).sort_values(["y", "text"])
    assert code(lowered, changed="text") == "rows_unknown"
    assert code(lowered, changed="text", old=texts) == "ambiguous_rows"
    assert code(texts.assign(y=0), changed="y") == "updated"


def test_rows_whose_keys_were_respelled_keep_their_sides(frame):
    lock(frame, key="id", track_rows=True)
    before, lowered = held_out(frame, "id"), frame.assign(id=frame["id"].str.lower())[::-1]
    assert code(lowered.assign(age=0)) == "ambiguous_rows"
    assert code(lowered) == "updated"
    assert held_out(lowered, "id") == set(map(str.lower, before))


@pytest.mark.parametrize("has_old", [False, True])
def test_an_edited_column_does_not_hide_a_renumbering(frame, has_old):
    frame["id"] = range(600)
    lock(frame, key="id", track_rows=True)
    renumbered = frame.drop(5).assign(id=range(599), marker_a=lambda rows: rows["marker_a"] * 10)
    assert code(renumbered, changed="marker_a", old=frame if has_old else None) == "ambiguous_rows"


def test_edited_rows_that_moved_to_the_end_are_not_taken_for_new_ones(frame):
    lock(frame, track_rows=True)
    before = held_out(frame, "id")
    dumped = pd.concat([frame[:100], frame[140:], frame[100:140].assign(age=1)])
    assert code(dumped) == "ambiguous_rows"
    assert code(dumped, old=frame) == "ambiguous_rows"
    assert code(dumped, old=frame, key="id") == "updated"
    assert held_out(dumped, "id") == before


def test_a_redraw_of_rows_that_lost_their_identity_does_not_pass_the_diff(frame):
    lock(frame, path="old.json", track_rows=True)
    lock(pd.concat([frame[:1], frame.assign(age=0)]), track_rows=True, seed=2)
    assert splitlock.diff("old.json", "m.json").compared_by is None


@pytest.mark.parametrize(("strategy", "options"), [("holdout", {"val": 0.1}), ("kfold", {}), ("hash", {})])
@pytest.mark.parametrize("parts", ["files", "column"])
def test_a_parent_s_new_test_rows_stay_out_of_training(frame, parts, strategy, options):
    def save(test_rows):
        write("train.csv", frame[:400].to_csv(index=False))
        write("test.csv", frame[400:][:test_rows].to_csv(index=False))
        write("all.csv", frame.assign(set=["train"] * 400 + ["test"] * 200)[: 400 + test_rows].to_csv(index=False))

    save(100)
    data, column = (["train=train.csv", "test=test.csv"], None) if parts == "files" else ("all.csv", "set")
    lock(data, "predefined", path="parent.json", column=column, key="id")
    lock(None, strategy, from_="parent.json:train", **options)
    save(200)
    assert code(None) == "updated"
    assert sorted(splitlock.load("m.json").test) == list(range(400, 600))


@pytest.mark.parametrize(("strategy", "options"), [("hash", {}), ("time", {"time": "date", "test": 0.2})])
def test_a_parent_s_rule_that_cannot_be_followed_needs_new_to(frame, strategy, options):
    lock(frame[:500], strategy, path="parent.json", key="id", **options)
    lock(frame[:500], "kfold", from_="parent.json:train")
    assert code(frame) == "parent_needed"
    assert code(frame, new_to="test") == "updated"
    assert set(range(500, 600)) <= set(splitlock.load("m.json", frame).test)


def test_a_parent_s_groups_hold_in_the_child_and_through_updates(frame):
    lock(frame[:400], path="parent.json", group="patient")
    lock(frame[:400], from_="parent.json:train", val=0.2)
    assert splitlock.update(".", frame).ok
    assert splitlock.audit("m.json", frame)["groups"].status == "passed"


def test_imported_groups_are_followed_and_unnamed_ones_are_not_guessed(images, frame):
    from sklearn.model_selection import GroupKFold

    lists = {"train": write("a.txt", "\n".join(f"P{number}" for number in range(9))), "test": write("b.txt", "P9")}
    splitlock.import_splits(lists, images, pattern=r"(?P<patient>P\d+)_").save("m.json")
    for number in range(5):
        write(images / f"cat/P9_new{number}.png", str(number))
    assert code(None) == "updated"
    assert len(splitlock.load("m.json").test) == 9
    splitlock.from_splitter(GroupKFold(), frame[:500], groups=frame["patient"][:500]).save("m.json", force=True)
    assert code(frame) == "no_sound_update"


@pytest.mark.parametrize("then", ["delete a neighbour", "shuffle"])
def test_rows_edited_in_several_columns_keep_their_sides(then):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.integers(0, 40, 300) for name in "abcdefgh"})
    edited = frame.copy()
    edited.loc[10:39, ["a", "b"]] += 100
    edited = edited.drop(9) if then == "delete a neighbour" else edited.sample(frac=1, random_state=0)
    before = set(lock(frame).test)
    assert code(edited, old=frame, track_rows=True) == "ambiguous_rows"
    assert code(edited, old=frame, track_rows=True, changed=["a", "b"]) == "updated"
    assert set(edited.index[splitlock.load("m.json", edited).test]) == before & set(edited.index)


def test_an_uneven_run_of_rewritten_texts_is_not_paired_by_place(texts):
    lock(texts)
    edited = texts.copy()
    edited.loc[100:139, "text"] += "!"
    assert code(edited.drop(99), old=texts, changed="text") == "ambiguous_rows"


def test_editing_the_first_of_two_copies_moves_neither():
    frame = pd.DataFrame({"x": [1, 2, 3, 1], "y": [5, 6, 7, 5], "z": [8, 9, 10, 8]})
    lock(frame, shuffle=False)
    assert code(frame.assign(z=[0, 9, 10, 8]), old=frame) == "updated"
    assert splitlock.load("m.json", verify=False).test.tolist() == [3]


def test_naming_a_column_does_not_excuse_keys_numbered_anew(texts):
    texts["id"] = range(300)
    lock(texts, key="id", track_rows=True)
    renumbered = texts.sort_values(["y", "text"]).assign(id=range(300))
    assert {code(renumbered, changed="text", old=old) for old in (texts, None)} == {"ambiguous_rows"}
    assert code(texts.assign(text=[*texts["text"][1::-1], *texts["text"][2:]]), changed="text") == "updated"


def test_an_edit_that_the_other_columns_cannot_pin_takes_the_user_s_word(texts):
    lock(texts)
    assert code(texts.assign(text=texts["text"].str.lower()), changed="text") == "rows_unknown"
    assert code(texts.assign(text=texts["text"].str.lower()), changed="text", in_place=True) == "updated"


def test_a_carved_hash_split_leaves_the_parent_s_groups_in_test(frame):
    lock(frame[:300], path="parent.json", group="patient")
    lock(frame[:300], "hash", from_="parent.json:train", val=0.2)
    for rows in (450, 600):
        assert splitlock.update(".", frame[:rows]).ok
        assert splitlock.audit("m.json", frame[:rows])["groups"].status == "passed"


def test_a_new_copy_of_a_row_does_not_take_the_place_of_the_old_ones():
    frame = pd.DataFrame({"x": [2, 1, 3, 1], "y": [6, 5, 7, 5]})
    lock(frame, shuffle=False, track_rows=True)
    splitlock.update("m.json", pd.concat([frame[1:2], frame]), new_to="train").require()
    assert splitlock.load("m.json", verify=False).test.tolist() == [4]


def test_a_key_that_only_counts_rows_proves_no_order(texts):
    lock(texts.assign(id=range(300)), key="id")
    assert code(texts.sort_values(["y", "text"]).assign(id=range(300)), changed="text") == "ambiguous_rows"
