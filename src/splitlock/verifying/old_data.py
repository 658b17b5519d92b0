"""Reading the data as it was locked, which the user has kept or committed."""

import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.formats import FILES
from splitlock.dataset.options import ReadOptions
from splitlock.errors import VerificationError
from splitlock.git import Revision
from splitlock.identity.columns import Identity
from splitlock.locking.locating import locate, recorded_options
from splitlock.locking.rereading import Extend, reread
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import flag
from splitlock.verifying.diagnosis import diagnose


def _in_git(location: Any) -> tuple[str, Revision, Path] | None:
    """The prefix PART=, the revision and the place that REV:PATH names. None for any other location."""
    found = re.fullmatch(r"([A-Za-z][\w-]*=)?([^:]{2,}):(?!//)(.+)", location) if isinstance(location, str) else None
    if found is None or "://" in location or os.path.lexists(location.removeprefix(found[1] or "")):
        return None
    part, name, path = found.groups("")
    revision = Revision(name, Path(path))
    # As in git, the path may also be given from the top of the repository.
    return part, revision, Path(path) if revision.files(Path(path)) else revision.root / path


def _read(stored: StoredManifest, old: Any, options: ReadOptions, executor: Any, extend: Extend | None) -> Scan:
    found = reread(stored.document.dataset, locate(stored, old, options, executor), options, extend)
    if (check := diagnose(stored, found)).status == "failed":
        raise VerificationError(
            f"{flag('old')} is not the data that was locked. {check.message} Give the locked version."
        )
    return found


def read_old(stored: StoredManifest, old: Any, executor: Any, extend: Extend | None = None) -> Scan:
    options = recorded_options(stored)
    given = old if isinstance(old, list | tuple) else [old]
    committed = list(map(_in_git, given))
    if not any(committed):
        return _read(stored, old, options, executor, extend)

    def from_git(options: ReadOptions, with_all_files: bool) -> Scan:
        with ExitStack() as copies:
            paths = [
                f"{found[0]}{copies.enter_context(found[1].copy_of(found[2], with_all_files))}" if found else location
                for location, found in zip(given, committed, strict=True)
            ]
            return _read(stored, paths, options, executor, extend)

    if not Identity.of_record(stored.document.dataset).files or options.format == FILES.name:
        return from_git(options, False)
    # The files that a table names are seldom in git, and seldom change. Only a digest grants a pass, so try today's.
    if options.files:
        root = next(filter(None, committed))[2].resolve().parent / (options.root or "")
        with suppress(VerificationError):
            return from_git(options.model_copy(update={"root": str(root)}), False)
    return from_git(options, True)
