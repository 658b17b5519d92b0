"""Splits that a project already has in memory are locked as they are, or refused."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, train_test_split
from sklearn.preprocessing import StandardScaler
from support import cli, lists, lock, write

import splitlock
from splitlock import DataError, OptionError, SplitlockError, SplitlockWarning, import_splits


def two_steps(data):
    rest, test = train_test_split(data, test_size=0.2, random_state=42)
    train, val = train_test_split(rest, test_size=0.25, random_state=42)
    return {"train": train, "val": val, "test": test}


ROWS = two_steps(np.arange(600))


def parts_of(manifest):
    return {part: manifest[part].tolist() for part in ("train", "val", "test") if part in manifest}


def expected(rows=ROWS):
    return {part: list(own) for part, own in rows.items()}


def numbers(frame):
    return frame.select_dtypes("number")


def scaled(frame):
    return StandardScaler().set_output(transform="pandas").fit_transform(numbers(frame))


FORMS = {
    "positions": lambda frame, rows: rows,
    "lists": lambda frame, rows: rows.tolist(),
    "index": lambda frame, rows: frame.index[rows],
    "frames": lambda frame, rows: frame.iloc[rows],
    "features": lambda frame, rows: numbers(frame).iloc[rows],
    "scaled features": lambda frame, rows: scaled(frame).iloc[rows],
    "frames with a new index": lambda frame, rows: frame.iloc[rows].reset_index(drop=True),
    "arrays": lambda frame, rows: numbers(frame).to_numpy()[rows],
    "polars": lambda frame, rows: pl.from_pandas(frame)[rows],
    "records": lambda frame, rows: frame.iloc[rows].to_dict("records"),
    "ids as a column": lambda frame, rows: frame["id"].iloc[rows],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("key", [None, "id"])
@pytest.mark.parametrize("in_memory", [False, True])
def test_a_two_step_split_comes_back_in_its_own_order(form, key, in_memory, frame, visits):
    given = {part: FORMS[form](frame, rows) for part, rows in ROWS.items()}
    manifest = import_splits(given, frame if in_memory else visits, key=key)
    assert parts_of(manifest) == expected()
    manifest.save("m.json")
    assert parts_of(splitlock.load("m.json", visits)) == expected()


def test_ids_masks_and_sets_name_the_rows(frame, visits):
    ids = {part: frame["id"].iloc[rows].tolist() for part, rows in ROWS.items()}
    assert parts_of(import_splits(ids, visits, key="id")) == expected()
    ascending = {part: sorted(rows) for part, rows in ROWS.items()}
    assert parts_of(import_splits({part: set(own) for part, own in ids.items()}, visits, key="id")) == ascending
    masks = {part: np.isin(np.arange(600), rows) for part, rows in ROWS.items()}
    assert parts_of(import_splits(masks, visits)) == ascending


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_mask_or_folds_of_a_sorted_frame_go_by_their_index(in_memory, frame, visits):
    data, moved = frame if in_memory else visits, frame.sort_values("age", kind="stable")
    manifest = import_splits({"test": moved["label"] == "ill"}, data, rest="train")
    assert set(frame["label"][manifest.test]) == {"ill"} != set(frame["label"][manifest.train])
    folds = import_splits(moved["age"] % 3, data)
    assert [set(frame["age"][rows] % 3) for rows in lists(folds)] == [{0}, {1}, {2}]
    with pytest.raises(DataError, match="index that is not the data's"):
        import_splits({"test": (moved["label"] == "ill").set_axis(np.arange(600) + 7)}, data, rest="train")


@pytest.mark.parametrize("change", [lambda d: d.sort_values("age"), lambda d: d[d["age"] > 40]])
def test_an_index_that_was_reset_is_never_believed(change, frame, visits):
    changed = change(frame)
    truth = {part: changed.index[rows] for part, rows in two_steps(np.arange(len(changed))).items()}
    changed = changed.reset_index(drop=True)
    assert parts_of(import_splits(two_steps(changed), visits)) == expected(truth)
    for unprovable in (scaled(changed), changed["label"], scaled(changed).to_numpy()):
        with pytest.raises(DataError, match="give each part's positions"):
            import_splits(two_steps(unprovable), visits)


def counted_rows(ids):
    random = np.random.default_rng(0)
    return pd.DataFrame({"id": ids, "x": random.normal(size=len(ids)), "y": random.integers(0, 2, len(ids))})


@pytest.mark.parametrize("change", [lambda d: d.sort_values("x"), lambda d: d[d.index % 17 != 3], lambda d: d[5:]])
@pytest.mark.parametrize("parts", [("train", "val", "test"), ("test",)])
def test_a_column_that_rises_with_a_reset_index_does_not_prove_it(change, parts):
    data = counted_rows(np.arange(300))
    changed = change(data).reset_index(drop=True)
    given, unprovable = ({part: two_steps(one)[part] for part in parts} for one in (changed, scaled(changed)))
    assert import_splits(given, data).test.tolist() == given["test"]["id"].tolist()
    with pytest.raises(DataError, match="give each part's positions"):
        import_splits(unprovable, data)


@pytest.mark.parametrize("ids", [np.arange(300), np.random.default_rng(1).permutation(300)])
@pytest.mark.parametrize("change", [lambda d: d.sort_values("x"), lambda d: d[d.index % 17 != 3]])
def test_a_column_that_rises_with_a_new_key_does_not_prove_it(ids, change):
    data = counted_rows(ids)
    changed = change(data)
    with pytest.raises(DataError, match="numbered anew"):
        import_splits(two_steps(changed.assign(id=np.arange(len(changed)))), data, key="id")
    assert import_splits(two_steps(changed), data, key="id").test.tolist() == [*two_steps(changed.index)["test"]]


def test_a_panel_whose_blocks_traded_places_does_not_prove_its_index():
    data = pd.DataFrame({"site": np.repeat([f"s{n:02}" for n in range(30)], 12), "year": [*range(1950, 1962)] * 30})
    data["x"] = np.random.default_rng(0).random(360)
    moved = data.sort_values("site", ascending=False, kind="stable")
    test = train_test_split(moved.reset_index(drop=True), random_state=3)[1]
    assert import_splits({"test": test}, data, rest="train").test.tolist() == [*moved.index[test.index]]


def test_a_sorted_column_does_not_keep_scaled_frames_with_gaps_from_their_index():
    data = pd.DataFrame({"x": np.random.default_rng(0).normal(size=600), "year": np.repeat([2007, 2008, 2009], 200)})
    data.loc[[3, 500], "x"] = np.nan
    assert parts_of(import_splits(two_steps(scaled(data)), data)) == expected()


def test_positions_within_a_part_are_not_taken_for_positions_in_the_data(frame):
    train = two_steps(frame)["train"]
    pairs = list(KFold(3).split(train))
    for given in (pairs, two_steps(np.arange(500))):
        with pytest.raises(OptionError, match="cover just the first"):
            import_splits(given, frame)
    by_label = import_splits([(train.index[one], train.index[other]) for one, other in pairs], frame)
    assert lists(by_label)[0] == [*train.index[:120]]
    assert lists(import_splits(pairs, frame, base=0))[0] == [*range(120)]
    assert len(import_splits({"train": range(400), "val": range(400, 500)}, frame, rest="test").test) == 100


def test_what_was_computed_from_a_sorted_and_reset_frame_is_refused(frame, visits):
    moved = frame.sort_values("marker_a").reset_index(drop=True)
    for lock_with in (
        lambda d: import_splits({"test": d["age"] > 60}, visits, rest="train"),
        lambda d: import_splits(d["age"] % 3, visits),
        lambda d: splitlock.create(visits, "holdout", group=d["patient"].str[:3]),
    ):
        with pytest.raises(DataError, match="sorted or shuffled|another order"):
            lock_with(moved)
        assert lock_with(frame).rows == 600


def test_the_fold_minus_one_is_refused_until_its_part_is_named(frame):
    folds = splitlock.create(frame, "kfold", test=0.2)
    column = folds.fold_of(frame)
    pd.DataFrame({"row": range(600), "fold": column}).to_csv("folds.csv", index=False)
    for given in column, column * 1.0, column.astype(str), "folds.csv":
        with pytest.raises(OptionError, match="120 rows of the fold -1 could be"):
            import_splits(given, frame)
        again = import_splits(given, frame, rest="test")
        assert (again.test.tolist(), lists(again, "val")) == (sorted(folds.test), lists(folds, "val"))
    mended = import_splits(["test" if fold < 0 else str(fold) for fold in folds.fold_of(frame)], frame)
    assert mended.test.tolist() == sorted(folds.test)


def test_a_saved_column_of_folds_does_not_train_on_the_rows_that_were_set_aside(frame):
    folds = splitlock.create(frame, "kfold", test=0.2)
    frame.assign(fold=folds.fold_of(frame)).to_csv("saved.csv", index=False)
    with pytest.raises(OptionError, match="120 rows of the fold -1 could be"):
        splitlock.create("saved.csv", "predefined", column="fold")
    aside = splitlock.create("saved.csv", "predefined", column="fold", rest="test")
    assert aside.test.tolist() == sorted(folds.test)
    assert (lists(aside, "train"), lists(aside, "val")) == (lists(folds, "train"), lists(folds, "val"))
    trained = splitlock.create("saved.csv", "predefined", column="fold", rest="train")
    assert all(set(folds.test) <= set(train) for train in lists(trained, "train"))
    # Only the rows that 0.1 could not draw need the new versions.
    assert trained.to_dict()["strategy"] == {"name": "predefined", "version": 1, "params": {"column": "fold"}}
    assert (aside.to_dict()["schema_version"], aside.to_dict()["strategy"]["version"]) == (2, 2)
    assert all(splitlock.verify(manifest, "saved.csv", replay=True).ok for manifest in (aside, trained))


@pytest.mark.parametrize(("folds", "said"), [([0, 1, 0, 1], "no fold -1"), ([0, -1, 0, -1], "nothing to train on")])
def test_rows_are_set_aside_only_beside_several_folds(folds, said):
    with pytest.raises(OptionError, match=said):
        splitlock.create({"fold": folds}, "predefined", column="fold", rest="test")


def test_what_numpy_and_scikit_learn_return_is_taken_as_it_is(frame, visits):
    train, test = train_test_split(frame, random_state=0)
    members = {part: (numbers(own), own["label"]) for part, own in (("train", train), ("test", test))}
    for given in ([train, test], (train.index.tolist(), test.index.tolist()), members):
        assert import_splits(given, visits).test.tolist() == [*test.index]
    is_old = frame["age"] > 60
    assert import_splits({"test": np.where(is_old)}, visits, rest="train").test.tolist() == [*frame.index[is_old]]


def test_labels_alone_do_not_prove_an_index():
    data = pd.DataFrame({"x": np.random.default_rng(0).random(200), "y": [0] * 100 + [1] * 100})
    resorted = data.sort_values(["y", "x"]).reset_index(drop=True)
    with pytest.raises(DataError, match="could each be several rows"):
        import_splits(two_steps(resorted["y"]), data)


def test_a_key_that_was_numbered_anew_is_refused(frame):
    data = frame.assign(id=np.arange(600))
    renumbered = data.sort_values("age").assign(id=np.arange(600)).reset_index(drop=True)
    with pytest.raises(SplitlockError, match="numbered anew"):
        import_splits(two_steps(renumbered), data, key="id")
    only_the_id_is_unchanged = scaled(renumbered).assign(id=np.arange(600))
    with pytest.raises(DataError, match="disagree on which rows"):
        import_splits(two_steps(only_the_id_is_unchanged), data)
    embedded = pd.DataFrame({"id": data["id"], "vector": np.random.default_rng(0).random(600)})
    for key in (None, "id"):
        with pytest.raises(DataError, match="it counts rows"):
            import_splits(two_steps(embedded), data, key=key)
        assert parts_of(import_splits(two_steps(embedded["id"]), data, key=key)) == expected()


def test_copies_are_dealt_out_and_rows_that_only_look_alike_are_refused():
    X = load_iris().data
    for seed in range(8):
        train, test = train_test_split(X, random_state=seed)
        manifest = import_splits({"train": train, "test": test}, X)
        assert (X[manifest.train] == train).all()
        assert (X[manifest.test] == test).all()
    with pytest.raises(DataError, match="could each be several rows"):
        import_splits({"test": X[[101]]}, np.column_stack([X, np.arange(150) + 0.25]), rest="train")
    with pytest.raises(DataError, match="lacks or has less often|Nothing shows"):
        import_splits({"train": X[:100], "test": X[90:]}, X)


def test_numbers_that_could_be_positions_or_labels_are_refused(frame):
    shuffled = frame.sample(frac=1, random_state=0)
    with pytest.raises(OptionError, match="positions or labels"):
        import_splits(ROWS, shuffled)
    assert parts_of(import_splits(ROWS, shuffled, base=0)) == expected()
    by_label = import_splits({part: shuffled.index[rows] for part, rows in ROWS.items()}, shuffled)
    assert parts_of(by_label) == parts_of(import_splits(two_steps(shuffled), shuffled)) == expected()


def test_numbers_that_could_be_positions_or_keys_are_refused(frame):
    data = frame.assign(id=np.arange(600) + 1)
    with pytest.raises(OptionError, match="rows or values"):
        import_splits({"test": [5, 6]}, data, key="id", rest="train")
    assert import_splits({"test": data["id"][5:7]}, data, key="id", rest="train").test.tolist() == [5, 6]
    assert parts_of(import_splits(ROWS, data, key="id")) == expected()
    with pytest.raises(DataError, match="1 id of the splits is not in"):
        import_splits({"test": [0, 5, 6]}, data, key="id", rest="train")


def test_positions_that_count_only_the_rows_without_gaps_are_refused(frame):
    frame.loc[[3, 50], "age"] = np.nan
    with pytest.raises(DataError, match="without the 2 dropped"):
        import_splits(two_steps(np.arange(598)), frame, drop_missing="age")
    kept = frame.dropna(subset="age")
    truth = {part: own.index for part, own in two_steps(kept).items()}
    assert parts_of(import_splits(two_steps(kept), frame, drop_missing="age")) == expected(truth)
    mask = (kept["label"] == "ill").to_numpy()
    assert import_splits({"test": mask}, frame, drop_missing="age", rest="train").test.tolist() == [*kept.index[mask]]


def test_pairs_and_folds_are_scikit_learn_s(frame, visits):
    pairs = list(KFold(4, shuffle=True, random_state=1).split(frame))
    for given in (pairs, iter(pairs)):
        assert lists(import_splits(given, visits, key="id")) == [test.tolist() for _, test in pairs]
    folds = np.random.default_rng(0).integers(-1, 12, 600)
    for given in (folds, folds.tolist(), pd.Series(folds), pd.DataFrame({"row": range(600), "fold": folds})):
        manifest = import_splits(given, visits, rest="train")
        assert [(train.tolist(), test.tolist()) for train, test in PredefinedSplit(folds).split()] == list(
            zip(lists(manifest, "train"), lists(manifest), strict=True)
        )
    words = ["train", "val", "test"] * 200
    assert parts_of(import_splits(words, visits))["val"] == list(range(1, 600, 3))


def test_groups_are_recorded_only_if_they_hold(frame, visits):
    pairs = list(GroupKFold(3).split(frame, groups=frame["patient"]))
    manifest = import_splits(pairs, visits, group="patient")
    assert manifest.to_dict()["strategy"]["params"]["group"] == ["patient"]
    assert lists(manifest) == [test.tolist() for _, test in pairs]
    assert import_splits(pairs, visits, group=frame["patient"].to_numpy()).digest == manifest.digest
    with pytest.raises(OptionError, match="equals no column"):
        import_splits(pairs, visits, group=np.arange(600) // 7)
    with pytest.raises(DataError, match="values of 'patient' lie in two parts"):
        import_splits(two_steps(frame), visits, group="patient")


def test_rest_names_the_rows_that_no_list_does(visits):
    with pytest.warns(SplitlockWarning, match="To train on them"):
        assert "train" not in import_splits({"test": ROWS["test"]}, visits)
    manifest = import_splits({"val": ROWS["val"], "test": ROWS["test"]}, visits, rest="train")
    assert parts_of(manifest) == expected() | {"train": sorted(ROWS["train"])}
    done = cli(
        "import", write("test.txt", "V0002\n"), "--data", visits, "--key", "id", "--rest", "train", "-o", "m.json"
    )
    assert (done.returncode, len(splitlock.load("m.json").train)) == (0, 599)
    with pytest.raises(OptionError, match="already list train"):
        import_splits(ROWS, visits, rest="train")


def test_files_are_matched_by_path(images):
    paths = sorted(map(str, images.rglob("*.png")), key=hash)
    given = {"train": pd.DataFrame({"path": paths[:30]}), "test": pd.DataFrame({"path": paths[30:]})}
    for parts in (given, {"train": paths[:30], "test": paths[30:]}):
        found = import_splits(parts, images).paths("test")
        assert [str(path).endswith(own) for path, own in zip(found, paths[30:], strict=True)] == [True] * 10


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (KFold(3), "from_splitter"),
        ([], "no splits"),
        ({}, "no known form"),
        ({"test": 5}, "no known form"),
        ([([0], [1], [2])], "no known form"),
        ([1, 2, 3], "Give one for each row"),
        (np.ones(600, bool), "which part it marks"),
        ({"test": [True, False]}, "Give one for each row"),
        ({"test": np.arange(600) % 2}, "True and False"),
        ("label", "is a column of the data"),
        ({"test": [1, None]}, "missing values"),
        ({"test": [0.5]}, "not row numbers"),
        ({"test": [-1]}, "rows -1"),
        ({"test": []}, "no rows"),
        ({"train": [0, 1], "test": [1]}, "share 1 row"),
        ({"Test": [0], "test": [1]}, "one part twice"),
        ({"test set!": [0]}, "part's name"),
    ],
)
def test_what_holds_no_clear_split_is_refused(given, said, visits):
    with pytest.raises(SplitlockError, match=said):
        import_splits(given, visits)


@pytest.mark.parametrize("options", [{"base": 1}, {"wide": True}, {"wide": True, "base": 1}])
@pytest.mark.parametrize("recipe", [("holdout", {"train": 100, "test": 50}), ("kfold", {"test": 0.2})])
def test_a_wide_or_one_based_export_comes_back_with_no_option(recipe, options, visits):
    manifest = lock(visits, recipe[0], **recipe[1])
    splitlock.export("m.json", to="table", path="s.csv", **options)
    again = import_splits("s.csv", visits)
    for part in ("train", "test"):
        assert list(map(sorted, lists(again, part))) == list(map(sorted, lists(manifest, part)))


def test_folds_beside_an_inherited_val_come_back_from_a_wide_export(visits):
    folds = splitlock.create(visits, "kfold", from_=(splitlock.create(visits, "holdout", val=0.2), "train"))
    splitlock.export(folds, "table", "s.csv", wide=True, base=1)
    again = import_splits("s.csv", visits)
    for part in ("train", "fold", "val", "test"):
        assert list(map(sorted, lists(again, part))) == list(map(sorted, lists(folds, part)))


@pytest.mark.parametrize("spelled", ["\u22121", "(1)", "1-", "-2", "-1.0"])
def test_another_spelling_of_minus_one_is_no_fold(spelled):
    table = pd.DataFrame({"row": range(4), "fold": ["0", "1", spelled, "1"]})
    with pytest.raises(DataError, match="a plain -1"):
        import_splits(table, {"x": [5, 6, 7, 8]})


@pytest.mark.parametrize("rest", [None, "train"])
def test_one_fold_beside_minus_one_is_a_hold_out(rest):
    folds = [-1, 0, -1, -1, 0]
    ((train, test),) = PredefinedSplit(folds).split()
    for given in folds, pd.Series(folds, dtype="category"), pd.DataFrame({"row": range(5), "fold": folds}):
        manifest = import_splits(given, {"x": [5, 6, 7, 8, 9]}, rest=rest)
        assert (manifest.train.tolist(), manifest.test.tolist()) == (train.tolist(), test.tolist())


def test_one_fold_alone_is_no_split():
    with pytest.raises(DataError, match="takes two"):
        import_splits([3, 3, 3], {"x": [5, 6, 7]})


@pytest.mark.parametrize(("rest", "part"), [(None, None), ("train", "train"), ("test", "test")])
def test_a_new_row_of_the_fold_minus_one_goes_where_the_locked_ones_went(rest, part):
    text = "id,fold\na,0\nb,1\nc,0\nd,1\n" + ("e,-1\n" if rest else "")
    splitlock.create(write("d.csv", text), "predefined", column="fold", key="id", rest=rest).save("m.json")
    write("d.csv", text + "f,-1\n")
    if part is None:
        with pytest.raises(OptionError, match="1 row of the fold -1 could be"):
            splitlock.update("m.json")
    else:
        splitlock.update("m.json").require()
        assert all(5 in rows for rows in lists(splitlock.load("m.json"), part))
