"""How each family of strategies takes new rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from splitlock.checks.replay import recipe_of
from splitlock.drawing.carving import Parent
from splitlock.drawing.recipe import draw
from splitlock.drawing.record import Locked
from splitlock.drawing.sampling import Sampled
from splitlock.errors import OptionError
from splitlock.phrases import counted
from splitlock.rows import Draw, Indices, in_part_order
from splitlock.updating.placing import NEW, Placer, no_sound_update
from splitlock.updating.refusal import RefusedError

RULED = ("hash", "predefined")


def _by_rule(placer: Placer, locked: Locked) -> list[Draw]:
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


def _by_time(placer: Placer, sampled: Sampled) -> Indices:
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
            "time_would_leak",
            f"Not all new rows belong in {placer.new_to} by their times.",
            "Leave out --new-to.",
        )
    return sides


def updated_draws(placer: Placer, locked: Locked, sampled: Sampled, removed: int) -> list[Draw]:
    document = placer.stored.document
    name, cover, count = document.strategy.name, document.strategy.cover, len(document.splits)
    new = int(np.count_nonzero(placer.is_new))
    if name in RULED:
        return _by_rule(placer, locked)
    if (name == "bootstrap" or document.strategy.resampled) and (new or removed):
        raise no_sound_update(placer.stored, "a draw from other rows is not a bootstrap of these")
    if new and document.strategy.params.get("unnamed_groups") and placer.new_to is None:
        raise no_sound_update(placer.stored, "its groups were an array, not a column, so new rows cannot follow them")
    if cover:
        return placer.cross_validation(cover, may_grow=name != "leave-out")
    if name == "time" and new:
        if document.splits[0].fold is not None:
            raise no_sound_update(placer.stored, f"{counted(new, 'new row')} would shift the windows of the backtest")
        return [placer.split(0, _by_time(placer, sampled))]
    if new and count > 1 and name != "holdout" and placer.new_to is None:
        raise RefusedError(
            "no_sound_update",
            "Nothing says how these splits relate, so new rows cannot be shared among them.",
            "Say where they go with --new-to PART.",
        )
    if name == "bootstrap" or document.strategy.resampled or name == "time":
        nowhere = np.full(len(placer.is_new), NEW)
        return [placer.split(position, nowhere) for position in range(count)]
    return [placer.split(position) for position in range(count)]
