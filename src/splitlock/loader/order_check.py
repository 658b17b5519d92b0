"""The order check of one manifest, which remembers what it has found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from blake3 import blake3

from splitlock.dataset.fingerprint import row_hashing
from splitlock.errors import warn
from splitlock.loader.evidence import recorded
from splitlock.loader.findings import Findings, Orders, Verdict
from splitlock.loader.given import Column, Given
from splitlock.loader.judging import Expected, Judge, examined_columns
from splitlock.loader.locked import LockedData
from splitlock.rows import Indices

_REMEMBERED = 64


def digest_of(columns: Sequence[Column]) -> bytes:
    return blake3(b"".join(column.label.encode(errors="replace") + column.digest for column in columns)).digest()


def _token(rows: Indices | None) -> bytes:
    return b"" if rows is None else blake3(np.ascontiguousarray(rows).view(np.uint8).data).digest()


@dataclass(frozen=True)
class Checked:
    verdict: Verdict
    digest: bytes = b""
    """Stands for the data, where the order could not be checked."""


class OrderCheck:
    """Every call reads all rows of the columns that prove the order, since data can be changed in place."""

    def __init__(self, locked: LockedData, findings: Findings) -> None:
        self._locked, self.findings = locked, findings
        self._last: tuple[bytes, Expected] | None = None

    def _expected(self, rows: Indices | None, token: bytes) -> Expected:
        if self._last is None or self._last[0] != token:
            locked = self._locked
            orders = self.findings.orders.get(token) or Orders(locked.recorded_orders(rows))
            self._last = token, Expected(rows, locked.kinds, locked.spelling, orders, locked.columns)
        return self._last[1]

    def check(self, given: Given, rows: Indices | None, allows_lags: bool = False, is_by_key: bool = False) -> Checked:
        """Whether `given` is these locked rows, one by one. None stands for all rows.

        `is_by_key` says that the key put them in this order, so that following the key proves nothing.
        """
        key_columns = self._locked.identity.key_columns if is_by_key else ()
        of_rows, findings = _token(rows), self.findings
        token = of_rows + (b"by key" if is_by_key else b"")
        by_label = {column.label: column for column in given.columns}
        for (known, labels), digests in findings.proofs.items():
            is_there = known == token and all(label in by_label for label in labels)
            if is_there and digest_of([by_label[label] for label in labels]) in digests:
                return Checked(Verdict("holds", labels, tells_rows_apart=True))
        if given.index is not None and self._locked.had_index(given.index, rows):
            given = replace(given, index=None)
        expected = self._expected(rows, of_rows)
        columns = examined_columns(given, expected)
        rest = f"{len(given.columns)} {given.has_more} {allows_lags} {[] if columns else given.origin}".encode()

        def digest() -> bytes:
            return blake3(token + _token(given.index) + digest_of(columns) + rest).digest()

        # The digest reads every examined column, where a proof usually needs only one or two.
        remembered = findings.verdicts.get(digest()) if findings.verdicts else None
        verdict = (
            remembered or Judge(given, columns, expected, allows_lags, key_columns, self._locked.id_numbers).verdict()
        )
        if verdict.tells_rows_apart:
            proving = digest_of([by_label[label] for label in verdict.labels])
            findings.proofs.setdefault((token, verdict.labels), set()).add(proving)
        elif verdict.outcome == "cannot tell" or len(columns) == len(given.columns):
            findings.verdicts[digest()] = verdict
        for memory in (findings.proofs, findings.verdicts):
            if len(memory) > _REMEMBERED:
                memory.pop(next(iter(memory)))  # type: ignore[call-overload]
        return Checked(verdict, digest() if verdict.outcome == "cannot tell" else b"")

    def warn(self, checked: Checked, message: str) -> None:
        """Once for the same data, however many parts are taken from it."""
        if checked.digest not in self.findings.warned:
            warn([message])
            self.findings.warned.add(checked.digest)

    def prepare_for_workers(self, rows: Indices | None) -> None:
        """A worker can read files again, but data in memory does not go with it. So hashes of that data do."""
        if self._locked.is_in_memory and (token := _token(rows)) not in self.findings.orders:
            expected = self._expected(rows, token)
            ranks = {name: recorded.rank_hashes(column) for name, column in expected.columns.items()}
            self.findings.orders[token] = Orders(
                expected.orders.of_values or self._locked.orders_of(rows),
                {name: row_hashing.Order.of(hashes).hex() for name, hashes in ranks.items() if hashes is not None},
            )
