"""Columns that only count rows, such as pandas' index. Two rows that differ only there are still copies."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.cells import Cells
from splitlock.dataset.canonical.encoding import encode, spell
from splitlock.dataset.canonical.kinds import SETTLING_ROWS
from splitlock.dataset.dataset import Dataset
from splitlock.rows import Hashes, repeated

_INDEX_NAME = re.compile(r"Unnamed: 0(\.[0-9]+)*|__index_level_0__|index|level_0")
_NUMBERED = re.compile(r"([^\s0-9.,]*)([0-9]{1,15})")
_GLANCED_ROWS = 100
_MOST_CANDIDATES = 8
_MOST_NUMBERS_A_ROW = 4


class Counter(NamedTuple):
    """A column whose first rows look like a count."""

    name: str
    is_index: bool
    """Whether it has a name that pandas gives to its index. Such a column counts rows in whatever order they are."""
    is_in_order: bool
    span: int
    """How far apart its lowest and highest numbers are."""

    def counts(self, hashes: Hashes) -> bool:
        """Whether it holds for the whole column. Numbers in no order must be distinct and leave few gaps."""
        if self.is_index or self.is_in_order:
            return True
        return self.span < _MOST_NUMBERS_A_ROW * len(hashes) and not repeated(hashes).any()


def first_cells(dataset: Dataset, name: str, kind: str) -> Cells:
    """A column's first rows in canonical form, so that every file format gives the same."""
    return Cells.concat(
        [
            encode(buffers.whole(table.column(name)), kind, dataset.spelling)
            if table.schema.get_field_index(name) >= 0
            else Cells.missing(len(table))
            for table, _ in dataset.head
            if len(table)
        ]
    )


def _is_ruled_out(dataset: Dataset, name: str) -> bool:
    """A glance at the first values, which spares the encoding of most columns of a wide table.

    It rules out only what `_counter` would, so that the file's format cannot change the result.
    """
    if _INDEX_NAME.fullmatch(name):
        return False
    if dataset.number_columns.get(name):  # It holds a fraction.
        return True
    table, _ = dataset.head[0]
    if table.schema.get_field_index(name) < 0 or dataset.spelling.missing:
        return False
    column = buffers.whole(table.column(name))
    if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_string(column.type)):
        return False
    try:
        glanced = column[:_GLANCED_ROWS].drop_null().cast(pa.float64())
    except pa.ArrowInvalid:
        return 2 * len(column.unique()) ** 2 < len(column)
    numbers = buffers.to_numpy(glanced, np.float64)
    numbers = numbers[np.isfinite(numbers)]
    if (numbers != np.floor(numbers)).any():
        return True
    runs = 1 + int(np.count_nonzero(np.diff(numbers) <= 0))
    return runs * runs > SETTLING_ROWS and len(set(numbers.tolist())) < len(numbers)


def _counter(name: str, cells: Cells) -> Counter | None:
    texts = [text for text in spell(cells).to_pylist() if text]
    is_index = _INDEX_NAME.fullmatch(name) is not None
    if len(texts) < 2 or 2 * len(texts) < len(cells) or (not is_index and len(set(texts)) ** 2 < len(texts)):
        return None
    if not _NUMBERED.fullmatch(texts[0]):
        return None
    found = [_NUMBERED.fullmatch(text) for text in texts]
    matches = [match for match in found if match]
    if len(matches) < len(texts) or len({match[1] for match in matches}) > 1:
        return None
    numbers = np.array([int(match[2]) for match in matches])
    steps = np.diff(numbers)
    # A count may skip rows that were filtered out, and may start again where two tables were joined.
    runs = 1 + int(np.count_nonzero(steps <= 0))
    is_in_order = runs * runs <= len(numbers) and 2 * int(np.count_nonzero(steps == 1)) > len(steps)
    if is_index or is_in_order or len(set(texts)) == len(texts):
        return Counter(name, is_index, is_in_order, int(np.ptp(numbers)))
    return None


def possible_counters(dataset: Dataset, columns: Iterable[str], kind_of: Callable[[str], str | None]) -> list[Counter]:
    """The likeliest counters among `columns`, from the first rows alone. A scan must keep their hashes."""
    found = []
    for name in columns:
        if not _is_ruled_out(dataset, name) and (kind := kind_of(name)) in ("number", "float32", "digits", "text"):
            found.append(_counter(name, first_cells(dataset, name, kind)))
    ranked = sorted(filter(None, found), key=lambda one: (not one.is_index, not one.is_in_order, one.span, one.name))
    return ranked[:_MOST_CANDIDATES]
