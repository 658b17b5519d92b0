import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import lock

import splitlock
from splitlock import OptionError, SplitlockError, SplitlockWarning, VerificationError


@pytest.fixture
def shuffled(frame):
    return frame.sample(frac=1, random_state=0, ignore_index=True)


CARRIERS = {
    "column": (lambda frame: frame, lambda taken: taken["id"]),
    "index": (lambda frame: frame.set_index("id"), lambda taken: taken.index),
    "index of a series": (lambda frame: frame.set_index("id")["age"], lambda taken: taken.index),
    "bare index": (lambda frame: frame.set_index("id").rename_axis(None), lambda taken: taken.index),
    "renamed": (lambda frame: frame.rename(columns={"id": "visit"}), lambda taken: taken["visit"]),
    "list": (lambda frame: frame["id"].tolist(), list),
    "values": (lambda frame: frame.values, lambda taken: taken[:, 0]),
    "records": (lambda frame: frame.to_dict("records"), lambda taken: [row["id"] for row in taken]),
    "dict": (lambda frame: frame.to_dict("list"), lambda taken: taken["id"]),
    "polars": (pl.from_pandas, lambda taken: taken["id"]),
    "arrow": (pa.Table.from_pandas, lambda taken: taken["id"].to_pylist()),
    "categories": (lambda frame: frame.astype({"id": "category"}), lambda taken: taken["id"]),
}


@pytest.mark.parametrize("name", CARRIERS)
def test_data_in_any_order_is_taken_by_its_key(visits, frame, shuffled, name):
    make, ids = CARRIERS[name]
    manifest = splitlock.create(visits, "holdout", key="id")
    assert list(ids(manifest.take(make(shuffled), "test"))) == frame["id"][manifest.test].tolist()


@pytest.mark.parametrize("type", ["int32", float, str])
def test_a_numeric_key_is_the_same_in_every_type(frame, type):
    frame["id"] = np.arange(600) * 7
    manifest = splitlock.create(frame, "holdout", key="id")
    assert manifest.take(frame[::-1].astype({"id": type}), "test").index.tolist() == manifest.test.tolist()


def test_a_key_of_two_columns(frame):
    frame["visit"] = frame.groupby("patient").cumcount()
    manifest = splitlock.create(frame, "holdout", key="patient+visit")
    for data in (frame[::-1], frame[::-1].set_index(["patient", "visit"])):
        assert manifest.take(data, "test")["id"].tolist() == frame["id"][manifest.test].tolist()
    assert manifest.take(frame[:99], "test", by="patient+visit").index.tolist() == sorted(
        manifest.test[manifest.test < 99]
    )


def test_a_key_that_was_encoded_or_shifted_gives_way_to_columns_in_order(frame):
    frame["id"] = np.random.default_rng(0).permutation(600)
    manifest = splitlock.create(frame, "holdout", key="id")
    for ids in (frame["id"] + 1, frame["id"] / 1000, np.arange(600), "n" + frame["id"].astype(str)):
        assert manifest.take(frame.assign(id=ids), "test").index.tolist() == manifest.test.tolist()


def test_row_numbers_alone_do_not_vouch_for_other_values(frame):
    manifest = splitlock.create(frame.assign(id=range(600)), "holdout", key="id")
    with pytest.warns(SplitlockWarning, match="not checked"):
        manifest.take(pd.DataFrame({"id": range(600), "vector": np.random.default_rng(0).random(600)}), "test")


def test_ids_that_are_absent_repeated_or_unknown_are_refused(visits, frame):
    manifest = splitlock.create(visits, "holdout", key="id")
    for wrong, message in [
        (frame[5:], "lacks 5 of the 600 locked ids.*by='id'"),
        (pd.concat([frame, frame[3:4]]), "repeats 1 id, such as 'V0003'"),
        (pd.concat([frame, frame[:1].assign(id="new")]), "the dataset lacks: 'new'"),
    ]:
        with pytest.raises(VerificationError, match=message):
            manifest.take(wrong, "test")


def test_dropped_rows_may_be_there_or_not_in_any_order(frame):
    frame.loc[::9, "age"] = frame.loc[::50, "id"] = None
    manifest = splitlock.create(frame, "holdout", key="id", drop_missing="*")
    for data in (frame, frame[::-1], frame.dropna(), frame.dropna()[::-1]):
        assert manifest.take(data, "test").index.tolist() == manifest.test.tolist()
    assert np.flatnonzero(manifest.part_of(frame[::-1])[::-1] == "").tolist() == manifest.dropped.tolist()


