"""Create: read, fingerprint, draw, check the invariants."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from splitlock.auditing.entities import entity_notes
from splitlock.auditing.evenness import check_sizes
from splitlock.auditing.time_order import check_time, untimed_parts
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.options import LockOptions, ReadOptions
from splitlock.dataset.sources.locations import named_locations, with_parts
from splitlock.drawing.carving import Parent
from splitlock.drawing.notes import notes_on, uneven_folds
from splitlock.drawing.recipe import DrawResult, Recipe, draw
from splitlock.drawing.sampling import sample_of
from splitlock.errors import OptionError, warn
from splitlock.identity.columns import Identity
from splitlock.keywords import with_keywords
from splitlock.loader.access import Verified
from splitlock.loader.manifest import Manifest
from splitlock.locking.arrays import lock_with_arrays, take_arrays
from splitlock.locking.locating import data_of, locate, recorded_options
from splitlock.locking.record import LockedDataset, lock_dataset, lock_of, open_dataset, seal_splits
from splitlock.locking.rereading import reread
from splitlock.locking.roles import Roles, exact_names, roles_of
from splitlock.manifest.indices import SplitSet
from splitlock.manifest.integrity import check_integrity
from splitlock.manifest.models import SplitRecord
from splitlock.manifest.packing import pack_list, pack_splits
from splitlock.manifest.similar_rows import similar_record
from splitlock.manifest.stored import StoredManifest, stored_of
from splitlock.manifest.text import Json
from splitlock.options import DrawOptions, items_of
from splitlock.phrases import flag, names, quoted
from splitlock.report import Report
from splitlock.rows import Indices, complement, part_name
from splitlock.strategies.declaration import Strategy
from splitlock.strategies.params import Params
from splitlock.strategies.registry import parse_params, recorded_strategy, strategy_named, with_variants
from splitlock.verifying.diagnosis import diagnose

if TYPE_CHECKING:
    from splitlock.drawing.similar_groups import SimilarGroups


@dataclass
class Created:
    manifest: Manifest
    stored: StoredManifest
    drawn: DrawResult
    notes: list[str]
    similar: SimilarGroups | None


def _parent(reference: Any) -> tuple[StoredManifest, Parent]:
    """`reference` is MANIFEST:PART, or in Python a pair of a manifest and a part."""
    pair = items_of(reference)
    if len(pair) == 1 and isinstance(reference, str) and not os.path.exists(reference):  # noqa: PTH110
        pair = list(reference.rpartition(":")[::2])
    if len(pair) != 2 or pair[0] == "" or not isinstance(part := pair[1], str):
        example = flag("from_", "published.json:train")
        raise OptionError(
            f"{flag('from_')} takes a manifest and one of its parts, as in {example}, not {quoted(reference)}."
        )
    stored, path = stored_of(pair[0])
    check_integrity(stored, path).require()
    document = stored.document
    if len(document.splits) > 1 or document.strategy.resampled:
        raise OptionError(
            f"{flag('from_')} needs a manifest with one split and no repeated rows, and {path} is not one. For folds "
            f"within folds, use kfold {flag('inner_folds')}."
        )
    parts = {name: stored.splits.indices(0, name) for name in document.splits[0].sizes}
    if not len(parts.get(part, ())):
        raise OptionError(f"{path} has no rows in a part {quoted(part)}. It has {names(list(parts))}.")
    pool = np.sort(parts.pop(part))
    return stored, Parent(part, pool, parts)


def _inherit_groups(parent: StoredManifest, strategy: Strategy, given: dict[str, Any]) -> list[str]:
    """What the parent kept together stays together, unless other groups are named."""
    rule, params = recorded_strategy(parent.document.strategy)
    grouping: dict[str, Any] = {}
    for options in (("group", "group_duplicates"), ("group_similar", "threshold")):
        if not given.get(options[0]):
            grouping |= {
                name: value for name in options if (value := getattr(params, name, None)) and given.get(name) is None
            }
    if "group" in grouping and "group" in roles_of(parent.document).lost:
        raise OptionError(
            f"The parent's groups were an array, which no manifest holds. Pass it again as {flag('group')}."
        )
    notes, takeable = [], {name: value for name, value in grouping.items() if name in strategy.params.model_fields}
    given |= takeable
    if takeable:
        notes.append(f"The parent's groups are kept together here too. {flag('group')} names others.")
    if len(takeable) < len(grouping):
        notes.append(f"The parent keeps groups together, and {strategy.title} cannot: they may cross the new parts.")
    if rule.in_time_order and strategy.holds_out and not (strategy.in_time_order or strategy.purge):
        notes.append("The parent is split in time order, and this split of its rows is not. `create time` would be.")
    return notes


def _open_parents_data(
    parent: StoredManifest, data: Any, overrides: Mapping[str, Any], lock: LockOptions, executor: Any
) -> tuple[Dataset, LockOptions]:
    """The parent's own data, read and locked as the parent did."""
    record = parent.document.dataset
    for name in ("ignore", "drop_missing"):
        if getattr(lock, name):
            raise OptionError(f"{flag(name)} comes from the parent with {flag('from_')}. Leave it out.")
    options = recorded_options(parent, overrides)
    found = reread(record, locate(parent, data, options, executor, "Name it as DATA."), options)
    Report(str(parent.path), "", [diagnose(parent, found)]).require()
    dataset = Dataset(
        found.dataset.source, found.dataset.options, ignored=record.ignore, hashing=True, allow_ambiguous=True
    )
    own = exact_names(lock, dataset, record.ignore).model_dump(exclude_defaults=True)
    return dataset, lock_of(record, found).model_copy(update=own)


