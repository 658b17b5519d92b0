"""What callers get from a result, against answers worked out row by row."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from splitlock.similarity.matches import Matches, Pairs
from splitlock.similarity.scope import ANY

HALF = Fraction(1, 2)


def matches_of(items, links, sides=None):
    items = np.array(items)
    left, right = np.array(list(links), np.int64).reshape(-1, 2).T
    sides = np.full(len(items), ANY) if sides is None else sides
    return Matches(HALF, items, Pairs(left, right, np.array([*links.values()])), sides, np.zeros(items.max() + 1, bool))


def random_case(seed, sides=None):
    """A result for 40 rows, and the similarity of each similar pair of rows in both orders."""
    rng = np.random.default_rng(seed)
    items = rng.integers(-1, 20, 40)
    links = {pair: rng.integers(5, 11) / 10 for pair in combinations(range(items.max() + 1), 2) if rng.random() < 0.08}
    links = {pair: score for pair, score in links.items() if set(pair) <= set(items)}
    scores = {}
    for left, right in combinations(range(len(items)), 2):
        one, other = sorted((items[left], items[right]))
        if score := 1 if one == other >= 0 else links.get((one, other)):
            scores[left, right] = scores[right, left] = score
    return matches_of(items, links, sides), scores


@pytest.mark.parametrize("seed", range(10))
def test_pairs_are_those_across_sides_each_once(seed):
    sides = np.random.default_rng(seed + 100).integers(ANY, 3, 40)
    matches, scores = random_case(seed, sides)
    expected = [(a, b, score) for (a, b), score in scores.items() if a < b and not sides[a] == sides[b] != ANY]
    for size in (3, 1000):
        assert sorted(pair for batch in matches.pairs(size) for pair in zip(*batch, strict=True)) == sorted(expected)


def test_copies_on_one_side_cost_nothing_and_batches_stay_small():
    sides = np.arange(300_000) == 7
    batches = list(matches_of(np.zeros(len(sides), int), {}, sides.astype(int)).pairs(10_000))
    assert sum(len(batch.left) for batch in batches) == len(sides) - 1
    assert max(len(batch.left) for batch in batches) == 10_000


@pytest.mark.parametrize("seed", range(10))
def test_each_neighbour_is_a_closest_training_row(seed):
    matches, scores = random_case(seed)
    train, among = np.random.default_rng(seed + 100).random((2, 40)) < [[0.5], [0.8]]
    best = {
        row: max(scores.get((row, other), 0) for other in np.flatnonzero(train))
        for row in np.flatnonzero(among & ~train)
    }
    found = matches.neighbours(train, among)
    assert found.left.tolist() == sorted(filter(best.get, best), key=lambda row: -best[row])
    for row, other, score in zip(*found, strict=True):
        assert train[other]
        assert score == scores[row, other] == best[row]


def test_a_question_that_the_search_did_not_cover_is_refused():
    matches = matches_of([0, 1, 2], {}, np.array([0, 0, 1]))
    with pytest.raises(ValueError, match="did not compare"):
        matches.neighbours(np.array([True, False, False]))
    with pytest.raises(ValueError, match="below its own threshold"):
        matches.groups(Fraction(1, 3))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("threshold", [HALF, Fraction(4, 5)])
def test_groups_are_the_connected_rows_numbered_by_first_row(seed, threshold):
    matches, scores = random_case(seed)
    labels = list(range(40))
    for (left, right), score in scores.items():
        if score >= float(threshold):
            labels = [labels[left] if label == labels[right] else label for label in labels]
    order = list(dict.fromkeys(labels))
    assert matches.groups(threshold).tolist() == list(map(order.index, labels))
