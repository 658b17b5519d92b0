"""Running a strategy on a dataset. Creating and replaying both come through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.drawing.carving import Parent, inherit
from splitlock.drawing.groups import chain_note, groups_of
from splitlock.drawing.links import Links
from splitlock.drawing.sampling import PreparedSample, named_ids, named_keys, sample_of
from splitlock.errors import OptionError, UnsupportedVersionError
from splitlock.locking.roles import Roles, roles_of
from splitlock.manifest.indices import decode_list
from splitlock.manifest.stored import StoredManifest
from splitlock.manifest.text import Json
from splitlock.phrases import flag, quoted
from splitlock.rows import Draw, Indices, Labelled, Labelling, Mask, Rest, Shared, expand, label_type
from splitlock.strategies.declaration import Linking, Strategy
from splitlock.strategies.params import Params
from splitlock.strategies.registry import recorded_strategy
from splitlock.strategies.sample import Codes, Context, Named, Sample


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
    is_locked: Mask | None = None
    """In an update, the rows of the dataset that the manifest already had."""
    anchor: Mapping[str, str] = field(default_factory=dict)
    is_recorded: bool = False
    """Whether it comes from a manifest, which has already settled the strategy's version."""

    def pool(self, scan: Scan) -> Indices | None:
        """The rows that are split, or None if that is all of them."""
        return self.parent.pool if self.parent else scan.pool


@dataclass
class DrawResult:
    draws: list[Draw]
    strategy: Json
    sampled: PreparedSample
    asked: dict[str, int]
    notes: list[str]
    anchor: dict[str, str]
    links: Links
    kept_together: bool
    """Whether the draw departs from version 1 to keep copies or the files of one sample together."""


def _with_names(sample: Sample, recipe: Recipe, scan: Scan, pool: Indices | None) -> Sample:
    """`sample`, with the text that the strategy has declared a need for."""
    roles, ids, files = recipe.roles, None, None
    if recipe.strategy.needs_ids and roles.groups:
        ids = named_ids(scan, roles.groups[0], pool)
    elif recipe.strategy.needs_ids and roles.identity.id:
        ids = named_keys(scan, roles.identity.id, pool)
    if recipe.sources and recipe.params.takes_part_files and recipe.parent is None:
        parts, sizes = zip(*recipe.sources, strict=True)
        codes = np.repeat(np.arange(len(parts)), sizes)
        files = Named(Codes(codes if pool is None else codes[pool], len(parts)), parts)
    columns = {option: named_ids(scan, held, pool) for option, held in roles.values.items()}
    return replace(sample, ids=ids, part_files=files, columns=columns, features=len(recipe.features))


def _place(draws: list[Draw], pool: Indices, total: int, placed: dict[Labelling | Shared, Any]) -> None:
    """Turn a strategy's numbering of the rows in play into positions in the dataset. `placed` keeps what is shared."""
    for draw in draws:
        for part, rows in draw.parts.items():
            if isinstance(rows, Labelled):
                if rows.labelling not in placed:
                    outside = int(rows.labelling.labels.max()) + 1
                    placed[rows.labelling] = Labelling(np.full(total, outside, label_type(outside)))
                    placed[rows.labelling].labels[pool] = rows.labelling.labels
                draw.parts[part] = Labelled(placed[rows.labelling], rows.value)
            elif isinstance(rows, Shared):
                draw.parts[part] = placed.setdefault(rows, Shared(pool[rows.rows]))
            elif not isinstance(rows, Rest):
                draw.parts[part] = pool[expand(rows)]
        _place(draw.inner, pool, total, placed)


def _with_links(sample: Sample, recipe: Recipe, links: Links, pool: Indices | None, context: Context) -> Sample:
    """`sample`, with copies and the files of one sample in the form that the strategy has declared."""
    roles, way = recipe.roles, recipe.strategy.links
    if way is Linking.NONE or roles.copies_apart:
        return sample
    if way is Linking.AS_IDS:
        # A row's id must not change when its file gains or loses a partner, so an update always goes by the sample.
        if not roles.identity.files or roles.groups or (links.pairs is None and not recipe.is_recorded):
            return sample
        context.has_departed = context.kept_together = True
        rows = np.arange(links.scan.rows) if pool is None else pool
        ids = [links.sample_names[row] for row in rows.tolist()]
        if sample.ids is not None:
            # A row that names no file goes by its key.
            ids = [id or sample.ids.names[code] for id, code in zip(ids, sample.ids.codes.values.tolist(), strict=True)]
        return replace(sample, ids=Named(Codes(np.arange(len(ids)), len(ids)), ids))
    if way is Linking.MENDED and not roles.group_duplicates:
        joined = links.joined(sample.groups, pool, copies=getattr(recipe.params, "shuffle", False), pairs=True)
        sample = replace(sample, links=partial(links.joined, None, pool, copies=True, pairs=True))
        return sample if joined is sample.groups else replace(sample, copies=joined)
    named = sample.groups
    if roles.group_duplicates:
        named = groups_of(links.scan, replace(roles, group_duplicates=False), pool, [])
        named = named or Codes(np.arange(sample.rows), sample.rows)
    groups = links.joined(named, pool, copies=roles.group_duplicates, pairs=True)
    if groups is None or (sample.groups is not None and np.array_equal(groups.values, sample.groups.values)):
        return sample
    context.has_departed = context.kept_together = True
    return replace(sample, groups=groups)


