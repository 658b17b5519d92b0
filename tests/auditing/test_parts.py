"""Audits without a manifest, and copies that only show once ids, answers or column names are looked past."""

import json
import uuid

import numpy as np
import pandas as pd
import pytest
from support import cli, lock, write

import splitlock


def jsonl(name, records):
    return write(name, "".join(json.dumps(record) + "\n" for record in records))


def both_ways(parts):
    """The reports on these parts without a manifest, and with one."""
    lock(parts, "predefined")
    return splitlock.audit(parts), splitlock.audit("m.json", parts)


def copied_test_rows(report):
    return max(found["rows"]["test"] for found in report["duplicates"].details["findings"])


@pytest.mark.parametrize("ids", ["index", "restarted", "continued", "shuffled", "sparse", "uuid"])
def test_copies_are_found_behind_an_index_or_fresh_ids(frame, ids):
    rows = frame.drop(columns="id")
    train, test = rows[:400], pd.concat([rows[400:], rows[100:160]], ignore_index=True)
    rng = np.random.default_rng(0)
    numbers = {
        "restarted": [*range(400), *range(260)],
        "continued": range(660),
        "shuffled": [*rng.permutation(400), *range(260)],
        "sparse": rng.choice(10**6, 660, replace=False),
        "uuid": [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(660)],
    }
    if ids != "index":
        train, test = train.assign(id=numbers[ids][:400]), test.assign(id=numbers[ids][400:])
    train.to_csv("train.csv", index=ids == "index")
    test.to_csv("test.csv", index=ids == "index")
    for report in both_ways({"train": "train.csv", "test": "test.csv"}):
        assert copied_test_rows(report) == 60
        assert "train.csv row 100 = test.csv row 200" in report["duplicates"].warnings[0]


@pytest.mark.parametrize("has_spaces", [True, False])
def test_texts_that_are_each_rated_five_times_are_found(sentences, has_spaces):
    texts = [text if has_spaces else text.replace(" ", "")[:14] for text in sentences[:100]]
    data = {"text": np.repeat(texts, 5), "rater": np.tile(np.arange(5), 100), "score": np.arange(500) % 7}
    manifest = lock(data)
    leaked = np.isin(data["text"][manifest.test], data["text"][manifest.train]).sum()
    assert copied_test_rows(splitlock.audit(manifest)) == leaked > 100


def chat(question, answer, source="web"):
    turns = [("system", "You are a helpful assistant who answers briefly."), ("user", question), ("assistant", answer)]
    turns += [("user", "Thank you very much!"), ("assistant", "You are welcome, and do come back with more questions.")]
    return {"messages": [{"role": role, "content": text} for role, text in turns], "source": source}


def test_chats_are_compared_turn_by_turn_without_their_stock_phrases(sentences):
    train = jsonl("train.jsonl", [chat(sentences[at], sentences[100 + at]) for at in range(100)])
    fresh = [chat(sentences[200 + at], sentences[300 + at]) for at in range(30)]
    for report in both_ways({"train": train, "test": jsonl("test.jsonl", fresh)}):
        assert (report["duplicates"].code, report["similar"].code) == ("no_duplicates", "none_similar")
        assert "'messages[].content'" in report["duplicates"].message

    other_answers = [chat(sentences[at], sentences[400 + at]) for at in range(7)]
    other_source = [chat(sentences[at], sentences[100 + at], "app") for at in range(50, 54)]
    for report in both_ways({"train": train, "test": jsonl("test.jsonl", fresh + other_answers + other_source)}):
        assert copied_test_rows(report) == report["similar"].details["rows"]["test"] == 11
    for on, count in (("messages", 11), ("messages[].content", 11), ("messages[2].content", 4)):
        assert splitlock.audit("m.json", on=on)["similar"].details["rows"] == {"test": count}


def test_text_is_compared_across_columns_of_other_names(sentences):
    train = [{"instruction": text, "output": sentences[300 + at]} for at, text in enumerate(sentences[:200])]
    test = [{"question": text, "answer": at} for at, text in enumerate(sentences[190:240])]
    parts = {"train": jsonl("train.jsonl", train), "test": jsonl("test.jsonl", test)}
    pd.DataFrame(train).to_csv("train.csv", index=False)
    nested = jsonl("nested.jsonl", [{"task": {"turns": [{"text": row["question"]}]}} for row in test])
    for report in (
        *both_ways(parts),
        splitlock.audit({"train": "train.csv", "test": nested}),
        splitlock.audit({"train": pd.DataFrame(train), "test": pd.DataFrame(test)}),
        splitlock.audit({"train": "train.csv", "test": test}),
        splitlock.audit({"train": sentences[:200], "test": pd.Series(sentences[190:240])}),
        splitlock.audit(parts, on=["instruction", "question"]),
    ):
        assert copied_test_rows(report) == report["similar"].details["rows"]["test"] == 10


