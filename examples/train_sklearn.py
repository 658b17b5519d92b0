"""Tune on locked folds, then score once on the locked test part."""

from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import splitlock

ROOT = Path(__file__).resolve().parents[1]
FEATURES = ["age", "marker_a", "marker_b"]

m = splitlock.load(ROOT / "manifests/folds.json")
visits = pd.read_csv(ROOT / "examples/visits.csv")
X, y = visits[FEATURES], visits["label"]

search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": [0.1, 1, 10]}, cv=m.cv)
search.fit(m.cv.take(X), m.cv.take(y))
print(f"test accuracy {search.score(m.take(X, 'test'), m.take(y, 'test')):.3f} on {m.digest}")
