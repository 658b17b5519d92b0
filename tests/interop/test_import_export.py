import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as sk
from support import HAS_SYMLINKS, cli, forge, lists, lock, replace_in, write

import splitlock
from splitlock import DataError, SplitlockError, export, import_splits


def sets(manifest):
    return [{part: sorted(split[part]) for part in split.sizes} for split in manifest.splits]


@pytest.mark.parametrize(
    ("splitter", "arguments"),
    [
        (sk.StratifiedGroupKFold(4, shuffle=True, random_state=1), {"y": "label", "groups": "patient"}),
        (sk.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=1), {"y": "label"}),
        (sk.ShuffleSplit(3, random_state=1), {}),
        (sk.TimeSeriesSplit(gap=3), {}),
        (sk.LeaveOneGroupOut(), {"groups": "age"}),
    ],
)
def test_any_splitter_is_locked_as_it_splits(visits, frame, splitter, arguments):
    columns = {name: frame[column] for name, column in arguments.items()}
    expected = [(train.tolist(), test.tolist()) for train, test in splitter.split(frame, **columns)]
    for data, given in ((visits, arguments), (frame, columns)):
        splitlock.from_splitter(splitter, data, **given).save("m.json", force=True)
        manifest = splitlock.load("m.json", data)
        assert list(zip(lists(manifest, "train"), lists(manifest), strict=True)) == expected
    assert ("cover" in manifest.to_dict()["strategy"]) == bool(arguments)


def test_a_splitter_that_leaks_is_refused(frame):
    with pytest.raises(DataError, match="train and test share 1 row: 2"):
        splitlock.from_splitter(sk.check_cv([([0, 1, 2], [2, 3])]), frame)


@pytest.mark.parametrize("key", [None, "id"])
@pytest.mark.parametrize(
    ("to", "name"), [("table", "s.csv"), ("table", "s.parquet"), ("json", "s.json"), ("openml", "s.arff")]
)
@pytest.mark.parametrize(
    ("strategy", "options"),
    [("holdout", {}), ("kfold", {"repeats": 2, "folds": 11}), ("bootstrap", {"repeats": 2})],
)
def test_an_export_imports_to_the_same_sets(visits, strategy, options, to, name, key):
    manifest = lock(visits, strategy, key=key, **options)
    export("m.json", to, name, key=key if to == "json" else None)
    assert sets(import_splits(name, visits, key=key, resampled=strategy == "bootstrap")) == sets(manifest)


def test_an_export_is_sorted_and_needs_no_data_for_row_numbers(visits):
    manifest = lock(visits, seed=12345)
    visits.unlink()
    export("m.json", "json", "s.json")
    assert json.loads(Path("s.json").read_text()) == sets(manifest)[0]


def test_nnunet_folds_come_and_go_with_their_empty_folds(visits):
    folds = [{"train": ["V0000", "V0002"], "val": ["V0001"]}, {"train": [], "val": []}]
    manifest = import_splits(write("splits_final.json", json.dumps(folds)), visits, key="id")
    manifest.save("m.json")
    export("m.json", "nnunet", "out.json")
    assert json.loads(Path("out.json").read_text()) == folds
    assert manifest.cv.rows.tolist() == [0, 1, 2]


def test_nnunet_never_gets_a_set_aside_test_part(visits, frame):
    manifest = lock(visits, "kfold", test=0.2, key="id")
    export("m.json", "nnunet", "out.json")
    assert not any(id in Path("out.json").read_text() for id in frame["id"][manifest.test])
    lock(visits, key="id")
    with pytest.raises(SplitlockError, match="never a set-aside test"):
        export("m.json", "nnunet", "other.json")


