"""What the user gave to `take` or a splitter, seen as columns, whatever its container."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from blake3 import blake3

from splitlock.columns import find_column, split_field
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.encoding import Spelling, is_text, simplified
from splitlock.dataset.fields import pick
from splitlock.dataset.frameworks import framework_of
from splitlock.dataset.readers.memory import column_of, columns_of, converting
from splitlock.errors import DataError, OptionError
from splitlock.loader import taking
from splitlock.loader.evidence.recorded import order_of
from splitlock.loader.listings import listings_of
from splitlock.phrases import quoted
from splitlock.rows import Array, Indices

WIDEST = 512
"""The most columns of one object that are looked at."""
_GLIMPSE = 256
_ORIGINS: dict[int, int] = {}

T = TypeVar("T")


def at_both_ends(items: Sequence[T], most: int, last: int) -> list[T]:
    """At most `most` of the items: the `last` last ones, and the others from the start."""
    return list(items) if len(items) <= most else [*items[: most - last], *items[-last:]]


def _origin_of(data: object) -> list[int]:
    """A number that no other object has had. An address is not one, since it is used again once its object is gone."""
    if id(data) not in _ORIGINS:
        try:
            weakref.finalize(data, _ORIGINS.pop, id(data))
        except TypeError:
            return [uuid4().int]
        _ORIGINS[id(data)] = uuid4().int
    return [_ORIGINS[id(data)]]


def _to_arrow(values: Any) -> Arrow | None:
    try:
        with converting():
            column = column_of(values)
            return simplified(buffers.whole(column) if isinstance(column, pa.ChunkedArray) else column)
    except DataError:
        return None


@dataclass(eq=False)
class Column:
    """One column, which is converted only when it is needed. Its Arrow forms are None if it holds other objects."""

    label: str
    """What messages call it. No two columns of one object have the same."""
    name: str | None
    load: Callable[[], Any]
    whole: Column | None = None
    """The column that these rows were taken from, whose glimpse serves for them."""

    @cached_property
    def native(self) -> Any:
        return self.load()

    @cached_property
    def arrow(self) -> Arrow | None:
        return _to_arrow(self.native)

    def at(self, rows: Indices) -> Arrow | None:
        """A few of its rows."""
        if isinstance(self.native, pa.ChunkedArray) and len(rows) <= _GLIMPSE:
            # Arrow would first join all chunks, which may be a whole dataset of images on disk.
            return _to_arrow(pa.chunked_array([self.native.slice(row, 1) for row in rows.tolist()], self.native.type))
        return _to_arrow(taking.select(self.native, rows))

    @cached_property
    def glimpse(self) -> Arrow | None:
        """Some rows from all over the column, which show its type and how varied it is."""
        if self.whole is not None:
            return self.whole.glimpse
        length = taking.length_of(self.native)
        first = self.at(np.arange(min(length, 1)))
        if first is None or (pa.types.is_nested(first.type) and not pa.types.is_union(first.type)):
            return first
        return self.at(np.linspace(0, length - 1, min(length, _GLIMPSE)).astype(np.int64))

    @property
    def is_flat(self) -> bool:
        """Whether its values are single numbers, times or texts."""
        glimpse = self.glimpse
        return glimpse is not None and (pa.types.is_union(glimpse.type) or not pa.types.is_nested(glimpse.type))

    @cached_property
    def digest(self) -> bytes:
        """Equal digests mean equal values in equal order."""
        array = self.arrow
        if array is None:
            return b""
        hasher = blake3(f"{array.type} {array.offset} {len(array)}".encode())
        for buffer in array.buffers():
            hasher.update(b"" if buffer is None else np.frombuffer(buffer, np.uint8).data)
        return hasher.digest()

    def subfield(self, name: str) -> Column | None:
        """A field of a column of records."""
        glimpse = self.glimpse
        if glimpse is None or not pa.types.is_struct(glimpse.type) or glimpse.type.get_field_index(name) < 0:
            return None
        is_arrow = isinstance(self.native, pa.ChunkedArray)
        return Column(
            f"{self.label}.{name}", name, lambda: pc.struct_field(self.native if is_arrow else self.arrow, name)
        )


@dataclass
class Given:
    length: int
    columns: list[Column]
    index: Array | None = None
    """A pandas index of whole numbers without a name, which may be the rows' old positions."""
    has_more: bool = False
    """Whether it holds values that are in none of `columns`."""
    lists_files: bool = False
    """Whether it is a dataset of files, so that it must not be taken by position."""
    origin: list[int] = field(default_factory=list)
    """Tells apart objects that show no column, so that each gets its own warning."""
    rivals: tuple[str, str] | None = None
    """Two of a dataset's lists that disagree on the order of its items."""

    def find(self, name: str) -> Column | None:
        """The column of this name, or the nested field that `a.b` names."""
        named = {column.name: column for column in reversed(self.columns) if column.name is not None}
        try:
            if (found := find_column(name, named)) is not None:
                return named[found]
        except OptionError:
            return None
        if (field := split_field(name, named)) is None:
            return None
        holder = named[field[0]]
        return Column(quoted(name), name, lambda: pick(holder.arrow, field[1])) if holder.arrow is not None else None

    def keeping(self, columns: Iterable[Column]) -> Given:
        return replace(self, columns=list(columns), index=None)

    def at(self, rows: Indices) -> Given:
        def load(column: Column) -> Any:
            # pandas would take a column's index with it, which costs more than the values.
            array = column.arrow if column.is_flat and framework_of(column.native) == "pandas" else None
            return taking.select(column.native if array is None else array, rows)

        is_all = len(rows) == self.length
        columns = [Column(one.label, one.name, partial(load, one), one if is_all else None) for one in self.columns]
        return replace(self, length=len(rows), columns=columns, index=None if self.index is None else self.index[rows])

    def renamed(self, name: str) -> Given:
        """A single column under the name that it has in a dict."""
        return replace(self, columns=[Column(quoted(name), name, self.columns[0].load)])


