"""Ids that only number the rows. They may have been given out anew, so they show no more than position does."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.cells import Cells
from splitlock.dataset.canonical.encoding import encode, spell
from splitlock.dataset.dataset import Dataset


def is_numbering(ids: Arrow) -> bool:
    """Whether texts such as 7, 8, 9 or V007, V008, V009 rise by one."""
    found = pc.extract_regex(ids, r"^(?P<before>.*?)(?P<number>[0-9]{1,18})(?P<after>[^0-9]*)$")
    if len(ids) < 2 or found.null_count:
        return False
    numbers = buffers.to_numpy(found.field("number").cast(pa.int64()), np.int64)
    return bool((np.diff(numbers) == 1).all()) and all(
        len(found.field(end).unique()) == 1 for end in ("before", "after")
    )


def head_cells(dataset: Dataset, kinds: Mapping[str, str]) -> Iterator[tuple[str, Cells]]:
    """The first rows of each of these columns that the dataset has."""
    for name, kind in kinds.items():
        arrays = [buffers.whole(table[name]) for table, _ in dataset.head if table.schema.get_field_index(name) >= 0]
        if arrays:
            yield name, Cells.concat([encode(array, kind, dataset.spelling) for array in arrays])


def numbering_columns(dataset: Dataset, kinds: Mapping[str, str]) -> set[str]:
    plain = {name: kind for name, kind in kinds.items() if kind in ("number", "digits", "text")}
    return {name for name, cells in head_cells(dataset, plain) if is_numbering(spell(cells))}
