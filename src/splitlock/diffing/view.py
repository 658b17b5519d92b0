"""A diff as lines of text or of Markdown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from splitlock.manifest.summary import USUAL_SETTINGS, changes_by_part
from splitlock.phrases import counted, names, printable

if TYPE_CHECKING:
    from splitlock.diffing.report import Diff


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
    elif diff.is_deleted:
        verdict = "The manifest is gone, so nothing keeps its rows on their sides."
    elif diff.compared_by is None:
        verdict = "The data differs and neither was updated from the other, so the rows cannot be compared."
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
    facts += map(show, changes_by_part(diff.parts))
    if forgotten := diff.parts.get("forgotten"):
        facts.append(f"{counted(forgotten, 'removed row')} forgotten: one that has returned counts as added")
    for name, value in diff.dataset.items():
        if name in ("rows_added", "rows_removed"):
            continue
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
