"""The check that no row has a copy in another part."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from splitlock.auditing.crossings import crossing_splits, which_splits
from splitlock.identity.copies import copy_sets
from splitlock.manifest.crossing import Clusters
from splitlock.manifest.indices import SplitSet
from splitlock.phrases import counted, listed, names
from splitlock.report import Check, failed, passed
from splitlock.rows import Hashes


def _example(rows: dict[str, list[int]]) -> str:
    return " = ".join(f"{part} row {held[0]}" for part, held in rows.items())


def check_duplicates(
    views: Iterable[tuple[str, list[str], Hashes, Hashes]], splits: SplitSet, must_pass: bool
) -> Check:
    """Each view is what a copy is called, the columns compared, and their exact and folded hashes."""
    warnings: list[str] = []
    findings: list[dict[str, Any]] = []
    compared, said = [], None
    for noun, columns, exact, folded in views:
        compared.append(columns)
        counts = {}
        for how, hashes in (("exact", exact), ("folded", folded)):
            if how == "folded" and np.array_equal(exact, folded):
                break
            sets = copy_sets(hashes)
            found, total = ([], 0) if sets is None else crossing_splits(Clusters(sets), splits)
            if found:
                counts[how] = found[0], total
                findings += [{"on": columns, "what": noun, "match": how, **finding} for finding in found]
        if not counts:
            continue
        first, total = counts.get("folded") or counts["exact"]
        # Whole rows that are copies only by this text need not be told twice.
        if len(compared) == 2 and findings[0]["what"] == "row" and (first["rows"], first["examples"]) == said:
            warnings.pop(0)
        said = first["rows"], first["examples"]
        exactly = (
            counts["exact"][0]["count"] if "exact" in counts and counts["exact"][0]["split"] == first["split"] else 0
        )
        how = "" if exactly == first["count"] else f", with case and spaces folded ({exactly:,} exactly)"
        on = f" in {names(columns)}" if noun != "row" and noun != "file" else ""
        rows = ", ".join(f"{count:,} in {part}" for part, count in first["rows"].items() if count)
        warnings.append(
            f"{counted(first['count'], f'distinct {noun}' if noun == 'row' else noun)}{on} shared between "
            f"parts{which_splits(first, total, splits)}{how}. Rows: {rows}. "
            f"For example: {listed(map(_example, first['examples']), first['count'], 3)}."
        )
    details = {"compared": compared, "findings": findings}
    if not warnings:
        return passed("duplicates", "no_duplicates", "No row has a copy in another part.", (), **details)
    step = "Draw with --group-duplicates, or --group on that column, or remove the copies."
    if must_pass:
        return failed("duplicates", "duplicates_cross", " ".join(warnings), step, **details)
    return Check(
        "duplicates", "passed", "duplicates_cross", "Some rows have copies in other parts.", step, warnings, details
    )
