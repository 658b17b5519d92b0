"""Running a strategy on a dataset. Creating and replaying both come through here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from splitlock.dataset.scan import Scan
from splitlock.drawing.carving import Parent, inherit
from splitlock.drawing.roles import Roles
from splitlock.drawing.sampling import Sampled, named_ids, named_keys, sample_of
from splitlock.drawing.strata import note_rare
from splitlock.errors import OptionError
from splitlock.manifest.text import Json
from splitlock.rows import Array, Draw, Indices, Labelled, Rest, Rows, complement, expand, label_type
from splitlock.strategies.hash import Hash
from splitlock.strategies.params import Params
from splitlock.strategies.registry import Strategy
from splitlock.strategies.sample import Codes, Context, Named


@dataclass(frozen=True)
class Recipe:
    strategy: Strategy
    params: Params
    roles: Roles
    seed: int
    parent: Parent | None = None
    sources: Sequence[tuple[str, int]] = ()
    """The part and the rows of each file, where files are named by part."""
    features: Sequence[str] = ()


@dataclass
class Drawn:
    draws: list[Draw]
    strategy: Json
    sampled: Sampled
    asked: dict[str, int]
    notes: list[str] = field(default_factory=list)


def ids_for(recipe: Recipe, scan: Scan, pool: Indices | None) -> Named | None:
    roles = recipe.roles
    if roles.column:
        return named_ids(scan, (roles.column,), pool)
    if recipe.sources and recipe.strategy.name == "predefined" and recipe.parent is None:
        parts, sizes = zip(*recipe.sources, strict=True)
        files = np.repeat(np.arange(len(parts)), sizes)
        return Named(Codes(files if pool is None else files[pool], len(parts)), parts)
    if isinstance(recipe.params, Hash):
        if roles.groups:
            return named_ids(scan, roles.groups[0], pool)
        if key := roles.key or ("path" if scan.dataset.source.is_folder else None):
            return named_keys(scan, key, pool)
    return None


class _Placer:
    """From a strategy's numbering of the rows in play to positions in the dataset."""

    def __init__(self, pool: Indices, rows: int) -> None:
        self.pool, self.rows = pool, rows
        self.tables: dict[int, tuple[Array, Array]] = {}
        self.known: dict[int, tuple[Rows, Rows]] = {}

    def placed(self, rows: Rows) -> Rows:
        if isinstance(rows, Rest):
            return rows
        if not isinstance(rows, Labelled):
            return self.pool[expand(rows)]
        if id(rows.labels) not in self.tables:
            outside = int(rows.labels.max()) + 1
            labels = np.full(self.rows, outside, label_type(outside))
            labels[self.pool] = rows.labels
            # The original is held too, so that its id is not reused.
            self.tables[id(rows.labels)] = rows.labels, labels
        return self.known.setdefault(id(rows), (rows, Labelled(self.tables[id(rows.labels)][1], rows.value)))[1]

    def place(self, draws: list[Draw]) -> None:
        for draw in draws:
            draw.parts = {part: self.placed(rows) for part, rows in draw.parts.items()}
            self.place(draw.inner)


def draw(recipe: Recipe, scan: Scan) -> Drawn:
    strategy, params, parent = recipe.strategy, recipe.params, recipe.parent
    pool = parent.pool if parent else complement(scan.rows, [scan.dropped]) if len(scan.dropped) else None
    if parent and parent.part != "train" and strategy.name == "time":
        raise OptionError(f"A time split keeps train earliest, so it cannot carve {parent.part}. Draw it with --val.")
    context = Context(recipe.seed)
    sampled = sample_of(scan, recipe.roles, pool, context.notes)
    sample = replace(sampled.sample, ids=ids_for(recipe, scan, pool), features=len(recipe.features))
    draws = strategy.draw(params, sample, context)
    if sampled.classes:
        if sampled.classes.bins:
            params = params.model_copy(update={"bins": sampled.classes.bins})
        if sample.groups is None and strategy.name != "bootstrap":
            note_rare(sampled.classes, getattr(params, "folds", None), context.notes)
    if pool is not None:
        _Placer(pool, scan.rows).place(draws)
    renamed = inherit(draws, parent, scan) if parent else {}

    entry: Json = {"name": strategy.name, "version": strategy.version, "params": params.recorded()}
    if cover := strategy.cover(params):
        entry["cover"] = renamed.get(cover, cover)
    if strategy.resampled(params):
        entry["resampled"] = True
    asked = {renamed.get(part, part): rows for part, rows in context.asked.items()}
    return Drawn(draws, entry, sampled, asked, context.notes)
