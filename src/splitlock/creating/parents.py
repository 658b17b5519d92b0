"""What a split that is carved from a part of another manifest takes over from that parent."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from splitlock.auditing.time_order import check_time, untimed_parts
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.options import LockOptions
from splitlock.drawing.carving import Parent
from splitlock.drawing.sampling import sample_of
from splitlock.errors import OptionError
from splitlock.loader.manifest import Manifest
from splitlock.locking.locating import locate, recorded_options
from splitlock.locking.record import lock_of
from splitlock.locking.rereading import reread
from splitlock.locking.roles import Roles, exact_names, roles_of
from splitlock.manifest.integrity import check_integrity
from splitlock.manifest.packing import pack_list
from splitlock.manifest.stored import StoredManifest, stored_of
from splitlock.manifest.text import Json
from splitlock.options import items_of
from splitlock.phrases import flag, names, quoted
from splitlock.report import Report
from splitlock.rows import complement
from splitlock.strategies.declaration import Strategy
from splitlock.strategies.registry import recorded_strategy
from splitlock.verifying.diagnosis import diagnose


def open_parent(reference: Any) -> tuple[StoredManifest, Parent]:
    """`reference` is MANIFEST:PART, or in Python a pair of a manifest and a part."""
    pair = items_of(reference)
    if len(pair) == 1 and isinstance(reference, str) and not os.path.exists(reference):  # noqa: PTH110
        pair = list(reference.rpartition(":")[::2])
    if isinstance(reference, Manifest):
        raise OptionError(f"{flag('from_')} needs the part to split too, as in from_=(manifest, 'train').")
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


def inherit_groups(parent: StoredManifest, strategy: Strategy, given: dict[str, Any]) -> list[str]:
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


def open_parents_data(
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


def check_inherited_times(scan: Scan, roles: Roles, sealed: StoredManifest) -> None:
    """A draw sees only the carved part, so it cannot purge the rows whose labels reach an inherited one."""
    if untimed_parts(sealed.document):
        return
    order = check_time(sample_of(scan, roles, complement(scan.rows, [scan.dropped]), []), sealed.splits, ())
    if order.status == "failed":
        raise OptionError(f"{order.message} Create the parent with the same {flag('until')}, and carve it again.")


def carved_origin(stored: StoredManifest, parent: Parent) -> Json:
    """What a carved manifest records of its parent."""
    return {
        "parent": stored.document.digest,
        "part": parent.part,
        "pool": pack_list(parent.pool, stored.document.dataset.rows),
        "inherited": sorted(parent.inherited),
        "rules": [*stored.raw["origin"].get("rules", []), stored.raw["strategy"]],
    }
