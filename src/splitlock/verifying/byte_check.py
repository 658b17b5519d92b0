"""The check of a dataset's bytes, which needs no parser."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.byte_hash import listing_hash
from splitlock.dataset.sources.files import File
from splitlock.dataset.sources.source import Source
from splitlock.errors import DataError
from splitlock.identity.columns import Identity
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import command, counted, flag
from splitlock.report import Check, failed, passed

if TYPE_CHECKING:
    from splitlock.dataset.dataset import Dataset
    from splitlock.dataset.fingerprint.scan import Scan


@dataclass
class DataCheck:
    check: Check
    source: Source
    options: ReadOptions
    """How the data reads today."""
    scan: Scan | None = None


def reads_as_recorded(stored: StoredManifest, options: ReadOptions) -> bool:
    """Whether the same bytes would give the same rows. --root only says where some of the bytes are."""
    recorded = ReadOptions.of_record(stored.document.dataset.read)
    return options.model_copy(update={"root": recorded.root}) == recorded


def has_same_bytes(stored: StoredManifest, source: Source, sha256: bool = False) -> bool:
    recorded = stored.document.dataset.bytes
    sizes = [file.size for file in source.files]
    if recorded is None or len(sizes) != recorded.count or (all(sizes) and sum(sizes) != recorded.size):
        return False
    hashes = source.hashed(sha256)
    source.check_unchanged()
    listing = listing_hash(source.files, hashes)
    pairs = list(zip(hashes, recorded.files, strict=False))
    if listing.blake3 != recorded.listing_blake3 or any(found.blake3 != file.blake3 for found, file in pairs):
        return False
    if sha256 and (
        listing.sha256 != recorded.listing_sha256 or any(found.sha256 != file.sha256 for found, file in pairs)
    ):
        return False
    return not _names_files(stored, source) or _has_same_named_files(stored, source)


def _names_files(stored: StoredManifest, source: Source) -> bool:
    """Whether the manifest locks files that only the rows can name."""
    return bool(Identity.of_record(stored.document.dataset).files) and not (
        source.reader and source.reader.reads_all_files
    )


def _open(stored: StoredManifest, source: Source) -> Dataset:
    from splitlock.dataset.dataset import Dataset

    return Dataset(source, source.options, ignored=stored.document.dataset.ignore, allow_ambiguous=True)


def _has_same_named_files(stored: StoredManifest, source: Source) -> bool:
    """The locked columns of hashes are the record of those files' bytes."""
    from splitlock.dataset.fingerprint.scan import scan
    from splitlock.dataset.fingerprint.worker import ScanPlan

    record, dataset = stored.document.dataset, _open(stored, source)
    contents = {file.content for file in Identity.of_record(record).files}
    digests = {column.name: column.digest for column in record.content.columns if column.name in contents}
    try:
        others = frozenset({*dataset.names, *record.content.kinds} - contents)
        found = scan(dataset, ScanPlan(record.content.kinds, dataset.spelling, others, digests_only=True))
    except DataError:
        return False
    today = {name: found.columns[name].digest for name in contents & found.columns.keys()}
    return today == digests and len(digests) == len(contents) and not dataset.unreadable


def files_to_stamp(stored: StoredManifest, source: Source) -> list[File] | None:
    """Every file that a pass depends on, as it is now. None if one is gone, so that nothing may be remembered."""
    return _open(stored, source).every_file() if _names_files(stored, source) else source.files


def same_bytes(stored: StoredManifest, source: Source, how: str = "") -> Check:
    rows = counted(stored.document.dataset.rows, Identity.of_record(stored.document.dataset).noun)
    named = len({file.location for file in source.named_files.files})
    files = (
        f" The {counted(named, 'file')} named there {'has' if named == 1 else 'have'} the same BLAKE3." if named else ""
    )
    return passed("data", "same_bytes", f"Same bytes{how}: {source.named}, {rows}.{files}")


def strictly(check: Check) -> Check:
    """The check as --strict has it: a pass by content alone becomes a failure."""
    if check.status != "passed" or check.code == "same_bytes":
        return check
    code = "bytes_differ" if check.code == "same_content" else check.code
    step = f"Restore the file, leave out {flag('strict', True)}, or lock the new bytes with {command('update')}."
    return failed(
        "data", code, f"{check.message} {flag('strict', True)} demands the same bytes.", step, **check.details
    )
