import base64
import json
from pathlib import Path

import numpy as np
import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st
from support import forge, lock, replace_in, write

import splitlock
from splitlock import ManifestError, SplitlockError
from splitlock.manifest import bits


@given(st.integers(1, 31), st.integers(0, 70), st.integers(0, 999))
def test_packed_values_come_back(width, count, seed):
    values = np.random.RandomState(seed).randint(0, 2**width, count, np.int64)
    assert bits.unpack(bits.pack(values, width), width, count).tolist() == values.tolist()


def test_the_digest_is_sha256_of_rfc_8785_json():
    import hashlib

    manifest = lock({'é\u2028"\x01😀': [1, 2, 3, 4], "\uffff": list("abcd")})
    body = manifest.to_dict()
    del body["digest"]
    assert manifest.digest == "sha256:" + hashlib.sha256(rfc8785.dumps(body)).hexdigest()


def test_a_formatter_a_crlf_checkout_or_a_new_hint_leave_the_digest_whole(visits):
    manifest = lock(visits, val=0.1)
    document = json.loads(Path("m.json").read_bytes())
    document["dataset"]["path"] = ["moved.csv"]
    visits.rename("moved.csv")
    write("m.json", "\ufeff" + json.dumps(document, indent=8, sort_keys=True).replace("\n", "\r\n"))
    assert splitlock.load("m.json").val.tolist() == manifest.val.tolist()


def test_a_manifest_holds_no_values_and_no_absolute_path(visits):
    lock(visits.resolve(), key="id", group="patient", stratify="label", path="deep/er/m.json")
    text = Path("deep/er/m.json").read_bytes().decode("ascii")
    assert json.loads(text)["dataset"]["path"] == ["../../visits.csv"]
    assert not any(secret in text for secret in ("P001", "V0001", "well", str(Path.cwd()), "\r"))


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: text[:-3], "cut short"),
        (lambda text: "", "empty"),
        (
            lambda text: text.replace('  "seed"', '<<<<<<< HEAD\n  "seed": 1,\n=======\n  "seed"'),
            "merge conflict markers at line",
        ),
        (lambda text: text.replace('"seed"', '"seed": 1, "seed"'), "duplicate key, 'seed'"),
        (
            lambda text: text.replace('"rows": 600', '"rows": 1000000000000'),
            "dataset.rows declares 1,000,000,000,000",
        ),
        (lambda text: text.replace('"test": 150', '"test": "150"'), r"splits\[0\].sizes.test"),
        (lambda text: text.replace('"seed": 0', '"seed": 0.0'), "seed"),
        (lambda text: text.replace('"seed": 0', '"seed": ' + "9" * 5000), "thousands of digits"),
        (lambda text: text.replace('"seed": 0', '"seed": ' + "[" * 100_000), "nested"),
        (lambda text: text.replace('"holdout"', '"\\ud800"'), "not a valid manifest"),
        (lambda text: '{"schema_version": 3, "anything": "else"}', "upgrade splitlock"),
        (lambda text: "version https://git-lfs.github.com/spec/v1\n", "LFS"),
    ],
)
def test_a_damaged_manifest_gets_an_error_that_says_how(visits, damage, said):
    lock(visits)
    write("m.json", damage(Path("m.json").read_text()))
    with pytest.raises(ManifestError, match=said):
        splitlock.load("m.json")


def test_a_manifest_past_the_size_limit_is_refused_unread():
    with Path("m.json").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(ManifestError, match="over the limit"):
        splitlock.load("m.json")


def test_an_unknown_strategy_loads_and_only_replay_asks_for_an_upgrade(visits):
    lock(visits)
    forge(lambda document: document["strategy"].update(name="future", params={"knob": 3}))
    assert len(splitlock.load("m.json").test) == 150
    assert splitlock.audit("m.json")["replay"].status == "not run"
    with pytest.raises(splitlock.UnsupportedVersionError, match="upgrade splitlock"):
        splitlock.verify("m.json", replay=True)


def test_replacing_a_different_file_needs_force(visits):
    lock(visits)
    before = Path("m.json").read_bytes()
    splitlock.create(visits, "holdout").save("m.json")
    with pytest.raises(SplitlockError, match="force=True"):
        splitlock.create(visits, "holdout", seed=1, track_rows=True).save("m.json")
    assert Path("m.json").read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["m.json", "visits.csv"]


def test_lists_are_plain_up_to_200_000_indices_or_on_request():
    def form(rows, **options):
        return splitlock.create(np.arange(rows), "kfold", folds=2, **options).to_dict()["splits"][0]["indices"]["train"]

    assert isinstance(form(100_000), list)
    assert form(100_001) == "rest"
    assert isinstance(form(100_001, plain=True), list)


def test_ten_folds_of_ten_million_rows_fit_in_8_mb():
    lock({"x": np.arange(10_000_000)}, "kfold", folds=10)
    assert Path("m.json").stat().st_size <= 8_000_000
    assert len(splitlock.load("m.json", verify=False).splits[9].train) == 9_000_000


def test_a_side_file_that_was_edited_is_refused(visits):
    lock(visits, track_rows=True)
    (side,) = Path().glob("m.*.rows")
    write(side, side.read_bytes()[:-1] + b"x")
    replace_in(visits, "V0001", "V9999")
    with pytest.raises(ManifestError, match="side file"):
        splitlock.verify("m.json")


def test_a_folder_s_side_file_does_not_show_file_names(images):
    lock(images)
    (side,) = Path().glob("m.*.rows")
    assert b".png" not in side.read_bytes()


@pytest.mark.parametrize("width", [2, 8, 9, 23, 31])
def test_a_list_of_several_runs_is_packed_end_to_end(width):
    values = np.random.default_rng(width).integers(0, 1 << width, 300_003)
    each_bit = (values[:, None] >> np.arange(width) & 1).astype(np.uint8)
    packed = base64.b64encode(np.packbits(each_bit, bitorder="little")).decode()
    assert bits.pack(values, width) == packed
    assert np.array_equal(bits.unpack(packed, width, len(values)), values)
