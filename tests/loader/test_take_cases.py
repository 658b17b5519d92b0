"""Preprocessing that once gave wrong rows without a word, or was refused though it kept the order."""

import warnings

import narwhals
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score, permutation_test_score
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from support import lock

import splitlock
from splitlock import OptionError, SplitlockWarning, VerificationError

pytestmark = pytest.mark.filterwarnings("error::splitlock.SplitlockWarning")

NUMBERS = ["age", "marker_a", "marker_b"]


def quietly(make, *arguments, **options):
    """What `create` has to say of a dataset is not the subject here."""
    with warnings.catch_warnings(action="ignore"):
        return make(*arguments, **options)


def create(data, strategy="holdout", **options):
    return quietly(splitlock.create, data, strategy, **options)


def scaled(frame):
    return StandardScaler().fit_transform(frame[NUMBERS])


def embedded(frame):
    return np.sin(frame[NUMBERS].to_numpy() @ np.random.default_rng(0).normal(size=(3, 8)))


FORMS = {
    "scaled": scaled,
    "float32": lambda frame: scaled(frame).astype("float32"),
    "negated": lambda frame: -scaled(frame),
    "logged": lambda frame: np.log1p(frame[NUMBERS].to_numpy() + 9),
    "quantiles": lambda frame: QuantileTransformer(n_quantiles=600).fit_transform(frame[NUMBERS]),
    "renamed": lambda frame: frame.add_prefix("my_"),
    "values": lambda frame: frame.values,
    "nested lists": lambda frame: scaled(frame).tolist(),
    "sparse": lambda frame: scipy.sparse.csr_matrix(scaled(frame)),
    "all text": lambda frame: frame[NUMBERS].astype(str),
    "parsed dates": lambda frame: frame[["date", "marker_a"]].assign(date=pd.to_datetime(frame["date"])),
    "label": lambda frame: frame["label"] == "ill",
    "bare label": lambda frame: (frame["label"] == "ill").to_numpy(),
    "dict": lambda frame: {"X": scaled(frame), "y": frame["label"]},
    "narwhals": lambda frame: narwhals.from_native(pl.from_pandas(frame)),
    "records": lambda frame: frame.to_dict("records"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_of_the_data_is_taken_in_order_and_refused_once_sorted(visits, frame, form):
    manifest = create(visits)
    taken = manifest.take(FORMS[form](frame), "test")
    assert type(taken) is type(FORMS[form](frame))
    for by in ("label", "marker_a"):
        with pytest.raises(VerificationError, match="sorted or shuffled"):
            manifest.take(FORMS[form](frame.sort_values(by, ignore_index=True)), "test")


@pytest.mark.parametrize("serial", [lambda n: np.arange(n), lambda n: [f"V{number:04}" for number in range(n)]])
def test_a_moved_window_or_a_resample_is_refused_whatever_its_ids(frame, serial):
    frame = frame.assign(id=serial(600))[["id", *NUMBERS]]
    manifest = create(frame[:599], key="id")
    for wrong in (frame[1:], frame[:599].sample(frac=1, replace=True, random_state=0)):
        with pytest.raises(VerificationError, match="lacks|repeats"):
            manifest.take(wrong, "test")
        with pytest.raises(VerificationError, match="numbered anew"):
            manifest.take(wrong.assign(id=serial(599)), "test")
        with pytest.raises(VerificationError, match="shifted or resampled"):
            manifest.take(scaled(wrong)[:, 1], "test")


def test_a_panel_with_falling_years_is_refused_by_its_paired_ranks():
    rng = np.random.default_rng(0)
    panel = pd.DataFrame(
        {
            "country": np.repeat(np.arange(40), 12),
            "continent": np.repeat(rng.choice(list("abcde"), 40), 12),
            "year": np.tile(np.arange(1952, 2008, 5), 40),
            "gdp": rng.lognormal(8, 1, 480),
        }
    )
    manifest = create(panel)

    def features(frame):
        return pd.DataFrame({"continent": frame["continent"].to_numpy(), "log_gdp": np.log(frame["gdp"].to_numpy())})

    assert manifest.take(features(panel), "test").index.tolist() == manifest.test.tolist()
    with pytest.raises(VerificationError, match="log_gdp"):
        manifest.take(features(panel.sort_values(["country", "year"], ascending=[True, False])), "test")


def test_each_member_of_a_dict_is_checked(visits, frame):
    manifest, shuffled = create(visits), frame.sample(frac=1, random_state=0, ignore_index=True)
    for wrong in ({"a": shuffled}, {"a": frame, "b": shuffled}, {"X": frame, "y": shuffled["label"]}):
        with pytest.raises(VerificationError, match="sorted or shuffled"):
            manifest.take(wrong, "test")
    taken = manifest.take({"frame": frame, "X": embedded(frame), "next": frame["marker_a"].shift(-1)}, "test")
    assert (taken["X"] == embedded(frame)[manifest.test]).all()


def test_an_unknown_kind_of_frame_is_refused(visits, frame):
    class Frame:
        columns, shape = list(frame), frame.shape
        __len__, __getitem__ = frame.__len__, frame.__getitem__

    for unknown in (Frame(), pl.from_pandas(frame).lazy()):
        with pytest.raises(OptionError, match="kind of frame"):
            create(visits).take(unknown, "test")


def test_carved_folds_refuse_the_parent_s_train_in_its_own_order(visits, frame):
    parent = quietly(lock, visits, path="parent.json")
    child = create(visits, "kfold", group="patient", from_="parent.json:train")
    X, y = frame[NUMBERS[1:]], frame["age"]
    with pytest.raises(VerificationError, match=r"cv.take\(X\)"):
        cross_val_score(Ridge(), parent.take(X, "train").values, parent.take(y, "train").values, cv=child.cv)
    true = [
        Ridge().fit(X.iloc[split.train], y[split.train]).score(X.iloc[split.val], y[split.val])
        for split in child.splits
    ]
    scores = cross_val_score(Ridge(), child.cv.take(X).values, child.cv.take(y).values, cv=child.cv)
    assert scores == pytest.approx(true)


def test_folds_of_a_splitter_that_cover_some_rows_show_only_those(frame):
    class TwoFolds:
        def split(self, X, y, groups):
            return [(np.arange(200), np.arange(200, 400)), (np.arange(200, 400), np.arange(200))]

    cv = quietly(splitlock.from_splitter, TwoFolds(), frame).cv
    assert cv.take(frame).equals(frame[:400])
    with pytest.raises(VerificationError, match="400 of the 600"):
        cv.split(frame)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_lag_and_a_permuted_target_are_derived_columns(frame, n_jobs):
    manifest, lagged = create(frame, "kfold"), frame.assign(lag=frame["marker_a"].shift(1, fill_value=0))
    assert manifest.splits[0].take(lagged, "test").index.tolist() == manifest.splits[0].test.tolist()
    X = StandardScaler().fit_transform(lagged[[*NUMBERS, "lag"]])
    score, permuted, _ = permutation_test_score(
        LogisticRegression(), X, frame["label"], cv=manifest.cv, n_permutations=3, n_jobs=n_jobs
    )
    assert score > permuted.max()


def test_embeddings_of_a_frame_that_was_taken_by_key_stay_with_it_or_are_refused(visits, frame):
    manifest, ordered = create(visits, "kfold", key="id", test=0.2), frame.sort_values("age")
    assert manifest.take(ordered, "test").equals(frame.iloc[manifest.test])
    for use in (lambda X: manifest.take(X, "test"), manifest.cv.take):
        with pytest.raises(VerificationError, match=r'take\(\{"frame": frame'):
            use(embedded(ordered))
    with pytest.raises(VerificationError, match=r'take\(\{"frame": frame'):
        manifest.cv.split(embedded(manifest.cv.take(ordered)))
    both = manifest.take({"frame": ordered, "X": embedded(ordered)}, "test")
    assert both["X"] == pytest.approx(embedded(both["frame"]))
    assert manifest.take(frame["label"], "test").equals(both["frame"]["label"])
    assert len(manifest.take(embedded(frame), "test", check_order=False)) == 120


def test_text_that_was_filled_with_its_mode_is_in_order(frame):
    frame.loc[::7, "patient"] = frame.loc[::5, "label"] = None
    manifest = create(frame)
    filled = frame[["patient", "label"]].apply(lambda column: column.fillna(column.mode()[0]))
    filled[NUMBERS] = scaled(frame)
    assert manifest.take(filled, "test").equals(filled.iloc[manifest.test])


@pytest.mark.parametrize("has_data", [True, False])
@pytest.mark.parametrize("layout", [np.random.default_rng(0).permutation, np.sort, np.asarray])
def test_even_classes_may_be_renumbered(layout, has_data):
    labels = pd.DataFrame({"y": layout(np.arange(500) % 10)})
    quietly(lock, labels)
    manifest = splitlock.load("m.json", labels if has_data else None, verify=has_data)
    renumbered = (labels * 3 + 1) % 10
    assert quietly(manifest.take, renumbered, "test").equals(renumbered.iloc[manifest.test])


def test_string_views_are_read_and_taken(frame):
    pl.from_pandas(frame).with_columns(tags=pl.concat_list("label", "patient")).write_ipc("views.arrow")
    manifest, table = create("views.arrow"), pa.ipc.open_file("views.arrow").read_all()
    assert table["id"].type == pa.string_view()
    ids = frame["id"][manifest.test].tolist()
    assert manifest.read("test")["id"].to_pylist() == manifest.take(table["id"], "test").to_pylist() == ids
    assert manifest.take(table, "test").to_pylist() == [table.to_pylist()[row] for row in manifest.test]


def test_data_that_shows_no_order_is_warned_of_once_at_the_caller(visits, frame):
    manifest, X = create(visits), embedded(frame)
    with pytest.warns(SplitlockWarning, match="not checked") as said:
        taken = [manifest.take(X, part) for part in ("train", "test")]
    assert [warning.filename for warning in said] == [__file__]
    assert (taken[1] == X[manifest.test]).all()
    with pytest.warns(SplitlockWarning, match="not checked"):
        manifest.take(pd.DataFrame(X + 1).assign(label=frame["label"]), "test")
    assert len(manifest.take(X + 2, "test", check_order=False)) == 150


def test_a_shuffled_index_gives_embeddings_away_unless_it_was_locked_so(frame):
    shuffled = frame.sample(frac=1, random_state=0)
    X = pd.DataFrame(embedded(shuffled), shuffled.index)
    with pytest.raises(VerificationError, match="its index"):
        create(frame).take(X, "test")
    with pytest.warns(SplitlockWarning, match="not checked"):
        create(shuffled).take(X, "test")


def test_two_swapped_rows_of_a_large_frame_are_caught_also_after_it_has_passed():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100_000, 2)))
    manifest, X = create(frame), frame.to_numpy() * 3 + 1
    assert len(manifest.take(X, "test")) == 25_000
    X[[70_001, 70_002]] = X[[70_002, 70_001]]
    with pytest.raises(VerificationError, match="sorted or shuffled"):
        manifest.take(X, "test")


