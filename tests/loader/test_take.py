import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from support import lock

import splitlock
from splitlock import VerificationError

ROWS = np.arange(600)
CONTAINERS = {
    "array": (lambda: ROWS, list),
    "matrix": (lambda: np.c_[ROWS, ROWS], lambda taken: taken[:, 0]),
    "list": (ROWS.tolist, list),
    "tuple": (lambda: tuple(ROWS), list),
    "dict": (lambda: {"n": ROWS}, lambda taken: taken["n"]),
    "csr": (lambda: scipy.sparse.csr_matrix(ROWS[:, None]), lambda taken: taken.toarray()[:, 0]),
    "coo": (lambda: scipy.sparse.coo_array(ROWS[:, None]), lambda taken: taken.toarray()[:, 0]),
    "pandas frame": (lambda: pd.DataFrame({"n": ROWS}, index=ROWS[::-1] * 2), lambda taken: taken["n"]),
    "pandas series": (lambda: pd.Series(ROWS, ROWS[::-1] * 2), list),
    "polars frame": (lambda: pl.DataFrame({"n": ROWS}), lambda taken: taken["n"]),
    "polars series": (lambda: pl.Series(ROWS), list),
    "arrow table": (lambda: pa.table({"n": ROWS}), lambda taken: taken["n"].to_pylist()),
    "arrow array": (lambda: pa.array(ROWS), lambda taken: taken.to_pylist()),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_rows_are_taken_by_position_in_the_native_type(visits, name):
    make, numbers = CONTAINERS[name]
    manifest = splitlock.create(visits, "holdout")
    taken = manifest.take(make(), "test")
    assert type(taken) is type(make())
    assert list(numbers(taken)) == manifest.test.tolist()


def test_a_filtered_frame_is_refused(visits, frame):
    with pytest.raises(VerificationError, match="599 rows.*600.*filtered"):
        splitlock.create(visits, "holdout").take(frame[1:], "train")


@pytest.fixture
def sorted_by_label():
    """Full-precision floats, which pandas does not read back exactly, in a file sorted by label."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "n": range(900),
            "label": np.repeat([0, 1, 2], 300),
            "x": rng.normal(size=900),
            "z": rng.random(900) / 1000,
        }
    )
    frame.to_csv("d.csv", index=False)
    return splitlock.create("d.csv", "holdout"), pd.read_csv("d.csv")


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.sample(frac=1, random_state=0).reset_index(drop=True),
        lambda frame: frame.sort_values(["label", "x"], ignore_index=True)[["label", "x"]],
        lambda frame: frame.sort_values(["label", "x"]).assign(n=range(900)),
        lambda frame: frame.iloc[[1, 0, *range(2, 900)]][["label", "z"]].astype("float32"),
        lambda frame: frame.sort_values("x").assign(x=0, z=0, n=0).rename(columns=str.upper),
        lambda frame: frame["x"].sort_values(),
        lambda frame: pl.from_pandas(frame).sort("z"),
        lambda frame: pa.Table.from_pandas(frame).sort_by("z"),
    ],
    ids=range(8),
)
def test_a_reordered_frame_is_refused(sorted_by_label, change):
    manifest, frame = sorted_by_label
    with pytest.raises(VerificationError, match="sorted or shuffled"):
        manifest.take(change(frame), "train")
    assert len(manifest.take(change(frame), "train", check_order=False)) == 675


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.assign(label=frame["label"].map(dict(enumerate("cab")))),
        lambda frame: frame.assign(label=2 - frame["label"]),
        lambda frame: frame.assign(x=frame["x"] * 2, z=frame["z"].rank()),
        lambda frame: frame.drop(columns=["n", "x"]).assign(extra=object(), z=object()),
    ],
    ids=range(4),
)
def test_a_frame_in_order_is_accepted_whatever_was_done_to_its_columns(sorted_by_label, change):
    manifest, frame = sorted_by_label
    assert manifest.take(change(frame), "test").index.tolist() == manifest.test.tolist()


def test_a_frame_without_the_dropped_rows_gives_the_same_rows_and_is_checked_too(frame):
    frame.loc[::9, "age"] = None
    lock(frame, drop_missing="*")
    manifest = splitlock.load("m.json", frame)
    assert manifest.take(frame.dropna(), "test").equals(manifest.take(frame, "test"))
    with pytest.raises(VerificationError, match="sorted or shuffled"):
        manifest.take(frame.dropna().sort_values("age"), "test")


class Listing:
    """An image folder as torchvision lists one: in its own order, and without annotations."""

    def __init__(self, paths):
        self.samples = [(str(path), 0) for path in paths]

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, place):
        return self.samples[place][0]


def test_a_dataset_that_lists_its_files_is_matched_by_path(images):
    (images / "cat/notes.xml").write_text("x")
    manifest = splitlock.create(images, "holdout", test=0.9)
    pictures = sorted(images.resolve().glob("*/*.png"), reverse=True)
    assert manifest.take(Listing(pictures), "test") == [
        str(path) for path in manifest.paths("test") if path.suffix == ".png"
    ]
    with pytest.raises(VerificationError, match="lacks"):
        manifest.take(Listing(pictures[:20]), "test")
    with pytest.raises(VerificationError, match="that the manifest does not"):
        manifest.take(Listing([*pictures, "cat/stray.png"]), "test")


def test_a_splitter_matches_listed_files_by_path_too(images):
    manifest, listing = splitlock.create(images, "kfold"), Listing(sorted(images.resolve().glob("*/*"), reverse=True))
    _, test = next(manifest.cv.split(listing))
    assert [listing[place] for place in test] == list(map(str, manifest.splits[0].paths("test")))


def test_other_rows_of_the_same_length_and_shuffled_records_are_refused(frame):
    frame["clinic"] = "the same everywhere"
    manifest = splitlock.create(frame, "holdout")
    for wrong in (frame.sample(frac=1, replace=True, random_state=0), frame[::-1].to_dict("records")):
        with pytest.raises(VerificationError, match="other rows"):
            manifest.take(wrong, "train")
    encoded = frame.assign(**{name: pd.factorize(frame[name])[0] * 2.5 for name in frame})
    cleaned = encoded.assign(**{name: frame[name].str.swapcase() for name in ("id", "patient", "label")})
    assert [len(manifest.take(data, "test")) for data in (encoded, cleaned)] == [150, 150]


def test_classes_of_equal_size_may_trade_names_with_no_other_column_unchanged():
    frame = pd.DataFrame({"y": np.random.default_rng(0).permutation(np.arange(150) % 3)})
    manifest = splitlock.create(frame, "holdout")
    assert len(manifest.take(2 - frame, "test")) == 38
    with pytest.raises(VerificationError):
        manifest.take(frame[::-1], "test")