def test_a_column_that_starts_after_the_first_rows_is_compared(sentences):
    pd.DataFrame({"prompt": [f"{text} {at}" for at in range(2) for text in sentences]}).to_csv("a.csv", index=False)
    pd.DataFrame({"question": [sentences[5] + " 0", "Is this one new to you?"], "n": [1, 2]}).to_csv(
        "b.csv", index=False
    )
    for options in ({}, {"on": ["prompt", "question"]}, {"ignore": "n"}):
        report = splitlock.audit({"train": "a.csv", "test": "b.csv"}, **options)
        assert copied_test_rows(report) == report["similar"].details["rows"]["test"] == 1


def test_nothing_passes_where_nothing_was_compared(sentences):
    parts = {
        "train": jsonl("a.jsonl", [{"text": text} for text in sentences]),
        "test": jsonl("b.jsonl", [{"x": 1}] * 9),
    }
    for report in both_ways(parts):
        assert {report[name].status for name in ("duplicates", "similar", "entities")} == {"not run"}
        assert "Near-duplicates were not ruled out" in report.methods
    assert not splitlock.audit(parts, fail_on="duplicates").ok
    with pytest.raises(splitlock.OptionError, match="no values in test"):
        splitlock.audit(parts, group="text")


def test_rows_are_compared_in_the_columns_that_both_parts_have(frame):
    parts = {"train": frame[:400], "test": frame[395:].drop(columns="label")}
    assert copied_test_rows(splitlock.audit(parts)) == 5
    parts["test"] = frame[400:].drop(columns="label")
    assert "5 columns that all parts have (not 'id')" in splitlock.audit(parts)["duplicates"].message


def test_key_and_ignore_name_what_copies_may_differ_in(frame):
    test = frame[:30].assign(id=0.5, marker_a=0.0)
    parts = {"train": frame.assign(id=np.sqrt(np.arange(600))), "test": test}
    assert splitlock.audit(parts, key="id")["duplicates"].code == "no_duplicates"
    assert copied_test_rows(splitlock.audit(parts, key="ID", ignore="marker_a")) == 30


def test_groups_times_and_classes_are_checked_without_a_manifest(frame):
    report = splitlock.audit(
        {"train": frame[200:], "test": frame[:200]}, group="patient", time="date", stratify="label"
    )
    assert [report[name].code for name in ("groups", "time", "balance")] == [
        "groups_cross",
        "time_leaks",
        "classes_present",
    ]
    counts = {"train": frame[200:].patient.nunique(), "test": frame[:200].patient.nunique()}
    assert report["groups"].details["parts"][0]["groups"] == counts


def test_a_tree_names_copies_by_path_and_its_empty_labels_and_sidecars_are_none(photo):
    for number in range(12):
        part = "train" if number < 8 else "test"
        write(f"tree/{part}/images/{number}.jpg", photo(number))
        write(f"tree/{part}/images/{number}.json", '{"camera": "A"}')
        write(f"tree/{part}/labels/{number}.txt", "")
    lock("tree", "predefined", format="files")
    for report in (splitlock.audit("tree", format="files"), splitlock.audit("m.json")):
        assert [(report[name].code, report[name].warnings) for name in ("duplicates", "similar")] == [
            ("no_duplicates", []),
            ("none_similar", []),
        ]
        assert "12 images" in report["similar"].message
    write("tree/test/images/11.jpg", photo(3))
    assert "train/images/3.jpg = test/images/11.jpg" in cli("audit", "tree", "--format", "files").stdout