def test_the_locked_frame_may_be_changed_in_place(frame):
    manifest = create(frame)
    frame[NUMBERS] = scaled(frame)
    assert len(manifest.take(frame[NUMBERS], "test")) == 150
    frame.iloc[:] = frame.sort_values("age")
    with pytest.raises(VerificationError, match="sorted or shuffled"):
        manifest.take(frame[NUMBERS], "test")


def test_corrected_values_are_no_reordering(visits, frame):
    manifest, marker = create(visits), frame["marker_a"]
    noisy = frame["label"].mask(frame.index % 9 == 0, "ill")
    for changed in (
        marker.mask(marker > 2, marker.sort_values().iloc[300]),
        marker - marker.groupby(noisy).transform("mean"),
        noisy,
    ):
        assert quietly(manifest.take, changed, "test").equals(changed[manifest.test])


def test_without_the_data_the_manifest_s_hashes_still_check_unchanged_columns(visits, frame):
    quietly(lock, visits)
    visits.unlink()
    manifest = splitlock.load("m.json", verify=False)
    for form in ("renamed", "values", "all text"):
        assert len(manifest.take(FORMS[form](frame), "test")) == 150
        with pytest.raises(VerificationError, match="sorted or shuffled"):
            manifest.take(FORMS[form](frame.sort_values("age", ignore_index=True)), "test")
    with pytest.warns(SplitlockWarning, match="not checked"):
        manifest.take(scaled(frame), "test")


@pytest.mark.parametrize("recode", [lambda names: names.str.lower(), lambda names: pd.factorize(names, sort=True)[0]])
def test_many_even_classes_in_blocks_may_be_recoded_under_their_own_name(recode):
    names = np.repeat([f"Intent {number}" for number in range(30)], 10)
    texts = pd.DataFrame({"text": [f"Question {number}" for number in range(300)], "intent": names})
    changed = texts.assign(text=texts["text"].str.lower(), intent=recode(texts["intent"]))
    assert quietly(create(texts).take, changed, "test").equals(changed.iloc[create(texts).test])
