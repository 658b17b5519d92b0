import os
from pathlib import Path

import pandas as pd
import pytest
from support import forge, lock, replace_in, write

import splitlock
from splitlock import DataError


def data_check(*data, **options):
    return splitlock.verify("m.json", *data, **options)["data"]


def test_the_same_bytes_hold_when_touched_or_moved(visits):
    lock(visits)
    visits.touch()
    assert data_check(strict=True).code == "same_bytes"
    visits.rename("moved.csv")
    assert data_check("moved.csv", strict=True).status == "passed"
    with pytest.raises(DataError, match="data='PATH' .* no_data=True"):
        data_check()
    assert data_check(no_data=True).status == "not run"


@pytest.mark.parametrize("name", ["crlf.csv", "semicolons.csv", "d.parquet", "d.jsonl", "d.xlsx", "reversed.csv"])
def test_the_same_content_holds_unless_strict(visits, frame, name):
    lock(visits, stratify="label", group="patient")
    {
        "crlf.csv": lambda: frame.to_csv(name, index=False, lineterminator="\r\n"),
        "semicolons.csv": lambda: frame.astype({"age": float}).to_csv(name, index=False, sep=";", quoting=1),
        "d.parquet": lambda: frame.astype({"age": "int8", "label": "category", "date": "datetime64[ns]"}).to_parquet(
            name
        ),
        "d.jsonl": lambda: frame.to_json(name, orient="records", lines=True),
        "d.xlsx": lambda: frame.to_excel(name, index=False),
        "reversed.csv": lambda: frame.iloc[:, ::-1].to_csv(name, index=False),
    }[name]()
    report = splitlock.verify("m.json", name, replay=True)
    assert report.ok
    assert "Same content, different bytes" in report["data"].message
    assert data_check(name, strict=True).code == "bytes_differ"


@pytest.mark.parametrize("resave", ["same", "plain", "parquet", "tabs"])
def test_recorded_read_options_need_no_typing_even_after_a_resave(resave):
    write("d.csv", "Report\nname;x\nRené;1,5\nZoë;2,25\nAl;3\n".encode("latin-1"))
    lock("d.csv", skip_rows=1, encoding="latin-1", decimal=",", sep=";")
    frame = pd.DataFrame({"name": ["René", "Zoë", "Al"], "x": [1.5, 2.25, 3]})
    frame.to_parquet("d.parquet")
    if resave == "plain":
        frame.to_csv("d.csv", index=False)
    if resave == "tabs":
        write("d.csv", Path("d.csv").read_bytes().replace(b";", b"\t"))
    assert data_check("d.parquet" if resave == "parquet" else None).status == "passed"


def test_a_resave_in_another_encoding_takes_the_option_once():
    lock(write("d.csv", "name\nRené\nZoë\n"))
    write("d.csv", "name\nRené\nZoë\n".encode("utf-16"))
    assert data_check(encoding="utf-16").code == "same_content"


def test_one_edit_is_placed_although_size_and_mtime_are_kept(visits, frame):
    lock(visits)
    before = visits.stat()
    replace_in(visits, f"V0100,{frame['date'][100]},P", f"V0100,{frame['date'][100]},Q")
    os.utime(visits, ns=(before.st_atime_ns, before.st_mtime_ns))
    check = data_check()
    assert (check.status, check.code, check.message) == (
        "failed",
        "columns_edited",
        "Column 'patient' changed, in rows 96-111.",
    )
    assert "changed='patient'" in check.next_step


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("7", "007"),
        ("16", "0x10"),
        ("9007199254740993", "9007199254740992"),
        ("9007199254740993.0", "9007199254740992.0"),
        ("0.12345678901234567891", "0.12345678901234567892"),
    ],
)
def test_an_edit_that_a_number_parser_would_hide_fails(old, new):
    lock(write("d.csv", f"x\n1\n{old}\n3\n"))
    write("d.csv", f"x\n1\n{new}\n3\n")
    assert data_check().code == "columns_edited"


@pytest.mark.parametrize(
    ("change", "code", "said"),
    [
        (
            lambda frame: frame.iloc[[0, 2, 1, *range(3, 600)]],
            "reordered",
            "The same rows, reordered, in rows 0-15.",
        ),
        (
            lambda frame: pd.concat([frame, frame[:3]]),
            "rows_appended",
            "3 rows appended; the first 600 are unchanged.",
        ),
        (
            lambda frame: pd.concat([frame[:40], frame[:1], frame[40:]]),
            "rows_inserted",
            "1 row added among the others (601, not 600). The first 32 are unchanged.",
        ),
        (
            lambda frame: frame.drop([100, 300]),
            "rows_removed",
            "2 rows removed (598, not 600). The first 96 are unchanged.",
        ),
        (lambda frame: frame.drop(columns="age"), "columns_removed", "Column 'age' removed."),
        (
            lambda frame: frame.rename(columns={"age": "years"}),
            "columns_renamed",
            "1 column renamed: 'age' to 'years'.",
        ),
        (
            lambda frame: frame.assign(age=[*frame["age"][1::-1], *frame["age"][2:]]),
            "columns_edited",
            "Column 'age' changed, in rows 0-15.",
        ),
    ],
    ids=range(7),
)
def test_a_change_is_named_and_nothing_else(visits, frame, change, code, said):
    lock(visits)
    change(frame).to_csv(visits, index=False)
    check = data_check()
    assert (check.status, check.code, check.message) == ("failed", code, said)
    assert "splitlock.update" in check.next_step


