from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import forge, lock, noted, replace_in, write

import splitlock


def audit(*data, **options):
    return splitlock.audit("m.json", *data, **options)


def test_a_sound_split_passes_every_check_that_runs(visits):
    lock(visits, "kfold", group="patient", stratify="label", test=0.2, inner_folds=2)
    report = audit()
    assert {check.name: check.status for check in report.checks if check.status != "passed"} == {
        "similar": "not run",
        "time": "not run",
    }
    assert "SHA-256" in report["data"].message


def test_a_wrong_sha256_fails_the_audit_alone(visits):
    lock(visits)
    forge(lambda document: document["dataset"]["bytes"]["files"][0].update(sha256="0" * 64))
    assert splitlock.verify("m.json").ok
    assert audit()["data"].code == "sha256_differs"


def test_changed_data_fails_and_the_rest_is_not_run(visits):
    lock(visits)
    replace_in(visits, "well", "ill")
    assert [check.status for check in audit().checks][3:] == ["failed"] + ["not run"] * 9


def test_shared_texts_are_found_with_case_and_spaces_folded():
    train = [f"how do I use card {number}" for number in range(30)]
    test = [
        train[3],
        f"  {train[5].upper()}\n",
        train[8].replace(" ", " \t"),
        "NA",
        "ÉCLAIR for my card",
        "something else entirely",
    ]
    write(
        "train.csv",
        pd.DataFrame({"text": [*train, "NA", "éclair for my card"], "y": "a"}).to_csv(index=False),
    )
    write("test.csv", pd.DataFrame({"text": test, "y": "b"}).to_csv(index=False))
    lock(["train=train.csv", "test=test.csv"], "predefined")
    report = audit()
    findings = report["duplicates"].details["findings"]
    assert report.ok
    assert [(found["on"], found["match"], found["count"]) for found in findings] == [
        (["text"], "exact", 1),
        (["text"], "folded", 4),
    ]
    assert findings[1]["examples"][:2] == [{"train": [3], "test": [32]}, {"train": [5], "test": [33]}]
    assert audit(fail_on="duplicates")["duplicates"].status == "failed"
    assert audit(on=["text", "y"])["duplicates"].code == "no_duplicates"


@pytest.mark.parametrize(
    ("strategy", "rows"), [("holdout", 300), ("kfold", 120_000), ("leave-out", 500), ("bootstrap", 300)]
)
def test_duplicate_counts_are_those_of_a_plain_comparison(strategy, rows):
    data = {"id": np.arange(rows), "x": np.random.default_rng(0).integers(0, rows, rows), "y": np.ones(rows)}
    manifest = lock(data, strategy, key="id")
    for found in audit(data)["duplicates"].details["findings"][:3]:
        (split,) = [split for split in manifest.splits if split.name == found["split"]]
        shared = np.intersect1d(data["x"][split.train], data["x"][split.test])
        assert (found["count"], found["rows"]["test"]) == (
            len(shared),
            np.isin(data["x"][split.test], shared).sum(),
        )
    assert audit(data)["duplicates"].code == "duplicates_cross"


def test_create_warns_of_copies_and_group_duplicates_ends_them(frame):
    doubled = pd.concat([frame, frame[:100]])
    assert "have an identical copy in another part" in noted(doubled, group_duplicates=False)[1]
    lock(doubled, group_duplicates=False)
    assert not audit(doubled, fail_on="duplicates").ok
    assert "identical copy" not in noted(doubled, group_duplicates=True)[1]
    lock(doubled, group_duplicates=True)
    assert audit(doubled, fail_on="duplicates").ok


def test_the_column_that_defines_the_parts_does_not_hide_copies():
    data = {"x": [1, 2, 1], "y": list("aba"), "set": ["train", "train", "test"]}
    lock(data, "predefined", column="set")
    assert audit(data)["duplicates"].code == "duplicates_cross"


def test_identical_files_are_found_whatever_their_names(images):
    write(images / "zebra/copy.png", (images / "cat/P0_1.png").read_bytes())
    lock(images, shuffle=False, test=1)
    assert audit()["duplicates"].details["findings"][0]["examples"] == [{"train": [0], "test": [40]}]


def test_groups_and_time_can_be_named_at_audit_time_and_fail(visits):
    lock(visits)
    report = audit(group="Patient", time="date")
    assert (report.ok, report["groups"].code, report["time"].code) == (False, "groups_cross", "time_leaks")
    assert report["groups"].details["findings"][0]["groups"][0].startswith("P")
    lock(visits, "time", time="date")
    assert audit()["time"].code == "time_ordered"


def test_a_group_that_crosses_inner_folds_fails(frame):
    frame["block"] = np.arange(600) // 200
    lock(frame, "kfold", folds=3, inner_folds=3, shuffle=False)
    assert audit(frame, group="block")["groups"].details["findings"][0]["split"] == "fold-0/inner-0"


def test_missing_classes_unmet_sizes_and_shifted_columns_warn(frame):
    frame["clinic"] = np.arange(600) // 200
    lock(frame, group="clinic", test=0.1, shuffle=False)
    report = audit(frame, stratify="clinic")
    assert report.ok
    assert report["sizes"].details["sizes"]["test"] == {"asked": 60, "achieved": 200}
    assert report["balance"].details["splits"][0]["parts"]["test"]["missing_classes"] == ["0", "1"]
    assert {found["column"] for found in report["distributions"].details["columns"] if found["beyond_chance"]} == {
        "date",
        "clinic",
    }
    assert all(report[name].warnings for name in ("sizes", "balance", "distributions"))