def _run(
    recipe: Recipe, sample: Sample, links: Links, pool: Indices | None, context: Context
) -> tuple[list[Draw], Context]:
    assert recipe.strategy.draw is not None
    untouched = replace(context, notes=list(context.notes))
    linked = _with_links(sample, recipe, links, pool, context)
    try:
        return recipe.strategy.draw(recipe.params, linked, context), context
    except OptionError as error:
        if linked.groups is sample.groups:
            if chain := chain_note(links.scan, recipe.roles, sample.groups, pool):
                raise OptionError(f"{error} {chain}") from None
            raise
    # Links that leave too few groups must not fail a draw that works without them. Create then says what crosses.
    return recipe.strategy.draw(recipe.params, sample, untouched), untouched


def linked_sample(recipe: Recipe, scan: Scan) -> tuple[Sample, Indices | None]:
    """The classes and groups that a draw would see, and the rows that they stand for (None for all)."""
    pool = recipe.pool(scan)
    sample = sample_of(scan, recipe.roles, pool, []).sample
    return _with_links(sample, recipe, Links(scan, recipe.roles), pool, Context(recipe.seed)), pool


def draw(recipe: Recipe, scan: Scan) -> DrawResult:
    strategy, params, parent = recipe.strategy, recipe.params, recipe.parent
    pool = recipe.pool(scan)
    if parent and parent.part != "train" and strategy.in_time_order:
        raise OptionError(
            f"A time split keeps train earliest, so it cannot carve {parent.part}. Draw it with {flag('val')}."
        )
    context = Context(recipe.seed, anchor=dict(recipe.anchor))
    if recipe.is_locked is not None:
        context.is_locked = recipe.is_locked if pool is None else recipe.is_locked[pool]
    sampled, links = sample_of(scan, recipe.roles, pool, context.notes), Links(scan, recipe.roles)
    draws, context = _run(recipe, _with_names(sampled.sample, recipe, scan, pool), links, pool, context)
    if sampled.classes and sampled.classes.bins:
        params = params.model_copy(update={"bins": sampled.classes.bins})
    if pool is not None:
        _place(draws, pool, scan.rows, {})
    renamed = inherit(draws, parent, scan) if parent else {}

    # The lowest version that gives these rows is recorded, so that older releases can replay them.
    is_as_before = not context.has_departed and not recipe.is_recorded
    version = strategy.refines if strategy.refines and is_as_before else strategy.version
    entry: Json = {"name": strategy.name, "version": version, "params": params.recorded_as(version)}
    if cover := params.cover:
        entry["cover"] = renamed.get(cover, cover)
    if params.is_resampled:
        entry["resampled"] = True
    asked = {renamed.get(part, part): rows for part, rows in context.asked.items()}
    return DrawResult(draws, entry, sampled, asked, context.notes, context.anchor, links, context.kept_together)


def recipe_of(stored: StoredManifest) -> Recipe:
    document = stored.document
    strategy, params = recorded_strategy(document.strategy)
    if strategy.draw is None:
        raise UnsupportedVersionError(
            f"This release does not have version {document.strategy.version} of the strategy "
            f"{quoted(document.strategy.name)}. Please upgrade splitlock. The manifest still loads and verifies."
        )
    origin, parent = document.origin, None
    if origin.pool is not None:
        inherited = {
            part: stored.splits.indices(0, part) for part in origin.inherited if part in document.splits[0].sizes
        }
        parent = Parent(origin.part or "train", decode_list(origin.pool, document.dataset.rows), inherited)
    return Recipe(
        strategy,
        params,
        roles_of(document, stored.arrays),
        document.seed,
        parent,
        [(source.part, source.rows) for source in document.dataset.sources],
        document.dataset.features,
        is_recorded=True,
    )
