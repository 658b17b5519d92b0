"""Reports and summaries as lines of text."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from splitlock.cli.terminal import say, say_table
from splitlock.manifest.summary import as_flags, recipe_line
from splitlock.phrases import counted, listed, names
from splitlock.report import Report
from splitlock.rows import in_part_order

_MARKS = {"train": ".", "val": "v", "test": "#"}


def say_report(report: Report, verdicts: tuple[str, str]) -> None:
    warnings = sum(len(check.warnings) for check in report.checks)
    verdict = verdicts[0] + (f", with {counted(warnings, 'warning')}" if warnings else "") if report.ok else verdicts[1]
    say(f"{report.manifest}: {verdict}")
    width = max(len(check.name) for check in report.checks) + 2
    for check in report.checks:
        say(f"{check.name:<{width}}{check.message}", f"  {check.status:<9}")
        for warning in check.warnings:
            say(" " * width + warning, "  warning  ")
        if check.next_step:
            say(" " * (width + 11) + f"Next: {check.next_step}")


def say_manifest(summary: Mapping[str, Any]) -> None:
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
    say_table([row for row in rows if row[1]], left=2)


def say_strips(names_: list[str], strips: list[dict[str, list[float]]]) -> None:
    """Each part gets its share of the marks, so that a random split looks as mixed as it is."""
    parts = in_part_order({part for strip in strips for part in strip})
    spare = iter("abcdefghijklmnopqrstuwxyz" * 11)
    marks = {part: _MARKS.get(part) or next(spare) for part in parts}
    rows = []
    for name, strip in zip(names_, strips, strict=False):
        shares = np.array(list(strip.values()))
        shares = np.vstack([shares, 1 - shares.sum(axis=0)])
        owed, line = np.zeros(len(shares)), ""
        for column in shares.T:
            owed += column
            chosen = int(np.where(column > 1e-3, owed, -np.inf).argmax())
            owed[chosen] -= 1
            line += [*(marks[part] for part in strip), " "][chosen]
        rows.append([name, f"|{line}|"])
    say_table(rows, left=2)
    say("  rows in file order: " + "  ".join(f"{mark} {part}" for part, mark in marks.items()))
