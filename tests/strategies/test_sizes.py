import numpy as np
import pytest
from support import noted

import splitlock


def sizes(rows, **options):
    return splitlock.create(np.arange(rows), "holdout", **options).splits[0].sizes


def test_sizes_are_exact_and_a_note_gives_scikit_learn_s_count():
    manifest, notes = noted(np.arange(100), test=0.07)
    assert len(manifest.test) == 7
    assert "test=8" in notes
    manifest, notes = noted(np.arange(100), train=0.29)
    assert len(manifest.train) == 29
    assert "train=28" in notes


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        (50, {"val": 0.2, "test": 0.2}, {"train": 30, "val": 10, "test": 10}),
        (100, {"train": 0.34, "val": 0.56, "test": 0.1}, {"train": 34, "val": 56, "test": 10}),
        (10, {"train": 0.34, "val": 0.56, "test": 0.1}, {"train": 3, "val": 6, "test": 1}),
        (
            200,
            {"test": "20%", "part": ["calib=5%", "extra=7"]},
            {"train": 143, "calib": 10, "extra": 7, "test": 40},
        ),
        (300, {"train": 1 / 3}, {"train": 100, "test": 200}),
        (100, {"train": 0.7, "test": 1 - 0.7}, {"train": 70, "test": 30}),
        (10, {"train": 0.8, "val": 0.2}, {"train": 8, "val": 2}),
    ],
)
def test_named_parts_get_their_sizes(rows, options, expected):
    assert sizes(rows, **options) == expected


def test_one_size_has_one_spelling():
    assert (
        len({splitlock.create(np.arange(9), "holdout", test=size).digest for size in (0.2, "20%", ".20", "1/5")}) == 1
    )


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"test": 0}, "asks for 0 of 50 rows"),
        ({"test": 1.0}, "asks for 50 of 50 rows"),
        ({"test": 60}, "asks for 60 of 50 rows"),
        ({"test": 0.5, "val": 0.5}, "take 50 of 50 rows and train is empty"),
        ({"test": 0.6, "train": 0.6}, "ask for 60 of 50 rows"),
        ({"test": -0.1}, "give a fraction"),
        ({"test": True}, "give a fraction"),
        ({"part": "train=0.1"}, "their own options"),
    ],
)
def test_an_impossible_size_is_an_error_with_the_numbers(options, said):
    with pytest.raises(splitlock.OptionError, match=said):
        sizes(50, **options)
