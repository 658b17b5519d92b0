"""Seeded data for the benchmarks: python generate.py SHAPE ROWS PATH."""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

BATCH = 500_000
WORDS = np.array(
    [
        "the",
        "of",
        "and",
        "a",
        "to",
        "in",
        "is",
        "you",
        "that",
        "it",
        "he",
        "was",
        "for",
        "on",
        "are",
        "as",
        "with",
        "his",
        "they",
        "at",
        "be",
        "this",
        "from",
    ]
)


def usual(rng, start, rows):
    """14 columns, about 132 bytes a row as CSV."""
    columns = {"id": np.arange(start, start + rows)}
    columns |= {f"x{place}": rng.normal(0, 100, rows).round(7) for place in range(8)}
    columns["count"] = rng.integers(0, 1000, rows)
    columns["user"] = rng.integers(0, 100_000, rows)
    columns["day"] = np.datetime64("2020-01-01") + rng.integers(0, 1500, rows)
    columns["city"] = np.char.add("city_", rng.integers(0, 500, rows).astype(str))
    columns["label"] = np.char.add("class_", rng.integers(0, 10, rows).astype(str))
    return columns


def wide(rng, start, rows):
    return {f"g{place}": rng.random(rows).round(4) for place in range(10_000)} | {"label": rng.integers(0, 3, rows)}


def wider(rng, start, rows):
    """20,000 columns, about 148 kB a row as CSV."""
    return {f"g{place}": rng.normal(0, 1, rows).round(4) for place in range(19_999)} | {
        "label": rng.integers(0, 3, rows)
    }


def chats(rng, rows):
    """About 1.2 kB a chat. Every fifth one calls a tool."""
    pool = [" ".join(rng.choice(WORDS, length)) for length in rng.integers(10, 110, 5000)]
    for row in range(rows):
        texts = (f"{row} {pool[pick]}" for pick in rng.integers(0, len(pool), 2 * rng.integers(1, 4)))
        messages = [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]
        if row % 5 == 0:
            call = {
                "type": "function",
                "function": {"name": "search", "arguments": {"query": pool[row % 5000], "top": 3}},
            }
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        meta = {
            "user": f"u{rng.integers(0, 1 + rows // 10)}",
            "source": f"source_{row % 7}",
            "day": f"2024-03-{1 + row % 28:02}",
        }
        yield json.dumps({"id": row, "messages": messages, "meta": meta}) + "\n"


def text(rng, start, rows):
    """About 5 kB of text a row, with commas, quotes and line ends in it."""
    pool = [" ".join(rng.choice(WORDS, 300)) for _ in range(1000)]
    picks = rng.integers(0, 1000, (rows, 4))
    texts = [f'No. {start + row}, "quoted"\n' + ". ".join(pool[at] for at in pick) for row, pick in enumerate(picks)]
    return {"text": texts, "label": rng.integers(0, 3, rows)}


def roles(rng, start, rows):
    """100,000 classes, a million groups, several labels a row, and unsorted times."""
    tags = rng.integers(0, 30, (rows, 2)).astype(str)
    return {
        "id": np.char.add("k", np.arange(start, start + rows).astype(str)),
        "class": rng.integers(0, 100_000, rows),
        "label": rng.integers(0, 10, rows),
        "group": rng.integers(0, 1_000_000, rows),
        "device": rng.integers(0, 20_000_000, rows),
        "tags": np.char.add(np.char.add(tags[:, 0], "|"), tags[:, 1]),
        "when": np.datetime64("2020-01-01T00:00:00") + rng.integers(0, 10**8, rows),
        "price": rng.lognormal(3, 1, rows),
    }


def write_table(shape, rows, path):
    rng, writer = np.random.default_rng(0), None
    step = {wide: 1000, wider: 1000, text: 10_000}.get(shape, BATCH)
    for start in range(0, rows, step):
        table = pa.table(shape(rng, start, min(step, rows - start)))
        if writer is None and path.suffix == ".parquet":
            writer = pyarrow.parquet.ParquetWriter(path, table.schema)
        elif writer is None:
            quoting = pyarrow.csv.WriteOptions(quoting_style="needed" if shape is text else "none")
            writer = pyarrow.csv.CSVWriter(path, table.schema, write_options=quoting)
        writer.write_table(table)
    writer.close()


def main(shape, rows, path):
    draft = path.with_name("draft-" + path.name)
    rng = np.random.default_rng(0)
    if shape == "files":
        for number in range(rows):
            folder = draft / f"class_{number % 100}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"P{number // 5}_{number}.png").write_bytes(rng.bytes(int(rng.integers(1000, 8000))))
    elif shape == "shards":
        draft.mkdir(exist_ok=True)
        for number in range(1000):
            pyarrow.parquet.write_table(
                pa.table(usual(rng, number * rows // 1000, rows // 1000)), draft / f"part-{number}.parquet"
            )
    elif shape == "chats":
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(chats(rng, rows))
    elif path.suffix == ".jsonl":
        pa.table(usual(rng, 0, rows)).to_pandas().astype({"day": str}).to_json(draft, orient="records", lines=True)
    else:
        write_table(globals()[shape], rows, draft)
    draft.rename(path)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
