"""Verify: the manifest, then the data, then on request the draw."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.source import Source
from splitlock.errors import ManifestError, OptionError, SplitlockError, warn
from splitlock.keywords import with_keywords
from splitlock.locking.locating import data_of, locate, read_overrides, recorded_options
from splitlock.manifest.folders import is_folder, json_files
from splitlock.manifest.integrity import after_failure, check_integrity
from splitlock.manifest.side_file import side_content
from splitlock.manifest.stored import ManifestOrPath, NotAManifestError, StoredManifest, StrPath, stored_of
from splitlock.phrases import flag
from splitlock.report import Report, Reports, VerifyReport, not_run
from splitlock.verifying.byte_check import DataCheck, has_same_bytes, reads_as_recorded, same_bytes, strictly


def check_data(stored: StoredManifest, source: Source, options: ReadOptions, old: Any = None) -> DataCheck:
    if reads_as_recorded(stored, options) and has_same_bytes(stored, source):
        return DataCheck(same_bytes(stored, source), source, options)
    from splitlock.verifying.content import check_content

    match = check_content(stored, source, options, old=old)
    if match.check.status == "passed" and not reads_as_recorded(stored, options) and has_same_bytes(stored, source):
        match.check = same_bytes(stored, source)
    return match


def verify_one(
    path: ManifestOrPath,
    data: Any,
    *,
    no_data: bool,
    strict: bool,
    replay: bool,
    old: Any,
    executor: Any,
    **read_options: Any,
) -> VerifyReport:
    overrides = read_overrides(read_options)
    if no_data and (data is not None or strict or replay or old is not None or overrides):
        raise OptionError(
            f"{flag('no_data', True)} cannot go with {flag('data')}, {flag('strict', True)}, {flag('replay', True)}, "
            f"{flag('old')} or a read option."
        )
    stored, name = stored_of(path)
    report = VerifyReport(**vars(check_integrity(stored, name)))
    replayed = not_run("replay", "not_asked", f"Pass {flag('replay', True)} to draw the splits again.")
    if not report.ok or no_data:
        skipped = (
            not_run("data", "not_asked", f"Skipped with {flag('no_data', True)}.") if no_data else after_failure("data")
        )
        report.checks += [skipped, after_failure("replay") if replay else replayed]
        return report

    data, overrides = data_of(path, data, overrides)
    options = recorded_options(stored, overrides)
    source = locate(stored, data, options, executor)
    if replay:
        from splitlock.locking.roles import roles_of
        from splitlock.verifying.content import check_content
        from splitlock.verifying.replay import check_replay

        roles = roles_of(stored.document, stored.arrays)
        match = check_content(stored, source, options, roles.plan, old)
        replayed = after_failure("replay")
        if match.scan and match.check.status == "passed":
            match.check = same_bytes(stored, source) if has_same_bytes(stored, source) else match.check
            replayed = check_replay(stored, match.scan)[0]
    else:
        match = check_data(stored, source, options, old)
    if stored.document.dataset.tracked and side_content(stored) is None:
        match.check.warnings.append("The side file of row hashes (*.rows) is missing. Commit it with the manifest.")
    report.checks += [strictly(match.check) if strict else match.check, replayed]
    return report


def verify_all(
    paths: Sequence[StrPath], check: Callable[[str], VerifyReport], note: Callable[[str], None]
) -> Iterator[tuple[str, VerifyReport | SplitlockError]]:
    """Yield each manifest among files and folders, with its report or with what kept it from being checked.

    Where there are several, a carved manifest is also checked against its parent among them.
    """
    from splitlock.verifying.parent import parent_checks

    files = {os.fspath(path): list(json_files(path)) if is_folder(path) else [os.fspath(path)] for path in paths}
    everything = [file for own in files.values() for file in own]
    for path, own in files.items():
        skipped = 0
        for file in own:
            try:
                report = check(file)
                report.checks += parent_checks(file, everything) if everything != [path] else []
                yield file, report
            except SplitlockError as error:
                if file != path and isinstance(error, NotAManifestError):
                    note(f"Skipped {file}: it is not a manifest.")
                    skipped += 1
                else:
                    yield file, error
        if skipped == len(own):
            yield path, ManifestError(f"There are no manifests in {path}. Check the path.")


@with_keywords(lambda: [ReadOptions])
def verify(
    path: ManifestOrPath,
    data: Any = None,
    *,
    no_data: bool = False,
    strict: bool = False,
    replay: bool = False,
    old: Any = None,
    executor: Any = None,
    **read_options: Any,
) -> Report | Reports:
    """Check a manifest and its dataset, and return a report. For a folder of manifests, return their reports.

    A failed check is in the report. A manifest or dataset that is absent or unreadable raises.
    """

    def check(path: ManifestOrPath) -> VerifyReport:
        return verify_one(
            path, data, no_data=no_data, strict=strict, replay=replay, old=old, executor=executor, **read_options
        )

    if not is_folder(path):
        return check(path)
    reports: list[Report] = []
    for _, outcome in verify_all([path], check, lambda note: warn([note])):
        if isinstance(outcome, SplitlockError):
            raise outcome
        reports.append(outcome)
    return Reports(reports)
