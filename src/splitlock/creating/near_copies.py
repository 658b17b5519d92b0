"""Drawing with near-copies kept together."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from splitlock.auditing.evenness import check_sizes
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.drawing.carving import Parent
from splitlock.drawing.notes import uneven_folds
from splitlock.drawing.recipe import DrawResult, Recipe, draw
from splitlock.drawing.similar_groups import SimilarGroups
from splitlock.errors import OptionError
from splitlock.locking.record import LockedDataset
from splitlock.manifest.indices import SplitSet
from splitlock.manifest.packing import pack_splits
from splitlock.rows import Indices, complement


def find_similar(locked: LockedDataset, parent: Parent | None) -> SimilarGroups:
    among = np.zeros(locked.scan.rows, bool)
    among[parent.pool if parent else complement(locked.scan.rows, [locked.scan.dropped])] = True
    return SimilarGroups.search(locked.scan, locked.roles, among)


def draw_with_similar(recipe: Recipe, found: Scan, similar: SimilarGroups) -> DrawResult:
    """Where groups of near-copies keep the draw from its sizes, say which threshold would not."""

    def fits(drawn: DrawResult) -> bool:
        packed = pack_splits(drawn.draws, found.rows, found.dropped, plain=False)
        splits = SplitSet.of_packed(packed, found.rows, found.dropped)
        return not check_sizes(drawn.asked, splits).warnings and not uneven_folds(drawn, recipe, splits)

    def would_fit(lowest: Indices) -> bool:
        try:
            return fits(draw(replace(recipe, roles=replace(recipe.roles, similar=lowest)), found))
        except OptionError:
            return False

    def chain_notes() -> list[str]:
        return [similar.chain_note(would_fit)] if would_fit(np.arange(found.rows)) else []

    try:
        drawn = draw(recipe, found)
    except OptionError as error:
        raise OptionError(" ".join([str(error), *chain_notes()])) from None
    drawn.notes += [] if fits(drawn) else chain_notes()
    return drawn
