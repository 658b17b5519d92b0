"""Weighing the evidence of all given columns.

Columns that follow locked ones are in order, so rows can only have traded places where those columns tie. If no tie
is left, the order is proved, and any other column is derived: a lag, or a permuted target. Otherwise a column whose
values lie in other rows is a reordering, if trading places within the ties could have brought that about.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from splitlock.columns import find_column
from splitlock.dataset.canonical.encoding import Spelling, is_text
from splitlock.dataset.fingerprint import row_hashing
from splitlock.errors import DataError, OptionError
from splitlock.loader.evidence import displacement, following, recorded
from splitlock.loader.evidence.ties import TiedRows
from splitlock.loader.evidence.vectors import Vector, bits_of, kind_of
from splitlock.loader.findings import Orders, Verdict
from splitlock.loader.given import WIDEST, Column, Given, at_both_ends
from splitlock.rows import Array, Hashes, Indices

# These bound the work: how many given columns are examined, and how many of those are searched for moved values.
_EXAMINED = 64
_SUSPECTS = 16
_CELLS = 80_000_000


@dataclass
class Expected:
    """The locked rows that the given rows should be, and what is known of them."""

    rows: Indices | None
    """None for all rows, in their order."""
    kinds: Mapping[str, str]
    spelling: Spelling
    orders: Orders
    load_columns: Callable[[], Mapping[str, Vector]]
    """The locked columns of all rows. Loading them may cost a pass over the dataset."""

    @cached_property
    def columns(self) -> dict[str, Vector]:
        whole, rows = self.load_columns(), self.rows
        if rows is None:
            return dict(whole)
        return {name: column.at(rows) for name, column in whole.items()}

    def locked_name(self, column: Column) -> str | None:
        try:
            return None if column.name is None else find_column(column.name, self.kinds)
        except OptionError:
            return None


def examined_columns(given: Given, expected: Expected) -> list[Column]:
    """The columns most likely to settle the matter at little cost: varied ones first, and numbers before text."""
    has_nested = "nested" in expected.kinds.values()

    def rank(column: Column) -> tuple[int, bool, bool]:
        glimpse = column.glimpse
        assert glimpse is not None
        try:
            words = recorded.value_hashes(glimpse, kind_of(glimpse, None, expected.spelling), expected.spelling)
        except DataError:
            return 1, True, True
        return -(8 * len(np.unique(words)) // (len(words) + 1)), is_text(glimpse), column.name not in expected.kinds

    # Of a very wide frame, the columns at both ends are looked at.
    columns = at_both_ends(given.columns, WIDEST, WIDEST // 2)
    readable = [column for column in columns if column.is_flat or (has_nested and column.glimpse is not None)]
    ranked = sorted(readable, key=rank)
    most = min(_EXAMINED, max(_SUSPECTS, _CELLS // max(1, given.length)))
    # Columns without variety are no proof, but they are the ones that hold labels.
    return at_both_ends(ranked, most, 4)


@dataclass
class Judge:
    """Gives one verdict on whether the given rows are the expected ones, in their order."""

    given: Given
    columns: Sequence[Column]
    """The examined columns."""
    expected: Expected
    allows_lags: bool = False
    """Set where something else already vouches for the order, such as ids, so that a lag need not be refused."""
    key_columns: Collection[str] = ()
    """Set where the rows were placed by these locked ids, which may have been numbered anew after a sort."""
    id_numbers: Callable[[str], Array | None] = lambda _: None
    """The number in each id of a locked key column, such as 7 in V007."""
    _followers: dict[str, None] = field(default_factory=dict)
    _vectors: dict[str, Vector | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._ties = TiedRows(self.given.length)

    def verdict(self) -> Verdict:
        with np.errstate(all="ignore"):
            unordered = self._compare_hashes()
            if (proof := self._proof()) is not None:
                return proof
            self._find_followers()
            if (proof := self._proof()) is not None:
                return proof
            if self._followers and self._are_copies():
                return Verdict("holds", tuple(self._followers), tells_rows_apart=True)
            moved = self._displaced_column() or self._unordered_column(unordered) or self._displaced_index()
            return Verdict("fails", (moved,)) if moved else Verdict("cannot tell")

    def _vector(self, column: Column) -> Vector | None:
        if column.label not in self._vectors:
            name, spelling = self.expected.locked_name(column), self.expected.spelling
            vector = None
            try:
                if (array := column.arrow) is not None:
                    kind = kind_of(array, self.expected.kinds.get(name or ""), spelling)
                    vector = Vector.of(name, array, kind, spelling)
            except DataError:
                pass
            self._vectors[column.label] = vector
        return self._vectors[column.label]

    def _follow(self, column: Column, words: Hashes) -> None:
        self._ties.untie(words)
        self._followers[column.label] = None

    def _hashes(self, column: Column) -> list[tuple[Hashes, Mapping[str, str]]]:
        """The column's hashes, each with the recorded orders that they can be compared with."""
        expected, array = self.expected, column.arrow
        if array is None or (vector := self._vector(column)) is None:
            return []
        kind = expected.kinds.get(vector.name or "") or kind_of(array, None, expected.spelling)
        if vector.counts_rows and kind != "time":
            return []
        found = [(recorded.value_hashes(array, kind, expected.spelling), expected.orders.of_values)]
        if expected.orders.of_ranks and (ranks := recorded.rank_hashes(vector)) is not None:
            found.append((ranks, expected.orders.of_ranks))
        return found

    def _compare_hashes(self) -> list[tuple[Column, str, Hashes]]:
        """Follow the columns that are as recorded. Returns those that hold recorded values in another order."""
        unordered: list[tuple[Column, str, Hashes]] = []
        for column in self.columns if self.expected.orders.of_values else []:
            suspected = []
            for hashes, orders in self._hashes(column):
                found = row_hashing.Order.of(hashes).hex()
                if equals := [name for name, order in orders.items() if order == found]:
                    # Whatever the data was sorted by follows ids that were numbered after that sort.
                    if hashes.min() < hashes.max() and not set(equals) & set(self.key_columns):
                        self._follow(column, hashes)
                    break
                # The ranks of all columns without ties are the same numbers.
                is_telling = orders is self.expected.orders.of_values or _has_telling_ties(hashes)
                alike = [(name, order) for name, order in orders.items() if order[:8] == found[:8] and is_telling]
                if alike and not any(recorded.may_be_renamed(hashes, order) for _, order in alike):
                    suspected.append((column, alike[0][0], hashes))
            else:
                unordered += suspected[: 4 - len(unordered)]
            if not len(self._ties.rows):
                break
        return unordered

    @cached_property
    def _id_order(self) -> Indices | None:
        """The rows in the order of the ids that placed them. None if no ids did, or if that is their order already."""
        rows, numbered = self.expected.rows, (self.id_numbers(name) for name in self.key_columns)
        ids = [numbers if rows is None else numbers[rows] for numbers in numbered if numbers is not None]
        if not ids or (len(ids) == 1 and (ids[0][1:] >= ids[0][:-1]).all()):
            return None
        return np.lexsort(ids[::-1])

    def _as_numbered(self, vector: Vector) -> Vector:
        """A column that follows only because of a sort looks sorted in the order in which the ids were given out."""
        return vector if self._id_order is None else vector.at(self._id_order)

    def _find_followers(self) -> None:
        """The test that needs no sorting comes first, since it usually unties all rows."""
        locked, kinds, as_numbered = self.expected.columns, self.expected.kinds, cache(self._as_numbered)
        matched = set()
        for is_plain in (True, False):
            for column in self.columns if locked else []:
                if column.label in matched or (vector := self._vector(column)) is None:
                    continue
                for name, reference in sorted(locked.items(), key=lambda item: item[0] != vector.name):
                    pair = as_numbered(vector), as_numbered(reference)
                    if (
                        following.follows_plainly(*pair, kinds[name] == "time")
                        if is_plain
                        else following.follows_recoded(*pair)
                    ):
                        # What was filled into gaps could be anything, so such a value tells no rows apart.
                        is_fill = np.isin(vector.values, vector.values[reference.values != reference.values])
                        self._follow(column, bits_of(np.where(is_fill, np.nan, vector.values)))
                        matched.add(column.label)
                        break
                if not len(self._ties.rows):
                    return

    def _proof(self) -> Verdict | None:
        """The order holds if no rows are tied, or if tied rows are equal in all that was given."""
        if not self._followers:
            return None
        if not len(self._ties.rows):
            return Verdict("holds", tuple(self._followers), tells_rows_apart=True)
        is_whole = not self.given.has_more and len(self.given.columns) <= WIDEST
        if is_whole and all(map(self._is_tied, self.given.columns)):
            return Verdict("holds", tuple(self._followers))
        return None

    def _is_tied(self, column: Column) -> bool:
        """Whether tied rows are equal in this column, or it is the dataset's own row counter."""
        rows, spelling = self._ties.rows, self.expected.spelling
        if (vector := self._vectors.get(column.label)) is not None:
            return self._ties.agree_in(bits_of(vector.values[rows])) or (vector.counts_rows and self._is_locked(column))
        # Lists of tokens and images may be large, so a few rows are tried before all.
        for some in (self._ties.sample(), self._ties):
            try:
                array = column.at(some.rows)
                if array is None or not some.agree_in(
                    bits_of(Vector.of(None, array, kind_of(array, None, spelling), spelling).values)
                ):
                    return False
            except DataError:
                return False
        return True

    def _is_locked(self, column: Column) -> bool:
        return (
            recorded.order_of(column.arrow, "number", self.expected.spelling) in self.expected.orders.of_values.values()
        )

    def _are_copies(self) -> bool:
        """Whether the rows that are still tied are copies in the dataset too, so that nothing could tell them apart."""
        locked, rows = self.expected.columns, self._ties.rows
        is_whole = len(locked) == len(self.expected.kinds) and 2 * len(rows) < self.given.length
        return is_whole and all(self._ties.agree_in(bits_of(column.values[rows])) for column in locked.values())

    def _is_reordering(self, moved: Indices, values: Array, locked: Array) -> bool:
        possible = self._ties.could_have_moved(moved, bits_of(values), bits_of(locked))
        return len(moved) > 0 and int((~possible).sum()) <= len(moved) // 50

    def _displaced_column(self) -> str | None:
        locked, whole = self.expected.columns, self.expected.load_columns()
        vectors = {column.label: vector for column in self.columns if locked and (vector := self._vector(column))}
        suspects = at_both_ends([label for label in vectors if label not in self._followers], _SUSPECTS, 4)
        for is_paired in (False, True):
            for label in suspects:
                vector = vectors[label]
                if vector.counts_rows and vector.name is None and vector.values[0] < vector.values[-1]:
                    continue
                if is_paired:
                    found = displacement.by_paired_ranks(vector, list(vectors.values()), list(locked.values()))
                else:
                    found = (
                        one
                        for name, reference in locked.items()
                        if not vector.counts_rows or reference.counts_rows
                        for one in displacement.displacements(vector, reference, whole[name], len(vectors))
                    )
                for one in found:
                    is_excused = self.allows_lags and one.may_be_lag and vector.name != one.locked.name
                    # A column that tells many rows apart outweighs followers that tell few, such as a label.
                    has_weight = 4 * len(vector.levels[0]) > self.given.length < 2 * len(self._ties.rows)
                    is_decisive = has_weight and not one.may_be_lag
                    if is_decisive or (
                        not is_excused and self._is_reordering(one.moved, one.values, one.locked.values)
                    ):
                        return label
        return None

    def _unordered_column(self, unordered: Sequence[tuple[Column, str, Hashes]]) -> str | None:
        """Hashes do not say which rows moved. So where most rows are untied, the column may as well be derived."""
        rows = self._ties.rows
        for column, name, hashes in unordered:
            is_open = name not in self.expected.columns and 2 * len(rows) > self.given.length
            if is_open and not self._ties.agree_in(hashes[rows]):
                return column.label
        return None

    def _displaced_index(self) -> str | None:
        index, rows = self.given.index, self.expected.rows
        if index is None or (rows is not None and np.array_equal(index, rows)):
            return None
        # Frames that were joined end to end repeat an index too, but in a few rising runs.
        is_scattered = 4 * np.count_nonzero(index[1:] <= index[:-1]) > len(index) > 20
        for own in (np.arange(len(index)), *([] if rows is None else [rows])):
            is_reordered = np.array_equal(np.sort(index), np.sort(own)) or (is_scattered and np.isin(index, own).all())
            if is_reordered and self._is_reordering(np.flatnonzero(index != own), index * 1.0, own * 1.0):
                return "its index"
        return None


def _has_telling_ties(hashes: Hashes) -> bool:
    counts = np.unique(hashes, return_counts=True)[1]
    return int((counts != np.median(counts)).sum()) >= 3
