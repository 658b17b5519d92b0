"""How each family of strategies takes new rows."""

from dataclasses import replace

import numpy as np

from splitlock.drawing.carving import Parent
from splitlock.drawing.recipe import draw, recipe_of
from splitlock.drawing.sampling import PreparedSample
from splitlock.errors import OptionError
from splitlock.locking.record import LockedDataset
from splitlock.phrases import counted
from splitlock.rows import Draw, Indices, in_part_order
from splitlock.strategies.declaration import NewRows
from splitlock.updating.placing import NEW, Placer, no_sound_update
from splitlock.updating.refusal import RefusedError


def _by_rule(placer: Placer, locked: LockedDataset) -> list[Draw]:
    """The data itself says where each row goes. That no survivor moves is checked afterwards."""
    recipe, found = recipe_of(placer.stored), locked.scan
    if placer.new_to is not None and (recipe.parent is None or placer.new_to != recipe.parent.part):
        raise OptionError("--new-to cannot be honoured: with hash and predefined, the data says where a row goes.")
    if parent := recipe.parent:
        pool = placer.targets[parent.pool]
        parts = {part: placer.carried(placer.stored.splits, 0, part) for part in parent.inherited}
        sides = placer.starting_sides({parent.part: pool[pool >= 0], **parts})
        placer.follow_groups(sides)
        for side, (part, rows) in enumerate(parts.items(), 1):
            parts[part] = np.concatenate([rows, np.flatnonzero(placer.is_new & (sides == side))])
        recipe = replace(recipe, parent=Parent(parent.part, np.flatnonzero((sides == 0) | (sides == NEW)), parts))
    elif recipe.sources and not locked.parts:
        raise OptionError("The parts were separate files. Give one --data PART=FILE for each.")
    return draw(replace(recipe, sources=list(zip(locked.parts, found.rows_by_location, strict=False))), found).draws


def _by_time(placer: Placer, sampled: PreparedSample) -> Indices:
    """A new row joins the part whose span holds it; the last part has no end."""
    document = placer.stored.document
    params, times = document.strategy.params, sampled.sample.times
    order = in_part_order(document.splits[0].sizes)
    carried = [placer.carried(placer.stored.splits, 0, part) for part in order]
    sides = placer.starting_sides(dict(zip(order, carried, strict=True)))
    ticks = np.arange(len(sides))
    known = ticks.copy()
    if times is not None:
        ticks[placer.in_play] = times.ticks
        known[placer.in_play] = times.ticks if times.until is None else np.maximum(times.ticks, times.until)
    new = np.flatnonzero(sides == NEW)
    sides[new] = len(order)
    own = [side for side, part in enumerate(order) if len(carried[side]) and part not in document.origin.inherited]
    for side, following in zip(own, [*own[1:], None], strict=True):
        span = ticks[carried[side]]
        fits = (ticks[new] >= span.min()) | (side == own[0] and "window" not in params)
        if following is not None:
            fits &= known[new] < ticks[carried[following]].min()
            fits &= (ticks[new] <= span.max()) | ("gap" not in params)
        sides[new[fits]] = side
    if placer.new_to is not None and (placer.new_to not in order or (sides[new] != order.index(placer.new_to)).any()):
        raise RefusedError(
            "time_would_leak", f"Not all new rows belong in {placer.new_to} by their times.", "Leave out --new-to."
        )
    return sides


def updated_draws(
    placer: Placer, locked: LockedDataset, sampled: PreparedSample, way: NewRows, removed: int
) -> list[Draw]:
    document = placer.stored.document
    cover, count = document.strategy.cover, len(document.splits)
    new = int(np.count_nonzero(placer.is_new))
    if way is NewRows.DRAWN_AGAIN:
        return _by_rule(placer, locked)
    if (way is NewRows.NO_CHANGE or document.strategy.resampled) and (new or removed):
        raise no_sound_update(placer.stored, "a draw from other rows is not a bootstrap of these")
    if new and (way is NewRows.REFUSED or (way is NewRows.WHERE_TOLD and placer.new_to is None)):
        raise no_sound_update(placer.stored, f"it has no place for {counted(new, 'new row')}")
    if cover:
        return placer.cross_validation(cover, may_grow=way is NewRows.BALANCED)
    if not new and way is not NewRows.BALANCED:
        return [placer.split(position, np.full(len(placer.is_new), NEW)) for position in range(count)]
    if way is NewRows.BY_TIME:
        return [placer.split(0, _by_time(placer, sampled))]
    if count > 1 and not placer.sizes and placer.new_to is None:
        message = "Nothing says how these splits relate, so new rows cannot be shared among them."
        raise RefusedError("no_sound_update", message, "Say where they go with --new-to PART.")
    return [placer.split(position) for position in range(count)]