def _similar_groups(locked: LockedDataset, parent: Parent | None) -> SimilarGroups:
    from splitlock.drawing.similar_groups import SimilarGroups

    among = np.zeros(locked.scan.rows, bool)
    among[parent.pool if parent else complement(locked.scan.rows, [locked.scan.dropped])] = True
    return SimilarGroups.search(locked.scan, locked.roles, among)


def _draw_with_similar(recipe: Recipe, found: Scan, similar: SimilarGroups) -> DrawResult:
    """Where groups of near-copies keep the draw from its sizes, say which threshold would not."""

    def fits(drawn: DrawResult) -> bool:
        packed = pack_splits(drawn.draws, found.rows, found.dropped, plain=False)
        splits = SplitSet(list(map(SplitRecord.model_validate, packed)), found.rows, found.dropped)
        return not check_sizes(drawn.asked, splits).warnings and not uneven_folds(drawn, recipe, splits)

    def would_fit(lowest: Indices) -> bool:
        try:
            return fits(draw(replace(recipe, roles=replace(recipe.roles, similar=lowest)), found))
        except OptionError:
            return False

    def chain_notes() -> list[str]:
        return [similar.chain_note(would_fit)] if would_fit(np.arange(found.rows)) else []

    try:
        drawn = draw(recipe, found)
    except OptionError as error:
        raise OptionError(" ".join([str(error), *chain_notes()])) from None
    drawn.notes += [] if fits(drawn) else chain_notes()
    return drawn


def _check_inherited_times(scan: Scan, roles: Roles, sealed: StoredManifest) -> None:
    """A draw sees only the carved part, so it cannot purge the rows whose labels reach an inherited one."""
    if untimed_parts(sealed.document):
        return
    order = check_time(sample_of(scan, roles, complement(scan.rows, [scan.dropped]), []), sealed.splits, ())
    if order.status == "failed":
        raise OptionError(f"{order.message} Create the parent with the same {flag('until')}, and carve it again.")


