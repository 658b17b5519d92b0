"""One split, with its parts decoded on demand."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np

from splitlock.dataset.sources.files import is_url
from splitlock.errors import DataError, NoSuchPartError, NoSuchSplitError, OptionError
from splitlock.loader.access import DataAccess
from splitlock.loader.request import Request
from splitlock.loader.splitter import Data, Splitter, splitter_of
from splitlock.phrases import counted, flag, names, quoted
from splitlock.rows import Array, Indices, in_part_order, validation_part


def _frozen(indices: Indices) -> Indices:
    indices.flags.writeable = False
    return indices


def _check_name(part: object) -> None:
    if not isinstance(part, str):
        raise OptionError(
            f"A part is named by one string, such as 'train', not by a {type(part).__name__}. "
            "Use split.train and split.test, take(data, 'train'), or m.cv for pairs."
        )


class Parts(ABC):
    """Named lists of rows, and the ways to apply them."""

    _access: DataAccess

    @abstractmethod
    def __getitem__(self, part: str) -> Indices:
        """A part's row positions, as a read-only int64 array."""

    @property
    def train(self) -> Indices:
        """The training rows."""
        return self["train"]

    @property
    def val(self) -> Indices:
        """The validation rows."""
        return self["val"]

    @property
    def test(self) -> Indices:
        """The test rows."""
        return self["test"]

    @abstractmethod
    def _part_names(self) -> Array:
        """The name of each locked row's part, or "" for none."""

    def take(self, data: Data, part: str, *, by: str | None = None, check_order: bool = True) -> Data:
        """A part's rows of `data`, in the type of `data`.

        Data that carries the key or the paths of all locked rows may be in any order. Other data goes by position:
        it is refused if it is shown to be out of order, with a warning if that cannot be checked.
        `check_order=False` vouches for its order.

        With `by`, the name of a locked column, `data` may be any rows or another table. Those whose value in that
        column belongs to the part are returned, in their own order.
        """
        rows = self[part]
        taken: Data = self._access.selector.take(data, rows, Request(by, check_order))
        return taken

    def part_of(self, data: Any, *, by: str | None = None, check_order: bool = True) -> Array:
        """The name of the part that each row of `data` is in, or "" for none. Rows are recognised as in `take`."""
        return self._access.selector.place_whole(data, Request(by, check_order)).spread(self._part_names(), "")

    def read(self, part: str, columns: Sequence[str] | None = None) -> Any:
        """A part's rows of the verified dataset, as an Arrow table in the part's order."""
        rows = self[part]
        return self._access.reader(columns).table(rows)

    def batches(self, part: str, columns: Sequence[str] | None = None) -> Iterator[Any]:
        """A part's rows of the verified dataset, as Arrow record batches in file order.

        Only a few batches are in memory at a time, and all have the same schema.
        """
        rows = self[part]
        return self._access.reader(columns).batches(rows)

    def paths(self, part: str, column: str | None = None) -> list[Path] | list[str]:
        """A part's files, for a folder or a table that names files. Remote files are URLs.

        `column` chooses among several columns of files. The default is the first.
        """
        rows = self[part]
        locations = self._access.file_locations(column)
        chosen = [locations[row] for row in rows.tolist()]
        if absent := chosen.count(""):
            raise DataError(
                f"The part has {counted(absent, 'row')} without a file. Use read() for the names that there are, "
                f"or leave such rows out with {flag('drop_missing')}."
            )
        return chosen if any(map(is_url, locations)) else list(map(Path, chosen))


class Split(Parts):
    """One split. `split["calib"]` is any part by name."""

    def __init__(self, access: DataAccess, position: int) -> None:
        self._access, self._position = access, position
        self._entry = access.stored.document.splits[position]
        self._decoded: dict[str, Indices] = {}

    def __repr__(self) -> str:
        sizes = ", ".join(f"{part} {size}" for part, size in self.sizes.items())
        return f"<splitlock split {quoted(self.name)}: {sizes}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Split, (self._access, self._position)

    def __contains__(self, part: object) -> bool:
        return part in self._entry.sizes

    def __getitem__(self, part: str) -> Indices:
        sizes = self._entry.sizes
        _check_name(part)
        part = validation_part(sizes) or part if part == "val" else part
        if part not in sizes:
            raise NoSuchPartError(
                f"Split {quoted(self.name)} has no part {quoted(part)}. It has {names(list(self.sizes))}."
            )
        if part not in self._decoded:
            self._decoded[part] = _frozen(self._access.stored.splits.indices(self._position, part))
        return self._decoded[part]

    def _part_names(self) -> Array:
        parts = list(self._entry.sizes)
        return np.array([*parts, ""], object)[self._access.stored.splits.sides(self._position, parts)]

    @property
    def name(self) -> str:
        """Such as `fold-2`."""
        return self._entry.name

    @property
    def sizes(self) -> dict[str, int]:
        """The number of rows in each part."""
        return {part: self._entry.sizes[part] for part in in_part_order(self._entry.sizes)}

    @property
    def features(self) -> Indices:
        """The drawn columns, as positions in the manifest's `feature_names`."""
        if self._entry.features is None:
            raise NoSuchPartError(f"No features were drawn. Create the manifest with bootstrap and {flag('features')}.")
        return _frozen(np.array(self._entry.features, np.int64))

    @property
    def feature_names(self) -> list[str]:
        """The drawn columns, by name."""
        return [self._access.stored.document.dataset.features[place] for place in self.features]

    @cached_property
    def inner(self) -> Splitter:
        """A splitter for tuning within this split: its inner folds, or else its train and val."""
        splits = self._access.stored.splits
        if (inner := splits.inner(self._position)) is not None:
            return splitter_of(self._access, inner, range(len(inner.splits)))
        return splitter_of(self._access, splits, [self._position])


class Splits(Sequence[Split]):
    """Made on demand: leave-one-out has as many splits as rows."""

    def __init__(self, access: DataAccess) -> None:
        self._access = access

    def __len__(self) -> int:
        return len(self._access.stored.document.splits)

    def __iter__(self) -> Iterator[Split]:
        return (Split(self._access, position) for position in range(len(self)))

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'splitlock split')}>"

    @overload
    def __getitem__(self, position: int) -> Split: ...
    @overload
    def __getitem__(self, position: slice) -> list[Split]: ...
    def __getitem__(self, position: int | slice) -> Split | list[Split]:
        try:
            found = range(len(self))[position]
        except IndexError:
            raise NoSuchSplitError(
                f"There is no split {position}: the manifest has {len(self):,}, numbered 0 to {len(self) - 1}."
            ) from None
        except TypeError:
            raise OptionError(f"Splits are numbered, and {quoted(position)} is not a whole number.") from None
        if isinstance(found, range):
            return [Split(self._access, place) for place in found]
        return Split(self._access, found)