def test_replay_is_not_run_for_splits_from_elsewhere(visits):
    splitlock.import_splits(write("s.json", '{"train": [0, 1], "test": [2]}'), visits).save("m.json")
    assert (audit()["replay"].status, audit().ok) == ("not run", True)


def test_a_parent_s_column_of_parts_does_not_hide_copies_either():
    data = {"x": [1, 2, 3, 4, 1], "y": list("abcda"), "set": ["train"] * 4 + ["test"]}
    lock(data, "predefined", path="parent.json", column="set")
    lock(data, from_="parent.json:train", val=1)
    assert audit(data)["duplicates"].code == "duplicates_cross"


def test_time_is_checked_whatever_a_held_out_part_is_called(visits):
    splitlock.import_splits(write("s.json", '{"train": [500], "holdout": [2]}'), visits).save("m.json")
    assert audit(time="date")["time"].status == "failed"
    splitlock.import_splits(write("s.json", '{"one": [500], "other": [2]}'), visits).save("m.json", force=True)
    assert audit(time="date")["time"].status == "not run"


@pytest.mark.parametrize("val", ["val", "dev"])
def test_validation_rows_later_than_test_rows_fail_though_train_is_earliest(val):
    data = {"day": np.datetime64("2024-01-01") + np.arange(6), "x": np.arange(6)}
    in_order = write("in_order.json", f'{{"train": [0, 1], "{val}": [2, 3], "test": [4, 5]}}')
    splitlock.import_splits(in_order, data).save("m.json")
    assert audit(data, time="day")["time"].code == "time_ordered"
    late = write("late.json", f'{{"train": [0, 1], "{val}": [2, 4], "test": [3, 5]}}')
    splitlock.import_splits(late, data).save("m.json", force=True)
    check = audit(data, time="day")["time"]
    assert (check.status, check.code) == ("failed", "time_leaks")
    assert [(found["before"], found["rows"]) for found in check.details["findings"]] == [("test", [4])]


def test_a_manifest_is_audited_as_an_object_saved_or_not(frame, visits):
    unsaved = splitlock.create(frame, "holdout", group="patient")
    frame["age"] += 1
    assert splitlock.audit(unsaved, html="audit.html")["groups"].code == "groups_whole"
    assert "Audit passed" in Path("audit.html").read_text("utf-8")
    assert not splitlock.audit(unsaved, frame).ok

    manifest = lock(visits)
    loaded = splitlock.load("m.json", verify=False)
    assert splitlock.audit(manifest).checks == splitlock.audit(loaded).checks == audit().checks
    replace_in(visits, "well", "ill")
    assert splitlock.audit(manifest)["data"].status == "failed"


@pytest.mark.parametrize("check", ["entities", "similar", "time", "entities,balance"])
def test_fail_on_fails_a_check_that_warns_or_cannot_be_run(visits, check):
    lock(visits)
    assert audit(fail_on=["duplicates", "replay", "sizes"]).ok
    report = audit(fail_on=check)
    assert [one.name for one in report.checks if one.status == "failed"] == check.split(",")


def test_fail_on_refuses_what_is_no_check(visits):
    lock(visits)
    with pytest.raises(splitlock.OptionError, match="one of duplicates, similar"):
        audit(fail_on="leaks")


def test_copies_are_judged_as_create_judges_them(frame):
    doubled = pd.concat([frame, frame[:100]], ignore_index=True).assign(id=np.arange(700))
    lock(doubled)
    assert audit(doubled)["duplicates"].code == "no_duplicates"
    manifest, said = noted(doubled, group_duplicates=False)
    (found,) = splitlock.audit(manifest)["duplicates"].details["findings"]
    assert f"{found['rows']['test']} held-out rows have an identical copy" in said


def test_key_and_ignore_leave_columns_out_of_a_manifest_s_comparison(frame):
    doubled = pd.concat([frame, frame[:100]], ignore_index=True)
    doubled["noise"], doubled["id"] = np.random.default_rng(0).random((2, 700))
    lock(doubled)
    assert audit(doubled, key="id")["duplicates"].code == "no_duplicates"
    assert audit(doubled, key="id", ignore="noise")["duplicates"].code == "duplicates_cross"


def test_a_random_draw_of_groups_is_seldom_called_uneven_and_a_shifted_one_is():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(42), 40)
    data = {"subject": subject, "age": rng.integers(40, 80, 42)[subject], "sex": rng.choice(["f", "m"], 42)[subject]}
    data |= {f"x{place}": rng.normal(size=42)[subject] + place * rng.normal(size=1680) / 3 for place in range(8)}
    drawn = [splitlock.create(data, "holdout", group="subject", seed=seed) for seed in range(20)]
    assert sum(bool(splitlock.audit(one)["distributions"].warnings) for one in drawn) <= 2
    data["x7"][drawn[0].test] += 20
    shifted = splitlock.create(data, "holdout", group="subject", seed=0)
    assert "'x7'" in splitlock.audit(shifted)["distributions"].warnings[0]


def test_groups_that_came_as_an_array_are_checked_while_it_is_at_hand(frame):
    manifest = splitlock.create(
        frame, "holdout", test=0.2, group=frame.index.to_numpy() // 4, stratify=frame.label.to_numpy()
    )
    report = splitlock.audit(manifest)
    assert (report["groups"].code, report["balance"].status) == ("groups_whole", "passed")
    manifest.save("m.json")
    assert "came from an array" in splitlock.audit("m.json", frame)["groups"].message
