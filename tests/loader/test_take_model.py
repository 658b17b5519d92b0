"""Random chains of real preprocessing, with the true id of each row kept aside where `take` cannot see it."""

import warnings
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import splitlock

ROWS = 180
CHAINS = 2000


def survey(rng):
    """Rows in no order, with gaps. Returns the frame, and the columns that tell its rows apart."""
    frame = pd.DataFrame(
        {
            "id": [f"{number:x}k" for number in rng.choice(10**6, ROWS, replace=False)],
            "height": rng.normal(170, 9, ROWS),
            "income": rng.choice(10**6, ROWS, replace=False) / 100,
            "age": np.where(rng.random(ROWS) < 0.1, np.nan, rng.integers(18, 80, ROWS)),
            "city": np.where(rng.random(ROWS) < 0.1, None, rng.choice(list("abcde"), ROWS)),
            "label": rng.integers(0, 2, ROWS),
        }
    )
    return frame, {"id", "height", "income"}


def panel(rng):
    """Sorted by country and year, with a row counter: layouts that a sort can imitate."""
    frame = pd.DataFrame(
        {
            "id": np.arange(ROWS),
            "country": np.repeat([f"c{number:02}" for number in range(ROWS // 12)], 12),
            "year": np.tile(np.arange(1950, 2010, 5), ROWS // 12),
            "gdp": rng.lognormal(8, 1, ROWS).round(4),
            "label": np.repeat(rng.integers(0, 3, ROWS // 12), 12),
        }
    )
    return frame, {"gdp"}


def by_class(rng):
    """Sorted by even classes, with uneven times that rise."""
    frame = pd.DataFrame(
        {
            "id": [f"R{number:04}" for number in range(ROWS)],
            "seconds": np.cumsum(rng.integers(1, 900, ROWS)),
            "width": rng.normal(3, 0.4, ROWS).round(1),
            "weight": rng.random(ROWS),
            "label": np.repeat(["x", "y", "z"], ROWS // 3),
        }
    )
    return frame, {"id", "seconds", "weight"}


@dataclass
class Chain:
    rng: np.random.Generator
    frame: pd.DataFrame
    telling: set
    """The columns that tell rows apart, and were at most scaled or renamed."""
    truth: np.ndarray = field(default_factory=lambda: np.arange(ROWS))
    steps: list = field(default_factory=list)

    def some(self, columns, least=1):
        columns = list(columns)
        count = self.rng.integers(min(least, len(columns)), len(columns) + 1)
        return [columns[place] for place in self.rng.permutation(len(columns))[:count]]

    def rows(self, places):
        self.frame, self.truth = self.frame.iloc[places], self.truth[places]
        if self.rng.random() < 0.7:
            self.frame = self.frame.reset_index(drop=True)

    def sort(self):
        by = self.some(self.frame.columns)[:2]
        ordered = self.frame.reset_index(drop=True).sort_values(by, ascending=[self.rng.random() < 0.6 for _ in by])
        self.rows(ordered.index.to_numpy())

    def shuffle(self):
        self.rows(self.rng.permutation(len(self.frame)))

    def swap(self):
        places, two = np.arange(len(self.frame)), self.rng.choice(len(self.frame), 2, replace=False)
        places[two] = two[::-1]
        self.rows(places)

    def move(self):
        one, other = self.rng.choice(len(self.frame), 2, replace=False)
        self.rows(np.insert(np.delete(np.arange(len(self.frame)), one), other, one))

    def resample(self):
        places = self.rng.integers(0, len(self.frame), ROWS)
        self.rows(np.sort(places) if self.rng.random() < 0.3 else places)

    def shift(self):
        step = int(self.rng.choice([-2, -1, 1, 3]))
        self.frame = self.frame.shift(step)
        self.truth = pd.Series(self.truth).shift(step, fill_value=-1).to_numpy()

    def filter(self):
        self.rows(np.flatnonzero(self.rng.random(len(self.frame)) < self.rng.choice([0.8, 0.99, 1])))

    def merge(self):
        on, name = self.some(self.frame.columns)[0], f"joined{len(self.steps)}"
        other = self.frame[[on]].drop_duplicates()
        other[name] = self.rng.normal(size=len(other))
        how = self.rng.choice(["left", "left", "right", "outer"])
        merged = self.frame.assign(truth=self.truth).merge(other, on=on, how=how)
        self.truth, self.frame = merged.pop("truth").to_numpy(), merged

    def rename(self):
        names = {name: f"{name}_{len(self.steps)}" for name in self.some(self.frame.columns)}
        self.frame, self.telling = self.frame.rename(columns=names), {names.get(name, name) for name in self.telling}

    def scale(self):
        numbers = self.frame.select_dtypes("number")
        if columns := self.some(numbers.columns[numbers.notna().any()], 3):
            scaled = self.rng.choice([StandardScaler, MinMaxScaler, RobustScaler])().fit_transform(numbers[columns])
            self.frame = self.frame.assign(
                **dict(zip(columns, scaled.astype(self.rng.choice(["f8", "f4"])).T, strict=True))
            )

    def log(self):
        for name in self.some(self.frame.select_dtypes("number").columns)[:2]:
            self.frame = self.frame.assign(**{name: np.log1p(self.frame[name] - self.frame[name].min())})
            self.telling.discard(name)

    def one_hot(self):
        columns = [name for name in self.frame if self.frame[name].nunique() <= 15 and name not in self.telling]
        columns = [name for name in columns if self.frame[name].notna().any()]
        self.frame = pd.get_dummies(self.frame, columns=self.some(columns)[:2], dtype=float)

    def encode(self):
        for name in self.some(self.frame.select_dtypes(exclude="number").columns):
            if name not in self.telling:
                self.frame = self.frame.assign(**{name: pd.factorize(self.frame[name], self.rng.random() < 0.5)[0]})

    def impute(self):
        for name in self.frame.columns[self.frame.isna().any() & self.frame.notna().any()]:
            column = self.frame[name]
            fill = (
                self.rng.choice([column.mean(), column.median(), 0]) if column.dtype.kind == "f" else column.mode()[0]
            )
            self.frame = self.frame.assign(**{name: column.fillna(fill)})

    def lag(self):
        for name in sorted(self.telling & set(self.frame.select_dtypes("number").columns))[:1]:
            self.frame = self.frame.assign(**{f"lag{len(self.steps)}": self.frame[name].shift(20)})

    def embed(self):
        """Values that belong to each row, and that follow no locked column."""
        self.frame = self.frame.assign(**{f"embedding{len(self.steps)}": np.sin(self.truth * 12.9898) * 43758 % 1})

    def drop(self):
        kept = self.some(self.frame.columns)
        # A lag without a column that tells rows apart is the same as a shifted frame, and is refused.
        if any(name.startswith("lag") for name in kept):
            kept = [*dict.fromkeys([*kept, *sorted(self.telling)])]
        self.frame, self.telling = self.frame[kept], self.telling & set(kept)

    def container(self):
        frame, numbers = self.frame, self.frame.select_dtypes("number")
        form = self.rng.choice(["pandas", "values", "numbers", "polars", "dict", "series"])
        self.steps.append(str(form))
        if form == "numbers" and len(numbers.columns):
            self.telling &= set(numbers.columns)
            return numbers.to_numpy()
        if form == "series" and not (name := self.some(frame.columns)[0]).startswith("lag"):
            self.telling &= {name}
            return frame[name]
        if form == "polars":
            return pl.from_pandas(frame)
        return {"values": frame.values, "dict": {"frame": frame}}.get(form, frame)


MOVING = ["sort", "sort", "shuffle", "swap", "move", "resample", "shift", "filter", "merge"]
KEEPING = ["rename", "scale", "scale", "log", "one_hot", "encode", "impute", "lag", "embed", "drop", "drop"]


def as_frame(data):
    data = data["frame"] if isinstance(data, dict) else data
    return pd.DataFrame(data.to_pandas() if isinstance(data, pl.DataFrame) else data).reset_index(drop=True)


def is_right(taken, data, truth, part):
    """Rows whose values are all equal are the same row to whoever trains on them."""
    # A shift that was undone leaves blank rows, which are not wrong ones.
    truth = np.where(truth < 0, np.arange(len(truth)), truth)
    places = pd.Series(np.arange(len(truth)), truth)
    if not places.index.is_unique or not set(part) <= set(truth):
        return False
    return as_frame(taken).equals(as_frame(data).iloc[places[part]].reset_index(drop=True))


def run(manifest, chain, check_order):
    for _ in range(chain.rng.integers(1, 7)):
        step = str(chain.rng.choice(MOVING if chain.rng.random() < 0.25 else KEEPING))
        getattr(chain, step)()
        chain.steps.append(step)
    data = chain.container()
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", splitlock.SplitlockWarning)
        try:
            taken = {part: manifest.take(data, part, check_order=check_order) for part in ("train", "test")}
        except splitlock.VerificationError:
            return "refused"
    if all(is_right(rows, data, chain.truth, manifest[part]) for part, rows in taken.items()):
        return "right, with a warning" if said else "right"
    return "wrong, with a warning" if said else "wrong"


def trial(dataset, key, chains, check_order=True):
    """How often each outcome came, and the chains that broke a promise."""
    made, telling = dataset(np.random.default_rng(0))
    made.to_csv("data.csv", index=False)
    splitlock.create("data.csv", "holdout", key=key).save("m.json")
    frame, outcomes, faults = pd.read_csv("data.csv"), Counter(), []
    for seed in range(chains):
        chain = Chain(np.random.default_rng([seed, len(dataset.__name__), bool(key)]), frame, set(telling))
        outcome = run(splitlock.load("m.json"), chain, check_order)
        outcomes[outcome] += 1
        kept_order = np.array_equal(chain.truth, np.arange(ROWS))
        if (
            outcome == "wrong"
            or (outcome.startswith("wrong") and chain.telling)
            or (outcome == "refused" and kept_order)
        ):
            faults.append(f"{outcome}: seed {seed}, {chain.steps}, {list(chain.frame.columns)[:8]}")
    return outcomes, faults


def test_the_chains_find_wrong_rows_once_the_check_is_off():
    outcomes, faults = trial(survey, None, 40, check_order=False)
    assert len(faults) >= outcomes["wrong"] > 5


@pytest.mark.parametrize("key", [None, "id"])
@pytest.mark.parametrize("dataset", [survey, panel, by_class])
def test_no_chain_of_preprocessing_gets_wrong_rows_unannounced_or_is_refused_in_order(dataset, key):
    outcomes, faults = trial(dataset, key, -(-CHAINS // 6))
    assert not faults, "\n".join(faults)
    # Warning of everything would keep the promises too.
    assert outcomes["right"] > 4 * outcomes["right, with a warning"], outcomes
    assert outcomes["refused"] > 4 * outcomes["wrong, with a warning"], outcomes