def draw_manifest(
    data: Any, strategy_name: str, options: Mapping[str, Any], executor: Any = None, version: int | None = None
) -> Created:
    given = {"from_" if name == "from" else name: value for name, value in options.items()}
    arrays, reference = take_arrays(given, ("stratify", "group")), given.pop("from_", None)
    strategy = strategy_named(strategy_name, version).variant_for(given)
    read_given = ReadOptions.extract(given)
    lock, settings = (LockOptions.parse(LockOptions.extract(given)), DrawOptions.parse(DrawOptions.extract(given)))
    stored, parent = (None, None) if reference is None else _parent(reference)
    rules = [*stored.document.origin.rules, stored.document.strategy] if stored else []
    parents = list(map(recorded_strategy, rules))
    if stored and parents[-1][0].hash_ranges and strategy.hash_ranges and stored.document.seed == settings.seed:
        raise OptionError(f"The parent used up its hashes for seed {settings.seed}. Pass another {flag('seed')}.")
    if given.pop("no_group_duplicates", False):
        given["group_duplicates"] = False
    notes = _inherit_groups(stored, strategy, given) if stored else []
    params = parse_params(strategy, given)

    data = with_parts(data) if params.takes_part_files and not stored else data
    parts = [part_name(name) for name, _ in named_locations(data)]
    origin: Json = {"kind": "drawn"}
    kinds = {}
    if stored and parent:
        data, read_given = data_of(items_of(reference)[0], data, read_given)
        dataset, lock = _open_parents_data(stored, data, read_given, lock, executor)
        kinds = stored.document.dataset.content.kinds
        pool = pack_list(parent.pool, stored.document.dataset.rows)
        origin |= {
            "parent": stored.document.digest,
            "part": parent.part,
            "pool": pool,
            "inherited": sorted(parent.inherited),
            "rules": [*stored.raw["origin"].get("rules", []), stored.raw["strategy"]],
        }
        files = stored.document.dataset.sources
        parts = [file.part for file in files] if len(files) == dataset.source.origin_count else []
    elif data is None or (isinstance(data, list) and not data):
        raise OptionError("Name the data to split: a file, several files, a pattern or a folder.")
    else:
        if parts and not params.takes_part_files:
            raise OptionError(
                f"Files named by part, as in train=a.csv, go with `create predefined` and no {flag('column')}. To "
                f"split one of them further, lock them that way and then use {flag('from_', 'MANIFEST:PART')}."
            )
        dataset, lock = open_dataset(data, ReadOptions.parse(read_given), lock, executor)

    params = exact_names(params.completed(parent.inherited if parent else ()), dataset, lock.ignore, arrays)

    def lock_for(params: Params) -> LockedDataset:
        roles = Roles.of(params, Identity.of_dataset(dataset, lock.key), dataset.names, (rule for _, rule in parents))
        return lock_dataset(dataset, lock, roles.under(strategy, params), kinds)

    params, locked = lock_with_arrays(params, arrays, dataset, lock_for)
    similar = _similar_groups(locked, parent) if locked.roles.similar_in else None
    if similar:
        params = params.model_copy(update={"threshold": similar.threshold})
        locked.roles = replace(locked.roles, similar=similar.lowest)
        origin |= similar_record(similar.lowest)
        notes += similar.doubts()
    roles = locked.roles
    locked.parts = parts
    features = (
        [name for name in locked.scan.columns if name not in roles.columns] if getattr(params, "features", None) else []
    )
    sources = list(zip(parts, locked.scan.rows_by_location, strict=False))
    recipe = Recipe(strategy, params, roles, settings.seed, parent, sources, features)
    drawn = _draw_with_similar(recipe, locked.scan, similar) if similar else draw(recipe, locked.scan)
    sealed = seal_splits(
        locked, drawn.strategy, settings.seed, origin, drawn.draws, plain=settings.plain, features=features
    )
    sealed = replace(sealed, arrays=roles.arrays) if roles.arrays else sealed
    if parent and roles.until:
        _check_inherited_times(locked.scan, roles, sealed)
    notes += [*locked.notes, *drawn.notes, *notes_on(drawn, recipe, sealed.splits)]
    if "group" in strategy.params.model_fields and strategy.holds_out and not roles.groups:
        notes += entity_notes(locked.scan, roles, sealed.splits)
    if drawn.sampled.sample.groups or roles.time or drawn.kept_together:
        notes += check_sizes(drawn.asked, sealed.splits).warnings
    return Created(Manifest(sealed, Verified(dataset.source, dataset.options)), sealed, drawn, notes, similar)


@with_keywords(lambda: [DrawOptions, *(found.params for found in with_variants()), LockOptions, ReadOptions])
def create(data: Any, strategy: str, *, executor: Any = None, **options: Any) -> Manifest:
    """Draw splits of `data` and return their manifest, not yet saved.

    `data` is a path, a list of paths, a dict of part names to paths, or a table or array in memory.
    Keywords mirror the options of `splitlock create`. `--from` is `from_`, which also takes a pair such as
    `(manifest, "train")`. `stratify` and `group` take column names, or arrays with one value for each row.
    """
    created = draw_manifest(data, strategy, options, executor)
    warn(created.notes)
    return created.manifest