def test_yolo_data_is_audited_by_its_own_parts(photo):
    write("yolo/data.yaml", "train: images/train\nval: images/val\nnames: [car]\n")
    for number in range(6):
        part = "train" if number < 4 else "val"
        write(f"yolo/images/{part}/{number}.jpg", photo(number % 5, 100 + number))
        write(f"yolo/labels/{part}/{number}.txt", "0 0.5 0.5 0.2 0.2\n")
    assert splitlock.audit("yolo")["similar"].details["rows"] == {"val": 1}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("train=visits.csv", "train=a.csv test=b.csv"),
        ("visits.csv other.csv", "train=a.csv test=b.csv"),
        ("visits.csv", "train=a.csv test=b.csv"),
        ("train=visits.csv test=empty.csv", "has no rows"),
        ("train=visits.csv test=absent.csv", "no data at absent.csv"),
        ("train=visits.csv test=other.csv --on nothing", "no column 'nothing'"),
        ("train=visits.csv test=other.csv --threshold 80", "--threshold cannot be"),
        ("train=visits.csv test=other.csv --fail-on replay", "needs a manifest"),
        ("train=visits.csv test=other.csv --pairs other.csv --force", "would change the dataset"),
        ("train=visits.csv test=other.csv --pairs empty.csv", "already exists"),
    ],
)
def test_bad_usage_is_explained(visits, arguments, said):
    write("other.csv", visits.read_bytes())
    write("empty.csv", visits.read_text().splitlines()[0] + "\n")
    done = cli("audit", *arguments.split())
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_a_part_may_be_several_files(frame):
    for name, rows in (("a", frame[:200]), ("b", frame[200:400]), ("c", frame[395:])):
        rows.to_csv(f"{name}.csv", index=False)
    report = splitlock.audit({"train": ["a.csv", "b.csv"], "test": "c.csv"})
    assert "b.csv row 195 (train) = c.csv row 0 (test)" in report["duplicates"].warnings[0]
    assert copied_test_rows(splitlock.audit({"train": ["a.csv", "b.csv"], "test": frame[395:]})) == 5
    for wrong, said in ((None, "is None"), (["absent.csv"], "no data at absent.csv")):
        with pytest.raises(splitlock.SplitlockError, match=said):
            splitlock.audit({"train": frame, "test": wrong})


@pytest.mark.parametrize("difference", ["a column that names the part", "single precision", "both"])
def test_copies_are_found_however_each_part_was_saved(frame, difference):
    rows = frame.assign(marker_a=frame.marker_a / 7)
    train, test = rows[:400], rows[340:]
    if difference != "single precision":
        train, test = train.assign(split="train"), test.assign(split="test")
    if difference != "a column that names the part":
        test = test.astype({"marker_a": "float32"})
    train.to_parquet("train.parquet", index=False)
    test.to_parquet("test.parquet", index=False)
    for report in both_ways({"train": "train.parquet", "test": "test.parquet"}):
        assert copied_test_rows(report) == 60
    assert splitlock.audit({"train": train[:340], "test": test})["duplicates"].code == "no_duplicates"


def test_numbers_that_differ_only_past_seven_digits_are_not_rounded_into_copies():
    seconds = 1.7e9 + np.arange(600) + 0.5
    parts = {"train": pd.DataFrame({"t": seconds[::2], "y": 1}), "test": pd.DataFrame({"t": seconds[1::2], "y": 1})}
    assert splitlock.audit(parts)["duplicates"].code == "no_duplicates"


def test_a_pair_of_texts_that_was_turned_around_is_a_copy(sentences):
    train = pd.DataFrame({"first": sentences[:100], "second": sentences[200:300]})
    test = pd.DataFrame({"second": sentences[96:150], "first": sentences[296:350]})
    assert copied_test_rows(splitlock.audit({"train": train, "test": test})) == 4


@pytest.mark.parametrize("spell", [json.dumps, str, lambda turns: str(np.array(turns))])
def test_a_conversation_is_read_where_a_csv_file_spells_it(sentences, spell):
    chats = [spell(chat(sentences[at], sentences[200 + at])["messages"]) for at in range(100)]
    pd.DataFrame({"messages": [*chats, '[{"cut off', None]}).to_csv("train.csv", index=False)
    report = splitlock.audit({"train": "train.csv", "test": sentences[95:130]})
    assert copied_test_rows(report) == report["similar"].details["rows"]["test"] == 5


def test_a_part_with_nothing_to_compare_is_not_passed_with_the_others(sentences):
    parts = {"train": sentences[:100], "val": sentences[100:150], "test": pd.DataFrame({"z": range(50)})}
    for name in ("duplicates", "similar"):
        check = splitlock.audit(parts, fail_on=name)[name]
        assert (check.status, "Nothing in test could be compared" in check.message) == ("failed", True)
