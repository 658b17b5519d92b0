"""Every input gives a result or a SplitlockError. For a long run: pytest --hypothesis-profile=long."""

import copy
import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from blake3 import blake3
from hypothesis import example, given
from hypothesis import strategies as st
from support import ROOT, forge, lock, write

import splitlock
from splitlock import SplitlockError
from splitlock.checks.summary import strips, summarise
from splitlock.manifest import packing
from splitlock.manifest.stored import read

SMALL = {
    "id": [f"k{row}" for row in range(24)],
    "y": list("ab") * 12,
    "g": np.arange(24) // 2,
    "day": np.datetime64("2024-01-01") + np.arange(24),
}
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(-2, 40)
    | st.sampled_from(
        [
            2**31,
            10**30,
            0.5,
            "",
            "rest",
            "train",
            "val",
            "y",
            "id",
            "AAAA",
            "////",
            "kfold",
            "time",
            "hash",
            "0.5",
            "\0",
        ]
    )
)
FORMS = st.sampled_from(
    [
        {"same_as": 0},
        {"label": 0, "of": 0},
        {"label": 9, "of": 1},
        {"ranges": [[0, 9], [5, 30]]},
        {"ranges": []},
        {"mask": "AAAA"},
        {"packed": "////", "bits": 8, "count": 3},
        {},
    ]
)
JSON = SCALARS | FORMS | st.lists(SCALARS, max_size=3)


@pytest.fixture
def originals(monkeypatch):
    monkeypatch.setattr(packing, "PLAIN_UP_TO", 0)
    lock(SMALL, path="parent.json", test=10)
    recipes = [
        ("kfold", {"folds": 2, "test": 4, "inner_folds": 2, "group": "g", "stratify": "y", "key": "id"}),
        ("kfold", {"folds": 2, "from_": "parent.json:train"}),
        ("bootstrap", {"features": 1}),
        ("time", {"time": "day", "folds": 2, "gap": "1d"}),
        ("hash", {"key": "id"}),
        ("holdout", {"val": 0.2}),
    ]
    return [splitlock.create(SMALL, strategy, **options).to_dict() for strategy, options in recipes]


def places(value):
    for key in value if isinstance(value, dict) else range(min(2, len(value))) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def all_rows(path):
    return [
        (name, part, splits.indices(at, part).tolist())
        for name, splits, at in read(path).splits.walk()
        for part in sorted(splits.splits[at].sizes)
    ]


@given(st.data())
def test_a_forged_manifest_is_refused_or_sound(originals, data):
    document = copy.deepcopy(data.draw(st.sampled_from(originals)))
    for _ in range(data.draw(st.integers(1, 2))):
        holder, key = data.draw(st.sampled_from([place for place in places(document) if place[1] != "dataset"]))
        if data.draw(st.integers(0, 5)):
            holder[key] = copy.deepcopy(data.draw(JSON))
        else:
            del holder[key]
    write("m.json", json.dumps(document))
    forge(lambda _: None)
    try:
        manifest = splitlock.load("m.json", verify=False)
    except SplitlockError:
        return
    for split in manifest.splits:
        held = [row for part in split.sizes for row in set(split[part])]
        assert len(set(held)) == len(held)
        assert all(0 <= row < manifest.rows for row in held)
        assert split.sizes == {part: len(split[part]) for part in split.sizes}
    assert len(strips(read("m.json"), 10, 99)) == len(summarise(read("m.json"))["splits"])
    grown = {name: [*values, values[-1]] for name, values in SMALL.items()} | {"id": [*SMALL["id"], "new"]}
    for use in (
        lambda: splitlock.audit("m.json", SMALL),
        lambda: splitlock.diff("parent.json", "m.json"),
        lambda: splitlock.export("m.json", "sql", dialect="duckdb"),
        lambda: splitlock.export("m.json", "table", "t.csv", SMALL, force=True),
        lambda: splitlock.update("m.json", grown, dry_run=True),
        lambda: list(manifest.cv.split(manifest.cv.take(SMALL))),
    ):
        with suppress(SplitlockError):
            use()


def damaged(content):
    edits = st.lists(
        st.tuples(
            st.integers(0, len(content)),
            st.integers(0, 3),
            st.binary(max_size=2) | st.sampled_from([b'"', b",", b"\n", b"1", b"-", b"[", b"{}"]),
        ),
        min_size=1,
        max_size=3,
    )

    def apply(found):
        text = content
        for at, cut, new in found:
            text = text[:at] + new + text[at + cut :]
        return text

    return edits.map(apply)