def test_by_serves_filtered_repeated_and_other_tables_in_their_own_order(visits, frame, shuffled):
    manifest = splitlock.create(visits, "holdout", key="id", group="patient")
    test = frame.iloc[manifest.test]
    for data in (shuffled[shuffled["age"] > 60], pd.concat([shuffled, shuffled]), shuffled[:0], shuffled[:1]):
        assert manifest.take(data, "test", by="id").equals(data[data["id"].isin(test["id"])])
    patients = pd.DataFrame({"Patient": shuffled["patient"].unique()})
    wanted = patients["Patient"].isin(test["patient"]).to_numpy()
    assert manifest.take(patients, "test", by="patient").equals(patients[wanted])
    both = manifest.take({"patients": patients, "X": np.arange(len(patients))}, "test", by="patient")
    assert both["X"].tolist() == np.flatnonzero(wanted).tolist()
    assert (
        manifest.part_of(patients["Patient"].tolist(), by="patient").tolist()
        == np.where(wanted, "test", "train").tolist()
    )


def test_by_refuses_what_it_cannot_place(visits, frame):
    manifest = splitlock.create(visits, "holdout", key="id", group="patient")
    for data, by, error, message in [
        (frame, "label", OptionError, "different parts"),
        (frame, "patent", OptionError, "Did you mean 'patient'"),
        (frame, ["id"], OptionError, "A\\+B"),
        (frame[["age", "label"]], "patient", OptionError, "no such column"),
        (frame.assign(patient="P999"), "patient", VerificationError, "the dataset lacks: 'P999'"),
        (frame[100:].assign(id=frame["id"][:500].to_numpy()), "id", VerificationError, "numbered anew"),
    ]:
        with pytest.raises(error, match=message):
            manifest.take(data, "test", by=by)


def test_members_with_ids_go_by_their_own_and_others_must_agree_with_them(visits, frame, shuffled):
    manifest = splitlock.create(visits, "holdout", key="id")
    taken = manifest.take({"a": shuffled, "b": frame}, "test")
    assert taken["a"]["id"].tolist() == taken["b"]["id"].tolist() == frame["id"][manifest.test].tolist()
    with pytest.raises(VerificationError, match="different orders"):
        manifest.take({"a": shuffled, "b": frame, "X": np.zeros(600)}, "test")
    with pytest.raises(VerificationError, match="sorted or shuffled"):
        manifest.take({"X": shuffled, "y": frame["label"]}, "test")
    with pytest.raises(OptionError, match="differ in length"):
        manifest.take({"X": shuffled, "y": np.zeros(5)}, "test")


def test_a_splitter_places_x_by_its_key(visits, frame, shuffled):
    manifest = splitlock.create(visits, "kfold", key="id", test=0.2)
    seen = manifest.cv.take(shuffled).sort_values("age")
    for split, (_, val) in zip(manifest.splits, manifest.cv.split(seen, seen["label"]), strict=True):
        assert seen["id"].iloc[val].tolist() == frame["id"][split.val].tolist()
    with pytest.raises(VerificationError, match="set aside"):
        manifest.cv.split(shuffled)


def test_fold_of_and_part_of(visits, frame, shuffled):
    manifest = splitlock.create(visits, "kfold", key="id", test=0.2, folds=3, repeats=2)
    for repeat in (0, 1):
        folds = shuffled.assign(fold=manifest.fold_of(shuffled, repeat=repeat)).sort_values("id")["fold"].to_numpy()
        held = [manifest.test, *(split.val for split in manifest.splits[3 * repeat : 3 * repeat + 3])]
        assert [np.flatnonzero(folds == fold).tolist() for fold in range(-1, 3)] == list(map(sorted, held))
    split = manifest.splits[1]
    assert np.flatnonzero(split.part_of(frame["marker_a"]) == "val").tolist() == sorted(split.val)
    assert split.part_of(frame[7:9], by="id").tolist() == split.part_of(frame)[7:9].tolist()
    for call, message in [
        (lambda: manifest.part_of(frame), "Choose one"),
        (lambda: manifest.fold_of(frame, repeat=2), "0 to 1"),
        (lambda: splitlock.create(frame, "holdout").fold_of(frame), "no folds"),
    ]:
        with pytest.raises(SplitlockError, match=message):
            call()


