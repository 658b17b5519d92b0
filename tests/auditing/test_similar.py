"""The check for near-copies, and the file of pairs."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import cli, lock, write

import splitlock
from splitlock import progress
from splitlock.auditing import pairs_file
from splitlock.similarity import choosing, text


def jaccard(one, other):
    first, second = (
        {spaced[at : at + 5] for at in range(len(spaced) - 4)}
        for spaced in (f" {' '.join(held.lower().replace('.', ' ').split())} " for held in (one, other))
    )
    return len(first & second) / len(first | second)


@pytest.fixture
def parts(sentences):
    """Test has 40 sentences of train with 0 to 3 words cut, and val has 5 of test's own."""
    edited = [" ".join(sentence.split()[at % 4 :]).upper() for at, sentence in enumerate(sentences[:40])]
    texts = {"train": sentences[:150], "val": sentences[200:225], "test": edited + sentences[220:260]}
    for part, held in texts.items():
        pd.DataFrame({"text": held, "label": part}).to_csv(f"{part}.csv", index=False)
    return texts


FILES = {part: f"{part}.csv" for part in ("train", "val", "test")}


@pytest.mark.parametrize("threshold", [0.7, 0.8, 0.9, 1])
def test_counts_and_pairs_are_those_of_brute_force(parts, threshold):
    check = splitlock.audit(FILES, threshold=threshold, pairs="pairs.csv")["similar"]
    expected = {
        (row, "test", other_row, other_part): round(score, 6)
        for other_part in ("train", "val")
        for row, one in enumerate(parts["test"])
        for other_row, other in enumerate(parts[other_part])
        if one.split()[-1].lower() == other.split()[-1] and (score := jaccard(one, other)) >= threshold
    }
    pairs = pd.read_csv("pairs.csv")
    assert list(pairs) == ["row", "part", "other_row", "other_part", "similarity"]
    assert {tuple(pair[:4]): pair[4] for pair in pairs.to_numpy().tolist()} == pytest.approx(expected)
    assert pairs.similarity.is_monotonic_decreasing
    assert check.details["rows"] == {"val": 0, "test": len(expected) - 5}
    assert "5 of 80 test rows (6.2%) have a near-copy in val." in check.warnings


def test_it_warns_shows_the_closest_pairs_and_fails_on_request(parts):
    arguments = ["audit", "train=train.csv", "test=test.csv"]
    done = cli(*arguments)
    assert done.returncode == 0
    assert f"1.00  test.csv row 0    {parts['test'][0][:60]}" in done.stdout
    assert cli(*arguments, "--fail-on", "similar").returncode == 1
    assert splitlock.audit({"train": "train.csv", "val": "val.csv"}, fail_on="similar").ok


def test_removing_the_listed_rows_as_advised_clears_folded_copies_and_near_copies(parts):
    report = splitlock.audit(FILES, pairs="pairs.csv")
    assert report["duplicates"].details["findings"][-1]["match"] == "folded"
    assert all("emove the held-out rows that" in report[name].next_step for name in ("duplicates", "similar"))
    pd.read_csv("test.csv").drop(index=pd.read_csv("pairs.csv").row).to_csv("test.csv", index=False)
    assert splitlock.audit(FILES, fail_on=["duplicates", "similar"], pairs="pairs.csv").ok
    assert pd.read_csv("pairs.csv").empty


def test_folds_count_each_row_that_some_fold_parts_from_its_near_copy(sentences):
    data = {"text": sentences[:100] + [sentence + " So." for sentence in sentences[:30]]}
    manifest = splitlock.create(data, "kfold")
    fold = manifest.fold_of(data)
    parted = np.flatnonzero(fold[:30] != fold[100:])
    assert splitlock.audit(manifest, pairs="pairs.csv")["similar"].details["rows"] == {"test": 2 * len(parted)}
    pairs = pd.read_csv("pairs.csv")
    assert sorted(pairs.row % 100) == parted.tolist()
    assert pairs.split.tolist() == [manifest.splits[fold[row]].name for row in pairs.row]


def test_rows_that_are_in_no_part_link_nothing(sentences):
    data = {"text": [sentences[0], *sentences[:50]], "y": [None, *range(50)]}
    manifest = splitlock.create(data, "kfold", drop_missing="y")
    assert splitlock.audit(manifest)["similar"].code == "none_similar"


def test_a_carved_split_names_the_file_that_each_row_is_in(parts):
    lock({"train": "train.csv", "test": "test.csv"}, "predefined", path="parent.json")
    lock(None, from_="parent.json:train", val=0.5)
    splitlock.audit("m.json", pairs="pairs.csv")
    pairs = pd.read_csv("pairs.csv")
    assert (set(pairs.file), set(pairs.other_file), set(pairs.other_part)) == (
        {"test.csv"},
        {"train.csv"},
        {"train", "val"},
    )
    assert (pairs.row == pairs.other_row).all()


