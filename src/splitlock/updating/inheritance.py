"""New rows of a manifest that was carved with --from. The parent's rule says which of them belong to its parts."""

import numpy as np

from splitlock.drawing.record import Locked
from splitlock.drawing.sampling import named_ids
from splitlock.manifest.models import Document
from splitlock.phrases import quoted
from splitlock.rows import Indices, Mask, part_name
from splitlock.updating.refusal import RefusedError


def _listed(value: object) -> set[str]:
    return set(map(str, value)) if isinstance(value, list) else set()


def inherited_rows(document: Document, locked: Locked, is_new: Mask, new_to: str | None) -> dict[str, Indices]:
    """For each inherited part, the new rows that the data itself puts there."""
    found, own = locked.scan, document.strategy.params
    claimed: dict[str, Indices] = {}
    for rule in document.origin.rules if is_new.any() else ():
        column = rule.params.get("column")
        if rule.name == "predefined" and isinstance(column, str):
            ids = named_ids(found, (column,), None)
            parts = np.array([part_name(name) for name in ids.names])[ids.codes.values]
        elif rule.name == "predefined" and locked.parts:
            parts = np.repeat(locked.parts, found.rows_by_location)
        else:
            keeps_groups = _listed(rule.params.get("group")) <= _listed(own.get("group"))
            keeps_copies = own.get("group_duplicates") or not rule.params.get("group_duplicates")
            if new_to is None and not (rule.name in ("holdout", "import") and keeps_groups and keeps_copies):
                raise RefusedError(
                    "no_sound_update",
                    f"The parent's {quoted(rule.name)} rule may put some new rows in its own parts.",
                    "Say where they go with --new-to PART, or update the parent and carve from it again.",
                )
            continue
        claimed = {part: np.flatnonzero(is_new & (parts == part)) for part in document.origin.inherited}
    return claimed