@given(damaged((ROOT / "tests/v1/kfold.json").read_bytes()))
def test_no_changed_manifest_loads_other_rows(content):
    with suppress(SplitlockError):
        splitlock.load(write("m.json", content), verify=False)
        assert all_rows("m.json") == all_rows(ROOT / "tests/v1/kfold.json")


@given(st.data())
def test_a_forged_side_file_gives_a_report_or_an_error(images, data):
    for old in Path().glob("*.rows"):
        old.unlink()
    lock(images)
    content = data.draw(damaged(next(Path().glob("*.rows")).read_bytes()))
    digest = blake3(content).hexdigest()
    write(f"m.{digest[:12]}.rows", content)
    forge(lambda document: document["dataset"].update(tracked=digest))
    shutil.copytree(images, "more", dirs_exist_ok=True)
    write("more/new.png", "new")
    with suppress(SplitlockError):
        assert not splitlock.verify("m.json", "more").ok
        splitlock.update("m.json", "more", dry_run=True)


SOURCES = {
    "s.json": b'[{"train": [0, 1], "val": [2]}, {"train": [2], "val": [1]}]',
    "s.csv": b"row,part,fold,repeat\n0,train,0,0\n1,test,0,0\n1,train,1,0\n0,test,1,0\n",
    "f.csv": b"row,fold\n0,0\n1,1\n2,-1\n",
    "s.arff": (
        b"@attribute type {TRAIN,TEST}\n@attribute rowid numeric\n@attribute fold numeric\n@data\nTRAIN,0,0\nTEST,1,0\n"
    ),
    "train.txt": b"0\n1\n2\n",
}


@pytest.mark.parametrize("name", SOURCES)
@given(data=st.data())
def test_any_file_of_splits_imports_soundly_or_is_refused(name, data):
    with suppress(SplitlockError):
        splitlock.import_splits(write(name, data.draw(damaged(SOURCES[name]))), SMALL).save("m.json", force=True)
        assert splitlock.verify("m.json", SMALL).ok


TABLES = {
    "d.csv": b'a,b,c\n1,"x, y",2024-01-01\n2.5,z,\n3,"q""",2024-01-03\n',
    "d.jsonl": b'{"a": 1, "b": "x"}\n{"a": 2.5, "b": [1, {"c": null}]}\n{"a": 3}\n',
    "d.json": b'[{"a": 1, "b": "x"}, {"a": 2}]',
}


@pytest.mark.parametrize("name", TABLES)
@given(data=st.data())
def test_any_text_is_locked_and_verifies_or_is_refused(name, data):
    try:
        manifest = lock(write(name, data.draw(damaged(TABLES[name]))), stratify="b", test=1)
    except SplitlockError:
        return
    assert splitlock.audit("m.json").ok
    assert manifest.read("test").num_rows == 1


AMOUNTS = (
    st.from_regex(r"[0-9]{0,20}[./]?[0-9]{0,3} ?(%|d|h|mo|y|rows|ms|e9)?", fullmatch=True)
    | st.text(max_size=5)
    | st.floats()
    | st.integers()
)


@given(st.sampled_from(["test", "val", "train"]), AMOUNTS)
@example("test", "²")
@example("test", 1e-320)
def test_any_size_is_met_or_refused(option, size):
    with suppress(SplitlockError):
        assert sum(splitlock.create(SMALL, "holdout", **{option: size}).splits[0].sizes.values()) == 24


@given(
    st.sampled_from([None, "day", "g"]),
    st.dictionaries(
        st.sampled_from(["horizon", "step", "gap", "window", "cutoff", "test", "val"]), AMOUNTS, max_size=3
    ),
)
def test_any_duration_keeps_train_before_test_or_is_refused(column, options):
    with suppress(SplitlockError):
        assert all(
            split.train.max() < split.test.min()
            for split in splitlock.create(SMALL, "time", time=column, **options).splits
        )


@pytest.mark.parametrize(
    "change",
    [
        lambda document: document["strategy"]["params"].update(val="0.1"),
        lambda document: document["origin"].update(part="rest"),
        lambda document: document["dataset"].update(key=""),
    ],
)
def test_forgeries_that_fuzzing_found_are_refused(change):
    lock(SMALL)
    forge(change)
    assert not splitlock.update("m.json", {name: [*values, values[0]] for name, values in SMALL.items()}).ok
