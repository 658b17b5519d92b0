"""Draws to the JSON form of splits: plain when small, packed when large."""

import numpy as np

from splitlock.errors import OptionError
from splitlock.limits import MAX_MANIFEST_BYTES
from splitlock.manifest import bits
from splitlock.manifest.text import Json
from splitlock.phrases import flag
from splitlock.rows import (
    Draw,
    Indices,
    Labelled,
    Labelling,
    Rest,
    Rows,
    Shared,
    Span,
    complement,
    expand,
    in_part_order,
)

PLAIN_UP_TO = 200_000
_SHORT = 8


def pack_list(indices: Indices, rows: int) -> list[int] | Json:
    """The smallest form of one list that keeps its order."""
    if len(indices) <= _SHORT:
        return list(indices.tolist())
    width = bits.width_for(rows - 1)
    steps = np.diff(indices)
    packed_size, mask_size = len(indices) * width // 6, rows // 6
    ranges_size = (int(np.count_nonzero(steps != 1)) + 1) * (2 * len(str(rows)) + 4)
    if ranges_size <= min(packed_size, mask_size):
        breaks = np.flatnonzero(steps != 1)
        starts, lasts = indices[np.r_[0, breaks + 1]], indices[np.r_[breaks, -1]]
        return {"ranges": np.column_stack([starts, lasts + 1]).tolist()}
    if mask_size < packed_size and steps.min() > 0:
        mask = np.zeros(rows, bool)
        mask[indices] = True
        return {"mask": bits.pack(mask, 1)}
    return {"packed": bits.pack(indices, width), "bits": width, "count": len(indices)}


class _Packer:
    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.characters = 0

    def size(self, rows: Rows) -> int:
        if isinstance(rows, Labelled):
            counts = rows.labelling.counts
            return int(counts[rows.value]) if rows.value < len(counts) else 0
        if isinstance(rows, Span):
            return rows.stop - rows.start
        return 0 if isinstance(rows, Rest) else len(expand(rows))

    def outline(self, draws: list[Draw], available: int) -> list[Json]:
        """Each split without its index lists."""
        splits = []
        for draw in draws:
            split: Json = {"name": draw.name}
            if draw.repeat is not None:
                split["repeat"] = draw.repeat
            if draw.fold is not None:
                split["fold"] = draw.fold
            sizes = split["sizes"] = {part: self.size(draw.parts[part]) for part in in_part_order(draw.parts)}
            for part, rows in draw.parts.items():
                if isinstance(rows, Rest):
                    sizes[part] = available - sum(sizes.values())
            if draw.features is not None:
                split["features"] = draw.features.tolist()
            if draw.inner:
                split["inner"] = self.outline(draw.inner, sizes["train"])
            splits.append(split)
        return splits

    def fill_plain(self, draws: list[Draw], splits: list[Json], excluded: Indices) -> None:
        for draw, split in zip(draws, splits, strict=True):
            lists = {part: expand(rows) for part, rows in draw.parts.items() if not isinstance(rows, Rest)}
            for part in draw.parts.keys() - lists.keys():
                lists[part] = complement(self.rows, [excluded, *lists.values()])
            split["indices"] = {part: lists[part].tolist() for part in split["sizes"]}
            if draw.inner:
                self.fill_plain(draw.inner, split["inner"], complement(self.rows, [lists["train"]]))

    def fill_packed(self, draws: list[Draw], splits: list[Json]) -> None:
        tables: dict[Labelling, int] = {}
        earlier: dict[tuple[str, Shared], int] = {}
        for position, (draw, split) in enumerate(zip(draws, splits, strict=True)):
            forms: Json = {}
            for part in split["sizes"]:
                rows = draw.parts[part]
                if isinstance(rows, Rest):
                    forms[part] = "rest"
                elif isinstance(rows, Span):
                    forms[part] = {"ranges": [[rows.start, rows.stop]]}
                elif isinstance(rows, Shared) and (part, rows) in earlier:
                    forms[part] = {"same_as": earlier[part, rows]}
                elif isinstance(rows, Labelled) and (rows.labelling in tables or "labels" not in split):
                    if rows.labelling not in tables:
                        tables[rows.labelling] = position
                        width = bits.width_for(len(rows.labelling.counts) - 1)
                        split["labels"] = self.spend({"packed": bits.pack(rows.labelling.labels, width), "bits": width})
                    forms[part] = {"label": rows.value, "of": tables[rows.labelling]}
                else:
                    forms[part] = self.spend(pack_list(expand(rows), self.rows))
                    if isinstance(rows, Shared) and split["sizes"][part] > _SHORT:
                        earlier[part, rows] = position
            split["indices"] = forms
            if draw.inner:
                self.fill_packed(draw.inner, split["inner"])

    def spend(self, form: list[int] | Json) -> list[int] | Json:
        if isinstance(form, dict):
            self.characters += len(form.get("packed") or form.get("mask") or "")
            if self.characters > MAX_MANIFEST_BYTES:
                raise too_large(f"Use fewer repeats, or {flag('sorted', True)}.")
        return form


def too_large(remedy: str) -> OptionError:
    return OptionError(f"The manifest would be over the limit of {MAX_MANIFEST_BYTES >> 20:,} MiB. {remedy}")


def _total(splits: list[Json]) -> int:
    return sum(sum(split["sizes"].values()) + _total(split.get("inner", [])) for split in splits)


def pack_splits(draws: list[Draw], rows: int, dropped: Indices, plain: bool) -> list[Json]:
    packer = _Packer(rows)
    splits = packer.outline(draws, rows - len(dropped))
    total = _total(splits)
    if plain and total * len(str(rows)) > MAX_MANIFEST_BYTES:
        raise too_large(f"It lists {total:,} indices: leave out {flag('plain', True)}.")
    if plain or total <= PLAIN_UP_TO:
        packer.fill_plain(draws, splits, dropped)
    else:
        packer.fill_packed(draws, splits)
    return splits
