"""Cuts within series, named groups, purged folds and subsets, against the usual code: python strategies.py [ROWS].

Both sides start from the same columns in memory, with ids and classes as integers, and end with the positions of
every part. Where the definitions coincide, the rows are compared before anything is timed.
"""

import sys
import time

import numpy as np
import pandas as pd
from skfolio.model_selection import CombinatorialPurgedCV

from splitlock.rows import expand
from splitlock.strategies.registry import parse_params, strategy_named
from splitlock.strategies.sample import Codes, Context, Named, Sample, Times

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
DAY = 86_400_000_000


def codes(column):
    return Codes.dense(column.to_numpy(), int(column.max()) + 1)


def times(column):
    return Times(column.to_numpy().astype("M8[us]", copy=False).view(np.int64), None)


def draw(name, sample, **options):
    strategy = strategy_named(name).variant_for(options)
    draws = strategy.draw(parse_params(strategy, options), sample, Context(0))
    return [[expand(rows) for rows in split.parts.values()] for split in draws]


def best(job):
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def compare(job, ours, against, theirs, are_random=False):
    for one, other in zip(ours(), theirs(), strict=True):
        for rows, expected in zip(one, other, strict=True):
            is_alike = abs(len(rows) - len(expected)) <= 77 if are_random else np.array_equal(rows, np.sort(expected))
            assert is_alike, job
    mine, peer = best(ours), best(theirs)
    print(f"| {job}, {ROWS:,} rows | {mine:.3f} s | {against} | {peer:.3f} s | {peer / mine:.1f}x | 2x |", flush=True)


def by_mask(frame, is_test):
    return [[frame.index[~is_test], frame.index[is_test]]]


def within_series(frame):
    def sample():
        return Sample(ROWS, series=codes(frame.user), times=times(frame.when))

    def last_rows():
        ordered = frame[["user", "when"]].sort_values("when")
        return by_mask(ordered, ordered.groupby("user").cumcount(ascending=False).to_numpy() < 1)

    def last_days():
        last = frame.groupby("user").when.transform("max")
        return by_mask(frame, (frame.when > last - pd.Timedelta(days=30)).to_numpy())

    options = {"time": "when", "per": "user"}
    compare("Last row of each user", lambda: draw("time", sample(), test=1, **options), "sort, cumcount", last_rows)
    compare("Last 30 days of each user", lambda: draw("time", sample(), test="30d", **options), "transform", last_days)


def named_groups(frame):
    def ours():
        sites = codes(frame.site)
        sample = Sample(ROWS, groups=sites, ids=Named(sites, list(map(str, range(sites.count)))))
        return draw("holdout", sample, group="site", test_groups="3,7,11")

    compare("Three of 40 sites", ours, "isin", lambda: by_mask(frame, frame.site.isin([3, 7, 11]).to_numpy()))


def purged_folds(frame):
    ordered = frame.when.sort_values()

    def ours():
        return draw("kfold", Sample(ROWS, times=times(ordered)), time="when", folds=5, test_folds=2, gap="10rows")

    def theirs():
        splits = CombinatorialPurgedCV(5, 2, purged_size=10).split(np.empty((ROWS, 1)))
        return [[train, np.concatenate(tests)] for train, tests in splits]

    compare("Purged folds, 2 of 5", ours, "skfolio CombinatorialPurgedCV", theirs)


def subsets(frame):
    def ours(**options):
        return draw("subsets", Sample(ROWS, strata=codes(frame.label)), stratify="label", **options)

    def shares():
        classes = frame[["label"]].sample(frac=1, random_state=0).groupby("label")
        rank = (classes.cumcount() + 1) / classes.label.transform("size")
        return [[rank.index[rank <= share]] for share in (0.01, 0.1, 0.5)]

    def shots():
        rank = frame[["label"]].sample(frac=1, random_state=0).groupby("label").cumcount()
        return [[rank.index[rank < count]] for count in (1, 5, 10)]

    compare("Nested 1%, 10% and 50%", lambda: ours(sizes="1%,10%,50%"), "sample, cumcount", shares, are_random=True)
    compare("1, 5 and 10 of each class", lambda: ours(per_class="1,5,10"), "sample, cumcount", shots, are_random=True)


def main():
    rng = np.random.default_rng(0)
    # Every user has 20 rows, and no two rows have the same second.
    seconds = rng.permutation(ROWS) * (DAY * 365 // ROWS // 10**6)
    frame = pd.DataFrame(
        {
            "user": rng.permutation(ROWS) // 20,
            "when": (np.datetime64("2024-01-01T00:00:00") + seconds).astype("M8[us]"),
            "site": rng.integers(0, 40, ROWS),
            "label": rng.integers(0, 77, ROWS),
        }
    )
    for suite in (within_series, named_groups, purged_folds, subsets):
        suite(frame)


if __name__ == "__main__":
    main()
