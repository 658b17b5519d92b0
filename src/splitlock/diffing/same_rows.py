"""Which rows of two manifests are the same rows, as far as that can be shown without the data."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from splitlock.identity.columns import Identity
from splitlock.identity.ledger import KEY, PATH, SAMPLE, VALUES
from splitlock.identity.ledger_files import side_ledger
from splitlock.identity.matching import match, pair, rekeyed_rows
from splitlock.manifest.axes import count_by_part, rows_by_part
from splitlock.manifest.lineage import serials
from splitlock.manifest.models import ColumnRecord
from splitlock.manifest.stored import StoredManifest
from splitlock.manifest.text import Json
from splitlock.rows import Indices, complement


@dataclass(frozen=True)
class SameRows:
    how: str
    old: Indices
    new: Indices
    """`old[i]` and `new[i]` are one row."""
    edits: Json = field(default_factory=dict)
    """What is known of edits, in the keys of a manifest's update."""

    @cached_property
    def is_by_position(self) -> bool:
        return (
            np.array_equal(self.old, self.new)
            and np.array_equal(self.old, np.arange(len(self.old)))
            and self.how != "tracked rows"
        )

    def changes(self, before: StoredManifest, after: StoredManifest) -> Json:
        found = dict(self.edits)
        for kind, stored, rows in (("added", after, self.new), ("removed", before, self.old)):
            if len(rows) < stored.splits.rows:
                found[kind] = count_by_part(rows_by_part(stored.splits), complement(stored.splits.rows, [rows]))
        return {name: value for name, value in found.items() if value}


def _paired(how: str, sources: Indices, edits: Json) -> SameRows:
    kept = np.flatnonzero(sources >= 0)
    return SameRows(how, sources[kept], kept, edits)


def _by_serials(old: StoredManifest, new: StoredManifest) -> SameRows | None:
    """Where one is an ancestor of the other, however many updates lie between."""
    for first, last in ((old, new), (new, old)):
        parents = [update.parent for update in last.document.origin.updates]
        if first.document.digest in parents:
            steps = last.document.origin.updates[parents.index(first.document.digest) :]
            editing = [step for step in steps if step.edited]
            edits = {
                "edited": dict(sum((Counter(step.edited) for step in editing), Counter[str]())),
                "at_most": len(editing) > 1 or any(step.at_most for step in editing),
                "columns": list(dict.fromkeys(name for step in editing for name in step.columns)),
                "forgotten": sum(step.forgotten for step in steps),
            }
            return _paired("update", pair(serials(old).view(np.uint64), serials(new).view(np.uint64)), edits)
    return None


def _by_ledgers(old: StoredManifest, new: StoredManifest) -> SameRows | None:
    one, other = old.document.dataset, new.document.dataset
    before, after = side_ledger(old), side_ledger(new)
    if not before or not after or one.key != other.key:
        return None
    has_ids = before.ids is not None and after.ids is not None
    names = {VALUES, *(before.marks.keys() & after.marks.keys() & {KEY, PATH, SAMPLE})}
    matching = match({name: before.marks[name] for name in names}, {name: after.marks[name] for name in names})
    kept = np.flatnonzero(matching.sources >= 0)
    edited = kept[before.values[matching.sources[kept]] != after.values[kept]]
    # Rows that vanished and rows that appeared may be the same ones. So may keys be numbered anew.
    if len(edited) == len(kept) or (not has_ids and len(matching.removed) and len(matching.added)):
        return None
    if len(rekeyed_rows(matching, before.values, after.values)):
        return None
    counts = count_by_part(rows_by_part(old.splits), matching.sources[edited]) if len(edited) else {}
    return _paired("tracked rows", matching.sources, {"edited": counts})


def _counts_rows(column: ColumnRecord, rows: int) -> bool:
    """Whether a column is 0, 1, 2, ... or 1, 2, 3, ..., by its recorded sums."""
    from splitlock.dataset.canonical.numbers import float_cells
    from splitlock.dataset.fingerprint.row_hashing import Order, cell_hashes

    hashes = cell_hashes(float_cells(np.arange(rows + 1), np.ones(rows + 1, bool)))
    return column.order in (Order.of(hashes[:-1]).hex(), Order.of(hashes[1:]).hex())


def _in_place(old: StoredManifest, new: StoredManifest) -> SameRows | None:
    """Rows at the same positions, if the columns that did not change prove it."""
    one, other, origin = old.document.dataset, new.document.dataset, new.document.origin
    before, after = ({column.name: column for column in record.content.columns} for record in (one, other))
    rows = np.arange(min(one.rows, other.rows))
    changed = [name for name in before if name in after and before[name].digest != after[name].digest]
    edits: Json = {}
    if changed and one.rows == other.rows:
        edits = {"edited": count_by_part(rows_by_part(old.splits), rows), "at_most": True, "columns": changed}
    if origin.kind == "updated" and origin.parent == old.document.digest and origin.aligned:
        return SameRows("update", rows, rows, edits)
    if one.content.digest == other.content.digest:
        return SameRows("position", rows, rows)
    same = [name for name in before if name in after and name not in changed]
    if one.rows != other.rows or not (telling := [name for name in same if not _counts_rows(before[name], one.rows)]):
        return None
    if len(same) in (len(before), len(after)):
        return SameRows("position", rows, rows)
    # A key may have been numbered anew, so another column must hold too, and none may hold its values in another order.
    is_reordered = any(
        before[name].order[:8] == after[name].order[:8] and before[name].order != after[name].order for name in changed
    )
    key = set(Identity.of_record(one).key_columns)
    has_key = bool(key) and key <= set(same) and bool(key & set(telling)) and bool(set(telling) - key)
    return SameRows("key", rows, rows, edits) if has_key and not is_reordered else None


def same_rows(old: StoredManifest, new: StoredManifest) -> SameRows | None:
    is_same_data = old.document.dataset.content.digest == new.document.dataset.content.digest
    ways = (_by_serials, _in_place) if is_same_data else (_by_serials, _by_ledgers, _in_place)
    return next(filter(None, (way(old, new) for way in ways)), None)
