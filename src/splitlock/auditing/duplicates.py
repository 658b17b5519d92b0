"""The check that no row, and no text, has an exact copy in another part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from splitlock.auditing.crossings import advice, crossing_splits, which_splits
from splitlock.auditing.observing import folding_of
from splitlock.auditing.scanning import Scanned
from splitlock.dataset.fingerprint.row_hashing import column_factor
from splitlock.drawing.links import Links
from splitlock.identity.copies import copy_sets, tell_rows_apart
from splitlock.identity.hashes import hashes_of
from splitlock.manifest.crossing import Clusters
from splitlock.phrases import counted, flag, listed, names
from splitlock.report import Check, passed
from splitlock.rows import Hashes, Indices, in_part_order
from splitlock.similarity.row_matches import rows_joined_by
from splitlock.similarity.text_fields import TextField


@dataclass(frozen=True)
class View:
    """One way to compare rows. Its sets give each value's set of copies or -1, and are None if there is no copy."""

    noun: str
    columns: list[str]
    said: str
    """What was compared, in words."""
    exact: Indices | None
    folded: Indices | None
    remedy: list[str]
    """The options that would keep such copies together."""
    rows: Indices | None = None
    """The row of each value, unless each row has one."""
    is_by_chance: bool = False

    @cached_property
    def widest(self) -> Indices | None:
        return self.exact if self.folded is None else self.folded

    def clusters(self, sets: Indices, count: int) -> Clusters:
        if self.rows is None:
            return Clusters(sets)
        lowest = rows_joined_by(sets, self.rows, count)
        is_shared = np.bincount(lowest, minlength=count) > 1
        return Clusters(np.where(is_shared[lowest], (np.cumsum(is_shared) - 1)[lowest], -1))


def _folded_sets(hashes: Hashes, folding: Hashes | None) -> Indices | None:
    return None if folding is None else copy_sets(hashes + folding)


def _row_views(scanned: Scanned, fields: Sequence[TextField]) -> Iterator[View]:
    """Whole rows, judged as `create` and `update` judge them."""
    if (found := scanned.in_shared_columns()) is None:
        return
    roles, identity = scanned.roles, scanned.roles.identity
    links, remedy = Links(found, roles), [flag("group_duplicates", True)]
    columns, counters, is_telling = links.comparison.columns, links.comparison.counters, links.comparison.is_telling
    if identity.files:
        yield View("file", columns, "the bytes of each file", links.equals, None, remedy)
        return
    is_uneven = bool(scanned.lacking.keys() & scanned.scan.columns.keys())
    is_bare = is_uneven or set(columns) <= set(roles.stratify)
    if not columns or (is_bare and not is_telling) or (len(columns) == 1 and columns[0] in [f.name for f in fields]):
        return
    aside = [*identity.key_columns, *counters]
    said = f"whole rows, in {names(columns) if len(columns) <= 3 else counted(len(columns), 'column')}"
    said += " that all parts have" if is_uneven else ""
    said += f" (not {names(aside)})" if aside else ""
    folding = folding_of(found.observed)
    folded = _folded_sets(hashes_of(found, columns), folding)
    yield View("row", columns, said, links.equals, folded, remedy, is_by_chance=not is_telling)

    ids = [name for name in scanned.planner.ids if name in columns]
    rest = [name for name in columns if name not in ids]
    has_text = any(field.name in rest for field in fields)
    if ids and not has_text and tell_rows_apart(found, [name for name in rest if name not in roles.stratify]):
        said, remedy = f"rows apart from {names(ids)}", [*(flag("ignore", name) for name in ids), *remedy]
        yield View("row", rest, said, copy_sets(hashes_of(found, rest)), None, remedy)


def _text_views(scanned: Scanned, fields: Sequence[TextField]) -> Iterator[View]:
    """Each field by itself, or all as one where the parts keep their text in different fields."""
    parts = in_part_order(part for part, size in scanned.splits.splits[0].sizes.items() if size)
    sides = scanned.splits.sides(0, parts) if len(fields) > 1 else None
    by_name: dict[str, list[TextField]] = {}
    for field in fields:
        by_name.setdefault(field.name, []).append(field)
    is_uneven = sides is not None and any(
        not np.bincount(sides[field.rows], minlength=len(parts))[: len(parts)].all() for field in fields
    )
    for pooled in [fields] if is_uneven else by_name.values():
        columns = list(dict.fromkeys(field.name for field in pooled))
        rows, exact, folded = (
            np.concatenate([getattr(field, name) for field in pooled]) for name in ("rows", "exact", "folded")
        )
        stock = sum(field.stock_phrases for field in pooled)
        if sides is None or len(np.unique(sides[rows])) > 1:
            yield View(
                "value" if scanned.given.on else "text",
                columns,
                f"the text in {names(columns)}" + (f" (not {counted(stock, 'stock phrase')})" if stock else ""),
                copy_sets(exact),
                None if np.array_equal(exact, folded) else copy_sets(folded),
                [flag("group_similar", name) for name in columns],
                rows,
            )


