"""Nested fields, wherever an option names a column."""

import json
from pathlib import Path

import pyarrow as pa
import pytest
from support import cli, content, lists, lock, replace_in, write

import splitlock
from splitlock import OptionError
from splitlock.dataset.fields import pick
from splitlock.dataset.readers import pieces
from splitlock.dataset.readers.objects import from_objects


def chat(number):
    call = {"name": "look_up", "arguments": {"q": number} if number % 2 else "{}"}
    messages = [
        {"role": "user", "content": f"question {number}" if number % 5 else [{"type": "text", "text": "é"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"function": call}]},
    ]
    meta = {"id": number, "user": f"u{number // 3}", "source": "web" if number % 4 else "app", "at": 1000 + number}
    return {"messages": messages, "meta": meta}


def chats(count=120):
    lines = [
        json.dumps(chat(row), ensure_ascii=row % 2, separators=(", ", ":" + " " * (row % 2))) for row in range(count)
    ]
    return write("chats.jsonl", "\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("way", "expected"),
    [
        (".a", [[{"b": [1, 2]}, {"b": [3]}], [], None, None]),
        (".a[0].b", [[1, 2], None, None, None]),
        (".a[-1].b[0]", [3, None, None, None]),
        (".a[5]", [None] * 4),
        (".a[].b[]", [[1, 2, 3], [], None, None]),
        (".x.y", [None, 7, None, None]),
    ],
)
@pytest.mark.parametrize("last", [None, "plain text"])
def test_a_way_that_leads_nowhere_gives_a_missing_value(way, expected, last):
    values = from_objects([{"a": [{"b": [9]}]}, {"a": [{"b": [1, 2]}, {"b": [3]}]}, {"a": [], "x.y": 7}, {}, last])
    assert pick(values[1:], way).to_pylist() == expected


@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        ("holdout", {"group": "meta.user", "stratify": "meta.source"}),
        ("kfold", {"group": "meta.user+meta.source"}),
        ("hash", {"key": "meta.id"}),
        ("time", {"time": "meta.at"}),
        ("predefined", {"column": "meta.source"}),
    ],
)
def test_a_field_draws_as_a_column_would_and_replays(strategy, options, monkeypatch):
    monkeypatch.setattr(pieces, "CHUNK_BYTES", 3000)
    flat = [{f"meta.{name}": value for name, value in chat(row)["meta"].items()} for row in range(120)]
    nested = lock(chats(), strategy, **options)
    part = "app" if strategy == "predefined" else "test"
    assert lists(nested, part) == lists(splitlock.create(flat, strategy, **options), part)
    assert nested.to_dict()["schema_version"] == 2
    assert splitlock.verify("m.json", replay=True).ok
    assert splitlock.audit("m.json")["replay"].status == "passed"


def test_a_chat_dataset_is_exported_as_its_own_lines_and_follows_new_ones():
    lines = chats().read_bytes().splitlines(keepends=True)
    manifest = lock("chats.jsonl", group="meta.user", stratify="meta.source")
    splitlock.export("m.json", "files", "out")
    for part in ("train", "test"):
        assert Path(f"out/{part}.jsonl").read_bytes() == b"".join(lines[row] for row in manifest[part])
    held = json.loads(lines[manifest["test"][0]])["meta"]["user"]
    write(
        "chats.jsonl", b"".join(lines) + json.dumps({**chat(500), "meta": {**chat(500)["meta"], "user": held}}).encode()
    )
    assert cli("update", "m.json").returncode == 0
    assert 120 in splitlock.load("m.json")["test"]


def test_a_real_column_wins_and_a_late_field_is_found():
    rows = [{"m": {"g": 0}, "m.g": row % 4} for row in range(8)]
    assert len(splitlock.create(rows, "leave-out", group="m.g").splits) == 4
    write("d.jsonl", "".join(f'{{"m": {{"n": {row}}}}}\n' for row in range(1500)) + '{"m": {"late": "x"}}')
    assert lists(splitlock.create("d.jsonl", "leave-out", group="M.Late"))[0] == [1500]


def test_the_items_of_a_list_are_labels_and_a_map_has_fields():
    tags = [["a", "b"][: 1 + row % 2] + ["c"] * (row % 5 == 0) for row in range(40)]
    rows = [{"n": row, "objects": [{"kind": tag} for tag in own]} for row, own in enumerate(tags)]
    plain = splitlock.create({"n": range(40), "y": tags}, "kfold", stratify="y")
    assert lists(splitlock.create(rows, "kfold", stratify="objects[].kind")) == lists(plain)
    maps = pa.table({"m": pa.array([[("g", row % 3)] for row in range(9)], pa.map_(pa.string(), pa.int8()))})
    assert lists(splitlock.create(maps, "leave-out", group="m.g"))[0] == [0, 3, 6]


def test_a_field_can_be_left_unlocked_or_drop_rows():
    manifest = lock(chats(), ignore=["meta.at", "messages[].role"], drop_missing="messages[0].content[0].text")
    assert manifest.dropped.tolist() == [row for row in range(120) if row % 5]
    replace_in("chats.jsonl", "1007", "9")
    replace_in("chats.jsonl", '"assistant"', '"model"')
    assert splitlock.verify("m.json", replay=True).ok
    replace_in("chats.jsonl", '"web"', '"app"')
    assert not splitlock.verify("m.json").ok


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"group": "meta.usr"}, "Did you mean 'meta.user'"),
        ({"group": "meta.user", "ignore": "meta"}, "Take 'meta' out of `ignore=`"),
        ({"ignore": "messages[0].role"}, r"Pass 'messages\[\].role'"),
    ],
)
def test_a_field_that_cannot_serve_is_an_error(options, said):
    with pytest.raises(OptionError, match=said):
        content(chats(), **options)


def test_nested_values_that_share_no_type_are_read_as_json():
    contents = ["plain", [{"type": "text", "text": "é"}], None, {"n": 1}]
    write("d.jsonl", "".join(json.dumps({"n": row, "content": one}) + "\n" for row, one in enumerate([*contents, 5])))
    found = lock("d.jsonl", test=1, shuffle=False).read("train")["content"].to_pylist()
    assert found == ["plain", '[{"type": "text", "text": "é"}]', None, '{"n": 1}']
