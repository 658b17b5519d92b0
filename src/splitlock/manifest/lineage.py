"""How manifests descend from each other: by updates, and by carving."""

from collections.abc import Mapping

import numpy as np

from splitlock.manifest.indices import decode_list
from splitlock.manifest.stored import StoredManifest
from splitlock.rows import Array, Indices, in_part_order


def ancestors(stored: StoredManifest) -> list[str]:
    """The digests that this manifest had before its updates, as far as it records them."""
    origin = stored.document.origin
    last = [origin.parent] if origin.kind == "updated" and origin.parent else []
    return [update.parent for update in origin.updates] or last


def serials(stored: StoredManifest) -> Indices:
    """Each row's lifelong number: its position when it was first locked, or the next free number when it was added."""
    origin = stored.document.origin
    return (
        np.arange(stored.document.dataset.rows)
        if origin.serials is None
        else decode_list(origin.serials, issued(stored))
    )


def issued(stored: StoredManifest) -> int:
    return max(stored.document.origin.issued, stored.document.dataset.rows)


def is_carved_from(child: StoredManifest, parent: StoredManifest) -> bool:
    origin = child.document.origin
    digest = origin.carved_from if origin.kind == "updated" else origin.parent
    return origin.pool is not None and digest in (parent.document.digest, *ancestors(parent))


def sides_in_parent(child: StoredManifest, parent: StoredManifest) -> Array:
    """Where the parent has each of its rows, numbered as on the child's parent axis."""
    origin = child.document.origin
    return parent.splits.sides(0, [origin.part or "train", *in_part_order(origin.inherited)])


def parents_first(found: Mapping[str, StoredManifest]) -> list[str]:
    """A manifest has more rules than any that it was carved from."""
    return sorted(found, key=lambda path: len(found[path].document.origin.rules))
