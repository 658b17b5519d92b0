"""A pass must not hide what the comparison left out."""

import pandas as pd
import pytest
from support import lock

import splitlock
from splitlock.errors import OptionError

QUESTION = "What is the capital city of France?"


def asked(sentences, start, count, repeats, name="question"):
    questions = [QUESTION] * repeats + sentences[start + repeats : start + count]
    return pd.DataFrame({name: questions, "answer": sentences[300 + start : 300 + start + count]})


@pytest.mark.parametrize(("repeats", "name"), [(15, "question"), (1, "question"), (1, "prompt")])
def test_a_much_repeated_question_on_both_sides_is_named(sentences, repeats, name):
    parts = {"train": asked(sentences, 0, 200, 40), "test": asked(sentences, 200, 100, repeats, name)}
    report = splitlock.audit(parts)
    check = report["duplicates"]
    assert f"'{QUESTION}' in 'question' (rows: 40 in train, {repeats} in test)" in check.warnings[0]
    assert "No copy is in two parts" not in check.message
    assert "No exact copy" not in report.methods
    assert not splitlock.audit(parts, fail_on="duplicates").ok


def test_a_much_repeated_question_on_one_side_is_no_finding(sentences):
    report = splitlock.audit({"train": asked(sentences, 0, 200, 40), "test": asked(sentences, 200, 100, 0)})
    assert (report["duplicates"].code, report["duplicates"].warnings) == ("no_duplicates", [])


def test_folds_that_part_a_much_repeated_question_are_named(sentences):
    manifest = lock(asked(sentences, 0, 200, 40), "kfold")
    assert f"in fold-0: '{QUESTION}'" in splitlock.audit(manifest)["duplicates"].warnings[0]


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("of_bytes", ["train", "test"])
def test_bytes_against_text_is_not_a_pass(sentences, of_bytes, is_stored):
    parts = {"train": pd.DataFrame({"text": sentences[:200]}), "test": pd.DataFrame({"text": sentences[150:250]})}
    parts[of_bytes]["text"] = parts[of_bytes]["text"].map(str.encode)
    for part in parts if is_stored else ():
        parts[part].to_parquet(f"{part}.parquet")
        parts[part] = f"{part}.parquet"
    for options in ({}, {"on": "text"}):
        check = splitlock.audit(parts, **options)["duplicates"]
        assert check.status == "not run"
        assert f"bytes in {of_bytes}" in check.warnings[0]
    with pytest.raises(OptionError, match="Store it in one way"):
        splitlock.audit(parts, group="text")


def test_other_columns_are_still_compared_beside_bytes_against_text(sentences):
    data = pd.DataFrame({"text": sentences[:250], "x": [row * 1.37 % 11 for row in range(250)]})
    check = splitlock.audit({"train": data[:200], "test": data[150:].assign(text=data["text"].map(str.encode))})
    assert check["duplicates"].details["findings"][0]["rows"]["test"] == 50
    assert "cannot be compared" in check["duplicates"].warnings[-1]
