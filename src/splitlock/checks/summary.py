"""What a manifest says, without its index lists. It needs no data."""

from typing import Any

import numpy as np

from splitlock.manifest.stored import Stored
from splitlock.rows import in_part_order


def summarise(stored: Stored) -> dict[str, Any]:
    document, record = stored.document, stored.document.dataset
    origin = document.origin.model_dump(exclude_defaults=True, exclude={"pool", "rules"})
    files = record.bytes.files if record.bytes else []
    return {
        "digest": document.digest,
        "strategy": document.strategy.model_dump(exclude_defaults=True),
        "seed": document.seed,
        "origin": origin,
        "dataset": {
            **record.model_dump(include={"path", "rows", "read", "key", "ignore", "drop_missing"}),
            "dropped": len(stored.splits.excluded),
            "columns": list(record.content.kinds),
            "content_digest": record.content.digest,
            "sha256": [file.sha256 for file in files],
            "listing_sha256": record.bytes.listing_sha256 if record.bytes else None,
            "tracked": record.tracked is not None,
        },
        "splits": [
            {"name": split.name, "sizes": {part: split.sizes[part] for part in in_part_order(split.sizes)}}
            | ({"inner": len(split.inner)} if split.inner else {})
            | ({"features": len(split.features)} if split.features else {})
            for split in document.splits
        ],
    }


def strips(stored: Stored, width: int, most: int) -> list[dict[str, list[float]]]:
    """For the first splits, each part's share of each of `width` runs of rows."""
    rows = stored.document.dataset.rows
    width = min(width, rows)
    edges = np.arange(width + 1) * rows // width
    found = []
    for position in range(min(most, len(stored.document.splits))):
        counts = stored.splits.spread(position, edges)
        found.append({part: (counts[part] / np.diff(edges)).round(4).tolist() for part in in_part_order(counts)})
    return found
