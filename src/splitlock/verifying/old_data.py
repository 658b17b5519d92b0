"""Reading the data as it was locked, which the user has kept or committed."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.sources.locations import locations_of
from splitlock.errors import VerificationError
from splitlock.git import Revision
from splitlock.locking.locating import locate, recorded_options
from splitlock.locking.rereading import Extend, reread
from splitlock.manifest.stored import StoredManifest
from splitlock.verifying.diagnosis import diagnose


def _checked_out(location: Any, copies: ExitStack) -> Any:
    """A path as it is, and REV:PATH as a temporary copy of what git holds."""
    found = re.fullmatch(r"([A-Za-z][\w-]*=)?([^:]{2,}):(?!//)(.+)", location) if isinstance(location, str) else None
    if found is None or "://" in location or os.path.lexists(location.removeprefix(found[1] or "")):
        return location
    part, name, path = found.groups("")
    revision = Revision(name, Path(path))
    # As in git, the path may also be given from the top of the repository.
    place = Path(path) if revision.files(Path(path)) else revision.root / path
    return f"{part}{copies.enter_context(revision.copy_of(place))}"


def read_old(stored: StoredManifest, old: Any, executor: Any, extend: Extend | None = None) -> Scan:
    record, options = stored.document.dataset, recorded_options(stored)
    with ExitStack() as copies:
        if locations_of(old) and not isinstance(old, Mapping):
            old = [_checked_out(location, copies) for location in (old if isinstance(old, list | tuple) else [old])]
        found = reread(record, locate(stored, old, options, executor), options, extend)
    if (check := diagnose(stored, found)).status == "failed":
        raise VerificationError(f"--old is not the data that was locked. {check.message} Give the locked version.")
    return found
