"""Every input gives a result or a SplitlockError, and a valid one gives a result.

For a long run: pytest --hypothesis-profile=long.
"""

import copy
import json
import math
import shutil
from contextlib import nullcontext, suppress
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from blake3 import blake3
from hypothesis import example, given
from hypothesis import strategies as st
from support import ROOT, forge, lock, write

import splitlock
from splitlock import SplitlockError
from splitlock.manifest import packing
from splitlock.manifest.stored import read
from splitlock.manifest.summary import strips, summarise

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


def refusable(is_valid):
    """Let only a doubtful input be refused. Otherwise a program that refuses everything would pass."""
    return nullcontext() if is_valid else suppress(SplitlockError)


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
    for _ in range(data.draw(st.integers(0, 2))):
        holder, key = data.draw(st.sampled_from([place for place in places(document) if place[1] != "dataset"]))
        if data.draw(st.integers(0, 5)):
            holder[key] = copy.deepcopy(data.draw(JSON))
        else:
            del holder[key]
    # Compared as text, since 1 and True are equal in Python.
    is_original = json.dumps(document) in map(json.dumps, originals)
    write("m.json", json.dumps(document))
    forge(lambda _: None)
    try:
        manifest = splitlock.load("m.json", verify=False)
    except SplitlockError:
        assert not is_original
        return
    assert not is_original or splitlock.audit("m.json", SMALL).ok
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
    """`content` with up to three edits. Hypothesis starts with the simplest case, which has none."""
    edits = st.lists(
        st.tuples(
            st.integers(0, len(content)),
            st.integers(0, 3),
            st.binary(max_size=2) | st.sampled_from([b'"', b",", b"\n", b"1", b"-", b"[", b"{}"]),
        ),
        max_size=3,
    )

    def apply(found):
        text = content
        for at, cut, new in found:
            text = text[:at] + new + text[at + cut :]
        return text

    return edits.map(apply)


RELEASED = (ROOT / "tests/v1/kfold.json").read_bytes()
RESPACED = RELEASED.replace(b"\n", b" \r\n")


@given(damaged(RELEASED))
@example(RESPACED)
def test_no_changed_manifest_loads_other_rows(content):
    with refusable(content in (RELEASED, RESPACED)):
        splitlock.load(write("m.json", content), verify=False)
        assert all_rows("m.json") == all_rows(ROOT / "tests/v1/kfold.json")


@given(st.data())
def test_a_forged_side_file_gives_a_report_or_an_error(images, data):
    for old in Path().glob("*.rows"):
        old.unlink()
    lock(images)
    original = next(Path().glob("*.rows")).read_bytes()
    content = data.draw(damaged(original))
    digest = blake3(content).hexdigest()
    write(f"m.{digest[:12]}.rows", content)
    forge(lambda document: document["dataset"].update(tracked=digest))
    shutil.copytree(images, "more", dirs_exist_ok=True)
    write("more/new.png", "new")
    with refusable(content == original):
        assert not splitlock.verify("m.json", "more").ok
        assert splitlock.update("m.json", "more", dry_run=True).ok or content != original


SOURCES = {
    "s.json": b'[{"train": [0, 1], "val": [2]}, {"train": [2], "val": [1]}]',
    "s.csv": b"row,part,fold,repeat\n0,train,0,0\n1,test,0,0\n1,train,1,0\n0,test,1,0\n",
    "f.csv": b"row,fold\n0,0\n1,1\n2,train\n",
    "s.arff": (
        b"@attribute type {TRAIN,TEST}\n@attribute rowid numeric\n@attribute fold numeric\n@data\nTRAIN,0,0\nTEST,1,0\n"
    ),
    "train.txt": b"0\n1\n2\n",
}


@pytest.mark.parametrize("name", SOURCES)
@given(data=st.data())
def test_any_file_of_splits_imports_soundly_or_is_refused(name, data):
    content = data.draw(damaged(SOURCES[name]))
    try:
        splitlock.import_splits(write(name, content), SMALL).save("m.json", force=True)
    except SplitlockError:
        assert content != SOURCES[name]
        return
    assert splitlock.verify("m.json", SMALL).ok


TABLES = {
    "d.csv": b'a,b,c\n1,"x, y",2024-01-01\n2.5,z,\n3,"q""",2024-01-03\n',
    "d.jsonl": b'{"a": 1, "b": "x"}\n{"a": 2.5, "b": [1, {"c": null}]}\n{"a": 3}\n',
    "d.json": b'[{"a": 1, "b": "x"}, {"a": 2}]',
}


@pytest.mark.parametrize("name", TABLES)
@given(data=st.data())
def test_any_text_is_locked_and_verifies_or_is_refused(name, data):
    content = data.draw(damaged(TABLES[name]))
    try:
        manifest = lock(write(name, content), stratify="b", test=1)
    except SplitlockError:
        assert content != TABLES[name]
        return
    assert splitlock.audit("m.json").ok
    assert manifest.read("test").num_rows == 1


AMOUNTS = (
    st.from_regex(r"[0-9]{0,20}[./]?[0-9]{0,3} ?(%|d|h|mo|y|rows|ms|e9)?", fullmatch=True)
    | st.text(max_size=5)
    | st.floats()
    | st.integers()
)


VALID_SIZES = {"1": 1, "17": 17, "0.3": Fraction(72, 10), "12.5%": 3, "1/7": Fraction(24, 7)}


@given(st.sampled_from(["test", "val", "train"]), st.sampled_from(list(VALID_SIZES)) | AMOUNTS)
@example("test", "²")
@example("test", 1e-320)
def test_any_size_is_met_or_refused(option, size):
    with refusable(size in VALID_SIZES):
        sizes = splitlock.create(SMALL, "holdout", **{option: size}).splits[0].sizes
        assert sum(sizes.values()) == 24
        if size in VALID_SIZES:
            assert sizes[option] == (math.floor if option == "train" else math.ceil)(VALID_SIZES[size])


VALID_DURATIONS = [
    (None, {"horizon": "3", "gap": "1rows", "window": "4"}),
    ("day", {"horizon": "2d", "step": "72h", "gap": "1d"}),
    ("day", {"cutoff": "2024-01-20", "val": "1w"}),
    ("g", {"test": "0.25", "val": "4rows", "gap": "1"}),
]


@given(
    st.sampled_from(VALID_DURATIONS)
    | st.tuples(
        st.sampled_from([None, "day", "g"]),
        st.dictionaries(
            st.sampled_from(["horizon", "step", "gap", "window", "cutoff", "test", "val"]), AMOUNTS, max_size=3
        ),
    )
)
def test_any_duration_keeps_train_before_test_or_is_refused(recipe):
    column, options = recipe
    with refusable(recipe in VALID_DURATIONS):
        splits = splitlock.create(SMALL, "time", time=column, **options).splits
        assert {bool(split.train.max() < split.test.min()) for split in splits} == {True}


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
