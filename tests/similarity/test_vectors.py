"""Vectors against cosines in double precision and in integers."""

from fractions import Fraction

import numpy as np
import pytest

from splitlock.errors import DataError
from splitlock.similarity import vectors as module
from splitlock.similarity.scope import ANY
from splitlock.similarity.vectors import similar_vectors


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(module, "_BLOCK", 64)


def pairs_of(matches):
    return {(left, right): score for batch in matches.pairs() for left, right, score in zip(*batch, strict=True)}


def clusters(count=400):
    rng = np.random.default_rng(0)
    noise = rng.choice([0, 0.1, 0.3], (count, 1)) * rng.standard_normal((count, 48))
    return (rng.standard_normal((40, 48))[rng.integers(40, size=count)] + noise) * rng.choice([0.25, 64], (count, 1))


@pytest.mark.parametrize("threshold", ["0.3", "0.95", "1"])
@pytest.mark.parametrize("sides", [[ANY], [0, 1], [ANY, 0], [ANY, 0, 1, 2]])
def test_pairs_are_those_of_exact_arithmetic(threshold, sides):
    vectors, threshold = clusters(), Fraction(threshold)
    sides = np.random.default_rng(1).choice(sides, len(vectors))
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    whole = np.rint(2047 * units).astype(np.int64)
    products = whole @ whole.T
    squares = np.outer(products.diagonal(), products.diagonal())
    close = (products > 0) & (products**2 * threshold.denominator**2 >= squares * threshold.numerator**2)
    close &= (sides[:, None] != sides) | (sides == ANY)

    matches = similar_vectors(vectors, threshold, sides=sides)
    found = pairs_of(matches)
    assert not matches.crowded.any()
    assert found.keys() == set(zip(*np.nonzero(np.triu(close, 1)), strict=True))
    assert 0 <= max(abs(score - units[left] @ units[right]) for (left, right), score in found.items()) < 1e-3


def test_vectors_without_a_direction_are_counted_and_match_nothing():
    vectors = np.array([[0, 0], [0, 0], [np.nan, 1], [np.nan, 1], [np.inf, 1], [1e300, 1e300], [1e-300, 1e-300]])
    matches = similar_vectors(vectors)
    assert pairs_of(matches) == {(5, 6): 1}
    assert matches.blank.sum() == 5
    assert similar_vectors(vectors[:5]).groups().tolist() == [0, 1, 2, 3, 4]
    assert pairs_of(similar_vectors(vectors[:0])) == {}


def test_the_type_and_layout_of_the_matrix_do_not_matter():
    vectors = np.clip(np.rint(clusters() * 8), -127, 127)
    expected = pairs_of(similar_vectors(vectors))
    for other in (vectors.astype(np.int8), vectors.astype(np.float16), np.asfortranarray(vectors)):
        assert pairs_of(similar_vectors(other)) == expected


def test_a_crowd_meets_a_reported_bound_and_stays_one_group(monkeypatch):
    monkeypatch.setattr(module, "BASE_PAIRS", 0)
    crowd = 1 + 0.05 * np.random.default_rng(2).standard_normal((2500, 48))
    matches = similar_vectors(np.vstack([np.eye(48)[[0, 0, 1]], crowd]))
    assert matches.crowded.tolist() == [False] * 3 + [True] * len(crowd)
    assert len(matches.links.left) <= 10 * len(matches.items)
    assert matches.groups().tolist() == [0, 0, 1] + [2] * len(crowd)


@pytest.mark.parametrize("vectors", [np.ones(3), np.ones((3, 0)), np.ones((2, 2, 2)), np.array([["a"]])])
def test_what_is_no_matrix_of_numbers_is_refused(vectors):
    with pytest.raises(DataError, match="Give a matrix of real numbers"):
        similar_vectors(vectors)


@pytest.mark.parametrize("columns", [slice(0, 8), slice(8, 32), slice(0, 32)])
def test_no_pair_is_lost_wherever_the_weight_of_the_vectors_lies(columns):
    rng = np.random.default_rng(0)
    vectors = np.zeros((300, 32))
    vectors[:, columns] = (rng.normal(size=(100, 32)).repeat(3, 0) + 0.2 * rng.normal(size=(300, 32)))[:, columns]
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    wanted = set(zip(*np.nonzero(np.triu(units @ units.T > 0.951, 1)), strict=True))
    found = {pair for pairs in similar_vectors(vectors).pairs() for pair in zip(pairs.left, pairs.right, strict=True)}
    assert len(wanted) > 100
    assert wanted <= found
