"""How even the splits are, against the peers: python quality.py [FOLDER OF PUBLIC DATA].

Figures are percentage points, as the mean over seeds 0-19. The folder holds parkinsons_updrs.data (UCI),
gapminder.tsv and goemotions_dev.tsv; without it only generated data is used.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from iterstrat.ml_stratifiers import MultilabelStratifiedKFold
from sklearn.model_selection import GroupShuffleSplit, StratifiedGroupKFold

import splitlock

SEEDS = range(20)


def tests_of(frame, strategy, seed, **options):
    return [split.test for split in splitlock.create(frame, strategy, seed=seed, **options).splits]


def distance(name, frames, target):
    ours, theirs = [], []
    for seed, frame in zip(SEEDS, frames, strict=True):
        _, test = next(GroupShuffleSplit(1, test_size=0.2, random_state=seed).split(frame, groups=frame["group"]))
        for found, rows in (
            (ours, tests_of(frame, "holdout", seed, test=0.2, group="group")[0]),
            (theirs, test),
        ):
            found.append(abs(100 * len(rows) / len(frame) - 20))
    print(
        f"| Distance from 20% of rows, {name} | {np.mean(ours):.2f} | GroupShuffleSplit | {np.mean(theirs):.2f} | "
        f"{target} |"
    )


def evenness(indicators, tests):
    deviation = max(np.abs(indicators[rows].mean(axis=0) - indicators.mean(axis=0)).max() for rows in tests)
    return 100 * deviation, np.ptp([len(rows) for rows in tests])


def report(measure, ours, peer, theirs, target):
    ours, theirs = (
        f"{figures[0]:.2f} ({figures[1]:.1f})" for figures in (np.mean(ours, axis=0), np.mean(theirs, axis=0))
    )
    print(f"| {measure} | {ours} | {peer} | {theirs} | {target} |")


def classes(name, frames, target):
    ours, theirs = [], []
    for seed, frame in zip(SEEDS, frames, strict=True):
        indicators = pd.get_dummies(frame["label"]).to_numpy()
        peer = StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(frame, frame["label"], frame["group"])
        theirs.append(evenness(indicators, [test for _, test in peer]))
        ours.append(evenness(indicators, tests_of(frame, "kfold", seed, stratify="label", group="group")))
    report(f"Class-share deviation, {name}", ours, "StratifiedGroupKFold", theirs, target)


def labels(name, frame, target):
    indicators = frame["labels"].str.get_dummies(",").to_numpy()
    ours, theirs = [], []
    for seed in SEEDS:
        peer = MultilabelStratifiedKFold(5, shuffle=True, random_state=seed).split(frame, indicators)
        theirs.append(evenness(indicators, [test for _, test in peer]))
        ours.append(evenness(indicators, tests_of(frame, "kfold", seed, stratify="labels", multilabel=",")))
    report(f"Label-share deviation, {name}", ours, "iterative-stratification", theirs, target)


def skewed(seed, groups=200, kinds=5, sigma=1.0):
    """Log-normal group sizes; each group has its own mix of classes."""
    rng = np.random.default_rng(seed)
    sizes = np.ceil(rng.lognormal(3, sigma, groups)).astype(int)
    mixes = rng.dirichlet(2 / np.arange(1, kinds + 1), groups)
    label = np.concatenate([rng.choice(kinds, size, p=mix) for size, mix in zip(sizes, mixes, strict=True)])
    return pd.DataFrame({"group": np.repeat(np.arange(groups), sizes), "label": label})


def main(folder):
    print(
        "| Measure (in brackets: largest fold minus smallest, in rows) | splitlock | Peer | Its figure | Target "
        "|\n|---|--:|---|--:|---|"
    )
    if folder:
        subjects = pd.read_csv(folder / "parkinsons_updrs.data").rename(columns={"subject#": "group"})
        distance("parkinsons by subject", [subjects] * 20, "0.3")
        countries = pd.read_csv(folder / "gapminder.tsv", sep="\t").rename(
            columns={"country": "group", "continent": "label"}
        )
        classes("gapminder, continent by country", [countries] * 20, "no worse")
        emotions = pd.read_csv(folder / "goemotions_dev.tsv", sep="\t", names=["text", "labels", "id"], dtype=str)
        labels("goemotions", emotions, "0.2 (1)")
    distance("200 skewed groups", map(skewed, SEEDS), "")
    classes("200 skewed groups, 5 classes", map(skewed, SEEDS), "half")
    classes("40 skewed groups, 3 classes", (skewed(seed, 40, 3, 0.7) for seed in SEEDS), "")
    classes("2,000 very skewed groups, 20 classes", (skewed(seed, 2000, 20, 1.5) for seed in SEEDS), "")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
