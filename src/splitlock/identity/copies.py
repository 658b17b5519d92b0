"""What a copy is. Create, update and audit all use this.

Two rows are copies if they agree in every compared column: all but the key, the columns that name a part, and those
that only count rows. Where a row has a file, its bytes alone are compared. Version 2 of the strategies draws by these
rules, so they never change.
"""

from collections.abc import Collection, Sequence
from fractions import Fraction
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from splitlock.dataset.canonical.encoding import spell
from splitlock.dataset.canonical.values import Values
from splitlock.dataset.fingerprint import row_hashing
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.identity.columns import Identity
from splitlock.identity.counters import first_cells, possible_counters
from splitlock.identity.hashes import hashes_of, ids_of
from splitlock.identity.matching import found_among
from splitlock.identity.pairs import Samples
from splitlock.rows import Hashes, Indices, Mask, repeated

_SAMPLES: WeakKeyDictionary[Values, Samples] = WeakKeyDictionary()
_LONG_VALUE = 16
_MOST_CATEGORIES = 20
_MOST_REPEATS_OF_A_LONG_VALUE = 10


class Comparison(NamedTuple):
    """How the rows of one dataset are compared."""

    columns: list[str]
    counters: list[str]
    """The columns that were left out because they only count rows."""
    is_telling: bool
    """Whether equal rows are copies. If not, the columns hold so few values that rows are equal by chance."""


def _has_long_values(scan: Scan, name: str) -> bool:
    """Sentences, lists and numbers of full precision are not drawn from a short list, as categories are."""
    kind = scan.columns[name].kind
    cells = first_cells(scan.dataset, name, kind)
    rows = np.unique(row_hashing.cell_hashes(cells), return_index=True)[1]
    if len(rows) <= _MOST_CATEGORIES or kind == "time":
        return False
    if kind in ("nested", "binary"):
        return True
    return sum(len(text.encode()) for text in spell(cells.take(rows)).to_pylist()) >= _LONG_VALUE * len(rows)


def tell_rows_apart(scan: Scan, columns: Sequence[str]) -> bool:
    """Whether these columns could tell most rows apart. The scan must have kept what `hashes_of` needs."""
    if not columns:
        return False
    # The columns' values are counted in distinct rows, so that the copies themselves do not lower the count.
    first = sum(len(table) for table, _ in scan.dataset.head)
    distinct = np.unique(hashes_of(scan, columns, first), return_index=True)[1]
    combinations = Fraction(1)
    for name in columns:
        values = row_hashing.cell_hashes(first_cells(scan.dataset, name, scan.columns[name].kind))[distinct]
        combinations *= Fraction(len(values) ** 2, int((np.unique(values, return_counts=True)[1] ** 2).sum()))
        if combinations >= 2 * scan.rows:
            return True
    counts = np.unique(np.delete(hashes_of(scan, columns), scan.dropped), return_counts=True)[1]
    rows = int(counts.sum())
    if 2 * np.count_nonzero(counts == 1) > rows:
        return True
    return _MOST_REPEATS_OF_A_LONG_VALUE * len(counts) >= rows and any(_has_long_values(scan, name) for name in columns)


def comparison_of(
    scan: Scan, identity: Identity, ignored: Collection[str], stratified: Collection[str], used: Collection[str]
) -> Comparison:
    """`ignored` columns are never compared. `used` columns have a role, so they are not taken for counters.

    The scan must have kept the hashes of the ignored and stratified columns, and of `possible_counters`.
    """
    columns = identity.copy_columns([name for name in scan.columns if name in scan.hashed_columns], ignored)
    if identity.files:
        return Comparison(columns, [], True)
    free = [name for name in columns if name in scan.hashes and name not in used]
    counters = [
        counter
        for counter in possible_counters(scan.dataset, free, lambda name: scan.columns[name].kind)
        if counter.counts(scan.hashes[counter.name])
    ]

    def without(names: list[str]) -> Comparison:
        compared = [name for name in columns if name not in names]
        return Comparison(compared, names, tell_rows_apart(scan, [name for name in compared if name not in stratified]))

    found = without([counter.name for counter in counters])
    if found.is_telling:
        return found
    # Numbers that repeat, beside columns that say little, may be the data itself and not a count that starts again.
    sure = [counter.name for counter in counters if counter.is_index or not repeated(scan.hashes[counter.name]).any()]
    return found if sure == found.counters else without(sure)


def samples_of(scan: Scan, identity: Identity) -> Samples:
    """The rows' own files, which are none where rows have no files. Their names are taken apart only once."""
    if not identity.files:
        return Samples([])
    values = scan.values[identity.files[0].path]
    if values not in _SAMPLES:
        _SAMPLES[values] = Samples(paths_of(scan, identity))
    return _SAMPLES[values]


def paths_of(scan: Scan, identity: Identity) -> list[str]:
    """The path of each row's own file. The list is empty where rows have no files."""
    return ids_of(scan.values[identity.files[0].path]).tolist() if identity.files else []


def sample_rows(scan: Scan, identity: Identity) -> Mask:
    """The rows that can be copies of others. An annotation cannot: two blank masks link nothing."""
    is_plain_folder = identity.row_file and scan.dataset.source.row_file
    return samples_of(scan, identity).is_sample if is_plain_folder else np.ones(scan.rows, bool)


def copy_hashes(scan: Scan, identity: Identity, ignored: Collection[str]) -> Hashes:
    """A hash for each row that identical rows share, counters included. Version 1 draws by this."""
    return hashes_of(scan, identity.copy_columns(scan.columns, ignored))


def copy_sets(hashes: Hashes) -> Indices | None:
    """For each row, the number of its set of identical rows, or -1. None if no row has a copy."""
    again = repeated(hashes)
    again = again[again != 0]
    if not len(again):
        return None
    rows, places = found_among(hashes, again)
    numbers = np.full(len(hashes), -1, np.int32)
    numbers[rows] = places
    return numbers  # type: ignore[return-value]
