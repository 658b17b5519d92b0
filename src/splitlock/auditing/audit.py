"""Audit: verify and replay, then look for leaks and imbalance, all in one pass over the data."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from splitlock.auditing import evenness
from splitlock.auditing.crossings import DETAILED_SPLITS
from splitlock.auditing.duplicates import check_duplicates
from splitlock.auditing.groups import check_groups
from splitlock.auditing.observing import Observer, free_text_columns
from splitlock.auditing.options import AuditOptions
from splitlock.auditing.time_order import check_time, untimed_parts
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.drawing.recipe import DrawResult
from splitlock.drawing.sampling import sample_of
from splitlock.errors import OptionError, UnsupportedVersionError
from splitlock.locking.locating import locate, read_overrides, recorded_options
from splitlock.locking.roles import Roles, exact_names, roles_of
from splitlock.manifest.integrity import RESTORE, after_failure, check_integrity
from splitlock.manifest.stored import StoredManifest, StrPath, read
from splitlock.manifest.summary import strips, summarise
from splitlock.phrases import names
from splitlock.report import Check, Report, failed, not_run
from splitlock.rows import Hashes, complement
from splitlock.verifying.byte_check import has_same_bytes, same_bytes
from splitlock.verifying.content import check_content
from splitlock.verifying.replay import check_replay

_LATER_CHECKS = ("replay", "duplicates", "groups", "time", "sizes", "balance", "distributions")


@dataclass
class AuditReport(Report):
    summary: dict[str, Any] = field(default_factory=dict)
    strips: list[dict[str, list[float]]] = field(default_factory=list)


class _Audit:
    def __init__(self, stored: StoredManifest, options: AuditOptions) -> None:
        self.stored, self.options = stored, options
        self.recorded = self.roles = roles_of(stored.document)
        self.views: list[tuple[str, list[str]]] = []

    def extend(self, dataset: Dataset, plan: ScanPlan) -> ScanPlan:
        record, identity = self.stored.document.dataset, self.recorded.identity
        kinds, given = record.content.kinds, exact_names(self.options, dataset, record.ignore)
        asked = Roles.of(given, identity, dataset.names)
        if unlocked := sorted(set(given.on) - kinds.keys()):
            raise OptionError(f"--on names {names(unlocked)}, which the manifest does not lock.")
        roles = replace(self.recorded, groups=tuple(dict.fromkeys(self.recorded.groups + asked.groups)))
        if asked.stratify:
            roles = replace(roles, stratify=asked.stratify, multilabel=asked.multilabel, bins=None)
        self.roles = replace(roles, time=asked.time, until=None) if asked.time and asked.time != roles.time else roles

        compared = identity.copy_columns(kinds, roles.part_columns)
        if given.on:
            self.views = [("value", list(given.on))]
        else:
            texts = free_text_columns(dataset, [name for name in compared if kinds[name] == "text"])
            is_one_text = len(texts) == 1 and compared == texts
            self.views = [("text", [name]) for name in texts]
            self.views[:0] = [] if is_one_text else [("file" if identity.files else "row", compared)]
        judged = [name for name in kinds if name not in (*identity.key_columns, *roles.part_columns)]
        sampled = [name for name in judged if kinds[name] not in ("binary", "nested", "empty")]
        plan = replace(plan, observer=Observer([columns for _, columns in self.views], sampled, record.rows))
        return self.roles.plan(dataset, self.recorded.plan(dataset, plan))

    def duplicate_views(self, found: Scan) -> Iterator[tuple[str, list[str], Hashes, Hashes]]:
        for noun, columns in self.views:
            exact = np.concatenate([batch.exact.pop(0) for batch in found.observed])
            yield noun, columns, exact, np.concatenate([batch.folded.pop(0) for batch in found.observed])

    def findings(self, found: Scan, drawn: DrawResult | None) -> list[Check]:
        splits, roles = self.stored.splits, self.roles
        pool = complement(found.rows, [found.dropped]) if len(found.dropped) else None
        if drawn is not None and roles == self.recorded and self.stored.document.origin.pool is None:
            sampled = drawn.sampled
        else:
            sampled = sample_of(found, replace(roles, groups=(), group_duplicates=False), pool, [])

        exempt = [] if self.options.time else untimed_parts(self.stored.document)

        def unasked(name: str, option: str) -> Check:
            return not_run(name, "not_asked", f"The recipe has no {option}. Pass it to check.")

        return [
            check_duplicates(self.duplicate_views(found), splits, self.options.fail_on is not None),
            check_groups(found, roles, splits) if roles.groups else unasked("groups", "--group"),
            check_time(sampled, splits, exempt) if roles.time else unasked("time", "--time"),
            evenness.check_sizes(drawn.asked if drawn else {}, splits),
            evenness.check_balance(sampled, splits) if roles.stratify else unasked("balance", "--stratify"),
            evenness.check_distributions(found.observed, splits),
        ]


def audit(path: StrPath, data: Any = None, *, executor: Any = None, **options: Any) -> AuditReport:
    """Verify with SHA-256 too, replay, and check every split for leaks and balance.

    Keywords mirror the options of `splitlock audit`.
    """
    asked = AuditOptions.parse(AuditOptions.extract(options))
    stored = read(path)
    integrity = check_integrity(stored, os.fspath(path))
    report = AuditReport(integrity.manifest, integrity.digest, integrity.checks)
    if not report.ok:
        report.checks += map(after_failure, ("data", *_LATER_CHECKS))
        return report
    report.summary, report.strips = summarise(stored), strips(stored, 100, DETAILED_SPLITS)

    read_options = recorded_options(stored, read_overrides(options))
    source = locate(stored, data, read_options, executor)
    run = _Audit(stored, asked)
    match = check_content(stored, source, read_options, run.extend, hashing=True)
    check, found = match.check, match.scan
    if check.status == "passed" and has_same_bytes(stored, source):
        check = same_bytes(stored, source, " (BLAKE3 and SHA-256) and content")
        if not has_same_bytes(stored, source, sha256=True):
            check = failed("data", "sha256_differs", "The manifest's SHA-256 is not that of the data.", RESTORE)
    report.checks.append(check)
    if check.status == "failed" or found is None:
        report.checks += map(after_failure, _LATER_CHECKS)
        return report
    try:
        replayed, drawn = check_replay(stored, found)
    except UnsupportedVersionError as error:
        replayed, drawn = not_run("replay", error.code, str(error)), None
    report.checks += [replayed, *run.findings(found, drawn)]
    return report
