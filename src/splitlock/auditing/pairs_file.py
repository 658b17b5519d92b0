"""Every pair of copies and near-copies that lies in two parts, as CSV."""

import csv
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from splitlock.auditing.crossings import splits_that_part
from splitlock.auditing.duplicates import View
from splitlock.auditing.scanning import Scanned
from splitlock.auditing.similar import Search, clusters_of, sides_of
from splitlock.dataset.spreadsheets import as_text_cell
from splitlock.errors import OutputError
from splitlock.output import drafting
from splitlock.phrases import flag
from splitlock.rows import NO_ROWS, Array
from splitlock.similarity.batches import even_batches
from splitlock.similarity.matches import Matches, Pairs
from splitlock.similarity.row_matches import RowMatches
from splitlock.similarity.scope import checked_sides

MAX_PAIRS = 20_000_000
COLUMNS = ("row", "part", "other_row", "other_part", "similarity")
START = ",".join(COLUMNS).encode()
_NO_PAIRS = Pairs(NO_ROWS, NO_ROWS, np.empty(0))


def _copies(views: Sequence[View], scanned: Scanned) -> Iterator[RowMatches]:
    count, (among, sides) = scanned.scan.rows, sides_of(scanned.splits)
    for view in views:
        if view.widest is not None:
            rows = np.arange(count) if view.rows is None else view.rows
            shared = np.flatnonzero((view.widest >= 0) & among[rows])
            items, rows = view.widest[shared].astype(np.int64), rows[shared]
            own_sides = checked_sides(None if sides is None else sides[rows], len(rows))
            crowded = np.zeros(int(items.max(initial=-1)) + 1, bool)
            yield RowMatches(Matches(Fraction(1), items, _NO_PAIRS, own_sides, crowded), rows, count)


def _distinct_pairs(results: Sequence[RowMatches], count: int) -> Pairs:
    """Each pair once, with its highest similarity."""
    batches = [_NO_PAIRS]
    for found in results:
        total = 0
        for batch in found.pairs():
            batches.append(batch)
            if (total := total + len(batch.left)) > MAX_PAIRS:
                raise OutputError(
                    f"There are more pairs than the {MAX_PAIRS:,} that {flag('pairs')} writes. "
                    f"Raise {flag('threshold')}, or remove the rows that are repeated most."
                )
    pairs = Pairs(*map(np.concatenate, zip(*batches, strict=True)))
    pairs = pairs.at(np.argsort(-pairs.similarity, kind="stable"))
    keys = np.minimum(pairs.left, pairs.right) * count + np.maximum(pairs.left, pairs.right)
    return pairs.at(np.unique(keys, return_index=True)[1])


def _lines(results: Sequence[RowMatches], scanned: Scanned) -> Iterator[dict[str, Array]]:
    """Yield the columns of the file in batches. A pair is told once, for the first split that parts it."""
    places, pairs = scanned.places, _distinct_pairs(results, scanned.scan.rows)
    if not len(pairs.left):
        return
    for split, parts, sides in splits_that_part(clusters_of(results), scanned.splits):
        one, other = sides[pairs.left], sides[pairs.right]
        crosses = (one != other) & (np.maximum(one, other) < len(parts))
        is_later = one > other
        turned = np.where(is_later, pairs.left, pairs.right), np.where(is_later, pairs.right, pairs.left)
        found = Pairs(*turned, pairs.similarity).at(crosses)
        found = found.at(np.lexsort((found.right, found.left, -found.similarity)))
        for left, right, similarity in map(found.at, even_batches(len(found.left), 1 << 16)):
            yield {
                "row": places.own_rows(left),
                "part": np.array(parts)[sides[left]],
                "other_row": places.own_rows(right),
                "other_part": np.array(parts)[sides[right]],
                "similarity": similarity.round(6),
                "file": places.files(left),
                "other_file": places.files(right),
                "split": np.full(len(left), split),
            }
        if not len((pairs := pairs.at(~crosses)).left):
            break


def write_pairs(path: Path, force: bool, searches: Sequence[Search], views: Sequence[View], scanned: Scanned) -> None:
    results = [search.found for search in searches]
    # Rows that are equal by chance are listed only where nothing else was compared.
    results += _copies([view for view in views if not (view.is_by_chance and searches)], scanned)
    splits = scanned.splits
    extra = [] if scanned.places.parts_tell_files(list(splits.splits[0].sizes)) else ["file", "other_file"]
    extra += ["split"] if len(splits.splits) > 1 or splits.inner(0) else []
    with drafting(path, force) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*COLUMNS, *extra])
        for columns in _lines(results, scanned):
            texts = (map(as_text_cell, columns[name].tolist()) for name in extra)
            writer.writerows(zip(*(columns[name].tolist() for name in COLUMNS), *texts, strict=True))
