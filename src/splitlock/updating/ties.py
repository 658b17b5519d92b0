"""Rows that must share a side: those of one group, copies, and the files of one sample."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from splitlock.drawing.groups import linked
from splitlock.identity.copies import copy_sets
from splitlock.identity.ledger import GROUP, Former
from splitlock.phrases import counted, flag, listed
from splitlock.rows import Array, Hashes, Indices, Mask
from splitlock.strategies.sample import Codes
from splitlock.updating.refusal import REDRAW, RefusedError

NEW, OUT = -1, -2
"""The side of a row that is yet to be placed, and of one that is dropped or is outside the axis."""

_HIGHEST = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Tie:
    """One kind of tie. Rows that share a code are tied, and a row that is tied to none has -1."""

    is_group: bool
    codes: Indices
    """For today's rows, and then for the ledger's former rows."""
    arrivals: Indices
    """Locked rows that an edit has given this tie."""
    is_weak: bool = False
    """Whether it only places rows that no other tie does. A name that a file once had may be another file's now."""
    is_similar: bool = False
    """Whether it joins near-copies. Unlike a copy, one row can then be tied to rows that were rightly apart."""

    @classmethod
    def of(
        cls, name: str, today: Hashes, former: Hashes, before: Hashes, sources: Indices, changed: Indices
    ) -> "Tie | None":
        """`before` is each locked row's earlier mark, or 0 where that is not known. Only `changed` rows can arrive."""
        if (codes := copy_sets(np.concatenate([today, former]))) is None:
            return None
        changed = changed[(codes[changed] >= 0) & (before[sources[changed]] != today[changed])]
        if len(changed):
            # A row has not arrived anywhere if it is tied only to the rows that it was tied to before.
            rows = np.flatnonzero((codes[: len(today)] >= 0) & (sources >= 0))
            earlier, shared = before[sources[rows]], np.zeros(int(codes.max()) + 1, np.uint64)
            shared[codes[rows]] = earlier
            shared[codes[rows[shared[codes[rows]] != earlier]]] = 0
            shared[codes[len(today) :][codes[len(today) :] >= 0]] = 0
            changed = changed[shared[codes[changed]] == 0]
        return cls(name.startswith(GROUP), codes, changed)

    def bounds(self, sides: Indices) -> tuple[Array, Array]:
        """The lowest and the highest side of each code's placed rows. The highest is -1 if there is none."""
        rows = np.flatnonzero((self.codes >= 0) & (sides >= 0))
        low, high = np.full(int(self.codes.max()) + 1, _HIGHEST), np.full(int(self.codes.max()) + 1, -1)
        np.minimum.at(low, self.codes[rows], sides[rows])
        np.maximum.at(high, self.codes[rows], sides[rows])
        return low, high


