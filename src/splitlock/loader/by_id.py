"""Placing given rows by their key, or by another column of ids."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from splitlock.columns import id_columns, is_locked, require_column
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.encoding import NUMERIC_KINDS, is_text
from splitlock.errors import DataError, OptionError, SplitlockError, VerificationError
from splitlock.identity.lookup import UNKNOWN, hash_ids, id_texts
from splitlock.loader.evidence.recorded import order_of
from splitlock.loader.evidence.renumbering import sizes_were_traded, values_were_traded
from splitlock.loader.evidence.vectors import Vector, kind_of
from splitlock.loader.given import WIDEST, Column, Given
from splitlock.loader.locked import LockedData
from splitlock.loader.order_check import digest_of
from splitlock.loader.placement import Placement
from splitlock.phrases import command, counted, quoted
from splitlock.rows import Hashes, Indices


@dataclass(frozen=True)
class Keyed:
    """What the key says of the given rows."""

    placement: Placement | None
    """None where the ids are not the wanted rows, once each. `problem` then says how."""
    problem: str = ""
    is_recoded: bool = False
    """Whether the ids are mostly unknown, as if they had been encoded or scaled."""
    is_serial: bool = False
    """Whether ids like these could have been numbered anew."""
    counts_rows: bool = False
    """Whether they rise by one from row to row."""


class IdMatcher:
    def __init__(self, locked: LockedData) -> None:
        self._locked = locked
        self._last: tuple[bytes, Indices | None, Keyed] | None = None

    def _kinds(self, name: str, columns: Sequence[Column]) -> list[str]:
        locked = self._locked
        return [
            locked.kinds.get(own) or kind_of(column.arrow, None, locked.spelling)
            for own, column in zip(id_columns(name, locked.kinds), columns, strict=True)
        ]

    def _hashes(self, name: str, columns: Sequence[Column]) -> Hashes:
        if any(column.arrow is None for column in columns):
            raise DataError(f"The ids in {columns[0].label} are not numbers or text. Convert them.")
        return hash_ids([column.arrow for column in columns], self._kinds(name, columns), self._locked.spelling)

    def _texts(self, name: str, columns: Sequence[Column], rows: Indices) -> list[str]:
        arrays = [buffers.take(column.arrow, rows) for column in columns]
        texts = id_texts(arrays, self._kinds(name, columns), self._locked.spelling).to_pylist()
        return [(text or "").replace("\x1f", "+") for text in texts]

    def _shown(self, name: str, columns: Sequence[Column], rows: Indices) -> str:
        texts = list(dict.fromkeys(self._texts(name, columns, rows[:1000])))
        shown = ", ".join(quoted(text) if text else "(missing)" for text in texts[:3])
        return shown + (" and others" if len(texts) > 3 else "")

    def named_columns(self, given: Given, name: str) -> list[Column] | None:
        found = [given.find(column) for column in id_columns(name, self._locked.kinds)]
        return [column for column in found if column] if all(found) else None

    def key_columns(self, given: Given) -> list[Column] | None:
        """The key by its name. A key of text is recognised by its values too, as in a list or a bare index."""
        locked, key = self._locked, self._locked.identity.key
        if key is None:
            return None
        if named := self.named_columns(given, key):
            return named
        for column in given.columns[:WIDEST] if locked.kinds.get(key) == "text" else []:
            some = column.glimpse
            if (
                column.name not in locked.kinds
                and some is not None
                and is_text(some)
                and len(some.unique()) == len(some)
            ):
                with suppress(SplitlockError):
                    rows = locked.ids(key).rows_of(hash_ids([some], ["text"], locked.spelling))
                    if 2 * np.count_nonzero(rows != UNKNOWN) > len(rows):
                        return [column]
        return None

    def _compare_orders(self, key: str, columns: Sequence[Column], rows: Indices | None) -> tuple[bool, bool]:
        """By the manifest's hashes: whether these are the ids of these rows, and whether in their order."""
        locked = self._locked
        orders, names = locked.recorded_orders(rows), id_columns(key, locked.kinds)
        if not all(name in orders for name in names):
            return False, False
        pairs = [
            (order_of(column.arrow, locked.kinds[name], locked.spelling), orders[name])
            for name, column in zip(names, columns, strict=True)
        ]
        return all(ours[:8] == theirs[:8] for ours, theirs in pairs), all(ours == theirs for ours, theirs in pairs)

    def by_key(self, columns: Sequence[Column], wanted: Indices | None) -> Keyed:
        """`wanted` are the rows that must be there, or None for all that are in play."""
        digest = digest_of(columns)
        if self._last is None or self._last[0] != digest or self._last[1] is not wanted:
            try:
                keyed = self._by_key(columns, wanted)
            except DataError as error:
                keyed = Keyed(None, str(error), is_recoded=True)
            self._last = digest, wanted, keyed
        return self._last[2]

    def _by_key(self, columns: Sequence[Column], wanted: Indices | None) -> Keyed:
        locked, key = self._locked, str(self._locked.identity.key)
        total = locked.record.rows
        if any(column.arrow is None for column in columns):
            return Keyed(None, f"The ids in {columns[0].label} are not numbers or text.", is_recoded=True)
        length = len(columns[0].arrow)  # type: ignore[arg-type]
        in_order = wanted if wanted is not None or length == total else locked.in_play
        has_all, is_in_order = self._compare_orders(key, columns, in_order)
        if is_in_order:
            return self._placed(columns, Placement(total, in_order))
        try:
            lookup = locked.ids(key)
        except SplitlockError as error:
            problem = (
                f"The ids in {quoted(key)} are not in the locked order, and only the dataset can place them. {error}"
            )
            return Keyed(None, problem, is_recoded=not has_all)
        rows = lookup.rows_of(self._hashes(key, columns))
        counts = np.bincount(rows[rows >= 0], minlength=total)
        if len(unknown := np.flatnonzero(rows == UNKNOWN)):
            problem = self._unknown(key, columns, unknown)
            return Keyed(None, problem, is_recoded=2 * len(unknown) > length)
        remedy = f"To select from filtered or repeated rows, pass by={key!r}."
        if len(again := np.flatnonzero(counts > 1)):
            shown = self._shown(key, columns, np.flatnonzero(np.isin(rows, again[:1]))[:1])
            return Keyed(None, f"The data repeats {counted(len(again), 'id')}, such as {shown}. {remedy}")
        needed = locked.in_play if wanted is None else wanted
        if absent := len(needed) - int(np.count_nonzero(counts[needed])):
            problem = f"The data has {counted(length, 'row')}, and lacks {absent:,} of the {len(needed):,} locked ids."
            return Keyed(None, f"{problem} {remedy}")
        return self._placed(columns, Placement(total, rows))

    def _placed(self, columns: Sequence[Column], placement: Placement) -> Keyed:
        is_serial, counts_rows = self.serial_form(str(self._locked.identity.key), columns)
        return Keyed(placement, is_serial=is_serial, counts_rows=counts_rows)

    def serial_form(self, key: str, columns: Sequence[Column]) -> tuple[bool, bool]:
        """Whether the ids end in numbers that follow one another, as 7, 8, 9 or V007, V008 do, and whether in order."""
        length = len(columns[0].arrow)  # type: ignore[arg-type]
        some = np.linspace(0, length - 1, min(length, 64)).astype(np.int64)
        parts = [re.fullmatch(r"(.*?)([0-9]{1,15})", text) for text in self._texts(key, columns, some)]
        numbers = np.array([int(part[2]) for part in parts if part])
        if not len(some) or len(numbers) < len(some):
            return False, False
        stems = {part[1] for part in parts if part}
        is_serial = len(columns) > 1 or (len(stems) == 1 and np.ptp(numbers) < self._locked.record.rows)
        return bool(is_serial), stems == {""} and np.array_equal(numbers - numbers[0], some)

    def _unknown(self, name: str, columns: Sequence[Column], rows: Indices) -> str:
        return (
            f"The data has {counted(len(rows), 'row')} whose {quoted(name)} the dataset lacks: "
            f"{self._shown(name, columns, rows)}. Leave those rows out, read the ids as they are spelled, or run "
            f"{command('update')} if the dataset has grown."
        )

    def exact_name(self, by: str) -> str:
        locked = self._locked
        if not isinstance(by, str):
            raise OptionError(f"by takes a column's name, not a {type(by).__name__}. Write several as 'A+B'.")
        return "+".join(
            name if is_locked(name, locked.kinds) else require_column(name, locked.kinds, "by", "the locked dataset")
            for name in id_columns(by, locked.kinds)
        )

    def by_column(self, name: str, columns: Sequence[Column]) -> Placement:
        lookup = self._locked.ids(name)
        rows = lookup.rows_of(self._hashes(name, columns))
        if len(unknown := np.flatnonzero(rows == UNKNOWN)):
            raise VerificationError(self._unknown(name, columns, unknown))
        is_key = name == self._locked.identity.key
        return Placement(self._locked.record.rows, rows, name, None if is_key else lookup.representatives)

    def were_groups_renumbered(self, ids: Column, others: Sequence[Column], placement: Placement) -> bool:
        """For a column of ids that rows share. `others` are the given columns that have locked names."""
        locked, claimed, groups = self._locked, placement.rows, placement.representatives
        kind = locked.kinds.get(placement.by or "")
        if claimed is None or groups is None or not len(claimed) or kind not in NUMERIC_KINDS:
            return False
        if Vector.of(None, ids.arrow, "number", locked.spelling).values.min() not in (0, 1):
            return False  # New numbers start at 0 or 1.
        pairs = (
            (Vector.of(name, column.arrow, locked.kinds[name], locked.spelling), locked.columns()[name])
            for column in others
            if (name := str(column.name)) in locked.columns() and column.is_flat and column.arrow is not None
        )
        return sizes_were_traded(claimed, groups) or values_were_traded(claimed, groups, pairs)
