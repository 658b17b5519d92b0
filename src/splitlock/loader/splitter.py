"""Locked splits as a scikit-learn splitter that cannot show a set-aside test part."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from splitlock.errors import NoSuchPartError, VerificationError
from splitlock.loader import taking
from splitlock.loader.access import DataAccess
from splitlock.manifest.indices import SplitSet
from splitlock.rows import Indices, Mask, complement, validation_part

if TYPE_CHECKING:
    from splitlock.loader.profile import Profile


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

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of pairs that `split` gives."""
        return len(self._positions)

    def take(self, data: Any, *, check_order: bool = True) -> Any:
        """The rows of `data` that this splitter numbers: what to pass to `fit`."""
        return taking.select(data, self._access.positions(data, self.rows, check_order))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """Pairs of training and held-out positions in `X`."""
        stored, access = self._access.stored, self._access
        total, length = stored.document.dataset.rows, taking.length_of(X)
        sees_all, is_by_path = len(self.rows) == total - len(stored.splits.excluded), access.matches_by_path(X)
        if sees_all and is_by_path:
            return self._pairs(lambda rows: access.positions(X, rows, check_order=False))
        if sees_all and not access.check_rows(X):
            return self._pairs(lambda rows: rows)
        if not sees_all and (length != len(self.rows) or is_by_path):
            raise VerificationError(
                f"This splitter may see {len(self.rows):,} of the {total:,} rows, and X has {length:,}. The others are "
                "set aside and must not reach tuning or refit. Pass cv.take(X) and cv.take(y)."
            )
        if not sees_all and taking.has_names(X):
            from splitlock.loader.order import check_order

            orders = {name: profile.order.hex() for name, profile in self._profiles.items()}
            check_order(stored.document.dataset, X, orders, lambda _: self._profiles, "Pass cv.take(X) and cv.take(y).")
        places = np.full(total, -1)
        places[self.rows] = np.arange(len(self.rows))
        return self._pairs(places.__getitem__)

    @cached_property
    def _profiles(self) -> dict[str, Profile]:
        """The manifest knows the order of all rows only."""
        return self._access.profiles(self.rows)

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
    held = validation_part(common) or "test"
    origin = access.stored.document.origin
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
            "--val, or with kfold (--inner-folds for tuning within a fold), or carve folds with --from MANIFEST:train."
        )
    hidden = [
        (at, part)
        for at, entry in zip(positions, entries, strict=True)
        for part in entry.sizes.keys() - {"train", held}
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
