"""Reports, summaries and diffs as lines of text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from splitlock.cli.terminal import say, say_table
from splitlock.manifest.stored import StoredManifest
from splitlock.manifest.summary import USUAL_SETTINGS, as_flags, recipe_line
from splitlock.phrases import counted, listed, names, printable
from splitlock.report import Report
from splitlock.rows import in_part_order

if TYPE_CHECKING:
    from splitlock.diffing.diff import Diff
    from splitlock.drawing.recipe import DrawResult

SHOWN_SPLITS = 12
_SHOWN_CLASSES = 8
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


def say_sizes(stored: StoredManifest, asked: Mapping[str, int]) -> None:
    splits = stored.document.splits
    total = stored.document.dataset.rows - len(stored.splits.excluded)
    parts = in_part_order({part for split in splits for part in split.sizes})
    rows = [["split", *parts]]
    for split in splits[:SHOWN_SPLITS]:
        sizes = [split.sizes.get(part, 0) for part in parts]
        rows.append([split.name, *(f"{size:,} ({size / max(1, total):.1%})" for size in sizes)])
    if any(split.sizes.get(part) != size for split in splits for part, size in asked.items()):
        rows.append(
            ["asked", *(f"{asked[part]:,} ({asked[part] / total:.1%})" if part in asked else "" for part in parts)]
        )
    say_table(rows)
    if len(splits) > SHOWN_SPLITS:
        say(f"  and {counted(len(splits) - SHOWN_SPLITS, 'more split')}")
    if splits[0].inner:
        say(f"  each with {counted(len(splits[0].inner), 'inner fold')}")


def say_contents(stored: StoredManifest, drawn: DrawResult) -> None:
    """The classes of the first split, and each part's span of time."""
    from splitlock.drawing.shares import class_shares, time_bounds

    sampled, splits = drawn.sampled, stored.document.splits
    params = stored.document.strategy.params
    if sampled.sample.groups and not sampled.classes and params.get("shuffle") and params.get("size_by") == "rows":
        say("  Sizes count rows. scikit-learn's count groups: --size-by groups gives its split.")
    if sampled.classes:
        shares = class_shares(sampled, stored.splits, 0)
        present = int(np.count_nonzero(shares.overall))
        shown = np.sort(np.argsort(-shares.overall, kind="stable")[: min(present, _SHOWN_CLASSES)])
        rows = [["class" + (f" ({splits[0].name})" if len(splits) > 1 else ""), "all", *shares.parts]]
        for code in shown.tolist():
            cells = (f"{share:.1%}" for share in (shares.overall[code], *shares.shares[:, code]))
            rows.append([sampled.classes.name(code)[:40], *cells])
        say()
        say_table(rows)
        if present > len(shown):
            say(
                f"  and {counted(present - len(shown), 'more class')}; "
                f"all within {shares.deviation:.2f} points of their overall share"
            )
    if timeline := sampled.timeline:
        rows = [["split", "part", "from", "to"]]
        for position, split in enumerate(splits[:SHOWN_SPLITS]):
            for part, bounds in time_bounds(sampled, stored.splits, position).items():
                rows.append([split.name, part, *map(timeline.spell, bounds)])
        say()
        say_table(rows, left=4)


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


def _code(value: object) -> str:
    """Markdown that shows any text as it is."""
    text = printable(str(value)).replace("`", "'").replace("|", "\\|")
    return f"`{text}`"


def diff_lines(diff: Diff, markdown: bool) -> list[str]:
    show = _code if markdown else str
    title = f"{show(diff.old)} -> {show(diff.new)}"
    moved = sum(move.rows for move in diff.moves)
    if diff.is_new or diff.same:
        verdict = "The manifest is new." if diff.is_new else "No change."
    elif diff.compared_by is None:
        verdict = (
            "The data differs, so positions cannot be compared. That takes --key, --track-rows and both side files."
        )
    elif moved:
        verdict = f"{counted(moved, 'row')} changed sides, {diff.test_to_train:,} of them from test to train."
    elif diff.splits_removed:
        verdict = "Splits were replaced, so their rows cannot be compared."
    else:
        verdict = "No row changed sides."
    facts = []
    for name, values in diff.recipe.items():
        if any(value not in (None, USUAL_SETTINGS.get(name, False)) for value in values) or name == "seed":
            was, now = (", ".join(v) if isinstance(v, list) else "(none)" if v is None else v for v in values)
            facts.append(f"{show(name)}: {show(was)} -> {show(now)}")
    for name, value in diff.dataset.items():
        if name == "rows":
            facts.append(f"rows: {value[0]:,} -> {value[1]:,}")
        elif name == "resaved":
            facts.append("data: same content, different bytes")
        else:
            facts.append(
                f"{name.replace('_', ' ')}: {show(names(value, 10)) if isinstance(value, list) else f'{value:,}'}"
            )
    facts += [
        f"splits {word}: {show(names(found))}"
        for word, found in (("added", diff.splits_added), ("removed", diff.splits_removed))
        if found
    ]
    if diff.compared_by not in (None, "position"):
        facts.append(f"rows compared by: {diff.compared_by}")
    moves = [(show(m.split), m.source or "no part", m.target or "no part", f"{m.rows:,}") for m in diff.moves[:40]]
    more = [f"and {len(diff.moves) - 40:,} more"] if len(diff.moves) > 40 else []
    if not markdown:
        lines = [*facts, *(f"{name}: {old} -> {new}: {rows}" for name, old, new, rows in moves), *more]
        return [f"{title}: {verdict}", *(f"  {line}" for line in lines)]
    table = ["", "| Split | From | To | Rows |", "|---|---|---|--:|", *(f"| {' | '.join(row)} |" for row in moves), ""]
    return [f"### {title}", "", f"**{verdict}**", "", *(f"- {fact}" for fact in facts), *table * bool(moves), *more]