def _named(name: str, values: Any) -> Column:
    return Column(quoted(name), name, lambda: values)


def _single(values: Any, name: str | None) -> list[Column]:
    return [Column("it", None, lambda: values) if name is None else _named(name, values)]


def _of_matrix(matrix: Any, width: int, column_at: Callable[[int], Any], places: Iterable[int] | None = None) -> Given:
    """Of a wide matrix, the columns at both ends are seen: other features are usually joined to embeddings there."""
    places = at_both_ends(range(width), WIDEST, WIDEST // 2) if places is None else sorted(places)
    columns = [Column(f"column {place}", None, partial(column_at, place)) for place in places]
    return Given(matrix.shape[0], columns, has_more=len(columns) < width)


def _of_array(array: Any, name: str | None) -> Given:
    if len(array.shape) != 2:
        return Given(len(array), _single(array, name))
    return _of_matrix(array, array.shape[1], lambda place: array[:, place])


def _of_sparse(matrix: Any) -> Given:
    by_column = (matrix if matrix.ndim == 2 else matrix.reshape(-1, 1)).tocsc()
    fullest = np.argsort(-np.diff(by_column.indptr), kind="stable")[: WIDEST // 8].tolist()
    return _of_matrix(by_column, by_column.shape[1], lambda place: by_column[:, [place]].toarray()[:, 0], fullest)


def _of_pandas(data: Any, name: str | None) -> Given:
    index = getattr(data, "index", None)
    if hasattr(data, "columns"):
        columns = [_named(name, values) for name, values in (columns_of(data) or {}).items()]
    else:
        own = getattr(data, "name", None)
        columns = _single(data, name if own is None else str(own))
        levels = [] if index is None else [level for level in index.names if level not in (None, own)]
        columns += [_named(str(level), data.index.get_level_values(level)) for level in levels]
    given = Given(len(data), columns)
    if index is None or index.names != [None]:
        return given
    if index.dtype.kind not in "iu":
        given.columns.append(Column("its index", None, lambda: index))
    elif not index.equals(sys.modules["pandas"].RangeIndex(len(index))) and not index.hasnans:
        given.index = index.to_numpy(np.int64)
    return given


def _of_hugging_face(dataset: Any) -> Given:
    def load(name: str) -> Any:
        return dataset.select_columns([name]).with_format("arrow")[:].column(0)

    return Given(len(dataset), [Column(quoted(name), name, partial(load, name)) for name in dataset.column_names])


def _of_list(items: Sequence[Any], name: str | None) -> Given:
    width = len(items[0]) if len(items) and isinstance(items[0], list | tuple) else 0
    if not 0 < width <= WIDEST or any(not isinstance(row, list | tuple) or len(row) != width for row in items):
        return Given(len(items), _single(items, name))
    return _of_matrix(np.empty((len(items), 0)), width, lambda place: [row[place] for row in items])


def _end_to_end(parts: Sequence[Given]) -> Given:
    """The columns that all parts have."""

    def load(columns: list[Column]) -> Any:
        arrays = [column.arrow for column in columns]
        if all(array is not None and array.type == arrays[0].type for array in arrays):  # type: ignore[union-attr]
            return pa.chunked_array(arrays)
        return [value for column in columns for value in column.native]

    labelled = [{column.label: column for column in part.columns} for part in parts]
    columns = [
        Column(label, column.name, partial(load, [own[label] for own in labelled]))
        for label, column in labelled[0].items()
        if all(label in own for own in labelled)
    ]
    return Given(
        sum(part.length for part in parts),
        columns,
        has_more=any(part.has_more or len(part.columns) > len(columns) for part in parts),
        lists_files=all(part.lists_files for part in parts),
        origin=[place for part in parts for place in part.origin],
        rivals=next(filter(None, (part.rivals for part in parts)), None),
    )


def _rivals(members: Mapping[str, Given], length: int) -> tuple[str, str] | None:
    """Two attributes that list the same things in different orders. Only the class's code says which it goes by."""
    positions = ("its own positions", order_of(buffers.from_numpy(np.arange(length)), "number", Spelling()))
    seen = {positions[1][:8]: positions}
    for owner, member in members.items():
        for column in member.columns:
            some = column.glimpse
            if some is None or not (is_text(some) or pa.types.is_integer(some.type)) or column.arrow is None:
                continue
            if len(some.unique()) < len(some):
                continue
            order = order_of(column.arrow, "text" if is_text(some) else "number", Spelling())
            first = seen.setdefault(order[:8], (owner, order))
            # A table's column of numbers holds ids, where a list by itself says where the items are.
            if first[0] != owner and first[1] != order and (first is not positions or len(member.columns) == 1):
                return first[0], owner
    return None


def _of_dataset(dataset: Any, length: int) -> Given:
    """A dataset that loads an item at a time. No item is loaded: what it keeps about its items is looked at."""
    if framework_of(dataset) == "torch" and hasattr(dataset, "indices") and hasattr(dataset, "dataset"):
        return given_of(dataset.dataset).at(np.array(dataset.indices, np.int64))
    if framework_of(dataset) == "torch" and hasattr(dataset, "cumulative_sizes"):
        return _end_to_end([given_of(part) for part in dataset.datasets])
    members = {name: given_of(values) for name, values in listings_of(dataset, length).items()}
    given = joined(members, length)
    # Only a TensorDataset is known to give nothing but what it holds.
    if type(dataset).__name__ != "TensorDataset":
        given.has_more, given.rivals = True, given.rivals or _rivals(members, length)
    given.lists_files = any(name.endswith("samples") for name in members)
    given.origin = _origin_of(dataset)
    return given


def joined(members: Mapping[str, Given], length: int) -> Given:
    """Several objects of one length, side by side."""
    whole = Given(length, [])
    for owner, member in members.items():
        for column in member.columns:
            label = owner if column.label in ("it", owner) else f"{column.label} of {owner}"
            whole.columns.append(replace(column, label=label))
        whole.index = member.index if whole.index is None else whole.index
        whole.has_more |= member.has_more
        whole.lists_files |= member.lists_files
        whole.origin += member.origin
        whole.rivals = whole.rivals or member.rivals
    return whole


def given_of(data: Any, name: str | None = None) -> Given:
    """`name` is for a column that has none of its own, such as a member of a dict."""
    data = taking.unwrapped(data)
    length, framework = taking.length_of(data), framework_of(data)
    if isinstance(data, Mapping):
        return joined({quoted(key): given_of(values, str(key)) for key, values in data.items()}, length)
    if framework == "pandas":
        return _of_pandas(data, name)
    if framework == "datasets":
        return _of_hugging_face(data) if hasattr(data, "select") else _of_list(data[:], data.column_name)
    if framework == "scipy":
        return _of_sparse(data)
    if framework == "torch" and hasattr(data, "detach"):
        return Given(length, [], has_more=True, origin=_origin_of(data)) if data.is_sparse else _of_array(data, name)
    if (columns := columns_of(data)) is not None:
        return Given(length, [_named(name, values) for name, values in columns.items()])
    if framework in ("polars", "pyarrow"):
        return Given(length, _single(data, name))
    if isinstance(data, list | tuple | range):
        return _of_list(data, name)
    if hasattr(data, "__array__") and hasattr(data, "shape"):
        return _of_array(data if isinstance(data, np.ma.MaskedArray) else np.asarray(data), name)
    return _of_dataset(data, length)