def test_r_s_tables_need_base_1():
    data = {"x": [1, 2, 3, 4]}
    write(
        "tidy.csv",
        "Row,Data,Fold\n"
        + "".join(
            f"{row},{'Assessment' if row % 2 == fold % 2 else 'Analysis'},Fold{fold}\n"
            for fold in (1, 2)
            for row in range(1, 5)
        ),
    )
    with pytest.raises(DataError, match="base=1"):
        import_splits("tidy.csv", data)
    assert lists(import_splits("tidy.csv", data, base=1)) == [[0, 2], [1, 3]]
    assert lists(
        import_splits(write("folds.csv", "row;fold\n0;10\n1;2\n2;-1\n3;2\n"), data, rest="train"), "train"
    ) == [
        [0, 2],
        [1, 2, 3],
    ]


def test_id_files_name_a_folder_s_files_by_stem(images):
    write(images / "labels/P0_1.xml", "box")
    write("train.txt", "\ufeffP0_1\r\n\r\nP0_2\r\n")
    write("other.txt", "cat/P1_5.png\n")
    assert cli("import", "train=train.txt", "test=other.txt", "--data", images, "-o", "m.json").returncode == 0
    manifest = splitlock.load("m.json")
    assert [path.name for path in manifest.paths("train") + manifest.paths("test")] == [
        "P0_1.png",
        "P0_1.xml",
        "P0_2.png",
        "P1_5.png",
    ]


@pytest.mark.parametrize(
    ("train", "said"),
    [
        ("V0001\nV7777\n", "1 id of the splits is not in 'id': 'V7777'"),
        ("V0001\nV0002\n", "train and test share 1 row: 'V0002'"),
        ("V0001\nV0001\n", "repeats 1 row: 'V0001'"),
    ],
)
def test_unknown_and_overlapping_ids_are_named(visits, train, said):
    with pytest.raises(DataError, match=said):
        import_splits([write("train.txt", train), write("test.txt", "V0002\n")], visits, key="id")


def test_files_hold_each_part_s_rows_as_they_were_spelled(frame):
    write("d.csv", "id,x\n007,1.50\n8,NA\n9,3\n")
    lock("d.csv", shuffle=False, test=1)
    export("m.json", "files", "parts")
    assert pd.read_csv("parts/train.csv", dtype=str, keep_default_na=False).to_dict("list") == {
        "id": ["007", "8"],
        "x": ["1.50", "NA"],
    }
    frame.to_parquet("d.parquet")
    manifest = lock("d.parquet", "kfold")
    export("m.json", "files", "parts", force=True)
    assert pd.read_parquet("parts/fold-3/test.parquet").equals(
        frame.iloc[manifest.splits[3].test].reset_index(drop=True)
    )
    assert not Path("parts/train.csv").exists()


def test_a_folder_is_exported_as_a_tree_of_links_or_else_of_copies(images):
    manifest = lock(images)
    export("m.json", "files", "deep/tree")
    exported, held = sorted(Path("deep/tree/test").glob("*/*.png")), sorted(manifest.paths("test"))
    assert [(path.parts[-2:], path.read_bytes()) for path in exported] == [
        (path.parts[-2:], path.read_bytes()) for path in held
    ]
    assert ([path.resolve() for path in exported] == held) == HAS_SYMLINKS


def test_export_verifies_first_and_never_overwrites_unasked(visits):
    lock(visits, key="id")
    write("taken.csv", "mine")
    write("mine/notes.txt", "mine")
    before = visits.read_bytes()
    for to, path, force in [
        ("table", "taken.csv", False),
        ("table", visits, True),
        ("json", "m.json", True),
        ("files", "mine", True),
        ("files", ".", True),
    ]:
        with pytest.raises(SplitlockError):
            export("m.json", to, path, force=force)
    assert (visits.read_bytes(), Path("taken.csv").read_text()) == (before, "mine")
    replace_in(visits, "well", "ill")
    with pytest.raises(splitlock.VerificationError):
        export("m.json", "files", "parts")
    assert sorted(path.name for path in Path().iterdir()) == ["m.json", "mine", "taken.csv", "visits.csv"]


def test_a_stranger_s_split_name_cannot_lead_out_of_the_folder(visits):
    lock(visits, "kfold", folds=2)
    forge(lambda document: document["splits"][0].update(name="../../escaped"))
    export("m.json", "files", "out/parts")
    assert sorted(str(path.parent) for path in Path().rglob("test.csv")) == [
        str(Path("out/parts", f"split-{place}")) for place in range(2)
    ]


