"""The check of a dataset's bytes, which needs no parser."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.byte_hash import listing_hash
from splitlock.dataset.sources.source import Source
from splitlock.identity.columns import Identity
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import counted
from splitlock.report import Check, failed, passed

if TYPE_CHECKING:
    from splitlock.dataset.fingerprint.scan import Scan


@dataclass
class DataCheck:
    check: Check
    source: Source
    options: ReadOptions
    """How the data reads today."""
    scan: Scan | None = None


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
    return not sha256 or (
        listing.sha256 == recorded.listing_sha256 and all(found.sha256 == file.sha256 for found, file in pairs)
    )


def same_bytes(stored: StoredManifest, source: Source, how: str = "") -> Check:
    rows = counted(stored.document.dataset.rows, Identity.of_record(stored.document.dataset).noun)
    return passed("data", "same_bytes", f"Same bytes{how}: {source.named}, {rows}.")


def strictly(check: Check) -> Check:
    """What a match of content comes to when the same bytes are demanded."""
    if check.status != "passed" or check.code == "same_bytes":
        return check
    code = "bytes_differ" if check.code == "same_content" else check.code
    step = "Restore the file, leave out --strict, or lock the new bytes with `splitlock update`."
    return failed("data", code, f"{check.message} --strict demands the same bytes.", step, **check.details)
