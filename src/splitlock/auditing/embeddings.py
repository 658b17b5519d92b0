"""The vectors that a user gives for the rows, and the signs that they belong to other rows."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from splitlock.auditing.duplicates import View
from splitlock.auditing.scanning import Scanned
from splitlock.dataset.sources.files import reading, shown
from splitlock.dataset.sources.locations import named_locations
from splitlock.errors import DataError, OptionError
from splitlock.phrases import counted, flag, names
from splitlock.rows import Array, in_part_order, part_name
from splitlock.similarity.contents import Vectors

_JUDGED_COPIES = 1000
_COSINE_OF_A_COPY = 0.9


def _load_matrix(given: Any) -> Array:
    """The vectors in a .npy file, an array or a tensor."""
    if not isinstance(given, str | os.PathLike):
        with reading("the embeddings"):
            return np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
    if Path(given).suffix.lower() != ".npy":
        raise DataError(
            f"{flag('embeddings')} takes a .npy file, and {shown(os.fspath(given))} is none. "
            f"Save the matrix with numpy.save, or name a column of vectors with {flag('on')}."
        )
    with reading(os.fspath(given)):
        return np.asarray(np.lib.format.open_memmap(given, "r"))


def _matrices(given: Mapping[str, Any], sizes: Mapping[str, int]) -> dict[str, Array]:
    found = {owner: _load_matrix(given[owner]) for owner in sizes}
    for owner, matrix in found.items():
        if matrix.ndim != 2 or matrix.shape != (sizes[owner], next(iter(found.values())).shape[1]):
            raise DataError(
                f"The embeddings have the shape {matrix.shape}, and {owner} has {counted(sizes[owner], 'row')}. "
                "Give one vector for each row, in the order of the rows, and all of one length."
            )
    return found


def embeddings_of(given: Any, scanned: Scanned) -> Vectors:
    """One matrix for all rows, or one for each part."""
    is_paths = isinstance(given, tuple) and all(isinstance(path, str) for path in given)
    named = list(given.items()) if isinstance(given, Mapping) else named_locations(given) if is_paths else []
    by_part, parts = {part_name(str(name)): held for name, held in named}, list(dict.fromkeys(scanned.parts))
    if not by_part:
        if is_paths and len(given) > 1:
            raise OptionError(
                f"{flag('embeddings')} takes one file for all rows, or one for each part, as in train=a.npy."
            )
        if len(parts) > 1 and parts != in_part_order(parts):
            raise OptionError(
                f"The parts come in the order {names(parts)}, so it is not clear which rows one matrix starts with. "
                f"Give {flag('embeddings')} for each part, as in train=a.npy."
            )
        whole = _matrices({"the data": given[0] if is_paths else given}, {"the data": scanned.scan.rows})
        return Vectors([], *whole.values())
    if len(named) != len(parts) or by_part.keys() != set(parts):
        remedy = f"Give one for each of {names(parts)}, or one" if parts else "Give one"
        raise OptionError(f"{flag('embeddings')} names the parts {names(list(by_part))}. {remedy} file for all rows.")
    files = list(zip(scanned.parts, scanned.scan.rows_by_location, strict=True))
    rests = _matrices(by_part, {part: sum(rows for own, rows in files if own == part) for part in parts})
    pieces = []
    for part, rows in files:
        pieces.append(rests[part][:rows])
        rests[part] = rests[part][rows:]
    return Vectors([], np.concatenate(pieces))


def order_doubts(vectors: Vectors, views: Sequence[View]) -> list[str]:
    """Rows that are the same have the same vector, unless the vectors are in another order than the rows."""
    if not views or (view := views[0]).exact is None or (view.rows is not None and len(views) > 1) or view.is_by_chance:
        return []
    if view.rows is not None and not (np.diff(view.rows) > 0).all():
        return []
    values = np.flatnonzero(view.exact >= 0)
    values = values[np.argsort(view.exact[values], kind="stable")]
    rows = values if view.rows is None else view.rows[values]
    again = np.flatnonzero(np.diff(view.exact[values]) == 0)[:_JUDGED_COPIES]
    one, other = (vectors.matrix[rows[at]].astype(np.float64) for at in (again, again + 1))
    with np.errstate(all="ignore"):
        cosines = np.vecdot(one, other) / np.sqrt(np.vecdot(one, one) * np.vecdot(other, other))
    if 2 * (apart := int(np.count_nonzero(cosines < _COSINE_OF_A_COPY))) <= len(again):
        return []
    return [
        f"In {apart:,} of {counted(len(again), 'pair')} of identical rows the vectors differ, "
        "so the embeddings seem to be in another order than the rows."
    ]
