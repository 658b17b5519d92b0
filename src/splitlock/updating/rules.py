"""Today's splits, in the way that their strategy has declared."""

from dataclasses import replace

import numpy as np

from splitlock.drawing.carving import Parent
from splitlock.drawing.recipe import DrawResult, draw, recipe_of
from splitlock.errors import OptionError
from splitlock.locking.record import LockedDataset
from splitlock.phrases import counted, flag
from splitlock.rows import REST, Draw, Indices, Rest, expand, in_part_order
from splitlock.strategies.declaration import EmptyPartError, NewRows
from splitlock.updating.named_groups import splits_by_name
from splitlock.updating.placing import Placer, draw_like
from splitlock.updating.refusal import REDRAW, RefusedError, no_sound_update
from splitlock.updating.ties import NEW, OUT

BY_RULE = (NewRows.DRAWN_AGAIN, NewRows.MORE_SPLITS)


def _drawn_again(placer: Placer, locked: LockedDataset, outer: Indices | None) -> DrawResult:
    """The data itself says where each row goes. That no locked row moves is checked afterwards."""
    recipe, found, origin = recipe_of(placer.stored), locked.scan, placer.stored.document.origin
    if placer.new_to not in (None, *([origin.part, *origin.inherited] if recipe.parent else [])):
        raise OptionError(f"{flag('new_to')} cannot be honoured: under this strategy, the data says where a row goes.")
    if (parent := recipe.parent) and outer is not None:
        parts = {
            part: np.concatenate([placer.carried(placer.stored.splits, 0, part), placer.claimed[part]])
            for part in parent.inherited
        }
        recipe = replace(recipe, parent=Parent(parent.part, np.flatnonzero(outer == 0), parts))
    elif recipe.sources and not locked.parts:
        raise OptionError(f"The parts were separate files. Give one {flag('data', 'PART=FILE')} for each.")
    sources = list(zip(locked.parts, found.rows_by_location, strict=False))
    return draw(
        replace(recipe, roles=locked.roles, sources=sources, is_locked=~placer.is_new, anchor=origin.anchor), found
    )


def _carried_over(placer: Placer) -> list[Draw]:
    """The locked splits at today's positions, where a row may be in a part several times."""
    splits = placer.stored.splits
    return [
        draw_like(
            entry,
            {part: REST if splits.form(at, part) is None else placer.carried(splits, at, part) for part in entry.sizes},
        )
        for at, entry in enumerate(placer.stored.document.splits)
    ]


def _by_series(placer: Placer, locked: LockedDataset, outer: Indices | None) -> list[Draw]:
    """The new draw, mended so that locked rows stay and the new rows of their series fall in around them."""
    assert placer.strategy.series_sides is not None
    try:
        drawn = _drawn_again(placer, locked, outer)
    except EmptyPartError as error:
        message = (
            "To place the new rows, each series is cut again, counting back from its last row. With today's last "
            f"rows that leaves a part empty. {error.problem}"
        )
        raise RefusedError("no_sound_update", message, f"Update again when more rows have come. Or: {REDRAW}") from None
    document, total = placer.stored.document, len(placer.is_new)
    pool = np.arange(total) if drawn.sampled.pool is None else drawn.sampled.pool
    for position, (entry, split) in enumerate(zip(document.splits, drawn.draws, strict=True)):
        parts = in_part_order(entry.sizes)
        own = [part for part in parts if part not in document.origin.inherited]
        sides = placer.carried_sides(placer.stored.splits.sides(position, parts))
        sides[sides == len(parts)] = OUT
        placer.ties.follow(sides, entry.name, len(parts))
        was, now = np.where(sides == NEW, -1, len(own)), np.full(total, len(own))
        for side, part in enumerate(own):
            was[sides == parts.index(part)] = side
            rows = split.parts[part]
            assert not isinstance(rows, Rest)
            now[expand(rows)] = side
        placed = placer.strategy.series_sides(placer.params, drawn.sampled.sample, own, was[pool], now[pool])
        if moved := int(np.count_nonzero((was[pool] >= 0) & (was[pool] != placed))):
            message = (
                f"The windows of this backtest are counted back from each series' last row, so today's data would "
                f"move {counted(moved, 'locked row')} of {entry.name} to another side."
            )
            raise RefusedError("rows_would_move", message, f"Keep the locked data for this backtest. Or: {REDRAW}")
        split.parts |= {part: pool[placed == side] for side, part in enumerate(own)}
    return drawn.draws


def _keeping_ties(placer: Placer, draws: list[Draw]) -> list[Draw]:
    """Refuse draws in which a new or edited row is on another side than its copies or its group are, or once were."""
    for split in draws if len(placer.ties.new) or any(len(tie.arrivals) for tie in placer.ties.ties) else ():
        sides, parts = np.full(len(placer.is_new), OUT), in_part_order(split.parts)
        for part in sorted(parts, key=lambda part: not isinstance(split.parts[part], Rest)):
            rows = split.parts[part]
            sides[placer.in_play if isinstance(rows, Rest) else expand(rows)] = parts.index(part)
        placer.ties.follow(sides, split.name, len(parts))
        if placer.doubt and (sides[placer.is_new] == 0).any():
            raise placer.doubt
    return draws


def updated_draws(
    placer: Placer, locked: LockedDataset, outer: Indices | None, removed: int
) -> tuple[list[Draw], dict[str, str]]:
    """The splits, and what the strategy wants kept for the next update. `outer` is each row's side in the parent."""
    document, way = placer.stored.document, placer.way
    new, is_resampled = int(np.count_nonzero(placer.is_new)), document.strategy.resampled or way is NewRows.NO_CHANGE
    if way in BY_RULE:
        result = _drawn_again(placer, locked, outer)
        return result.draws, result.anchor
    if way is NewRows.BY_NAME:
        return splits_by_name(placer, locked), {}
    if way is NewRows.BY_SERIES:
        draws = _by_series(placer, locked, outer) if new else _carried_over(placer)
        return _keeping_ties(placer, draws), {}
    if is_resampled and (new or removed):
        raise no_sound_update(placer.stored, "its sizes are exact, and hold only for the rows that it was drawn from")
    if new and way is NewRows.REFUSED:
        raise no_sound_update(placer.stored, f"it has no place for {counted(new, 'new row')}")
    are_unrelated = len(document.splits) > 1 and not document.strategy.cover and not placer.params.sizes()
    if new and placer.new_to is None and (way is NewRows.WHERE_TOLD or are_unrelated):
        why = "Nothing says how these splits relate" if are_unrelated else "Its groups were not a column"
        raise RefusedError(
            "no_sound_update",
            f"{why}, so new rows cannot be shared out.",
            f"Say where they go with {flag('new_to', 'PART')}.",
        )
    if document.strategy.cover:
        return placer.cross_validation(document.strategy.cover), {}
    if is_resampled or way is NewRows.REFUSED:
        return _keeping_ties(placer, _carried_over(placer)), {}
    return [placer.split(position) for position in range(len(document.splits))], {}
