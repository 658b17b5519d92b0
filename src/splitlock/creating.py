"""Create: read, fingerprint, draw, check the invariants."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from splitlock.auditing.entities import entity_notes
from splitlock.auditing.evenness import check_sizes
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.options import LockOptions, ReadOptions
from splitlock.dataset.sources.locations import named_locations, with_parts
from splitlock.drawing.carving import Parent
from splitlock.drawing.notes import notes_on
from splitlock.drawing.recipe import DrawResult, Recipe, draw
from splitlock.errors import OptionError, warn
from splitlock.identity.columns import Identity
from splitlock.keywords import with_keywords
from splitlock.loader.access import Verified
from splitlock.loader.manifest import Manifest
from splitlock.locking.locating import locate, recorded_options
from splitlock.locking.record import lock_dataset, lock_of, open_dataset, seal_splits
from splitlock.locking.rereading import reread
from splitlock.locking.roles import Roles, exact_names
from splitlock.manifest.integrity import check_integrity
from splitlock.manifest.packing import pack_list
from splitlock.manifest.stored import StoredManifest, read
from splitlock.manifest.text import Json
from splitlock.options import DrawOptions
from splitlock.phrases import flag, names, quoted
from splitlock.report import Report
from splitlock.rows import part_name
from splitlock.strategies.declaration import Strategy
from splitlock.strategies.registry import parse_params, recorded_strategy, strategy_named, with_variants
from splitlock.verifying.diagnosis import diagnose


@dataclass
class Created:
    manifest: Manifest
    stored: StoredManifest
    drawn: DrawResult
    notes: list[str]


def _parent(reference: str) -> tuple[StoredManifest, Parent]:
    path, _, part = reference.rpartition(":")
    if not path or os.path.exists(reference):  # noqa: PTH110
        raise OptionError(f"--from takes MANIFEST:PART, such as published.json:train, not {quoted(reference)}.")
    stored = read(path)
    check_integrity(stored, path).require()
    document = stored.document
    if len(document.splits) > 1 or document.strategy.resampled:
        raise OptionError(
            f"--from needs a manifest with one split and no repeated rows, and {path} is not one. "
            "For folds within folds, use kfold --inner-folds."
        )
    parts = {name: stored.splits.indices(0, name) for name in document.splits[0].sizes}
    if not len(parts.get(part, ())):
        raise OptionError(f"{path} has no rows in a part {quoted(part)}. It has {names(list(parts))}.")
    pool = np.sort(parts.pop(part))
    return stored, Parent(part, pool, parts)


def _inherit_groups(parent: StoredManifest, strategy: Strategy, given: dict[str, Any]) -> list[str]:
    """What the parent kept together stays together, unless other groups are named."""
    rule, params = recorded_strategy(parent.document.strategy)
    grouping = {name: value for name in ("group", "group_duplicates") if (value := getattr(params, name, None))}
    if given.get("group_duplicates") is False:
        grouping.pop("group_duplicates", None)
    notes = []
    if grouping and "group" in strategy.params.model_fields and not given.get("group"):
        given |= grouping
        notes.append("The parent's groups are kept together here too. --group names others.")
    elif grouping and not given.get("group"):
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
            raise OptionError(f"{flag(name)} comes from the parent with --from. Leave it out.")
    options = recorded_options(parent, overrides)
    found = reread(record, locate(parent, data, options, executor, "Name it as DATA."), options)
    Report(str(parent.path), "", [diagnose(parent, found)]).require()
    dataset = Dataset(
        found.dataset.source, found.dataset.options, ignored=record.ignore, hashing=True, allow_ambiguous=True
    )
    own = exact_names(lock, dataset, record.ignore).model_dump(exclude_defaults=True)
    return dataset, lock_of(record, found).model_copy(update=own)


def draw_manifest(
    data: Any, strategy_name: str, options: Mapping[str, Any], executor: Any = None, version: int | None = None
) -> Created:
    given = {"from_" if name == "from" else name: value for name, value in options.items()}
    strategy = strategy_named(strategy_name, version).variant_for(given)
    read_given = ReadOptions.extract(given)
    lock, settings = (LockOptions.parse(LockOptions.extract(given)), DrawOptions.parse(DrawOptions.extract(given)))
    stored, parent = _parent(settings.from_) if settings.from_ else (None, None)
    rules = [*stored.document.origin.rules, stored.document.strategy] if stored else []
    parents = list(map(recorded_strategy, rules))
    if stored and parents[-1][0].hash_ranges and strategy.hash_ranges and stored.document.seed == settings.seed:
        raise OptionError(f"The parent used up its hashes for seed {settings.seed}. Pass another --seed.")
    if given.pop("no_group_duplicates", False):
        given["group_duplicates"] = False
    notes = _inherit_groups(stored, strategy, given) if stored else []
    params = parse_params(strategy, given)

    data = with_parts(data) if params.takes_part_files and not stored else data
    parts = [part_name(name) for name, _ in named_locations(data)]
    origin: Json = {"kind": "drawn"}
    kinds = {}
    if stored and parent:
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
                "Files named by part, as in train=a.csv, go with `create predefined` and no --column. "
                "To split one of them further, lock them that way and then use --from MANIFEST:PART."
            )
        dataset, lock = open_dataset(data, ReadOptions.parse(read_given), lock, executor)

    params = exact_names(params.completed(parent.inherited if parent else ()), dataset, lock.ignore)
    roles = Roles.of(params, Identity.of_dataset(dataset, lock.key), dataset.names, (rule for _, rule in parents))
    roles = roles.under(strategy, params)
    locked = lock_dataset(dataset, lock, roles, kinds)
    locked.parts = parts
    features = (
        [name for name in locked.scan.columns if name not in roles.columns] if getattr(params, "features", None) else []
    )
    sources = list(zip(parts, locked.scan.rows_by_location, strict=False))
    recipe = Recipe(strategy, params, roles, settings.seed, parent, sources, features)
    drawn = draw(recipe, locked.scan)
    sealed = seal_splits(
        locked, drawn.strategy, settings.seed, origin, drawn.draws, plain=settings.plain, features=features
    )
    notes += [*locked.notes, *drawn.notes, *notes_on(drawn, recipe, sealed.splits)]
    if "group" in strategy.params.model_fields and strategy.holds_out and not roles.groups:
        notes += entity_notes(locked.scan, roles, sealed.splits)
    if roles.groups or roles.group_duplicates or roles.time or drawn.kept_together:
        notes += check_sizes(drawn.asked, sealed.splits).warnings
    return Created(Manifest(sealed, Verified(dataset.source, dataset.options)), sealed, drawn, notes)


@with_keywords(lambda: [DrawOptions, *(found.params for found in with_variants()), LockOptions, ReadOptions])
def create(data: Any, strategy: str, *, executor: Any = None, **options: Any) -> Manifest:
    """Draw splits of `data` and return their manifest, not yet saved.

    `data` is a path, a list of paths, a dict of part names to paths, or a table or array in memory.
    Keywords mirror the options of `splitlock create`; `--from` is `from_`.
    """
    created = draw_manifest(data, strategy, options, executor)
    warn(created.notes)
    return created.manifest