def test_an_id_that_looks_like_a_formula_stays_text():
    data = {"id": ["=1+1", "@cmd", "-5", "plain"], "x": np.arange(4)}
    manifest = lock(data, key="id")
    export("m.json", "table", "s.csv", data)
    assert set(pd.read_csv("s.csv")["id"]) == {"'=1+1", "'@cmd", "-5", "plain"}
    assert sets(import_splits("s.csv", data, key="id")) == sets(manifest)


@pytest.mark.parametrize(
    "table",
    [
        "row,split,fold\n0,train,0\n1,train,1\n2,test,-1\n",
        "row,split,fold\n0,train,0\n1,train,1\n2,test,\n",
        "row,fold\n0,0\n1,1\n2,test\n",
        "row,fold\n0,A\n1,B\n2,test\n",
        "row,fold,part,x\n0,0,trainval,1\n1,1,trainval,1\n2,0,test,0\n",
    ],
)
def test_a_table_of_folds_with_a_test_part_sets_it_aside(table):
    manifest = import_splits(write("s.csv", table), {"x": [5, 6, 7]})
    assert sets(manifest) == [{"train": [1], "val": [0], "test": [2]}, {"train": [0], "val": [1], "test": [2]}]


def test_named_folds_go_in_the_order_of_their_names():
    write("s.json", '{"fold_10": {"train": [0], "test": [1]}, "fold_2": {"train": [1], "test": [0]}}')
    assert lists(import_splits("s.json", {"x": [5, 6]})) == [[0], [1]]


def test_numbers_that_could_be_rows_or_ids_are_not_guessed():
    data = {"id": [2, 0, 1], "x": [5, 6, 7]}
    write("s.json", '{"train": [0, 1], "test": [2]}')
    with pytest.raises(SplitlockError, match="base=0 for rows, or group='id'"):
        import_splits("s.json", data, key="id")
    assert [lists(import_splits("s.json", data, key="id", **how)) for how in ({"base": 0}, {"group": "id"})] == [
        [[2]],
        [[0]],
    ]


def test_row_numbers_that_the_table_s_own_ids_contradict_are_refused(visits, frame):
    manifest = lock(visits, key="id")
    export("m.json", "table", "s.csv")
    assert sets(import_splits("s.csv", frame)) == sets(manifest)
    with pytest.raises(DataError, match="key='id'"):
        import_splits("s.csv", frame[::-1])


def test_lists_of_group_ids_go_out_and_come_back(visits):
    manifest = lock(visits, group="patient")
    export("m.json", "json", "s.json", key="patient")
    assert sets(import_splits("s.json", visits, group="patient")) == sets(manifest)
    assert cli("import", "s.json", "--data", visits, "--group", "patient", "-o", "s.json", "--force").returncode == 2


def test_a_splitter_is_never_shown_made_up_values_or_misordered_groups(visits, frame):
    class ByLastColumn:
        def split(self, X, y, groups):
            yield np.array_split(np.argsort(X[:, -1]), 2)

    with pytest.raises(SplitlockError, match="as a frame"):
        splitlock.from_splitter(ByLastColumn(), visits)
    with pytest.raises(SplitlockError, match="sorted or shuffled"):
        splitlock.from_splitter(sk.GroupKFold(), visits, groups=frame.sort_values("age")["patient"])


def test_force_spares_the_side_file_and_what_a_user_put_in_an_export():
    lock(write("d.csv", "1;a\n2;b\n"), header=False, shuffle=False, track_rows=True)
    export("m.json", "files", "parts")
    assert Path("parts/test.csv").read_text() == "2;b\n"
    write("parts/model.pt", "weights")
    for to, path in (("files", "parts"), ("json", next(Path().glob("*.rows")))):
        with pytest.raises(SplitlockError, match="model.pt|side file"):
            export("m.json", to, path, force=True)