@dataclass
class Ties:
    ties: list[Tie]
    """A weak tie comes last."""
    former: Former
    returned: Indices
    """For each row of today, its entry in `former` if it has come back, or -1."""
    new: Indices
    is_exact: bool
    """False if no ledger says which rows were edited, so that some arrivals may have been there all along."""

    def _crossing(self, is_group: bool, row: int) -> RefusedError:
        step = "" if self.is_exact else f"If that row was not edited, show it with {flag('old', 'DATA')}. "
        if is_group:
            message = f"Row {row} would join a group that is, or once was, on another side."
            return RefusedError("group_would_cross", message, f"{step}Mend or remove that row. Or: {REDRAW}")
        message = f"Row {row} would be a copy of a row that is, or once was, on another side."
        return RefusedError("copy_would_cross", message, f"{step}Remove that row. Or: {REDRAW}")

    @cached_property
    def bundles(self) -> Codes:
        """For the new rows: those that are tied to each other, directly or not, share a code."""
        count = len(self.new)
        found = [
            Codes.dense(np.where(codes < 0, np.arange(count), codes + count), count + len(tie.codes))
            for tie in self.ties
            if count and ((codes := tie.codes[self.new]) >= 0).any()
        ]
        return reduce(linked, found) if found else Codes(np.arange(count), count)

    def _former_sides(self, axis: str, count: int | None) -> Indices:
        sides = self.former.side(axis)
        return sides if count is None else np.where(sides < count, sides, OUT)

    def follow(self, sides: Indices, axis: str, count: int | None = None) -> None:
        """Give each new row the side that it had, or that its ties have. With `count`, only sides below it exist."""
        back = self.new[self.returned[self.new] >= 0]
        former = self._former_sides(axis, count)
        earlier = former[self.returned[back]]
        is_free = (sides[back] == NEW) & (earlier >= 0)
        sides[back[is_free]] = earlier[is_free]
        everyone, bundles = np.concatenate([sides, former]), self.bundles
        low, high = np.zeros(bundles.count, np.int64), np.full(bundles.count, _HIGHEST)
        for tie in self.ties:
            if tie.is_similar:
                self._check_similar(tie, everyone)
            self._check_arrivals(tie, everyone, np.concatenate([tie.arrivals, self.new[sides[self.new] >= 0]]))
            lowest, highest = tie.bounds(everyone)
            codes = tie.codes[self.new]
            places = np.flatnonzero((codes >= 0) & (highest[codes] >= 0) & (sides[self.new] == NEW))
            if tie.is_weak:
                places = places[high[bundles.values[places]] == _HIGHEST]
                high[bundles.values[places]] = 0
                np.maximum.at(high, bundles.values[places], highest[codes[places]])
                continue
            np.maximum.at(low, bundles.values[places], lowest[codes[places]])
            np.minimum.at(high, bundles.values[places], highest[codes[places]])
            for place in places[(low > high)[bundles.values[places]]][:1]:
                raise self._crossing(any(tie.is_group for tie in self.ties), self.new[place])
        # Where a draw left copies on several sides, a new copy takes the last of them, which is never train.
        decided = high[bundles.values]
        is_decided = (sides[self.new] == NEW) & (decided < _HIGHEST)
        sides[self.new[is_decided]] = decided[is_decided]

    def add(self, tie: Tie) -> None:
        self.ties.insert(0, tie)
        vars(self).pop("bundles", None)

    def _check_similar(self, tie: Tie, sides: Indices) -> None:
        (low, high), fresh = tie.bounds(sides), np.union1d(tie.arrivals, self.new)
        codes = tie.codes[fresh]
        if len(rows := fresh[(codes >= 0) & (low[codes] < high[codes])]):
            raise RefusedError(
                "similar_would_cross",
                f"{counted(len(rows), 'new or edited row')} would join near-copies that are on different sides: "
                f"{'row' if len(rows) == 1 else 'rows'} {listed(rows, len(rows), 100)}.",
                f"Remove {'that row' if len(rows) == 1 else 'those rows'}. Or: {REDRAW}",
            )

    def _check_arrivals(self, tie: Tie, sides: Indices, arrivals: Indices) -> None:
        """Refuse a row that has its side already, and is now tied to rows on another."""
        arrivals = arrivals[(tie.codes[arrivals] >= 0) & (sides[arrivals] >= 0)]
        if not len(arrivals):
            return
        settled = sides.copy()
        settled[arrivals] = OUT
        (low, high), codes = tie.bounds(settled), tie.codes[arrivals]
        is_first = high[codes] < 0
        low[codes[is_first]] = high[codes[is_first]] = sides[arrivals[is_first]]
        for row in arrivals[(sides[arrivals] < low[codes]) | (sides[arrivals] > high[codes])][:1]:
            raise self._crossing(tie.is_group, row)

    def parted(self, sides: Indices, axis: str, count: int) -> Mask:
        """The new rows that are in a part, and have a tie to a row in another. A rule may place them so."""
        everyone = np.concatenate([np.where(sides < count, sides, OUT), self._former_sides(axis, count)])
        found = np.zeros(len(self.new), bool)
        for tie in (tie for tie in self.ties if not tie.is_weak):
            (low, high), codes = tie.bounds(everyone), tie.codes[self.new]
            found |= (codes >= 0) & (low[codes] < high[codes]) & (everyone[self.new] >= 0)
        return found