def test_each_part_s_own_template_is_left_out_and_named(sentences):
    template = "Below is an instruction that describes a task. Write a response that completes the request. {}"
    train = pd.DataFrame({"prompt": map(template.format, sentences[:100]), "reply": sentences[300:400]})
    check = splitlock.audit({"train": train, "test": pd.DataFrame({"question": sentences[97:150]})})["similar"]
    assert check.details["rows"] == {"test": 3}
    assert "a template that most texts share ('below is an instruction" in check.message


def test_past_the_stated_size_it_is_not_run_until_asked_and_copies_are_still_found(parts, monkeypatch):
    monkeypatch.setattr(choosing, "MOST_TEXTS", 200)
    done = splitlock.audit(FILES)
    assert (done["similar"].status, done["similar"].code) == ("not run", "too_large")
    assert "similar" in done["similar"].next_step
    assert done["duplicates"].code == "duplicates_cross"
    for options in ({"similar": True}, {"on": "text"}, {"fail_on": "similar"}):
        assert splitlock.audit(FILES, **options)["similar"].code == "similar_cross"
    assert splitlock.audit(FILES, similar=False)["similar"].code == "not_asked"


def test_a_bound_that_was_met_is_reported(monkeypatch):
    monkeypatch.setattr(text, "BASE_LOOKS", 100)
    texts = [f"Your order has been shipped and will arrive soon, number {number}" for number in range(600)]
    report = splitlock.audit({"train": texts[:400], "test": texts[400:]})
    assert report["similar"].details["crowded"] > 0
    assert "bound on work" in report["similar"].warnings[-1]
    assert "At least 200 test examples" in report.methods


def test_too_many_pairs_are_refused_and_leave_no_file(parts, monkeypatch, tmp_path):
    monkeypatch.setattr(pairs_file, "MAX_PAIRS", 10)
    with pytest.raises(splitlock.SplitlockError, match="more pairs than the 10"):
        splitlock.audit(FILES, pairs="pairs.csv")
    assert not (tmp_path / "pairs.csv").exists()


def test_the_search_reports_its_progress(parts):
    tasks = set()
    token = progress.listener.set(lambda task, _: tasks.add(task))
    splitlock.audit(FILES)
    progress.listener.reset(token)
    assert {"Reading", "Comparing texts"} <= tasks


@pytest.fixture
def tree(photo):
    for number in range(10):
        write(f"tree/{'train' if number < 7 else 'test'}/cat/{number}.jpg", photo(number))
    write("tree/test/cat/small.jpg", photo(2, 80))
    return "tree"


def test_a_resized_image_is_found_and_an_undecodable_one_is_named(tree, photo):
    write("tree/test/cat/cut.jpg", photo(1)[:300])
    write("tree/train/cat/scan.dcm", "not a picture")
    check = splitlock.audit(tree, pairs="pairs.csv")["similar"]
    assert check.details["rows"] == {"test": 1}
    assert pd.read_csv("pairs.csv")[["file", "other_file"]].to_numpy().tolist() == [
        ["test/cat/small.jpg", "train/cat/2.jpg"]
    ]
    assert [file["place"] for file in check.details["unreadable"]] == ["train/cat/scan.dcm", "test/cat/cut.jpg"]
    assert check.warnings[1].startswith("2 files could not be decoded, and so not compared: train/cat/scan.dcm")


def test_images_are_not_run_without_pillow_or_past_the_stated_number(tree, monkeypatch):
    monkeypatch.setattr(choosing, "MOST_IMAGES", 10)
    assert splitlock.audit(tree)["similar"].code == "too_large"
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert splitlock.audit(tree)["similar"].code == "extra_missing"


def test_images_are_found_in_a_column_of_names_or_of_bytes(photo):
    pictures = [photo(number) for number in range(8)] + [photo(2, 80)]
    named = pd.DataFrame({"file": [str(write(f"={at}.jpg", held)) for at, held in enumerate(pictures)]})
    stored = pd.DataFrame({"image": [{"bytes": held, "path": "picture of a cat.jpg"} for held in pictures]})
    for data, options in ((stored, {}), (pd.DataFrame({"image": pictures}), {}), (named, {"files": "file"})):
        report = splitlock.audit({"train": data[:6], "test": data[6:]}, html="a.html", pairs="pairs.csv", **options)
        assert [(pair["row"], pair["other_row"]) for pair in report["similar"].details["closest"]] == [(8, 2)]
        assert Path("a.html").read_text("utf-8").count("data:image/jpeg") == 2
    assert pd.read_csv("pairs.csv").file.tolist() == ["'=8.jpg"]


def test_a_folder_of_text_files_is_compared_as_text(sentences):
    for number, sentence in enumerate([*sentences[:9], sentences[0].upper()]):
        write(f"reviews/{'train' if number < 6 else 'test'}/good/{number}.txt", sentence)
    write("reviews/test/good/latin.txt", "café".encode("latin-1"))
    details = splitlock.audit("reviews")["similar"].details
    assert (details["rows"], details["unreadable_count"]) == ({"test": 1}, 1)


