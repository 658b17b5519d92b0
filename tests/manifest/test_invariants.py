"""Each promise has a forgery that breaks it, in the plain form and in the packed ones."""

import numpy as np
import pytest
from support import forge, lock

import splitlock
from splitlock import VerificationError
from splitlock.manifest import bits
from splitlock.manifest.stored import seal


def problem():
    check = splitlock.verify("m.json", no_data=True)["invariants"]
    assert check.status == "failed"
    return check.message


def with_parts(document, position=0, **parts):
    split = document["splits"][position]
    for part, (form, size) in parts.items():
        split["indices"][part], split["sizes"][part] = form, size


def packed(values, width=5):
    return {"packed": bits.pack(np.array(values), width), "bits": width, "count": len(values)}


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"test": ([8, 10], 2)}, "holds row 10, but there are 10"),
        ({"train": ("rest", 9), "test": ([10], 1)}, "holds row 10"),
        ({"test": ([8, 9], 3)}, "sizes.test is 3"),
        ({"test": ([7, 9], 2)}, "row 7 is in both train and test"),
        ({"test": ([9, 9], 2)}, "row 9 is in test twice"),
        ({"train": ([0, 0], 2)}, "row 0 is in train twice"),
        ({"test": ({"ranges": [[7, 10]]}, 3)}, "row 7 is in both"),
        ({"test": ({"ranges": [[8, 11]]}, 3)}, "holds row 10"),
        ({"test": ({"ranges": [[9, 8]]}, 0)}, "ends before it starts"),
        ({"test": (packed([9, 3]), 2)}, "row 3 is in both"),
        ({"test": ({**packed([9, 8]), "count": 2_000_000_000}, 2)}, "cannot be decoded"),
        ({"test": ({"mask": bits.pack(np.arange(10) > 6, 1)}, 3)}, "row 7 is in both"),
        ({"test": ({"mask": "!!!!"}, 2)}, "cannot be decoded"),
        ({"train": ("rest", 7)}, "sizes.train is 7"),
        ({"train": ("rest", 5), "test": ("rest", 5)}, "ambiguous"),
        ({"test": ({"same_as": 0}, 2)}, "same_as"),
        ({"test": ({"label": 0, "of": 0}, 2)}, "no labels"),
    ],
)
def test_a_broken_split_fails(parts, said):
    lock(np.arange(10), test=2, shuffle=False)
    forge(lambda document: with_parts(document, **parts))
    assert said in problem()
    with pytest.raises(VerificationError):
        splitlock.load("m.json", verify=False)


@pytest.mark.parametrize("rows", [12, 120_000])
def test_folds_must_cover_each_row_once(rows):
    lock(np.arange(rows), "kfold", folds=3)
    forge(lambda document: document["splits"][2].update(indices=document["splits"][1]["indices"]))
    assert "do not cover each row once" in problem()
    lock(np.arange(rows), "kfold", folds=3)
    forge(lambda document: document["splits"].pop())
    assert "do not cover each row once" in problem()


@pytest.mark.parametrize("rows", [12, 120_000])
def test_a_dropped_row_is_in_no_part(rows):
    lock(np.arange(rows), "kfold", folds=3, shuffle=False)
    forge(lambda document: document["dataset"].update(dropped=[0]))
    assert "left out" in problem()


def test_inner_folds_stay_within_the_outer_train():
    lock(np.arange(12), "kfold", folds=3, inner_folds=2, shuffle=False)
    forge(lambda document: document["splits"][0]["inner"][0]["indices"]["val"].__setitem__(0, 0))
    assert "splits[0].inner[0]: val holds row 0" in problem()


def test_a_bootstrap_repeats_rows_in_train_only():
    lock(np.arange(10), "bootstrap")
    forge(lambda document: with_parts(document, train=([0, 0, 1], 3), test=([2, 2], 2)))
    assert "row 2 is in test twice" in problem()


def test_the_same_check_guards_writing():
    body = splitlock.create(np.arange(10), "holdout", test=2, shuffle=False).to_dict()
    with_parts(body, test=([0, 9], 2))
    with pytest.raises(VerificationError, match="cannot be locked"):
        seal(body)


def test_two_billion_rows_in_ranges_are_checked_without_being_listed():
    def enlarge(document):
        document["dataset"]["rows"] = 2_000_000_000
        with_parts(document, train=("rest", 10**9), test=({"ranges": [[0, 10**9]]}, 10**9))

    lock(np.arange(10))
    forge(enlarge)
    assert splitlock.verify("m.json", no_data=True).ok


def test_leave_one_out_never_lists_its_train_parts():
    lock(np.arange(30_000), "leave-out")
    manifest = splitlock.load("m.json", np.arange(30_000))
    assert {split["indices"]["train"] for split in manifest.to_dict()["splits"]} == {"rest"}
    assert manifest.splits[7].train.tolist() == [*range(7), *range(8, 30_000)]
