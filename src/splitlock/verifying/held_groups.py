"""Which groups each split holds out. The manifest has no group ids, so they come from the locked data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from splitlock.drawing.groups import id_codes, value_name
from splitlock.locking.locating import locate, recorded_options
from splitlock.locking.roles import roles_of
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import flag
from splitlock.report import Report
from splitlock.verifying.content import check_content


def held_groups(stored: StoredManifest, data: Any, overrides: Mapping[str, Any]) -> list[list[str]]:
    """For each split, the values of the first --group that it holds out. Raises unless the data is as it was locked."""
    document, options = stored.document, recorded_options(stored, overrides)
    roles = roles_of(document, stored.arrays)
    source = locate(stored, data, options, None, f"Pass {flag('data')} to say where it is.")
    match = check_content(stored, source, options, roles.plan)
    Report(str(stored.path), "", [match.check]).require()
    assert match.scan is not None
    if not roles.groups:
        return []
    ids, found = id_codes(match.scan, roles.groups[0], None), []
    firsts = ids.order[ids.starts]
    for position, split in enumerate(document.splits):
        parts = split.sizes.keys() - {"train", *document.origin.inherited}
        codes = np.unique(ids.values[np.concatenate([stored.splits.indices(position, part) for part in parts])])
        found.append([value_name(match.scan, roles.groups[0], row) for row in firsts[codes].tolist()])
    return found