def test_without_the_data_a_key_in_order_is_enough_and_another_order_needs_the_ledger(
    visits, frame, shuffled, monkeypatch
):
    monkeypatch.setenv("SPLITLOCK_CACHE", "off")
    lock(visits, key="id")
    lock(visits, path="tracked.json", key="id", group="patient", track_rows=True)
    visits.unlink()
    manifest = splitlock.load("m.json", verify=False)
    assert manifest.take(frame, "test").index.tolist() == manifest.test.tolist()
    with pytest.raises(VerificationError, match="not in the locked order"):
        manifest.take(shuffled, "test")
    tracked = splitlock.load("tracked.json", verify=False)
    assert tracked.take(shuffled, "test")["id"].tolist() == frame["id"][tracked.test].tolist()
    assert tracked.take(frame, "test", by="patient").index.tolist() == sorted(tracked.test)


def test_the_ledger_knows_a_key_of_two_columns(frame):
    frame["visit"] = frame.groupby("patient").cumcount()
    lock(frame, key="patient+visit", track_rows=True)
    manifest = splitlock.load("m.json", verify=False)
    assert manifest.take(frame[::-1], "test").index.tolist() == manifest.test.tolist()


def test_a_nested_field_as_key_and_as_by(frame):
    records = [{"meta": {"id": row.id, "user": row.patient}, "x": row.marker_a} for row in frame.itertuples()]
    manifest = splitlock.create(records, "holdout", key="meta.id", group="meta.user")
    assert manifest.take(records[::-1], "test") == [records[row] for row in manifest.test]
    assert manifest.take(records[:99], "test", by="meta.user") == [
        records[row] for row in sorted(manifest.test) if row < 99
    ]


def test_without_the_data_members_and_renumbered_ids_are_still_compared_with_the_key(visits, frame, shuffled):
    lock(visits, key="id", track_rows=True)
    visits.unlink()
    manifest = splitlock.load("m.json", verify=False)
    taken = manifest.take({"X": shuffled, "y": shuffled["label"].to_numpy()}, "test")
    assert taken["y"].tolist() == frame["label"][manifest.test].tolist()
    with pytest.raises(VerificationError, match="sorted or shuffled"):
        manifest.take({"X": shuffled, "y": frame["label"].to_numpy()}, "test")
    with pytest.raises(VerificationError, match="numbered anew"):
        manifest.take(shuffled.assign(id=frame["id"][::-1].to_numpy()), "test")


def test_an_unverified_manifest_compares_with_data_that_is_still_where_it_was(visits, frame, shuffled):
    lock(visits)
    with pytest.raises(VerificationError, match="sorted or shuffled"):
        splitlock.load("m.json", verify=False).take(shuffled[["marker_a"]].to_numpy() * 2, "test")
    shuffled.to_csv(visits, index=False)
    with pytest.warns(SplitlockWarning, match="not checked"):
        splitlock.load("m.json", verify=False).take(shuffled[["marker_a"]].to_numpy() * 2, "test")


def test_group_ids_that_were_numbered_anew_are_refused(frame):
    frame["patient"] = pd.factorize(frame["patient"], sort=True)[0]
    manifest, older = splitlock.create(frame, "holdout", group="patient"), frame[frame["age"] > 60]
    for data in (frame, frame[["patient"]], older, older.drop_duplicates("patient")):
        assert manifest.take(data, "test", by="patient").equals(data[data.index.isin(manifest.test)])
        with pytest.raises(VerificationError, match="numbered anew"):
            manifest.take(data.assign(patient=pd.factorize(data["patient"])[0]), "test", by="patient")
    other_table = frame.assign(marker_a=frame["marker_a"].sample(frac=1, random_state=0).to_numpy())
    for data in (other_table, frame.groupby("patient", as_index=False)[["age", "marker_a"]].median()):
        assert set(manifest.take(data, "test", by="patient")["patient"]) == set(frame["patient"][manifest.test])


def test_a_member_with_one_column_is_not_taken_for_the_ids(frame):
    frame["id"] = np.arange(600)
    manifest = splitlock.create(frame, "holdout", key="id")
    taken = manifest.take({"frame": frame[:99], "X": frame[:99][["age"]].to_numpy()}, "test", by="id")
    assert taken["X"][:, 0].tolist() == taken["frame"]["age"].tolist()


def test_x_by_a_column_and_y_by_position_are_said_not_to_line_up(visits, frame):
    manifest = splitlock.create(visits, "holdout", key="id")
    X = manifest.take(frame, "train", by="id")
    with pytest.warns(SplitlockWarning, match="do not line up"):
        y = manifest.take(frame["label"], "train")
    assert X.index.tolist() != y.index.tolist()
