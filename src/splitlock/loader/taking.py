"""Selecting rows from any container, in its own type."""

import sys
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from splitlock.dataset.frameworks import framework_of
from splitlock.errors import OptionError, VerificationError
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import counted, names
from splitlock.rows import Indices


def length_of(data: Any) -> int:
    if isinstance(data, Mapping):
        lengths = {length_of(values) for values in data.values()}
        if len(lengths) == 1:
            return lengths.pop()
    elif framework_of(data) != "datasets" and len(getattr(data, "shape", ())):
        return int(data.shape[0])
    elif hasattr(data, "__len__") and hasattr(data, "__getitem__") and not isinstance(data, str | bytes | np.ndarray):
        return len(data)
    raise OptionError(
        f"Rows cannot be taken from this {type(data).__name__}. Give an array, a frame, a list, "
        "a dataset with a length, or a dict of those with one length."
    )


def select(data: Any, rows: Indices) -> Any:
    framework = framework_of(data)
    if isinstance(data, Mapping):
        return {name: select(values, rows) for name, values in data.items()}
    if framework in ("pandas", "pyarrow"):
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
    if framework in ("numpy", "polars"):
        return data[rows]
    items = [data[row] for row in rows.tolist()]
    return tuple(items) if isinstance(data, tuple) else items


def has_names(data: Any) -> bool:
    """Whether `data` has columns by name, by which its order can be checked."""
    is_records = isinstance(data, list | tuple) and bool(data) and isinstance(data[0], Mapping)
    is_frame = framework_of(data) in ("pandas", "polars", "pyarrow", "datasets")
    is_structured = isinstance(data, np.ndarray) and bool(data.dtype.names)
    return is_records or is_frame or is_structured or isinstance(data, Mapping)


def check_length(stored: StoredManifest, data: Any) -> bool:
    """Refuse data that cannot be the locked rows. Returns whether it lacks the dropped rows."""
    length, rows, dropped = length_of(data), stored.document.dataset.rows, len(stored.splits.excluded)
    if length not in (rows, rows - dropped):
        allowed = f"{rows:,}" + (f", or {rows - dropped:,} without its dropped rows" if dropped else "")
        cause = "filtered or cut" if length < rows else "extended or joined"
        raise VerificationError(
            f"The data has {counted(length, 'row')}, and the manifest is of {allowed}. It was {cause} after "
            "reading, so positions would give other rows. Take the part first, and change it afterwards."
        )
    return length < rows


def listed_files(data: Any) -> list[str]:
    """The paths of an image-folder dataset, which lists them as `.samples`."""
    samples = None if framework_of(data) in ("pandas", "polars") else getattr(data, "samples", None)
    if not isinstance(samples, Sequence):
        return []
    return [str(sample[0] if isinstance(sample, tuple | list) else sample) for sample in samples]


def positions_by_path(samples: list[str], locked: list[str], rows: Indices) -> Indices:
    """Libraries list a folder in their own order and skip files, so positions mean nothing there."""
    row_of = {name: row for row, name in enumerate(locked)}
    depth = max(name.count("/") for name in locked) + 1
    places = np.full(len(locked), -1)
    unknown = []
    for place, sample in enumerate(samples):
        steps = unicodedata.normalize("NFC", sample).replace("\\", "/").split("/")[-depth:]
        endings = ("/".join(steps[start:]) for start in range(len(steps)))
        row = next((row_of[ending] for ending in endings if ending in row_of), None)
        if row is None or places[row] >= 0:
            unknown.append(sample)
        else:
            places[row] = place
    if unknown:
        raise VerificationError(
            f"The dataset lists {counted(len(unknown), 'file')} that the manifest does not: {names(unknown, 3)}. "
            "Point it at the locked folder, or run `splitlock update`."
        )
    suffixes = {PurePath(sample).suffix.lower() for sample in samples}
    absent = [locked[row] for row in rows[places[rows] < 0] if PurePath(locked[row]).suffix.lower() in suffixes]
    if absent:
        raise VerificationError(
            f"The dataset lacks {counted(len(absent), 'locked file')} of this part: {names(absent, 3)}. "
            "Point it at the whole locked folder."
        )
    return places[rows][places[rows] >= 0]
