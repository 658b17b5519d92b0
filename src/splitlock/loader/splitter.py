"""Locked splits as a scikit-learn splitter that cannot show a set-aside test part."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from splitlock.errors import NoSuchPartError, OptionError
from splitlock.loader.access import DataAccess
from splitlock.loader.request import Request
from splitlock.manifest.indices import SplitSet
from splitlock.phrases import flag
from splitlock.rows import Indices, Mask, complement, held_out_part

Data = TypeVar("Data")


class _NeedsRowsError(OptionError, TypeError):
    """XGBoost tries to iterate over its folds, and calls `split` only after a TypeError."""


class Splitter:
    """For scikit-learn's `cv=`. It numbers only the rows that it may see, and `take` selects those."""

    def __init__(
        self, access: DataAccess, splits: SplitSet, positions: Sequence[int], held: str, rows: Indices
    ) -> None:
        self._access, self._splits, self._positions, self._held = access, splits, positions, held
        self.rows = rows
        """The dataset's rows that this splitter may see, ascending."""
        rows.flags.writeable = False

    def __repr__(self) -> str:
        return f"<splitlock splitter: {len(self._positions)} x (train, {self._held}) over {len(self.rows)} rows>"

    def __deepcopy__(self, memo: object) -> Splitter:
        return self

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[tuple[Indices, Indices]]:
        """Pairs of training and held-out rows. With no X to look at, no order is checked."""
        if len(self.rows) < self._splits.rows:
            raise _NeedsRowsError(
                f"This splitter may see {len(self.rows):,} of the {self._splits.rows:,} rows, so its positions depend "
                "on which rows X has. Use list(cv.split(cv.take(X))), or pass the splitter itself as cv=."
            )
        return self._pairs(lambda rows: rows)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of pairs that `split` gives."""
        return len(self)

    def __getstate__(self) -> dict[str, Any]:
        self._access.selector.order.prepare_for_workers(self._wanted)
        return self.__dict__

    @property
    def _wanted(self) -> Indices | None:
        """The rows that X must be, or None where this splitter sees all that are in play."""
        stored = self._access.stored
        return None if len(self.rows) == stored.document.dataset.rows - len(stored.splits.excluded) else self.rows

    def take(self, data: Data, *, check_order: bool = True) -> Data:
        """The rows of `data` that this splitter numbers: what to pass to `fit`."""
        taken: Data = self._access.selector.take(data, self.rows, Request(check_order=check_order))
        return taken

    def split(
        self, X: Any, y: Any = None, groups: Any = None, *, check_order: bool = True
    ) -> Iterator[tuple[Indices, Indices]]:
        """Pairs of training and held-out positions in `X`, whose rows are recognised as `take` recognises them.

        To vouch for the order, pass `cv=list(m.cv.split(X, check_order=False))`.
        """
        wanted = self._wanted
        remedy = "Keep the rows in the locked order." if wanted is None else "Pass cv.take(X) and cv.take(y)."
        request = Request(None, check_order, wanted, remedy, "pass cv=list(cv.split(X, check_order=False))")
        return self._pairs(self._access.selector.place_samples(X, y, groups, request).positions)

    def _pairs(self, placed: Callable[[Indices], Indices]) -> Iterator[tuple[Indices, Indices]]:
        for position in self._positions:
            yield placed(self._splits.indices(position, "train")), placed(self._splits.indices(position, self._held))


def _union(splits: SplitSet, pairs: Sequence[tuple[int, str]]) -> Mask:
    mask = np.zeros(splits.rows, bool)
    for position, part in pairs:
        mask |= splits.mask(position, part)
    return mask


def splitter_of(access: DataAccess, splits: SplitSet, positions: Sequence[int]) -> Splitter:
    positions = [position for position in positions if any(splits.splits[position].sizes.values())]
    entries = [splits.splits[position] for position in positions]
    common = set.intersection(*(set(entry.sizes) for entry in entries)) if entries else set()
    origin = access.stored.document.origin
    has_folds = splits is access.stored.splits and len(splits.splits) > 1
    held = held_out_part(common, origin.inherited if has_folds else ())
    is_one_test = held == "test" and (
        "test" in origin.inherited
        or len(entries) == 1
        or (
            "test" in common
            and all(
                np.array_equal(splits.indices(positions[0], "test"), splits.indices(other, "test"))
                for other in positions[1:]
            )
        )
    )
    if not {"train", held} <= common or is_one_test:
        raise NoSuchPartError(
            "There is no validation part here, and test rows must not be used for tuning. Create the manifest with "
            f"{flag('val')}, or with kfold ({flag('inner_folds')} for tuning within a fold), "
            f"or carve folds with {flag('from_', 'MANIFEST:train')}."
        )
    hidden = [
        (at, part)
        for at, entry in zip(positions, entries, strict=True)
        for part in sorted(entry.sizes.keys() - {"train", held})
    ]
    available = splits.rows - len(splits.excluded)
    from splitlock.strategies.registry import recorded_strategy

    # Elsewhere, rows that no split lists may be a test set that the splits do not name.
    strategy = access.stored.document.strategy
    has_no_secret = held == "test" and origin.pool is None and recorded_strategy(strategy)[0].unlisted_are_unused
    is_whole = not strategy.resampled and any(sum(entry.sizes.values()) == available for entry in entries)
    if not hidden and (has_no_secret or is_whole):
        return Splitter(access, splits, positions, held, complement(splits.rows, [splits.excluded]))
    visible = _union(splits, [(position, part) for position in positions for part in ("train", held)])
    if (visible & _union(splits, hidden)).any():
        raise NoSuchPartError(
            f"The splits set aside different rows as {hidden[0][1]}, so one split's would be another's training rows. "
            "Tune within each split, with split.inner."
        )
    return Splitter(access, splits, positions, held, np.flatnonzero(visible))