def test_vectors_come_from_a_column_a_file_or_one_for_each_part():
    vectors = np.random.default_rng(0).normal(size=(60, 32))
    vectors[55:] = 3 * vectors[:5] + 0.1
    data = pd.DataFrame({"vector": vectors.tolist(), "y": np.arange(60) % 2})
    data[:40].to_csv("train.csv", index=False)
    data[40:].to_parquet("test.parquet")
    for name, held in (("all", vectors), ("train", vectors[:40]), ("test", vectors[40:])):
        np.save(f"{name}.npy", held)
    parts = {"train": "train.csv", "test": "test.parquet"}
    assert splitlock.audit(parts)["similar"].status == "not run"
    for options in (
        {"on": "vector"},
        {"embeddings": "all.npy"},
        {"embeddings": vectors},
        {"embeddings": ["test=test.npy", "train=train.npy"]},
        {"embeddings": {"test": vectors[40:], "train": "train.npy"}},
    ):
        details = splitlock.audit(parts, **options)["similar"].details
        assert (details["rows"], details["compared"][0]["threshold"]) == ({"test": 5}, 0.95)
    with pytest.raises(splitlock.DataError, match=r"shape \(40, 32\), and the data has 60 rows"):
        splitlock.audit(parts, embeddings="train.npy")


@pytest.mark.parametrize("in_train", ["{}", "Below is an instruction that describes a task. Do it well. {} Response:"])
def test_a_template_that_only_the_smaller_part_has_hides_no_copy(sentences, in_train):
    in_test = "You are a careful grader of comments. Say which emotion the next one shows. {} The emotion:"
    short = [sentence[:35] for sentence in sentences]
    parts = {"train": list(map(in_train.format, short[:400])), "test": list(map(in_test.format, short[390:470]))}
    assert splitlock.audit(parts)["similar"].details["rows"] == {"test": 10}


def test_images_are_compared_across_columns_of_other_names(photo):
    train = pd.DataFrame({"image": [{"bytes": photo(seed)} for seed in range(6)]})
    test = pd.DataFrame({"img": [{"bytes": photo(seed, 100)} for seed in range(4, 8)]})
    assert splitlock.audit({"train": train, "test": test}, html="a.html")["similar"].details["rows"] == {"test": 2}


def test_embeddings_in_another_order_are_noticed_and_copies_stay_among_the_pairs(sentences):
    vectors = np.random.default_rng(0).normal(size=(120, 32))
    parts = {"train": sentences[:100], "test": sentences[95:120]}
    right, wrong = ({"train": vectors[:100], "test": vectors[95:][::step]} for step in (1, -1))
    assert "another order" not in str(splitlock.audit(parts, embeddings=right)["similar"].warnings)
    check = splitlock.audit(parts, embeddings=wrong, pairs="pairs.csv")["similar"]
    assert "In 5 of 5 pairs of identical rows the vectors differ" in check.warnings[-1]
    assert set(pd.read_csv("pairs.csv").row) >= set(range(5))
    with pytest.raises(splitlock.OptionError, match="not clear which rows"):
        splitlock.audit(dict(reversed(parts.items())), embeddings=np.concatenate(list(right.values())))


def test_a_part_of_several_files_takes_one_matrix():
    vectors = np.random.default_rng(0).normal(size=(30, 32))
    for name, rows in (("a", range(10)), ("b", range(10, 20)), ("c", range(20, 32))):
        pd.DataFrame({"id": rows}).to_csv(f"{name}.csv", index=False)
    parts, embeddings = {"train": ["a.csv", "b.csv"], "test": "c.csv"}, {"train": vectors[:20], "test": vectors[18:]}
    assert splitlock.audit(parts, embeddings=embeddings)["similar"].details["rows"] == {"test": 2}


@pytest.mark.parametrize("shape", ["two columns", "joined columns", "nested", "spelled"])
def test_the_advice_can_be_followed_and_clears_the_finding(sentences, shape):
    questions = [*sentences[:100], *(text + " a" for text in sentences[:40]), *sentences[200:240]]
    answers = [*sentences[300:440], *(text + " b" for text in sentences[340:380])]
    data, options = pd.DataFrame({"q": questions, "a": answers}), {}
    if shape == "joined columns":
        data, options = pd.concat([data, data[:40] + " c"]), {"on": ["q", "a"]}
    elif shape != "two columns":
        turns = [[{"role": "user", "text": q}, {"role": "bot", "text": a}] for q, a in data.to_numpy()]
        data = pd.DataFrame({"turns": turns if shape == "nested" else map(str, turns)})
    step = splitlock.audit(splitlock.create(data, "holdout", test=0.3), **options)["similar"].next_step
    advised = re.findall(r"""group.similar[= ]['"]?([\w.\[\]]+)""", step)
    for columns in (advised, list(data.columns)):
        drawn = splitlock.create(data, "holdout", test=0.3, group_similar=columns)
        assert splitlock.audit(drawn, **options)["similar"].code == "none_similar"


def test_a_printed_report_shows_the_closest_pairs(parts):
    assert "The closest pairs:" in repr(splitlock.audit(FILES))
