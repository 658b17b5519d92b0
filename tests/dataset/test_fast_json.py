"""Arrow's parser must give the cells that Python's gives, or stand back."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import content, lock, write

from splitlock import DataError
from splitlock.dataset.readers.fast_json import parse_with_arrow

LEAVES = st.sampled_from(
    [
        st.sampled_from(["", "a", "2024-03-01", "2024-03-01 10:00:00", "é\r\n\0", "7", "[{"]),
        st.sampled_from(["2024-03-01", "2024-03-01T10:00:00Z"]),
        st.sampled_from([0, -0.0, 1.5, 3, 1e-320, 0.1 + 0.2, 2**53 + 1, 2**64, float("nan")]),
        st.sampled_from([1, 2**53 + 1, -(2**63)]),
        st.booleans(),
        st.none(),
    ]
)


def nested(inner):
    """Strategies whose values share a type, as those that Arrow accepts do."""
    lists = inner.map(lambda item: st.lists(item | st.none(), max_size=3))
    members = st.dictionaries(st.sampled_from(["a", "b", "é", "c.d"]), inner, max_size=3)
    return lists | members.map(lambda own: st.fixed_dictionaries({}, optional=own) | st.none())


@given(st.recursive(LEAVES, nested, max_leaves=6).flatmap(lambda values: st.lists(values, min_size=1, max_size=5)))
@example([[None, None], [None]])
@example([[None, 1], [None, None, 2]])
@example([[None, {"a": None}], [{"a": [None, "x"]}]])
@example([None, [[], [None]], [[None, True]]])
@example([{"a": 2**53 + 1}, {"a": 0.5}])
@example([{}, {"a": ["2024-03-01"]}])
def test_lines_have_the_content_of_the_same_array(values):
    records = [{"n": row, "value": value} for row, value in enumerate([*values, None])]
    lines = write("d.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    assert content(lines) == content(write("d.json", json.dumps(records)))


def test_long_chats_are_parsed_by_arrow_and_dates_stay_text():
    turns = [{"role": "user", "content": "[[{ " * 300, "day": "2024-03-01"}] * 300
    records = [{"turns": turns[:1]}, {"turns": turns, "meta": {"since": "2020-01-01"}}]
    table = parse_with_arrow("\r\n".join(map(json.dumps, records)).encode())
    assert table.to_pylist() == [{"meta": None, **record} for record in records]


@pytest.mark.parametrize(
    "text",
    ['{"a":\n' * 100_000, '{"a":' + "[" * 100_000 + "]" * 100_000 + "}", '{"a":' + "[" * 40 + "]" * 40 + "}"],
    ids=["over many lines", "in one line", "just past the limit"],
)
def test_deep_nesting_is_an_error_and_no_crash(text):
    with pytest.raises(DataError, match=r"nest|valid JSON"):
        content(write("d.jsonl", '{"b": 1}\n' + text))


def test_shards_that_different_parsers_read_keep_their_nested_type():
    first = [{"turns": [{"text": "a", "score": 1}], "tags": []}] * 2
    second = [{"turns": [{"text": "b", "score": 0.5}], "tags": ["x"], "odd": odd} for odd in (1, "one")]
    for name, records in (("0", first), ("1", second)):
        write(f"d/{name}.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    found = lock("d", test=1, shuffle=False).read("train").select(["turns", "tags"]).to_pylist()
    assert found == [{"turns": one["turns"], "tags": one["tags"]} for one in [*first, second[0]]]
