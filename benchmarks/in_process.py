"""Drawing and loading alone, side by side in one process: python in_process.py SUITE FOLDER."""

import json
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn import model_selection as sk

import splitlock
from splitlock.strategies.registry import STRATEGIES, parse_params
from splitlock.strategies.sample import Codes, Context, Labels, Sample

ROWS = 2_000_000


def best(job, runs):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(job, ours, against, theirs, target, runs=3):
    mine, peer = best(ours, runs), best(theirs, runs)
    print(f"| {job} | {mine:.3f} s | {against} | {peer:.3f} s | {peer / mine:.1f}x | {target} |", flush=True)


def draw(strategy, rows, options, y=None, groups=None, indicators=None):
    """From the same integer arrays that the peer gets, to what a manifest stores."""
    found = STRATEGIES[strategy]
    strata, groups = (None if codes is None else Codes.dense(codes, int(codes.max()) + 1) for codes in (y, groups))
    labels = None if indicators is None else Labels(*np.nonzero(indicators), indicators.shape[1])
    return found.draw(parse_params(found, options), Sample(rows, strata, labels, groups), Context(0))


def drawing(_):
    from iterstrat.ml_stratifiers import MultilabelStratifiedKFold

    rng = np.random.default_rng(0)
    x, y, groups = np.empty((ROWS, 0)), rng.integers(0, 10, ROWS), rng.integers(0, ROWS // 10, ROWS)
    shuffled = {"shuffle": True, "random_state": 0}
    cases = [
        ("stratified 5-fold", "kfold", {}, y, None, sk.StratifiedKFold(5, **shuffled), "3x"),
        ("group 5-fold", "kfold", {}, None, groups, sk.GroupKFold(5, **shuffled), "3x"),
        ("group 5-fold, --no-shuffle", "kfold", {"shuffle": False}, None, groups, sk.GroupKFold(5), "3x"),
        ("plain 5-fold", "kfold", {}, None, None, sk.KFold(5, **shuffled), "3x"),
        (
            "stratified hold-out",
            "holdout",
            {"test": 0.2},
            y,
            None,
            sk.StratifiedShuffleSplit(1, test_size=0.2),
            "3x",
        ),
    ]
    for name, strategy, options, labels, ids, peer, target in cases:
        compare(
            f"Draw {name}, 2M rows",
            lambda: draw(strategy, ROWS, options, labels, ids),  # noqa: B023
            type(peer).__name__,
            lambda: list(peer.split(x, labels, ids)),  # noqa: B023
            target,
        )
    compare(
        "Draw plain hold-out, 2M rows",
        lambda: draw("holdout", ROWS, {"test": 0.2}),
        "one permutation",
        lambda: np.random.RandomState(0).permutation(ROWS),
        "1x",
        7,
    )

    rows = 200_000
    x, y, groups = x[:rows], y[:rows], rng.integers(0, 20_000, rows)
    peer = sk.StratifiedGroupKFold(5, **shuffled)
    compare(
        "Draw stratified group 5-fold, 200,000 rows, 20,000 groups",
        lambda: draw("kfold", rows, {}, y, groups),
        "StratifiedGroupKFold",
        lambda: list(peer.split(x, y, groups)),
        "10x",
    )
    ones = rng.random((rows, 30)) < rng.uniform(0.005, 0.2, 30)
    other = MultilabelStratifiedKFold(5, **shuffled)
    compare(
        "Draw multi-label 5-fold, 200,000 x 30",
        lambda: draw("kfold", rows, {}, indicators=ones),
        "iterative-stratification",
        lambda: list(other.split(x, ones)),
        "3x",
    )


def loading(folder):
    rows, packed, plain = 10_000_000, folder / "10m.json", folder / "10m-plain.json"
    x = np.empty((rows, 0))
    manifest = splitlock.create({"id": np.arange(rows)}, "kfold", folds=10)
    manifest.save(packed, force=True)
    if not plain.exists():
        with plain.open("w") as file:
            for place, split in enumerate(manifest.splits):
                file.write(
                    ("," if place else "[")
                    + json.dumps({"train": split.train.tolist(), "test": split.test.tolist()}, separators=(",", ":"))
                )
            file.write("]")

    def one_fold():
        split = splitlock.load(packed, verify=False).splits[3]
        return split.train, split.test

    job = f"Load one fold of 10, 10M rows ({packed.stat().st_size / 1e6:.1f} MB)"
    compare(
        job,
        one_fold,
        f"json.load ({plain.stat().st_size / 1e6:.0f} MB)",
        lambda: json.loads(plain.read_bytes()),
        "20x",
        2,
    )
    compare(
        job,
        one_fold,
        "KFold, first fold",
        lambda: next(sk.KFold(10, shuffle=True, random_state=0).split(x)),
        "2x",
        5,
    )

    taking(folder)


def taking(folder):
    import pandas as pd

    frame = pd.read_parquet(folder / "usual-5000000.parquet")
    locked = splitlock.create(frame, "holdout")
    locked.take(frame, "train")
    compare(
        "Checked take by position, after the first, 5M x 14 frame",
        lambda: locked.take(frame, "train"),
        "iloc alone",
        lambda: frame.iloc[locked.train],
        "0.8x",
    )

    frame["id"] = "row-" + frame["id"].astype(str)
    keyed = splitlock.create(frame, "holdout", key="id")
    shuffled, ids = frame.sample(frac=1, random_state=0), frame["id"].iloc[keyed.test]
    with TemporaryDirectory() as scratch:
        keyed.save(path := Path(scratch, "keyed.json"))
        fresh = iter([splitlock.load(path, frame) for _ in range(3)])
        for when, manifest in (("the first call", lambda: next(fresh)), ("later calls", lambda: keyed)):
            compare(
                f"take by a key of text, {when}, shuffled 5M x 14 frame",
                lambda: manifest().take(shuffled, "test"),  # noqa: B023
                "df[df.id.isin(ids)]",
                lambda: shuffled[shuffled["id"].isin(ids)],
                "1x",
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    globals()[sys.argv[1]](Path(sys.argv[2]))
