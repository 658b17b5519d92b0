"""Building a ledger from a scan. A mark is a hash that recognises a row, such as that of its key."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from splitlock.dataset.fingerprint import row_hashing
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.identity.columns import Identity
from splitlock.identity.copies import paths_of, sample_rows, samples_of
from splitlock.identity.hashes import hash_strings, hashes_of, id_hashes, id_values, ids_of
from splitlock.identity.ledger import COPIES, GROUP, KEY, PATH, SAMPLE, VALUES, Ledger
from splitlock.identity.pairs import Samples
from splitlock.rows import Hashes


def marking_plan(identity: Identity, plan: ScanPlan) -> ScanPlan:
    """`plan`, keeping what marks are made from."""
    plan, hashed = identity.plan(plan), frozenset(identity.path_columns)
    return replace(
        plan, keep=plan.keep | {file.content for file in identity.files[:1]}, keep_hashes=plan.keep_hashes | hashed
    )


def contents_of(scan: Scan, identity: Identity) -> list[str]:
    """The BLAKE3 of each row's own file. The list is empty where rows have no files."""
    return list(ids_of(scan.values[identity.files[0].content])) if identity.files else []


def value_hashes(scan: Scan, identity: Identity, columns: Collection[str]) -> Hashes:
    """Each row's hash in `columns`. It changes when the row is edited, and not when it gets another key or path."""
    own = set(columns) - {*identity.key_columns, *identity.path_columns}
    if identity.row_file and own <= {identity.row_file.content}:
        return scan.hashes[identity.row_file.content]
    return hashes_of(scan, own)


def group_mark(columns: Sequence[str]) -> str:
    return GROUP + "+".join(columns)


def _group_hashes(scan: Scan, columns: Sequence[str]) -> Hashes:
    # Rows without an id are a group too, so the sum starts at 1.
    hashes = np.ones(scan.rows, np.uint64)
    for name in columns:
        hashes += id_hashes(scan.values[name]) * row_hashing.column_factor(name)
    return hashes


def copy_marks(scan: Scan, identity: Identity, columns: Collection[str]) -> Hashes:
    """A hash for each row that its copies share. It is 0 for a file that is no sample."""
    if identity.files:
        return scan.hashes[identity.files[0].content] * sample_rows(scan, identity)
    return hashes_of(scan, columns)


def ledger_from(scan: Scan, identity: Identity, groups: Iterable[Sequence[str]], copy_columns: Sequence[str]) -> Ledger:
    """The ledger of the scanned rows. Copies are judged in `copy_columns`, or else in all but the key."""
    marks = {VALUES: value_hashes(scan, identity, scan.columns)}
    if identity.key:
        marks[KEY] = id_hashes(id_values(scan, identity.key))
    marks |= {group_mark(columns): _group_hashes(scan, columns) for columns in groups}
    samples = samples_of(scan, identity)
    paths = list(samples.paths)
    if paths:
        marks[PATH] = id_hashes(scan.values[identity.files[0].path])
        marks[SAMPLE] = hash_strings(samples.names) * (marks[PATH] != 0)
    if not paths and set(copy_columns) in (set(), scan.columns.keys() - set(identity.key_columns)):
        return Ledger(marks)
    return Ledger(marks | {COPIES: copy_marks(scan, identity, copy_columns)}, tuple(copy_columns), paths=paths or None)


def opened(ledger: Ledger, scan: Scan, identity: Identity) -> Ledger:
    """`ledger` with its masked part, if one of the scanned files opens it."""
    whole = ledger.unmask(paths_of(scan, identity), contents_of(scan, identity)) if ledger.unmask else None
    if whole and whole.paths and SAMPLE not in whole.marks:
        return replace(whole, marks=whole.marks | {SAMPLE: hash_strings(Samples(whole.paths).names)})
    return whole or ledger
