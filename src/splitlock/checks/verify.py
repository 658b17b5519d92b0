"""Verify: the manifest, then the data, then on request the draw."""

from __future__ import annotations

import os
from typing import Any

from splitlock.checks.data import check_data, has_same_bytes, locate, recorded_options, same_bytes, strictly
from splitlock.checks.integrity import after_failure, check_integrity
from splitlock.checks.report import Report, not_run
from splitlock.dataset.options import ReadOptions
from splitlock.errors import OptionError
from splitlock.manifest.stored import StrPath, read
from splitlock.manifest.tracking import side_content


def read_overrides(options: dict[str, Any]) -> dict[str, Any]:
    overrides = ReadOptions.extract(options)
    for name in options:
        raise OptionError(f"There is no option {name!r} here.")
    return overrides


def verify(
    path: StrPath,
    data: Any = None,
    *,
    no_data: bool = False,
    strict: bool = False,
    replay: bool = False,
    old: Any = None,
    executor: Any = None,
    **read_options: Any,
) -> Report:
    """Check a manifest and its dataset, and return a report.

    A failed check is in the report. A manifest or dataset that is absent or unreadable raises.
    """
    overrides = read_overrides(read_options)
    if no_data and (data is not None or strict or replay or old is not None or overrides):
        raise OptionError("--no-data cannot go with --data, --strict, --replay, --old or a read option.")
    stored = read(path)
    report = check_integrity(stored, os.fspath(path))
    replayed = not_run("replay", "not_asked", "Pass --replay to draw the splits again.")
    if not report.ok or no_data:
        skipped = not_run("data", "not_asked", "Skipped with --no-data.") if no_data else after_failure("data")
        report.checks += [skipped, after_failure("replay") if replay else replayed]
        return report

    options = recorded_options(stored, overrides)
    source = locate(stored, data, options, executor)
    if replay:
        from splitlock.checks.content import check_content
        from splitlock.checks.replay import check_replay, roles_of

        roles = roles_of(stored.document)
        match = check_content(stored, source, options, lambda _, plan: roles.plan(plan, source.is_folder), old)
        if match.check.status == "passed" and has_same_bytes(stored, source):
            match.check = same_bytes(stored, source)
        holds = match.scan is not None and match.check.status == "passed"
        replayed = check_replay(stored, match.scan)[0] if match.scan and holds else after_failure("replay")
    else:
        match = check_data(stored, source, options, old)
    if stored.document.dataset.tracked and side_content(stored) is None:
        match.check.warnings.append("The side file of row hashes (*.rows) is missing. Commit it with the manifest.")
    report.checks += [strictly(match.check) if strict else match.check, replayed]
    return report
