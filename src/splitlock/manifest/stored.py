"""A manifest in memory, and the ways into that state: from a file, or sealed from its parts."""

import os
import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic import ValidationError

from splitlock.errors import ManifestError, OptionError, UnsupportedVersionError, VerificationError
from splitlock.limits import MAX_MANIFEST_BYTES, MAX_ROWS, MAX_SPLITS
from splitlock.manifest import text
from splitlock.manifest.indices import SplitSet
from splitlock.manifest.invariants import broken_invariant
from splitlock.manifest.models import SCHEMA_VERSION, Document
from splitlock.manifest.text import Json
from splitlock.manifest.versions import lowest_version, new_key
from splitlock.phrases import command, printable, quoted

if TYPE_CHECKING:
    from splitlock.loader.manifest import Manifest

StrPath = str | os.PathLike[str]
ManifestOrPath: TypeAlias = "Manifest | StrPath"


class NotAManifestError(ManifestError):
    """Valid JSON that belongs to some other tool."""


@dataclass(frozen=True)
class StoredManifest:
    """A manifest of the right shape. Whether it holds is for `check_integrity` to say."""

    raw: Json
    document: Document
    true_digest: str
    path: Path | None = None
    side_file: bytes | None = None
    """The side file of a manifest that is not on disk."""
    ledger_for_cache: bytes | None = None
    """The ledger that saving puts in the user's cache."""
    arrays: Mapping[str, Any] = field(default_factory=dict)
    """The values of the arrays that the recipe was given in place of columns. No file holds them."""

    def __getstate__(self) -> dict[str, object]:
        # A worker process needs the splits, and not 16 bytes or more for each row.
        return {**vars(self), "ledger_for_cache": None, "arrays": {}}

    @cached_property
    def splits(self) -> SplitSet:
        return SplitSet.of(self.document)

    def broken_invariant(self) -> str | None:
        try:
            return broken_invariant(self.document, self.splits)
        except ManifestError as error:
            return f"dataset.dropped: {error}"
        except MemoryError:
            raise ManifestError(
                f"There is not enough memory to check a manifest of {self.document.dataset.rows:,} rows."
            ) from None


def _describe(error: ValidationError) -> str:
    # Of the alternatives of a union, the one that got furthest is the one that was meant.
    problem = max(error.errors()[:20], key=lambda found: len(found["loc"]))
    steps = [step for step in problem["loc"] if not re.search(r"^[A-Z]|\[|^(bool|str|constrained-int)$", str(step))]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    where = printable(path[:120])
    if problem["type"] == "missing":
        return f"{where} is missing"
    if problem["type"] == "extra_forbidden":
        return f"{where} is not a key of the format"
    if problem["type"] == "less_than_equal" and problem["ctx"]["le"] == MAX_ROWS:
        return f"{where} declares {problem['input']:,}, over the limit of {MAX_ROWS:,} rows"
    found = f", not {quoted(problem['input'])}" if isinstance(problem["input"], str | int | float) else ""
    return f"{where}: {problem['msg'][0].lower()}{problem['msg'][1:]}{found}"


def _validate(raw: object) -> Document:
    if not isinstance(raw, dict) or not ("schema_version" in raw or {"splits", "digest"} <= raw.keys()):
        raise NotAManifestError("it has no schema_version")
    version = raw.get("schema_version")
    if type(version) is not int:
        raise ManifestError("schema_version is not a whole number")
    if version > SCHEMA_VERSION:
        raise UnsupportedVersionError(
            f"it has schema_version {quoted(version)}, and this release reads up to {SCHEMA_VERSION}"
        )
    try:
        document = Document.model_validate(raw)
    except ValidationError as error:
        raise ManifestError(_describe(error)) from None
    if version == 1 and (key := new_key(raw)):
        raise ManifestError(f"{key} is not a key of version 1")
    return document


def from_bytes(content: bytes, name: str, path: Path | None = None) -> StoredManifest:
    try:
        # Counted before parsing, which takes many times the file's size in memory.
        objects = content.count(b"{") if len(content) > 8 * MAX_SPLITS else 0
        if objects > 8 * MAX_SPLITS or (objects > MAX_SPLITS and content.count(b'"sizes"') > MAX_SPLITS):
            raise ManifestError(f"it has more than {MAX_SPLITS:,} splits")
        raw = text.parse(content)
        document = _validate(raw)
        assert isinstance(raw, dict)
        return StoredManifest(raw, document, text.digest_of(raw), path)
    except UnsupportedVersionError as error:
        raise UnsupportedVersionError(f"Cannot read {name}: {error}. Please upgrade splitlock.") from None
    except ManifestError as error:
        raise type(error)(
            f"{name} is not a valid manifest: {error}. Check the path, or restore the file from git."
        ) from None


def read(location: StrPath) -> StoredManifest:
    path = Path(location)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ManifestError(f"{path} is not a file. Give the path of a manifest.")
        if status.st_size > MAX_MANIFEST_BYTES:
            raise ManifestError(
                f"{path} has {status.st_size:,} bytes, over the limit of {MAX_MANIFEST_BYTES:,} "
                "for a manifest. Check the path."
            )
        content = path.read_bytes()
    except FileNotFoundError:
        raise ManifestError(
            f"There is no manifest at {path}. Check the path, or write one with {command('create')}."
        ) from None
    except OSError as error:
        raise ManifestError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return from_bytes(content, str(path), Path(os.path.realpath(path)))


def stored_of(source: ManifestOrPath) -> tuple[StoredManifest, str]:
    """The manifest that a caller has given as an object or as a path, and what reports call it."""
    if isinstance(source, str | os.PathLike):
        return read(source), os.fspath(source)
    if not hasattr(source, "_access"):
        raise OptionError(f"Give a manifest or the path of one, not a value of type {type(source).__name__}.")
    stored = source._access.stored
    return stored, str(stored.path or "(not saved)")


def seal(body: Json, side_file: bytes | None = None, ledger_for_cache: bytes | None = None) -> StoredManifest:
    """Add the digest to a new manifest, and refuse one that breaks an invariant."""
    raw = {"schema_version": lowest_version(body), **body}
    raw["digest"] = text.digest_of(raw)
    sealed = StoredManifest(raw, _validate(raw), raw["digest"], None, side_file, ledger_for_cache)
    if problem := sealed.broken_invariant():
        raise VerificationError(f"These splits cannot be locked: {problem}. Nothing was written.")
    return sealed