def test_an_added_or_ignored_column_does_not_fail(visits, frame):
    lock(visits, ignore="marker_a")
    assert data_check(frame.assign(marker_a=object())).code == "same_content"
    assert data_check(frame.drop(columns="marker_a")).code == "same_content"
    check = data_check(frame.assign(extra=1))
    assert (check.status, check.code, check.details) == ("passed", "columns_added", {"added": ["extra"]})
    assert data_check(frame.assign(extra=1), strict=True).status == "failed"


def test_pandas_emptying_a_text_na_is_named_as_the_likely_cause():
    lock(write("d.csv", "country,x\nNA,1\nUS,NA\nDE,3\n"))
    pd.read_csv("d.csv").to_csv("d.csv", index=False)
    check = data_check()
    assert check.details["edited"] == ["country"]
    assert "keep_default_na" in check.message


def test_an_edited_index_fails_verify_and_a_careful_one_fails_replay(visits):
    def swap(document):
        parts = document["splits"][0]["indices"]
        parts["train"][0], parts["test"][0] = parts["test"][0], parts["train"][0]

    lock(visits)
    forge(swap, reseal=False)
    assert splitlock.verify("m.json")["digest"].status == "failed"
    assert not splitlock.verify("m.json")
    with pytest.raises(splitlock.VerificationError):
        splitlock.load("m.json", verify=False)
    forge(lambda document: None)
    assert splitlock.verify("m.json").ok
    assert splitlock.verify("m.json", replay=True)["replay"].code == "replay_differs"


def test_replay_catches_a_row_quietly_dropped(visits):
    def drop(document):
        split = document["splits"][0]
        document["dataset"]["dropped"] = [split["indices"]["test"].pop()]
        split["sizes"]["test"] -= 1

    lock(visits)
    forge(drop)
    assert data_check(replay=True).code == "dropped_differ"


@pytest.mark.parametrize("hint", ["http://127.0.0.1:9/d.csv", "/etc/hostname", "//server/share/d.csv", "C:\\d.csv"])
def test_a_hint_is_followed_only_to_a_relative_path(visits, hint):
    lock(visits)
    forge(lambda document: document["dataset"].update(path=[hint]), reseal=False)
    with pytest.raises(DataError, match="only if you name it"):
        data_check()


@pytest.mark.parametrize("key", [None, "id"])
@pytest.mark.parametrize("tracked", [True, False])
def test_single_rows_are_named_from_tracked_rows_or_the_old_data(visits, frame, key, tracked):
    lock(visits, key=key, track_rows=tracked)
    visits.rename("old.csv")
    frame.loc[50, "age"] = 1
    pd.concat([frame.drop(10), frame[:1].assign(id="V9999")]).to_csv(visits, index=False)
    check = data_check(old=None if tracked else "old.csv")
    assert [check.details[f"{change}_rows"] for change in ("added", "removed", "edited")] == [
        [599],
        [10],
        [49],
    ]
    assert ("V9999" in check.message) == bool(key)


def test_old_data_must_be_the_locked_data(visits):
    lock(visits)
    replace_in(visits, "well", "ill")
    with pytest.raises(splitlock.VerificationError, match="`old=` is not"):
        data_check(old=visits)


def test_single_files_are_named(images):
    lock(images)
    (images / "cat/P0_1.png").unlink()
    (images / "dog/P0_2.png").rename(images / "cat/moved.png")
    write(images / "dog/P1_4.png", "retouched")
    write(images / "dog/new.png", "new")
    details = data_check().details
    assert [details[f"{change}_files"] for change in ("added", "removed", "edited", "renamed")] == [
        ["dog/new.png"],
        ["cat/P0_1.png"],
        ["dog/P1_4.png"],
        ["cat/moved.png"],
    ]


def test_files_named_by_part_go_by_their_names():
    lock({"train": write("a.csv", "x\n1\n2\n"), "test": write("b.csv", "x\n3\n4\n")}, "predefined")
    assert data_check(["test=b.csv", "train=a.csv"]).code == "same_bytes"
    assert data_check({"test": "a.csv", "train": "b.csv"}).status == "failed"
