"""What a manifest says, without its index lists. It needs no data."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import names, shell_flag
from splitlock.rows import in_part_order


def summarise(stored: StoredManifest) -> dict[str, Any]:
    document, record = stored.document, stored.document.dataset
    origin = document.origin.model_dump(
        exclude_defaults=True, exclude={"pool", "rules", "serials", "issued", "anchor", "similar"}
    )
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


def strips(stored: StoredManifest, width: int, most: int) -> list[dict[str, list[float]]]:
    """For the first splits, each part's share of each of `width` runs of rows."""
    rows = stored.document.dataset.rows
    width = min(width, rows)
    edges = np.arange(width + 1) * rows // width
    found = []
    for position in range(min(most, len(stored.document.splits))):
        counts = stored.splits.spread(position, edges)
        found.append({part: (counts[part] / np.diff(edges)).round(4).tolist() for part in in_part_order(counts)})
    return found


USUAL_SETTINGS = {"shuffle": True, "replace": True, "size_by": "rows", "repeats": 1}


def as_flags(settings: Mapping[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, bool):
            if value != USUAL_SETTINGS.get(name, name == "header"):
                yield shell_flag(name if value else f"no_{name}")
        elif value is not None and value != USUAL_SETTINGS.get(name):
            yield from (
                f"{shell_flag(name)} {shlex.quote(str(item))}"
                for item in (value if isinstance(value, list) else [value])
            )


def recipe_line(summary: Mapping[str, Any]) -> str:
    locking = {name: summary["dataset"][name] for name in ("key", "ignore", "drop_missing")}
    flags = as_flags({**summary["strategy"]["params"], **locking, "seed": summary["seed"]})
    return " ".join([summary["strategy"]["name"], *flags])


def changes_by_part(changes: Mapping[str, Any]) -> list[str]:
    """What an update did to each part, given in the keys that a manifest records it with."""
    lines = []
    for part in in_part_order({part for kind in ("added", "removed", "edited") for part in changes.get(kind, {})}):
        said = [f"{count:,} {kind}" for kind in ("added", "removed") if (count := changes.get(kind, {}).get(part))]
        if edited := changes.get("edited", {}).get(part):
            where = f" in {names(changes['columns'], 8)}" if changes.get("columns") else ""
            said.append(f"{'up to ' if changes.get('at_most') else ''}{edited:,} edited{where}")
        lines.append(f"{part}: {', '.join(said)}")
    return lines
