"""New rows of a manifest that was carved with --from. Its parent says which of them belong to the inherited parts."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.drawing.sampling import named_ids
from splitlock.errors import OptionError
from splitlock.locking.record import LockedDataset
from splitlock.locking.roles import Roles
from splitlock.manifest.axes import PARENT, parent_sides
from splitlock.manifest.folders import manifests_beside
from splitlock.manifest.integrity import check_integrity
from splitlock.manifest.lineage import is_carved_from, sides_in_parent
from splitlock.manifest.stored import ManifestOrPath, StoredManifest, stored_of
from splitlock.phrases import command, counted, flag, names, typed
from splitlock.rows import Array, Indices, in_part_order, part_name
from splitlock.strategies.declaration import NewRows
from splitlock.strategies.registry import recorded_strategy
from splitlock.updating.placing import Placer
from splitlock.updating.refusal import RefusedError
from splitlock.updating.ties import NEW


def find_parent(
    stored: StoredManifest, named: "ManifestOrPath | None", others: Iterable[StoredManifest], found: Scan
) -> StoredManifest | None:
    """The parent as it is today. None if it is not at hand, or does not lock today's data."""
    if stored.document.origin.pool is None:
        if named:
            raise OptionError(f"{flag('parent')} is for a manifest that was carved with {flag('from')}. Leave it out.")
        return None
    for parent in (
        [stored_of(named)[0]]
        if named
        else (other for other in chain(others, manifests_beside(stored)) if is_carved_from(stored, other))
    ):
        check_integrity(parent, str(parent.path)).require()
        if parent.document.dataset.content.digest == found.digest:
            return parent
    if named:
        name = stored_of(named)[1]
        raise RefusedError(
            "parent_needed",
            f"{name} does not lock today's data.",
            f"Run {command('update', typed(name))} first.",
        )
    return None


def _parts_in_data(stored: StoredManifest, locked: LockedDataset) -> Iterator[Array | None]:
    """For each manifest that this one descends from, the part that the data itself names for each row, if it does."""
    for _, params in map(recorded_strategy, stored.document.origin.rules):
        if columns := Roles.of(params, locked.roles.identity, locked.scan.columns).part_columns:
            ids = named_ids(locked.scan, columns, None)
            yield np.array([part_name(name) for name in ids.names])[ids.codes.values]
        else:
            yield (
                np.repeat(locked.parts, locked.scan.rows_by_location)
                if params.takes_part_files and locked.parts
                else None
            )


def _follows_same_ties(stored: StoredManifest, locked: LockedDataset) -> bool:
    """Whether each parent would put a new row beside the same rows as this manifest does."""
    return all(
        set(locked.roles.groups) <= set(Roles.of(params, locked.roles.identity, locked.scan.columns).groups)
        and (rule.new_rows(params) is NewRows.BALANCED or (rule.needs_ids and bool(locked.roles.groups)))
        for rule, params in map(recorded_strategy, stored.document.origin.rules)
    )


def parent_axis(placer: Placer, locked: LockedDataset, parent: StoredManifest | None) -> Indices:
    """Each row's side in the parent: 0 for the part that was split, and from 1 the inherited parts."""
    stored, origin = placer.stored, placer.stored.document.origin
    parts = [origin.part or "train", *in_part_order(origin.inherited)]
    sides = placer.carried_sides(parent_sides(stored))
    if parent is not None:
        theirs = sides_in_parent(stored, parent)
        if differ := int(np.count_nonzero((sides >= 0) & (sides != theirs))):
            message = f"{counted(differ, 'row')} would be on another side here than in the parent."
            raise RefusedError("parent_differs", message, "Carve this manifest again from its parent.")
        return np.where(sides == NEW, theirs, sides)
    named = list(_parts_in_data(stored, locked))
    for found in (found for found in named if found is not None):
        for side, part in enumerate(parts[1:], 1):
            if strays := int(np.count_nonzero((sides >= 0) & (sides != side) & (found == part) & ~placer.is_new)):
                message = f"The data now has {counted(strays, 'locked row')} in {part} that had another side."
                raise RefusedError("rows_would_move", message, "Restore those rows, or name each file as PART=FILE.")
            sides[(sides == NEW) & (found == part)] = side
    if all(found is not None for found in named):
        sides[sides == NEW] = 0
    elif _follows_same_ties(stored, locked) or placer.new_to is not None:
        placer.ties.follow(sides, PARENT)
    if (undecided := int(np.count_nonzero(sides == NEW))) and placer.new_to is None:
        raise RefusedError(
            "parent_needed",
            f"Only the parent can say which of {counted(undecided, 'new row')} belong to {names(parts[1:])}, and "
            "no parent that locks today's data lies beside this manifest.",
            f"Update both, with {command('update', 'FOLDER')}. Or name the updated parent with {flag('parent')}, or "
            f"pass {flag('new_to', 'PART')}.",
        )
    sides[sides == NEW] = parts.index(placer.new_to) if placer.new_to in parts else 0
    return sides
