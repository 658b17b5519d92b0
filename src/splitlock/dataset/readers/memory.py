"""Data in memory. A framework is recognised by its objects, and never imported."""

import sys
from collections.abc import Collection, Iterator, Mapping, Set
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from splitlock.columns import find_column
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.frameworks import framework_of
from splitlock.dataset.readers.arrays import array_pieces, common_length
from splitlock.dataset.readers.media import columns_of_paths, embedding_pieces
from splitlock.dataset.readers.objects import from_array, from_objects, table_of
from splitlock.dataset.readers.pieces import Piece, column_names, in_memory
from splitlock.dataset.revisions import Revisions, Rule
from splitlock.errors import DataError
from splitlock.phrases import printable


@contextmanager
def converting() -> Iterator[None]:
    """Turn whatever a library raises for values that it cannot hand over into our error."""
    try:
        yield
    except (TypeError, ValueError, OverflowError, NotImplementedError, pa.ArrowException) as error:
        raise DataError(
            f"The data cannot be locked as it is: {printable(str(error)[:200]).rstrip('.')}. "
            "Convert it to a pandas, Polars or Arrow table of plain types, or leave the column out with ignore=."
        ) from None


def _from_tensor(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    return (tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy()


def _from_pandas(series: Any) -> Arrow:
    if series.dtype == object:
        if sys.modules["pandas"].api.types.infer_dtype(series) == "string":
            return pa.array(series, pa.large_string(), from_pandas=True)
        return from_objects(series.tolist())
    if isinstance(series.dtype, np.dtype):
        return from_array(series.to_numpy())
    try:
        return pa.array(series)
    except (pa.ArrowException, TypeError):
        return from_objects(series.astype(object).tolist())


def _from_sparse(matrix: Any) -> Arrow:
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    entries = pa.StructArray.from_arrays([from_array(rows.indices), from_array(rows.data)], ["column", "value"])
    return pa.LargeListArray.from_arrays(buffers.from_numpy(rows.indptr.astype(np.int64)), entries)


def column_of(values: Any) -> Arrow:
    framework = framework_of(values)
    if framework in ("pandas", "polars") and len(values.shape) == 1:
        if framework == "pandas":
            return _from_pandas(values)
        # Polars hands over an Object column as memory addresses.
        return from_objects(values.to_list()) if str(values.dtype) == "Object" else values.to_arrow()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, Mapping | Set) or hasattr(values, "columns"):
        raise DataError(
            f"A {type(values).__name__} is not a column. Give lists or arrays, or one table; "
            "for parts that are separate tables, a dict that holds only those."
        )
    if framework == "scipy":
        return _from_sparse(values)
    if framework == "torch":
        values = _from_tensor(values)
    return from_array(np.asanyarray(values)) if hasattr(values, "__array__") else from_objects(list(values))


def columns_of(data: Any) -> dict[str, Any] | None:
    """The named columns of a frame, still in their own types. None for data without names."""
    framework = framework_of(data)
    found: list[tuple[Any, Any]]
    if framework == "datasets" and hasattr(data, "data") and not isinstance(data, Mapping):
        data, framework = data.with_format("arrow")[:], "pyarrow"
    if framework == "pandas" and hasattr(data, "columns"):
        found = list(data.items())
        # A named index is a column that was moved, and is saved as one.
        moved = [name for name in data.index.names if name is not None and name not in data.columns]
        found = [(name, data.index.get_level_values(name)) for name in moved] + found
    elif framework == "polars" and hasattr(data, "get_columns"):
        found = [(series.name, series) for series in data.get_columns()]
    elif framework in ("pandas", "polars") and getattr(data, "name", None) not in (None, ""):
        found = [(data.name, data)]
    elif framework == "pyarrow" and hasattr(data, "columns"):
        found = list(zip(data.schema.names, data.columns, strict=True))
    elif isinstance(data, Mapping):
        found = list(data.items())
    elif isinstance(data, np.ndarray) and data.dtype.names:
        found = [(name, data[name]) for name in data.dtype.names]
    elif isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        keys = dict.fromkeys(key for record in data for key in record)
        found = [(key, [record.get(key) for record in data]) for key in keys]
    else:
        return None
    return dict(zip(column_names([str(name) for name, _ in found]), (values for _, values in found), strict=True))


def _length(values: Any) -> int | None:
    if getattr(values, "shape", None):
        return int(values.shape[0])
    return len(values) if hasattr(values, "__len__") and not isinstance(values, str) else None


def table_of_memory(data: Any, ignored: Collection[str]) -> Table:
    if (columns := columns_of(data)) is not None:
        rows = common_length({name: _length(values) for name, values in columns.items()}, "the data")
        # An ignored column may hold anything, so it is not converted.
        unread = {find_column(name, columns) for name in ignored}
        return table_of({name: pa.nulls(rows) if name in unread else column_of(v) for name, v in columns.items()})
    if isinstance(data, list | tuple | range) or hasattr(data, "shape") or framework_of(data) == "pyarrow":
        return table_of({"0": column_of(data)})
    raise DataError(
        f"A {type(data).__name__} is not a dataset. Give a path, a pandas, Polars, Arrow or Hugging Face "
        "table, an array, or a dict of arrays."
    )


def read_memory(data: Any, ignored: Collection[str], revisions: Revisions | None = None) -> Iterator[Piece]:
    with converting():
        if framework_of(data) == "torch" and hasattr(data, "detach"):
            data = _from_tensor(data)
        if isinstance(data, np.ndarray | np.generic):
            yield from array_pieces(data if isinstance(data, np.ma.MaskedArray) else np.asarray(data), "the data")
        else:
            table = table_of_memory(data, ignored)
            media = columns_of_paths(table) if revisions and framework_of(data) == "datasets" else {}
            if revisions and media and revisions.apply(Rule.MEDIA):
                yield from embedding_pieces(table, list(media))
            else:
                yield from in_memory(table)