def views_of(scanned: Scanned, fields: Sequence[TextField]) -> list[View]:
    found, on = scanned.scan, list(scanned.given.on)
    splits = scanned.splits
    if len(splits.splits) == 1 and len(fields) == 1:
        # A text that only one part has was compared with nothing.
        sides = splits.sides(0, list(splits.splits[0].sizes))[fields[0].rows]
        fields = fields if (sides != sides[0]).any() else []
    if not on or set(on) <= {name for file in scanned.roles.identity.files[:1] for name in (file.path, file.content)}:
        return [*_row_views(scanned, fields), *_text_views(scanned, fields)]
    if scanned.lacking.keys() & set(on) or (len(on) == 1 and fields):
        return list(_text_views(scanned, fields))
    hashes = sum((found.hashes[name] * column_factor(name) for name in on), np.zeros(found.rows, np.uint64))
    folded = _folded_sets(hashes, folding_of(found.observed))
    return [View("value", on, f"the values of {names(on)}", copy_sets(hashes), folded, [flag("group", "+".join(on))])]


def _findings(view: View, scanned: Scanned) -> dict[str, tuple[list[dict[str, Any]], int]]:
    found: dict[str, tuple[list[dict[str, Any]], int]] = {}
    for how, sets in (("exact", view.exact), ("folded", view.folded)):
        if sets is not None and (clusters := view.clusters(sets, scanned.scan.rows)).count:
            crossings, total = crossing_splits(clusters, scanned.splits)
            for crossing in crossings:
                crossing["places"] = scanned.places.of_examples(crossing["examples"])
            if crossings and (crossings, total) != found.get("exact"):
                found[how] = crossings, total
    return found


def _warning(view: View, found: dict[str, tuple[list[dict[str, Any]], int]], scanned: Scanned) -> str:
    (first, *_), total = found.get("folded") or found["exact"]
    exact = found["exact"][0][0] if "exact" in found else None
    exactly = exact["count"] if exact and exact["split"] == first["split"] else 0
    how = "" if exactly == first["count"] else f", with case and spaces folded ({exactly:,} exactly)"
    on = f" in {names(view.columns)}" if view.noun in ("text", "value") else ""
    on = f", {view.said.removeprefix('rows ')}," if view.said.startswith("rows apart") else on
    rows = ", ".join(f"{count:,} in {part}" for part, count in first["rows"].items() if count)
    chance = " The columns hold so few values that rows can be equal by chance." if view.is_by_chance else ""
    return (
        f"{counted(first['count'], 'distinct row' if view.noun == 'row' else view.noun)}{on} shared between "
        f"parts{which_splits(first, total, scanned.splits)}{how}. Rows: {rows}. "
        f"For example: {listed(map(' = '.join, first['places']), first['count'], 3)}.{chance}"
    )


def check_duplicates(views: Sequence[View], scanned: Scanned) -> Check:
    if not views:
        problem = "The parts share no column that tells rows apart, and no text, so nothing was compared."
        step = f"Give the columns the same names in every part, or name those to compare with {flag('on')}."
        return Check("duplicates", "not run", "nothing_to_compare", problem, step)
    warnings: dict[str, str] = {}
    findings: list[dict[str, Any]] = []
    remedies: dict[str, list[str]] = {}
    for view in views:
        if not (found := _findings(view, scanned)):
            continue
        for how, (crossings, _) in found.items():
            findings += [{"on": view.columns, "what": view.noun, "match": how, **one} for one in crossings]
        first = (found.get("folded") or found["exact"])[0][0]
        # Rows that are copies in two ways are told once. A text says more than a whole row.
        rows = repr((first["rows"], first["examples"]))
        if rows not in warnings or view.noun == "text":
            warnings[rows] = _warning(view, found, scanned)
            is_folded = view.rows is None and ("exact" not in found or found["exact"][0][0]["rows"] != first["rows"])
            # Whole rows that differ in case or spaces are no copies to a draw.
            remedies[rows] = [] if is_folded else view.remedy
    details = {"compared": [view.columns for view in views], "findings": findings}
    compared = f"Compared: {'; '.join(view.said for view in views)}."
    if not warnings:
        return passed("duplicates", "no_duplicates", f"No copy is in two parts. {compared}", (), **details)
    is_mendable = all(remedies.values()) or any(found["what"] == "text" for found in findings)
    step = advice([option for remedy in remedies.values() for option in remedy] if is_mendable else [])
    check = passed("duplicates", "duplicates_cross", f"Some copies are in two parts. {compared}", (), **details)
    return replace(check, next_step=step, warnings=list(warnings.values()))
