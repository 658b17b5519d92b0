"""The updated manifest, and the proof that no row has changed sides."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np

from splitlock.auditing.time_order import check_time, untimed_parts
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.drawing.groups import groups_of
from splitlock.drawing.recipe import linked_sample, recipe_of
from splitlock.drawing.sampling import PreparedSample, ungrouped_sample
from splitlock.errors import OptionError
from splitlock.identity.ledger import Former
from splitlock.locking.record import LockedDataset, checked_dataset, lock_of, seal_splits
from splitlock.manifest.axes import axes, count_by_part, rows_by_part
from splitlock.manifest.indices import SplitSet
from splitlock.manifest.moves import moves
from splitlock.manifest.packing import PLAIN_UP_TO, pack_list, pack_splits
from splitlock.manifest.similar_rows import similar_record
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import command, counted, flag, quoted
from splitlock.rows import Indices, complement, in_part_order
from splitlock.strategies.declaration import NewRows, Strategy
from splitlock.updating.carved import find_parent, parent_axis
from splitlock.updating.change import Change
from splitlock.updating.placing import Placer
from splitlock.updating.refusal import REDRAW, RefusedError
from splitlock.updating.rules import BY_RULE, updated_draws
from splitlock.updating.ties import Ties


def _check_before(change: Change, is_beside: bool) -> None:
    """Refuse to drop locked rows, or to lose track of removed ones. `is_beside` says that there is a side file."""
    versions, identity = change.versions, change.versions.roles.identity
    dropped, sources = versions.to_lock.dropped, change.followed.sources
    if len(lost := dropped[(sources[dropped] >= 0) & (change.targets[sources[dropped]] >= 0)]):
        message = f"{counted(len(lost), 'locked row')} would now be dropped for missing values (first: row {lost[0]})."
        raise RefusedError("rows_would_move", message, "Restore the values, or delete those rows.")
    if versions.asked.forget_removed:
        return
    if versions.has_lost_former_rows:
        message = "The side file remembers removed rows, and is missing or cannot be opened with these files."
        raise RefusedError(
            "ledger_needed",
            message,
            f"Restore it from git. To go on without those rows, pass {flag('forget_removed', True)}.",
        )
    if len(change.removed) and not is_beside:
        raise RefusedError(
            "ledger_needed",
            f"{counted(len(change.removed), identity.noun)} removed. Removed rows must be remembered on every "
            "machine, or one that returns could change sides.",
            f"Pass {flag('track_rows', True)}, and commit the side file that it writes. For an erasure, "
            f"pass {flag('forget_removed', True)}.",
        )


def _doubt(change: Change) -> RefusedError | None:
    """Why a new row that nothing ties to a side may yet have had one."""
    versions = change.versions
    if versions.asked.no_edits:
        return None
    step = f"If none is returning, pass {flag('no_edits', True)}."
    if not versions.stored.document.strategy.cover:
        step += f" Or say where they go, with {flag('new_to', 'PART')}."
    if change.unrecognisable:
        message = "After this change the removed rows are not recognised, so a new row may be one of them, or a copy."
        return RefusedError("rows_may_return", message, step)
    if versions.has_lost_former_rows or any(update.forgotten for update in versions.stored.document.origin.updates):
        return RefusedError("rows_may_return", "Removed rows were forgotten, so a new row may be one of them.", step)
    if change.has_unknown_groups():
        message = (
            "Held-out rows are gone whose groups the side file does not hold, so a new row may be of such a group."
        )
        return RefusedError("rows_may_return", message, f"Pass the locked version as {flag('old', 'DATA')}. {step}")
    return None


def _check_no_moves(change: Change, updated: StoredManifest, former: Former, may_grow: bool) -> None:
    """Refuse a result in which a surviving or returning row has another side, or a part has lost all its rows."""
    stored = change.versions.stored
    before, after = ([name for name, *_ in splits.walk()] for splits in (stored.splits, updated.splits))
    if before != (after[: len(before)] if may_grow else after):
        raise RefusedError("no_sound_update", "The data now gives other splits.", REDRAW)
    back = change.new[change.followed.returned[change.new] >= 0]
    now = axes(updated)
    for (axis, was), (_, sides) in zip(axes(stored), now, strict=False):
        earlier = former.side(axis)[change.followed.returned[back]]
        returning = back[(earlier >= 0) & (earlier != sides[back])]
        if len(returning):
            message = (
                f"{counted(len(returning), 'removed row')} would return on another side (first: row {returning[0]})."
            )
            raise RefusedError("rows_would_move", message, f"Remove those rows again. Or: {REDRAW}")
        if not np.array_equal(was[change.survivors], sides[change.targets[change.survivors]]):
            found = moves(stored.splits, updated.splits, change.survivors, change.targets[change.survivors])
            where = "".join(
                f": {move.rows:,} from {move.source or 'no part'} to {move.target or 'no part'} in {quoted(move.split)}"
                for move in found[:1]
            )
            raise RefusedError(
                "rows_would_move", f"Locked rows would change sides{where}.", f"Restore those rows. Or: {REDRAW}"
            )
    for old, new in zip(stored.document.splits, updated.document.splits, strict=False):
        for part in (part for part, size in old.sizes.items() if size and not new.sizes.get(part)):
            raise RefusedError("no_sound_update", f"No row of {part} in {quoted(old.name)} is left.", REDRAW)


def _check_promise(updated: StoredManifest, strategy: Strategy, found: Scan) -> None:
    """Refuse edits after which the splits are no longer what their strategy promises."""
    if strategy.broken_promise is None:
        return
    recipe = recipe_of(updated)
    sample, pool = linked_sample(recipe, found)
    trains = (updated.splits.mask(position, "train") for position in range(len(updated.splits.splits)))
    if problem := strategy.broken_promise(
        recipe.params, sample, (held if pool is None else held[pool] for held in trains)
    ):
        raise RefusedError("no_sound_update", f"After these edits, {problem}.", f"Restore the labels. Or: {REDRAW}")


def _parted_copies(updated: StoredManifest, ties: Ties) -> list[str]:
    """A rule takes no notice of ties, so what it has parted is reported."""
    parted, document = np.zeros(len(ties.new), bool), updated.document
    sizes = {split.name: len(split.sizes) for split in document.splits}
    for axis, sides in axes(updated) if ties.ties and len(ties.new) else ():
        parted |= ties.parted(sides.astype(np.int64), axis, sizes.get(axis, len(sides)))
    if not parted.any():
        return []
    return [
        f"The rule puts {counted(int(parted.sum()), 'new row')} on another side than a copy, or than the rest of a "
        f"group (first: row {ties.new[parted.argmax()]}). {command('audit')} lists the copies."
    ]


def _placer(change: Change, locked: LockedDataset, ties: Ties) -> tuple[Placer, PreparedSample]:
    versions, found, document = change.versions, locked.scan, change.versions.stored.document
    in_play = complement(found.rows, [found.dropped])
    is_new = np.zeros(found.rows, bool)
    is_new[change.new] = True
    prepared = ungrouped_sample(found, locked.roles)
    # The stream follows from the data alone, so that the rows are the same wherever the ledger is kept.
    rng = np.random.RandomState([document.seed, int(document.dataset.content.digest[:8], 16)])
    groups = cache(lambda: groups_of(found, locked.roles, prepared.pool, []))
    return Placer(
        versions.stored,
        change.targets,
        is_new,
        in_play,
        prepared.sample,
        ties,
        groups,
        versions.asked.new_to,
        rng,
        _doubt(change),
    ), prepared


def _was_asked_plain(stored: StoredManifest) -> bool:
    """Whether a manifest lists all its rows, although they are so many that it would do so only with --plain."""
    forms = [form for split in stored.document.splits for form in split.indices.values()]
    listed = [len(form) for form in forms if isinstance(form, list)]
    return len(listed) == len(forms) and sum(listed) > PLAIN_UP_TO


def resealed(change: Change, others: Iterable[StoredManifest]) -> tuple[StoredManifest, list[str]]:
    """The updated manifest, and what the user should know of it. A carved one's parent may be among `others`."""
    versions, stored, found = change.versions, change.versions.stored, change.versions.to_lock
    document, roles = stored.document, versions.roles
    tracked = {"track_rows": True} if versions.asked.track_rows else {}
    lock = lock_of(versions.record, found).model_copy(update={"key": roles.identity.key, **tracked})
    is_beside = lock.track_rows is not False
    _check_before(change, is_beside)
    locked = checked_dataset(found, lock, roles)
    if len(versions.record.sources) == found.dataset.source.origin_count:
        locked.parts = [source.part for source in versions.record.sources]
    ties = change.ties()
    placer, prepared = _placer(change, locked, ties)

    origin = {
        name: value
        for name, value in stored.raw["origin"].items()
        if name not in ("serials", "issued", "anchor", "similar")
    }
    origin |= {"kind": "updated", "parent": document.digest, "aligned": change.is_aligned, **change.numbering()}
    parent, outer = find_parent(stored, versions.asked.parent, others, found), None
    notes: list[str] = []

    def keep_similar_together(rows: Indices) -> None:
        from splitlock.updating.similar_ties import tie_similar

        lowest, notes[:] = tie_similar(change, ties, np.isin(np.arange(found.rows), rows, kind="table"))
        locked.roles = replace(locked.roles, similar=lowest)
        origin.update(similar_record(lowest))

    # Inherited parts count only if the parent kept near-copies together too.
    spans_parent = document.origin.pool is None or any("group_similar" in rule.params for rule in document.origin.rules)
    if document.origin.similar and spans_parent:
        keep_similar_together(placer.in_play)
    if document.origin.pool is not None:
        outer = parent_axis(placer, locked, parent)
        parts = [*in_part_order(document.origin.inherited), None]
        placer.claimed = {part: np.flatnonzero(placer.is_new & (outer == side)) for side, part in enumerate(parts, 1)}
        if parent and placer.new_to in document.origin.inherited:
            raise OptionError(
                f"{flag('new_to')} cannot name an inherited part: the parent decides those. Leave it out."
            )
        origin["pool"] = pack_list(np.flatnonzero(outer == 0), found.rows)
        source = document.origin.carved_from if document.origin.kind == "updated" else document.origin.parent
        origin |= {"carved_from": digest} if (digest := parent.document.digest if parent else source) else {}
        if document.origin.similar and not spans_parent:
            keep_similar_together(np.flatnonzero(outer == 0))
    draws, anchor = updated_draws(placer, locked, outer, len(change.removed))

    is_plain, is_ruled = _was_asked_plain(stored), placer.way in BY_RULE
    is_unchanged = change.is_aligned and found.rows == versions.record.rows and not len(change.new) and not is_ruled
    splits = stored.raw["splits"] if is_unchanged else pack_splits(draws, found.rows, found.dropped, is_plain)
    added = {}
    if len(change.new):
        added = count_by_part(rows_by_part(SplitSet.of_packed(splits, found.rows, found.dropped)), change.new)
    origin |= {"updates": [*origin.get("updates", []), change.step(added)], **({"anchor": anchor} if anchor else {})}
    ledger = change.ledger(is_beside) if is_beside or roles.identity.id else None
    updated = seal_splits(
        locked,
        stored.raw["strategy"],
        document.seed,
        origin,
        draws,
        plain=is_plain,
        features=versions.record.features,
        packed=splits,
        ledger=ledger,
    )
    if not is_unchanged:
        _check_no_moves(change, updated, ties.former, may_grow=placer.way is NewRows.MORE_SPLITS)
    if prepared.timeline or placer.strategy.series:
        order = check_time(prepared, updated.splits, untimed_parts(document), placer.strategy.version == 1)
        if order.status == "failed":
            raise RefusedError("time_would_leak", order.message, f"Mend the times. Or: {REDRAW}")
    if len(change.followed.edited):
        _check_promise(updated, placer.strategy, found)
    return updated, notes + (_parted_copies(updated, ties) if is_ruled or placer.strategy.in_time_order else [])
