"""Create: read, fingerprint, draw, check the invariants."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from splitlock.auditing.entities import entity_notes
from splitlock.dataset.options import LockOptions, ReadOptions
from splitlock.dataset.sources.locations import named_locations, with_parts
from splitlock.drawing.notes import notes_on
from splitlock.drawing.recipe import DrawResult, Recipe, draw
from splitlock.errors import OptionError, warn
from splitlock.identity.columns import Identity
from splitlock.keywords import with_keywords
from splitlock.loader.access import Verified
from splitlock.loader.manifest import Manifest
from splitlock.locking.arrays import lock_with_arrays, take_arrays
from splitlock.locking.locating import data_of
from splitlock.locking.record import LockedDataset, lock_dataset, open_dataset, seal_splits
from splitlock.locking.roles import Roles, exact_names
from splitlock.manifest.similar_rows import similar_record
from splitlock.manifest.stored import StoredManifest
from splitlock.manifest.text import Json
from splitlock.options import DrawOptions, items_of
from splitlock.phrases import flag
from splitlock.rows import part_name
from splitlock.strategies.params import Params
from splitlock.strategies.registry import parse_params, recorded_strategy, strategy_named, with_variants

if TYPE_CHECKING:
    from splitlock.drawing.similar_groups import SimilarGroups


@dataclass
class Created:
    manifest: Manifest
    stored: StoredManifest
    drawn: DrawResult
    notes: list[str]
    similar: SimilarGroups | None


def draw_manifest(
    data: Any, strategy_name: str, options: Mapping[str, Any], executor: Any = None, version: int | None = None
) -> Created:
    given = {"from_" if name == "from" else name: value for name, value in options.items()}
    arrays, reference = take_arrays(given, ("stratify", "group")), given.pop("from_", None)
    strategy = strategy_named(strategy_name, version).variant_for(given)
    read_given = ReadOptions.extract(given)
    lock, settings = (LockOptions.parse(LockOptions.extract(given)), DrawOptions.parse(DrawOptions.extract(given)))
    stored = parent = None
    if reference is not None:
        from splitlock.creating import parents as carving

        stored, parent = carving.open_parent(reference)
    rules = [*stored.document.origin.rules, stored.document.strategy] if stored else []
    parents = list(map(recorded_strategy, rules))
    if stored and parents[-1][0].hash_ranges and strategy.hash_ranges and stored.document.seed == settings.seed:
        raise OptionError(f"The parent used up its hashes for seed {settings.seed}. Pass another {flag('seed')}.")
    if given.pop("no_group_duplicates", False):
        given["group_duplicates"] = False
    notes = carving.inherit_groups(stored, strategy, given) if stored else []
    params = parse_params(strategy, given)

    data = with_parts(data) if params.takes_part_files and not stored else data
    parts = [part_name(name) for name, _ in named_locations(data)]
    origin: Json = {"kind": "drawn"}
    kinds = {}
    if stored and parent:
        data, read_given = data_of(items_of(reference)[0], data, read_given)
        dataset, lock = carving.open_parents_data(stored, data, read_given, lock, executor)
        kinds = stored.document.dataset.content.kinds
        origin |= carving.carved_origin(stored, parent)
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
    similar = None
    if locked.roles.similar_in:
        from splitlock.creating.near_copies import draw_with_similar, find_similar

        similar = find_similar(locked, parent)
        params = params.model_copy(update={"threshold": similar.threshold})
        locked.roles = replace(locked.roles, similar=similar.lowest)
        origin |= similar_record(similar.lowest)
        notes += similar.doubts()
    roles, used = locked.roles, locked.roles.columns
    locked.parts = parts
    features = [name for name in locked.scan.columns if name not in used] if getattr(params, "features", None) else []
    sources = list(zip(parts, locked.scan.rows_by_location, strict=False))
    recipe = Recipe(strategy, params, roles, settings.seed, parent, sources, features)
    drawn = draw_with_similar(recipe, locked.scan, similar) if similar else draw(recipe, locked.scan)
    sealed = seal_splits(
        locked, drawn.strategy, settings.seed, origin, drawn.draws, plain=settings.plain, features=features
    )
    sealed = replace(sealed, arrays=roles.arrays) if roles.arrays else sealed
    if parent and roles.until:
        carving.check_inherited_times(locked.scan, roles, sealed)
    notes += [*locked.notes, *drawn.notes, *notes_on(drawn, recipe, sealed.splits)]
    if "group" in strategy.params.model_fields and strategy.holds_out and not roles.groups:
        notes += entity_notes(locked.scan, roles, sealed.splits)
    if drawn.sampled.sample.groups or roles.time or drawn.kept_together:
        from splitlock.auditing.evenness import check_sizes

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
