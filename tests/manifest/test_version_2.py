"""tests/v2 holds manifests with each key that version 2 adds, and the data that they lock."""

import json
import shutil
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
import reference
from blake3 import blake3
from support import ROOT, forge, lock

import splitlock
from splitlock.manifest.stored import read

FIXTURES = ROOT / "tests/v2"
NAMES = sorted(path.name for path in FIXTURES.glob("*.json"))


def document(name):
    return json.loads((FIXTURES / name).read_bytes())


def side_file(name, contents=()):
    (path,) = FIXTURES.glob(f"{Path(name).stem}.*.rows")
    return reference.read_side_file(document(name), path.read_bytes(), contents)


@pytest.mark.parametrize("name", NAMES)
def test_it_verifies_and_a_reader_written_from_the_format_page_agrees(name):
    assert splitlock.verify(FIXTURES / name, replay=True).ok
    assert (document(name)["schema_version"], reference.manifest_digest(document(name))) == (
        2,
        document(name)["digest"],
    )
    assert reference.read_splits(document(name)) == {
        split: {part: splits.indices(position, part).tolist() for part in splits.splits[position].sizes}
        for split, splits, position in read(FIXTURES / name).splits.walk()
    }


def test_the_fixtures_have_every_key_that_version_2_adds():
    schemas = [
        json.loads((ROOT / f"schemas/manifest-v{version}.schema.json").read_bytes())["$defs"] for version in (1, 2)
    ]
    for block, old, new in (("origin", "Origin", "Origin"), ("dataset", "Dataset", "DatasetRecord")):
        added = schemas[1][new]["properties"].keys() - schemas[0][old]["properties"].keys()
        assert added
        assert added <= {key for name in NAMES for key in document(name)[block]}


def test_the_reference_reads_the_marks_serials_and_sides_of_a_table_s_ledger():
    now, first = pd.read_csv(FIXTURES / "data.csv"), pd.read_csv(ROOT / "tests/v1/visits.csv")[:80]
    ledger, serials = side_file("updated.json"), reference.serials(document("updated.json"))
    removed = [serial for serial in ledger["serials"] if serial >= 0]
    assert removed == list(range(10))
    assert [first["id"][serial] for serial in serials if serial < 80] == [
        id for id in now["id"] if id in set(first["id"])
    ]
    rows = pd.concat([now, first.iloc[removed]])
    is_row = [True] * len(now) + [serial >= 0 for serial in ledger["serials"]]
    marks = {
        name: [one for one, kept in zip(found, is_row, strict=True) if kept] for name, found in ledger["marks"].items()
    }
    assert marks["key"] == list(map(reference.id_hash, rows["id"]))
    assert marks["group patient"] == [reference.group_hash({"patient": patient}) for patient in rows["patient"]]
    test = set(splitlock.create(first, "holdout", group="patient").test)
    sides = [side for side, serial in zip(ledger["sides"]["holdout"], ledger["serials"], strict=True) if serial >= 0]
    assert sides == [int(serial in test) for serial in removed]


def test_the_reference_opens_a_masked_ledger_only_with_a_file():
    paths = sorted(path.relative_to(FIXTURES / "images").as_posix() for path in (FIXTURES / "images").glob("*/*"))
    assert side_file("folder.json")["marks"].keys() == {"values", "copies"}
    ledger = side_file("folder.json", [blake3((FIXTURES / "images" / paths[3]).read_bytes()).hexdigest()])
    assert ledger["paths"] == paths
    assert ledger["marks"]["path"][: len(paths)] == list(map(reference.id_hash, paths))


def test_the_remembered_rows_return_to_their_sides():
    shutil.copytree(FIXTURES, "v2")
    visits = pd.read_csv(ROOT / "tests/v1/visits.csv")[:100]
    assert splitlock.update("v2/updated.json", visits)["update"].details["returned"] == 10
    first = splitlock.create(visits[:80], "holdout", group="patient")
    assert {row for row in splitlock.load("v2/updated.json", visits).test if row < 80} == set(first.test)


def test_a_manifest_without_new_keys_is_version_1_and_one_with_them_cannot_claim_to_be(frame):
    schema = json.loads((ROOT / "schemas/manifest-v1.schema.json").read_bytes())
    jsonschema.validate(lock(frame[:500], key="id", track_rows=True).to_dict(), schema)
    splitlock.update("m.json", frame).require()
    forge(lambda found: found.update(schema_version=1))
    with pytest.raises(splitlock.ManifestError, match="origin.updates is not a key of version 1"):
        splitlock.load("m.json", frame)


@pytest.mark.parametrize("serials", [[0] * 600, list(range(599)), list(range(1, 601))])
def test_serials_must_be_one_for_each_row(frame, serials):
    lock(frame, key="id")
    splitlock.update("m.json", frame[::-1]).require()
    forge(lambda found: found["origin"].update(serials=serials))
    assert splitlock.verify("m.json", no_data=True)["invariants"].status == "failed"


@pytest.mark.parametrize("strategy", ["holdout", "kfold", "bootstrap"])
def test_the_search_for_near_copies_gives_the_recorded_groups_and_rows(strategy):
    recorded = splitlock.load(FIXTURES / f"similar-{strategy}.json")
    assert splitlock.create(FIXTURES / "texts.csv", **recorded.recipe).digest == recorded.digest
