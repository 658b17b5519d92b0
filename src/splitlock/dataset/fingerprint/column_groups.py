"""A batch's columns as cells and hashes. Each call has a fixed cost, so short columns of one type go together."""

from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.cells import Cells
from splitlock.dataset.canonical.encoding import CELLS_IN_A_CALL, Spelling, encode
from splitlock.dataset.fingerprint import row_hashing
from splitlock.dataset.tasks import in_threads
from splitlock.errors import DataError
from splitlock.phrases import quoted
from splitlock.rows import Array, Hashes

WIDE = 1000
"""With more columns than this, the fixed cost of each column outweighs that of a batch's cells."""


class ColumnGroup(NamedTuple):
    """Columns end to end. The matrices have a line for each column, and are empty if they were not asked for."""

    names: list[str]
    cells: Cells
    exact: Hashes
    coarse: Hashes

    @property
    def tags(self) -> Array:
        return self.cells.tags.reshape(len(self.names), -1)

    def columns(self) -> list[Cells]:
        if len(self.names) == 1:
            return [self.cells]
        rows = len(self.cells) // len(self.names)
        return [self.cells.slice(start, start + rows) for start in range(0, len(self.cells), rows)]

    def share_of_row_hashes(self) -> Hashes:
        factors = np.array(list(map(row_hashing.column_factor, self.names)))
        share: Hashes = self.exact[0] * factors[0] if len(factors) == 1 else np.einsum("c,cr->r", factors, self.exact)
        return share


def column_groups(
    columns: Mapping[str, Any],
    kinds: Mapping[str, str],
    spelling: Spelling,
    sort_of: Callable[[str], object],
    *,
    exact: bool,
    coarse: bool,
) -> Iterator[ColumnGroup]:
    """The chunked `columns` in turn. Those of one group are alike in `sort_of` too."""
    groups = []
    for (_, kind, _), alike in groupby(columns, lambda name: (columns[name].type, kinds[name], sort_of(name))):
        names = list(alike)
        most = 1 if kind in ("nested", "text") else max(1, CELLS_IN_A_CALL // len(columns[names[0]]))
        groups += [names[start : start + most] for start in range(0, len(names), most)]

    def encoded(names: list[str]) -> ColumnGroup:
        chunks: list[Arrow] = [chunk for name in names for chunk in columns[name].chunks]
        try:
            cells = encode(buffers.whole(pa.chunked_array(chunks)), kinds[names[0]], spelling)
        except DataError as error:
            raise DataError(f"Column {quoted(names[0])}: {error}") from None
        none: Hashes = np.empty(0, np.uint64)
        hashes = row_hashing.cell_hashes(cells) if exact else none
        rounded = row_hashing.coarse_hashes(cells, hashes) if coarse else none
        return ColumnGroup(names, cells, hashes.reshape(len(names), -1), rounded.reshape(len(names), -1))

    # A wide table has too few batches to keep the cores busy.
    return in_threads(encoded, groups) if len(columns) > WIDE else map(encoded, groups)
