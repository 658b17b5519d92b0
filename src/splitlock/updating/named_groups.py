"""New rows where some parts are made of named groups. Such a part takes the rows of its groups, and no others."""

import numpy as np

from splitlock.drawing.sampling import named_ids
from splitlock.errors import OptionError
from splitlock.locking.record import LockedDataset
from splitlock.phrases import flag, names, quoted
from splitlock.rows import Array, Draw, Indices, in_part_order
from splitlock.strategies.sizes import resolve
from splitlock.updating.placing import Placer, draw_like
from splitlock.updating.refusal import REDRAW, RefusedError
from splitlock.updating.ties import NEW, OUT


def _sides(placer: Placer, position: int, named: list[str], by_name: Array) -> Indices:
    entry, origin = placer.stored.document.splits[position], placer.stored.document.origin
    parts = in_part_order(entry.sizes)
    sides = placer.carried_sides(placer.stored.splits.sides(position, parts))
    for part, rows in placer.claimed.items():
        sides[rows] = parts.index(part) if part in parts else OUT
    # A row that is unused does not draw the new rows of its group after it.
    sides[sides == len(parts)] = OUT
    wanted = np.array([NEW, *map(parts.index, named)])[by_name]
    sides = np.where(sides == NEW, wanted, sides)
    placer.ties.follow(sides, entry.name, len(parts))

    others = [part for part in parts if part not in (*named, *origin.inherited)]
    free = list(map(parts.index, others))
    if placer.new_to in others:
        sides[sides == NEW] = parts.index(placer.new_to)
    elif placer.new_to not in (None, *origin.inherited):
        raise OptionError(
            f"{flag('new_to')} cannot be {quoted(placer.new_to)}: names decide the groups there. Choose from "
            f"{names(others)}."
        )

    def weights(total: int) -> list[int]:
        counts = resolve(sizes, total, "rows", []) if (sizes := placer.params.sizes()) else {"train": total}
        return [counts["train" if part == origin.part else part] for part in others]

    placer.fill(sides, free, weights)
    is_astray = np.where(
        np.isin(sides, free), wanted != NEW, np.isin(sides, list(map(parts.index, named))) & (sides != wanted)
    )
    for row in np.flatnonzero(is_astray)[:1]:
        message = f"Row {row} would be in {parts[sides[row]]}, and the name of its group says otherwise."
        raise RefusedError("group_would_cross", message, f"Mend or remove that row. Or: {REDRAW}")
    return sides


def splits_by_name(placer: Placer, locked: LockedDataset) -> list[Draw]:
    assert placer.strategy.named_sides is not None
    named, by_name = placer.strategy.named_sides(placer.params, named_ids(locked.scan, locked.roles.groups[0], None))
    draws, document = [], placer.stored.document
    for position, entry in enumerate(document.splits):
        sides, draw = _sides(placer, position, named, by_name), draw_like(entry, {})
        for side, part in enumerate(in_part_order(entry.sizes)):
            draw.parts[part] = rows = np.flatnonzero(sides == side)
            if part in document.origin.inherited:
                carried = placer.carried(placer.stored.splits, position, part)
                draw.parts[part] = np.concatenate([carried, rows[placer.is_new[rows]]])
        draws.append(draw)
    return draws
