"""Drawing the splits again from the recipe. This is what catches an edit whose digest was recomputed."""

from __future__ import annotations

import numpy as np

from splitlock.checks.integrity import RESTORE
from splitlock.checks.report import Check, failed, not_run, passed
from splitlock.dataset.scan import Scan
from splitlock.drawing.carving import Parent
from splitlock.drawing.recipe import Drawn, Recipe, draw
from splitlock.drawing.roles import Roles
from splitlock.errors import DataError, ManifestError, OptionError, UnsupportedVersionError
from splitlock.manifest.indices import SplitSet, decode_list
from splitlock.manifest.models import Document, Split, Strategy
from splitlock.manifest.packing import pack_splits
from splitlock.manifest.stored import Stored
from splitlock.phrases import names, quoted
from splitlock.strategies.registry import STRATEGIES


def roles_of(document: Document) -> Roles:
    columns = set(document.dataset.content.kinds)
    roles = Roles.of(document.strategy.params, document.dataset.key, columns)
    roles = roles.under(rule.params for rule in document.origin.rules)
    if unknown := sorted(roles.columns - columns):
        raise ManifestError(f"The recipe uses the column {names(unknown)}, which is not locked. {RESTORE}")
    return roles


def recipe_of(stored: Stored) -> Recipe:
    document = stored.document
    strategy = STRATEGIES.get(document.strategy.name)
    if strategy is None or strategy.version != document.strategy.version:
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
        strategy.parse(document.strategy.params),
        roles_of(document),
        document.seed,
        parent,
        [(source.part, source.rows) for source in document.dataset.sources],
        document.dataset.features,
    )


def _first_difference(stored: SplitSet, redrawn: SplitSet) -> str | None:
    if len(stored.splits) != len(redrawn.splits):
        return f"it has {len(stored.splits):,} splits, and the recipe gives {len(redrawn.splits):,}"
    plain = {"name", "repeat", "fold", "sizes", "features"}
    for position, (split, other) in enumerate(zip(stored.splits, redrawn.splits, strict=True)):
        if split.model_dump(include=plain) != other.model_dump(include=plain):
            return f"split {quoted(split.name)} has another name, other sizes or other features"
        for part in split.sizes:
            if not np.array_equal(stored.indices(position, part), redrawn.indices(position, part)):
                return f"{part} of split {quoted(split.name)} has other rows, or another order"
        inner, other_inner = stored.inner(position), redrawn.inner(position)
        if (inner is None) != (other_inner is None):
            return f"split {quoted(split.name)} has other inner splits"
        if inner and other_inner and (difference := _first_difference(inner, other_inner)):
            return difference
    return None


def check_replay(stored: Stored, found: Scan) -> tuple[Check, Drawn | None]:
    """`found` must hold the locked content, with the recipe's columns kept."""
    document = stored.document
    if document.origin.kind != "drawn":
        return not_run("replay", "not_drawn", f"The splits were {document.origin.kind}, so no seed gives them."), None
    try:
        drawn = draw(recipe_of(stored), found)
    except (OptionError, DataError) as error:
        return failed("replay", "replay_differs", f"The recipe cannot be drawn: {error}", RESTORE), None
    splits = pack_splits(drawn.draws, found.rows, found.dropped, plain=False)
    difference = None
    if Strategy.model_validate(drawn.strategy) != document.strategy:
        difference = "its strategy is not recorded as the draw records it"
    elif splits != stored.raw["splits"]:
        redrawn = SplitSet([Split.model_validate(split) for split in splits], found.rows, found.dropped)
        difference = _first_difference(stored.splits, redrawn)
    if difference:
        return failed(
            "replay", "replay_differs", f"The manifest is not what its recipe gives: {difference}.", RESTORE
        ), drawn
    return passed("replay", "replay_matches", f"Strategy and seed {document.seed} give the same rows."), drawn
