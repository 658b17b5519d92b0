"""Selecting rows from any container, in its own type."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from splitlock.dataset.frameworks import framework_of
from splitlock.errors import OptionError
from splitlock.rows import Indices


def unwrapped(data: Any) -> Any:
    """The frame or series inside a narwhals one. Anything else is returned as it is."""
    return data.to_native() if type(data).__module__.startswith("narwhals.") else data


def length_of(data: Any) -> int:
    data = unwrapped(data)
    framework = framework_of(data)
    if isinstance(data, Mapping):
        lengths = {length_of(values) for values in data.values()}
        if len(lengths) == 1:
            return lengths.pop()
    elif framework in (None, "polars") and hasattr(type(data), "columns") and not hasattr(type(data), "get_columns"):
        # A frame of unknown kind might select columns where we mean rows, and its order could not be checked.
        raise OptionError(
            f"Rows cannot be taken from this kind of frame ({type(data).__module__}.{type(data).__name__}). "
            "Convert it to a pandas, Polars or Arrow table in memory."
        )
    elif framework != "datasets" and len(getattr(data, "shape", ())):
        return int(data.shape[0])
    elif hasattr(data, "__len__") and hasattr(data, "__getitem__") and not isinstance(data, str | bytes | np.ndarray):
        return len(data)
    elif isinstance(getattr(data, "samples", None), list | tuple):
        return len(data.samples)
    raise OptionError(
        f"Rows cannot be taken from this {type(data).__name__}. Give an array, a frame, a list, "
        "a dataset with a length, or a dict of those with one length."
    )


def rebuilt(data: Mapping[Any, Any], members: dict[Any, Any]) -> Any:
    """New members for a dict. A Hugging Face DatasetDict stays one."""
    container: Any = type(data) if framework_of(data) == "datasets" else dict
    return container(members)


def select(data: Any, rows: Indices) -> Any:
    framework = framework_of(data)
    if isinstance(data, Mapping):
        return rebuilt(data, {name: select(values, rows) for name, values in data.items()})
    if framework == "pyarrow":
        from splitlock.dataset.arrow_rows import take_rows

        return take_rows(data, rows)
    if framework == "pandas":
        return data.take(rows)
    if framework == "datasets":
        return data.select(rows) if hasattr(data, "select") else data[rows.tolist()]
    if framework == "scipy":
        return data.tocsr()[rows].asformat(data.format)
    if framework == "torch":
        torch = sys.modules["torch"]
        return (
            data.index_select(0, torch.tensor(rows, device=data.device))
            if torch.is_tensor(data)
            else torch.utils.data.Subset(data, rows.tolist())
        )
    if framework in ("numpy", "polars") or unwrapped(data) is not data:
        return data[rows]
    items = [data[row] for row in rows.tolist()]
    return tuple(items) if isinstance(data, tuple) else items


def has_names(data: Any) -> bool:
    """Whether `data` has columns by name."""
    is_records = isinstance(data, list | tuple) and bool(data) and isinstance(data[0], Mapping)
    is_frame = framework_of(unwrapped(data)) in ("pandas", "polars", "pyarrow", "datasets")
    is_structured = isinstance(data, np.ndarray) and bool(data.dtype.names)
    return is_records or is_frame or is_structured or isinstance(data, Mapping)
