"""The check that no row, and no text, has an exact copy in another part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from splitlock.auditing.crossings import advice, clusters_of_lowest, crossing_splits, unmet_warnings, which_splits
from splitlock.auditing.observing import changes_of
from splitlock.auditing.scanning import Scanned
from splitlock.auditing.stock_phrases import shared_stock_phrases, stock_warning
from splitlock.dataset.fingerprint.row_hashing import column_factor
from splitlock.drawing.links import Links
from splitlock.identity.copies import copy_sets, tell_rows_apart
from splitlock.identity.hashes import hashes_of
from splitlock.limits import MAX_PARTS
from splitlock.manifest.crossing import Clusters
from splitlock.phrases import counted, flag, listed, names, quoted
from splitlock.report import Check, passed
from splitlock.rows import NO_ROWS, Hashes, Indices, repeated
from splitlock.similarity.row_matches import rows_joined_by
from splitlock.similarity.text_fields import TextField
from splitlock.similarity.text_leaves import lies_in

_Findings = dict[str, tuple[list[dict[str, Any]], int]]
"""For "exact" and "folded" copies: the first splits in which they cross, and how many such splits there are."""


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
    manner: str = ""
    """How whole rows were compared, if not as a draw compares them."""

    @cached_property
    def widest(self) -> Indices | None:
        """The sets that hold every copy, whether exact or folded."""
        return self.exact if self.folded is None else self.folded

    def clusters(self, sets: Indices, count: int) -> Clusters:
        return Clusters(sets) if self.rows is None else clusters_of_lowest(rows_joined_by(sets, self.rows, count))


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
    is_uneven = bool(scanned.unshared & scanned.scan.columns.keys())
    is_bare = is_uneven or set(columns) <= set(roles.stratify)
    if not columns or (is_bare and not is_telling) or (len(columns) == 1 and columns[0] in [f.name for f in fields]):
        return
    aside = [*identity.key_columns, *counters]
    said = f"whole rows, in {names(columns) if len(columns) <= 3 else counted(len(columns), 'column')}"
    said += " that all parts have" if is_uneven else ""
    said += f" (not {names(aside)})" if aside else ""
    folding = changes_of(found.observed, "folding")
    folded = _folded_sets(hashes_of(found, columns), folding)
    yield View("row", columns, said, links.equals, folded, remedy, is_by_chance=not is_telling)

    ids = [name for name in columns if name in scanned.planner.ids or name in scanned.part_marks]
    rest = [name for name in columns if name not in ids]
    has_text = any(field.name in rest for field in fields)
    marked, sets = replace(found, hashes=found.hashes.replaced(scanned.part_marks)), links.equals
    if ids and not has_text and tell_rows_apart(marked, [name for name in rest if name not in roles.stratify]):
        manner, remedy = f"apart from {names(ids)}", [*(flag("ignore", name) for name in ids), *remedy]
        found, columns, sets = marked, rest, copy_sets(hashes_of(marked, rest))
        yield View("row", columns, f"rows {manner}", sets, None, remedy, manner=manner)
    if (rounding := changes_of(found.observed, "rounding")) is not None:
        rounded = copy_sets(hashes_of(found, columns) + rounding)
        if rounded is not None and _only_joins_parts(rounded, sets, scanned):
            manner = "with numbers rounded to 7 digits"
            yield View("row", columns, f"rows {manner}", rounded, None, [], manner=manner)


def _only_joins_parts(rounded: Indices, exact: Indices | None, scanned: Scanned) -> bool:
    """Whether rounding makes new copies, and none within a part. Those would show that it joins rows by chance."""
    rows = np.flatnonzero(rounded >= 0)
    own = -1 - rows if exact is None else np.where(exact[rows] < 0, -1 - rows, exact[rows])
    sides = scanned.splits.sides(0, list(scanned.splits.splits[0].sizes))[rows]
    before, after = (len(np.unique(sets * np.int64(MAX_PARTS + 1) + sides)) for sets in (own, rounded[rows]))
    return before == after and len(np.unique(own)) > len(np.unique(rounded[rows]))


def _text_view(scanned: Scanned, fields: Sequence[TextField]) -> View:
    columns = list(dict.fromkeys(field.name for field in fields))
    rows, exact, folded = (
        np.concatenate([getattr(field, name) for field in fields]) for name in ("rows", "exact", "folded")
    )
    stock = sum(field.stock_phrases for field in fields)
    return View(
        "value" if scanned.given.on else "text",
        columns,
        f"the text in {names(columns)}" + (f" (not {counted(stock, 'stock phrase')})" if stock else ""),
        copy_sets(exact),
        None if np.array_equal(exact, folded) else copy_sets(folded),
        scanned.grouping_options(columns),
        rows,
    )


def _text_views(scanned: Scanned, fields: Sequence[TextField]) -> list[View]:
    """Each field by itself, or all as one where the parts keep their text in different fields."""
    by_name: dict[str, list[TextField]] = {}
    for field in fields:
        by_name.setdefault(field.name, []).append(field)
    if len(by_name) > 1 and any(scanned.unmet_parts([field.rows]) for field in fields):
        return [_text_view(scanned, fields)]
    pools = list(by_name.values())
    prose = [pool for pool in pools if any(field.is_prose for field in pool)]
    hashes = [np.unique(np.concatenate([field.folded for field in pool])) for pool in prose if len(prose) > 1]
    if hashes and len(repeated(np.concatenate(hashes))):
        # Some text is in two fields, as when a pair of questions is turned around.
        pools.append([field for pool in prose for field in pool])
    return [_text_view(scanned, pool) for pool in pools]


def _views(scanned: Scanned, fields: Sequence[TextField]) -> list[View]:
    found, on = scanned.scan, list(scanned.given.on)
    if not on or set(on) <= {name for file in scanned.roles.identity.files[:1] for name in (file.path, file.content)}:
        return [*_row_views(scanned, fields), *_text_views(scanned, fields)]
    if scanned.unshared & set(on) or (len(on) == 1 and fields):
        return _text_views(scanned, fields)
    hashes = sum((found.hashes[name] * column_factor(name) for name in on), np.zeros(found.rows, np.uint64))
    folded = _folded_sets(hashes, changes_of(found.observed, "folding"))
    return [View("value", on, f"the values of {names(on)}", copy_sets(hashes), folded, [flag("group", "+".join(on))])]


def views_of(scanned: Scanned, fields: Sequence[TextField]) -> list[View]:
    # A text that only one part has is compared with nothing.
    rows = np.concatenate([NO_ROWS, *(field.rows for field in fields)])
    return _views(scanned, fields if len(rows) and scanned.is_any_met([rows]) else [])


def _findings(view: View, scanned: Scanned) -> _Findings:
    found: _Findings = {}
    for how, sets in (("exact", view.exact), ("folded", view.folded)):
        if sets is not None and (clusters := view.clusters(sets, scanned.scan.rows)).count:
            crossings, total = crossing_splits(clusters, scanned.splits)
            for crossing in crossings:
                crossing["places"] = scanned.places.of_examples(crossing["examples"])
            if crossings and (crossings, total) != found.get("exact"):
                found[how] = crossings, total
    return found


def _warning(view: View, found: _Findings, scanned: Scanned) -> str:
    (first, *_), total = found.get("folded") or found["exact"]
    exact = found["exact"][0][0] if "exact" in found else None
    exactly = exact["count"] if exact and exact["split"] == first["split"] else 0
    how = "" if exactly == first["count"] else f", with case and spaces folded ({exactly:,} exactly)"
    on = f" in {names(view.columns)}" if view.noun in ("text", "value") else ""
    on = f", {view.manner}," if view.manner else on
    rows = ", ".join(f"{count:,} in {part}" for part, count in first["rows"].items() if count)
    chance = " The columns hold so few values that rows can be equal by chance." if view.is_by_chance else ""
    return (
        f"{counted(first['count'], 'distinct row' if view.noun == 'row' else view.noun)}{on} shared between "
        f"parts{which_splits(first, total, scanned.splits)}{how}. Rows: {rows}. "
        f"For example: {listed(map(' = '.join, first['places']), first['count'], 3)}.{chance}"
    )


def _unlike_warnings(views: Sequence[View], scanned: Scanned) -> list[str]:
    """The columns that the parts store in forms that are never equal. Nested text is still compared with plain text."""
    texts = [name for view in views if view.rows is not None for name in view.columns]
    return [
        f"{quoted(name)} holds {' and '.join(f'{form} in {part}' for form, part in forms.items())}, which cannot be "
        "compared. Store it in one way."
        for name, forms in scanned.unlike.items()
        if name in (scanned.given.on or [name]) and name not in scanned.given.ignore
        if "bytes" in forms or not any(lies_in(text, [name]) for text in texts)
    ]


def check_duplicates(views: Sequence[View], fields: Sequence[TextField], scanned: Scanned) -> Check:
    doubts = _unlike_warnings(views, scanned)
    stock, stock_count = shared_stock_phrases(fields, scanned)
    doubts += [stock_warning(stock, stock_count, len(scanned.splits.splits) > 1)] if stock else []
    if not views:
        problem = "The parts share no column that tells rows apart, and no text, so nothing was compared."
        step = f"Give the columns the same names in every part, or name those to compare with {flag('on')}."
        return Check("duplicates", "not run", "nothing_to_compare", problem, step, doubts)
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
    details = {"compared": [view.columns for view in views], "findings": findings, "stock_phrases": stock}
    compared = f"Compared: {'; '.join(view.said for view in views)}."
    texts = [view.rows for view in views if view.rows is not None]
    doubts += unmet_warnings(scanned.unmet_parts(texts) if len(texts) == len(views) else [])
    if not warnings:
        verdict = "Stock phrases aside, no copy is in two parts." if stock else "No copy is in two parts."
        return passed("duplicates", "no_duplicates", f"{verdict} {compared}", doubts, **details)
    is_mendable = all(remedies.values()) or any(found["what"] == "text" for found in findings)
    step = advice([option for remedy in remedies.values() for option in remedy] if is_mendable else [])
    message = f"Some copies are in two parts. {compared}"
    return Check("duplicates", "passed", "duplicates_cross", message, step, [*warnings.values(), *doubts], details)
