"""Drawing the splits again from the recipe. This is what catches an edit whose digest was recomputed."""

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.drawing.recipe import DrawResult, draw, recipe_of
from splitlock.errors import DataError, OptionError
from splitlock.manifest.indices import SplitSet
from splitlock.manifest.integrity import RESTORE
from splitlock.manifest.models import StrategyRecord
from splitlock.manifest.packing import pack_splits
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import quoted
from splitlock.report import Check, failed, not_run, passed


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


def check_replay(stored: StoredManifest, found: Scan) -> tuple[Check, DrawResult | None]:
    """Draw again and compare. `found` must hold the locked content, with the recipe's columns kept."""
    document = stored.document
    if document.origin.kind != "drawn":
        return not_run("replay", "not_drawn", f"The splits were {document.origin.kind}, so no seed gives them."), None
    recipe = recipe_of(stored)
    if lost := recipe.roles.lost:
        problem = f"The recipe's {' and '.join(lost)} came from an array, which no manifest holds."
        return not_run("replay", "array_not_kept", problem), None
    found.values.update(stored.arrays)
    try:
        drawn = draw(recipe, found)
    except (OptionError, DataError) as error:
        return failed("replay", "replay_differs", f"The recipe cannot be drawn: {error}", RESTORE), None
    splits = pack_splits(drawn.draws, found.rows, found.dropped, plain=False)
    difference = None
    if StrategyRecord.model_validate(drawn.strategy) != document.strategy:
        difference = "its strategy is not recorded as the draw records it"
    elif splits != stored.raw["splits"]:
        redrawn = SplitSet.of_packed(splits, found.rows, found.dropped)
        difference = _first_difference(stored.splits, redrawn)
    if difference:
        return failed(
            "replay", "replay_differs", f"The manifest is not what its recipe gives: {difference}.", RESTORE
        ), drawn
    inputs = "Strategy, the recorded groups of near-copies" if document.origin.similar else "Strategy"
    return passed("replay", "replay_matches", f"{inputs} and seed {document.seed} give the same rows."), drawn
