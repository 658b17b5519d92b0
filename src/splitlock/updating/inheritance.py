"""New rows of a manifest that was carved with --from. The parent's rule says which of them belong to its parts."""

import numpy as np

from splitlock.drawing.sampling import named_ids
from splitlock.locking.record import LockedDataset
from splitlock.locking.roles import Roles, roles_of
from splitlock.manifest.models import Document
from splitlock.phrases import quoted
from splitlock.rows import Indices, Mask, part_name
from splitlock.strategies.declaration import NewRows
from splitlock.strategies.registry import recorded_strategy
from splitlock.updating.refusal import RefusedError


def inherited_rows(document: Document, locked: LockedDataset, is_new: Mask, new_to: str | None) -> dict[str, Indices]:
    """For each inherited part, the new rows that the data itself puts there."""
    found, own = locked.scan, roles_of(document)
    claimed: dict[str, Indices] = {}
    for rule, params in map(recorded_strategy, document.origin.rules if is_new.any() else ()):
        roles = Roles.of(params, own.identity, found.columns)
        if roles.part_columns:
            ids = named_ids(found, roles.part_columns, None)
            parts = np.array([part_name(name) for name in ids.names])[ids.codes.values]
        elif params.takes_part_files and locked.parts:
            parts = np.repeat(locked.parts, found.rows_by_location)
        else:
            keeps_together = set(roles.groups) <= set(own.groups) and own.group_duplicates >= roles.group_duplicates
            if new_to is None and not (rule.new_rows(params) is NewRows.BALANCED and keeps_together):
                raise RefusedError(
                    "no_sound_update",
                    f"The parent's {quoted(rule.name)} rule may put some new rows in its own parts.",
                    "Say where they go with --new-to PART, or update the parent and carve from it again.",
                )
            continue
        claimed = {part: np.flatnonzero(is_new & (parts == part)) for part in document.origin.inherited}
    return claimed
