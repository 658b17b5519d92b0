"""Audit: verify and replay a manifest, or read parts that have none, and then look for leaks and imbalance."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from splitlock.auditing import page, pairs_file
from splitlock.auditing.checking import CheckedSplits, check_splits
from splitlock.auditing.crossings import DETAILED_SPLITS
from splitlock.auditing.methods import methods_paragraph
from splitlock.auditing.options import SPLIT_CHECKS, AuditOptions
from splitlock.auditing.parts import is_manifest_path, open_parts, scan_parts
from splitlock.auditing.planning import Planner
from splitlock.auditing.report import AuditReport
from splitlock.auditing.scanning import Scanned
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.source import Source
from splitlock.errors import OptionError, OutputError, UnsupportedVersionError
from splitlock.keywords import with_keywords
from splitlock.locking.locating import check_is_not_input, data_of, locate, read_overrides, recorded_options
from splitlock.locking.roles import roles_of
from splitlock.manifest.integrity import RESTORE, after_failure, check_integrity
from splitlock.manifest.stored import StoredManifest, StrPath, stored_of
from splitlock.manifest.summary import strips, summarise
from splitlock.output import write_file
from splitlock.phrases import counted, flag
from splitlock.report import Check, failed, not_run, passed
from splitlock.verifying.byte_check import has_same_bytes, same_bytes
from splitlock.verifying.content import check_content
from splitlock.verifying.replay import check_replay


@dataclass(frozen=True)
class _Request:
    options: AuditOptions
    reading: dict[str, Any]
    embeddings: Any
    outputs: list[Path]
    is_search_asked: bool
    executor: Any


_Outcome = tuple[AuditReport, Scanned | None, CheckedSplits | None]


def _checked_data(stored: StoredManifest, source: Source, check: Check) -> Check:
    if check.status != "passed" or not has_same_bytes(stored, source):
        return check
    if not has_same_bytes(stored, source, sha256=True):
        return failed("data", "sha256_differs", "The manifest's SHA-256 is not that of the data.", RESTORE)
    return same_bytes(stored, source, " (BLAKE3 and SHA-256) and content")


def _audit_manifest(stored: StoredManifest, name: str, data: Any, request: _Request) -> _Outcome:
    for output in request.outputs:
        check_is_not_input(stored, data, output)
    integrity = check_integrity(stored, name)
    report = AuditReport(integrity.manifest, integrity.digest, integrity.checks)
    if not report.ok:
        report.checks += map(after_failure, ("data", "replay", *SPLIT_CHECKS))
        return report, None, None
    report.summary, report.strips = summarise(stored), strips(stored, 100, DETAILED_SPLITS)

    document, read_options = stored.document, recorded_options(stored, request.reading)
    source, record = locate(stored, data, read_options, request.executor), document.dataset
    parts = [file.part for file in record.sources] if len(record.sources) == source.origin_count else []
    planner = Planner(
        request.options, roles_of(document, stored.arrays), record.rows, record.content.kinds, len(set(parts)) > 1
    )
    match = check_content(stored, source, read_options, planner.extend, hashing=True)
    report.checks.append(_checked_data(stored, source, match.check))
    if not report.ok or match.scan is None:
        report.checks += map(after_failure, ("replay", *SPLIT_CHECKS))
        return report, None, None
    for output in request.outputs:
        source.check_outside(output)
    try:
        replayed, drawn = check_replay(stored, match.scan)
    except UnsupportedVersionError as error:
        replayed, drawn = not_run("replay", error.code, str(error)), None
    report.checks.append(replayed)

    unlocked = {*record.ignore, *(match.scan.columns.keys() - record.content.kinds.keys())}
    scanned = Scanned(stored.splits, match.scan, planner, frozenset(unlocked), parts)
    return report, scanned, check_splits(scanned, request.embeddings, request.is_search_asked, drawn, document)


def _audit_parts(data: Any, request: _Request) -> _Outcome:
    dataset, parts = open_parts(data, ReadOptions.parse(request.reading), request.options.ignore, request.executor)
    for output in request.outputs:
        dataset.source.check_outside(output)
    scanned = scan_parts(dataset, parts, request.options)
    for output in request.outputs:
        # Only now are the files known that the rows name.
        dataset.source.check_outside(output)
    found, (split,) = scanned.scan, scanned.splits.splits
    sizes = ", ".join(f"{part} {counted(size, scanned.roles.identity.noun)}" for part, size in split.sizes.items())
    report = AuditReport(
        ", ".join(scanned.places.sources),
        "",
        [passed("data", "parts_read", f"Read without a manifest: {sizes}.", sizes=dict(split.sizes))],
        {
            "dataset": {"rows": found.rows, "columns": list(found.columns)},
            "splits": [{"name": split.name, "sizes": dict(split.sizes)}],
        },
    )
    return report, scanned, check_splits(scanned, request.embeddings, request.is_search_asked, None, None)


def _audit(subject: Any, data: Any, request: _Request) -> _Outcome:
    # The loader is a layer beside this one, so a Manifest is known by what it holds.
    if hasattr(subject, "_access") or is_manifest_path(subject):
        data, reading = data_of(subject, data, request.reading)
        return _audit_manifest(*stored_of(subject), data, replace(request, reading=reading))
    if data is not None:
        raise OptionError(f"{flag('data')} says where a manifest's data is, and no manifest was given. Leave it out.")
    return _audit_parts(subject, request)


def _strictly(check: Check) -> Check:
    """What a check comes to under --fail-on. One that could not be run has not been shown to hold."""
    if check.status == "failed" or check.code == "earlier_failure" or (check.status == "passed" and not check.warnings):
        return check
    step = check.next_step or f"Mend this, or leave out {flag('fail_on', check.name)}."
    said = (
        [*check.warnings, check.message] if check.status == "passed" else ["Not run.", check.message, *check.warnings]
    )
    return replace(check, status="failed", message=" ".join(said), next_step=step, warnings=[])


def _may_replace(path: Path, start: bytes, force: bool) -> bool:
    """What an earlier audit wrote is replaced freely, and any other file only with `force`."""
    if force or not os.path.lexists(path):
        return force
    try:
        if path.is_file():
            with path.open("rb") as file:
                if file.read(len(start)) == start:
                    return True
    except OSError:
        pass
    raise OutputError(f"{path} already exists. Pass {flag('force', True)} to replace it, or choose another path.")


@with_keywords(lambda: [AuditOptions, ReadOptions])
def audit(
    path: Any,
    data: Any = None,
    *,
    html: StrPath | None = None,
    pairs: StrPath | None = None,
    embeddings: Any = None,
    force: bool = False,
    executor: Any = None,
    **options: Any,
) -> AuditReport:
    """Look for leaks and imbalance between the parts of a split, and return a report.

    `path` is a manifest or its path, which is verified and replayed first. Without a manifest, it is a dict of part
    names to paths or tables, or a folder that holds train and test. `html` and `pairs` name files to write.
    `embeddings` is a matrix or a .npy file, or a dict with one for each part. Other keywords mirror the options of
    `splitlock audit`.
    """
    asked = AuditOptions.parse(AuditOptions.extract(options))
    is_files = isinstance(embeddings, list | tuple) and all(isinstance(one, str | os.PathLike) for one in embeddings)
    embeddings = (tuple(map(os.fspath, embeddings)) or None) if is_files else embeddings
    is_search_asked = bool(asked.similar or asked.on or asked.threshold or pairs or "similar" in asked.fail_on)
    outputs = {Path(output): start for output, start in ((html, page.START), (pairs, pairs_file.START)) if output}
    if html and pairs and os.path.realpath(html) == os.path.realpath(pairs):
        raise OptionError(f"{flag('html')} and {flag('pairs')} name the same file. Give each its own.")
    replaces = {output: _may_replace(output, start, force) for output, start in outputs.items()}
    is_search_asked &= asked.similar is not False
    request = _Request(asked, read_overrides(options), embeddings, list(outputs), is_search_asked, executor)

    report, scanned, checked = _audit(path, data, request)
    if checked:
        report.checks += checked.checks
        report.methods = methods_paragraph(report)
    if absent := [name for name in asked.fail_on if all(check.name != name for check in report.checks)]:
        raise OptionError(f"{flag('fail_on', absent[0])} needs a manifest, and none was given. Leave it out.")
    report.checks = [_strictly(check) if check.name in asked.fail_on else check for check in report.checks]
    if pairs and scanned and checked:
        pairs_file.write_pairs(Path(pairs), replaces[Path(pairs)], checked.searches, checked.views, scanned)
    if html:
        write_file(Path(html), page.rendered(report, checked.closest if checked else []), replaces[Path(html)])
    return report
