"""A manifest as lines of text: its recipe, its sizes and a diagram."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from splitlock.lines import Line, Printed, table_lines
from splitlock.manifest.stored import StoredManifest
from splitlock.manifest.summary import as_flags, recipe_line, strips, summarise
from splitlock.phrases import counted, listed, names
from splitlock.rows import in_part_order

SHOWN_SPLITS = 12
_LISTED_FOLDS = 200
_MARKS = {"train": ".", "val": "v", "test": "#"}


def size_lines(stored: StoredManifest, asked: Mapping[str, int]) -> Iterator[Line]:
    splits = stored.document.splits
    total = stored.document.dataset.rows - len(stored.splits.excluded)
    parts = in_part_order({part for split in splits for part in split.sizes})
    shown = splits[:SHOWN_SPLITS]
    # A bootstrap's train counts a row as often as it was drawn, and its test holds all the others.
    unused = [0 if stored.document.strategy.resampled else total - sum(split.sizes.values()) for split in shown]
    rows = [["split", *parts, *["(unused)"] * any(unused)]]
    for split, left in zip(shown, unused, strict=True):
        sizes = [*(split.sizes.get(part, 0) for part in parts), *[left] * any(unused)]
        rows.append([split.name, *(f"{size:,} ({size / max(1, total):.1%})" for size in sizes)])
    if any(split.sizes.get(part) != size for split in splits for part, size in asked.items()):
        rows.append(
            ["asked", *(f"{asked[part]:,} ({asked[part] / total:.1%})" if part in asked else "" for part in parts)]
        )
        rows[-1] += [""] * any(unused)
    yield from table_lines(rows)
    if len(splits) > SHOWN_SPLITS:
        yield Line(f"  and {counted(len(splits) - SHOWN_SPLITS, 'more split')}")
    if splits[0].inner:
        yield Line(f"  each with {counted(len(splits[0].inner), 'inner fold')}")


def _recipe_lines(summary: Mapping[str, Any]) -> Iterator[Line]:
    dataset, origin = summary["dataset"], summary["origin"]
    dropped = f" ({dataset['dropped']:,} dropped)" if dataset["dropped"] else ""
    where = listed(dataset["path"], len(dataset["path"]), 3) or "data in memory"
    carved = (
        f"its {origin['part']} was split, and {names(origin.get('inherited', []))} kept" if "part" in origin else ""
    )
    rows = [
        ["recipe", recipe_line(summary)],
        ["origin", origin["kind"] + (f" from {origin['parent']}" if "parent" in origin else "")],
        ["parent", carved],
        [
            "dataset",
            f"{where}: {counted(dataset['rows'], 'row')}{dropped}, {counted(len(dataset['columns']), 'column')}",
        ],
        ["read as", " ".join(as_flags(dataset["read"]))],
        ["digest", summary["digest"]],
    ]
    yield from table_lines([row for row in rows if row[1]], left=2)


def _strip_lines(names_: list[str], shown: list[dict[str, list[float]]]) -> Iterator[Line]:
    """Each part gets its share of the marks, so that a random split looks as mixed as it is."""
    parts = in_part_order({part for strip in shown for part in strip})
    spare = iter("abcdefghijklmnopqrstuwxyz" * 11)
    marks = {part: _MARKS.get(part) or next(spare) for part in parts}
    rows = []
    for name, strip in zip(names_, shown, strict=False):
        shares = np.array(list(strip.values()))
        shares = np.vstack([shares, 1 - shares.sum(axis=0)])
        owed, line = np.zeros(len(shares)), ""
        for column in shares.T:
            owed += column
            chosen = int(np.where(column > 1e-3, owed, -np.inf).argmax())
            owed[chosen] -= 1
            line += [*(marks[part] for part in strip), " "][chosen]
        rows.append([name, f"|{line}|"])
    yield from table_lines(rows, left=2)
    yield Line("  rows in file order: " + "  ".join(f"{mark} {part}" for part, mark in marks.items()))


@dataclass(repr=False)
class Summary(Printed):
    """What `show` says of a manifest. Print it, or call `to_dict`."""

    _stored: StoredManifest
    manifest: str
    groups: list[list[str]] = field(default_factory=list)
    """The groups that each leave-out fold holds. It is empty for other splits, and without the data."""

    def to_dict(self) -> dict[str, Any]:
        """The summary as `--json` prints it."""
        summary = summarise(self._stored)
        for split, held in zip(summary["splits"], self.groups, strict=False):
            split["groups"] = held
        return {"manifest": self.manifest, **summary}

    def lines(self) -> Iterator[Line]:
        summary = self.to_dict()
        shown = [split["name"] for split in summary["splits"][:_LISTED_FOLDS]]
        yield from (Line(self.manifest), *_recipe_lines(summary), Line(), *size_lines(self._stored, {}), Line())
        yield from _strip_lines(shown, strips(self._stored, 60, SHOWN_SPLITS))
        if self.groups:
            rows = [[name, names(held, 8)] for name, held in zip(shown, self.groups, strict=False)]
            yield from (Line(), *table_lines([["split", "holds out"], *rows], left=2))
            if len(self.groups) > len(rows):
                yield Line(f"  and {len(self.groups) - len(rows):,} more, which the JSON lists")
