"""The check that a carved manifest and its parent give rows the same sides."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from splitlock.errors import ManifestError
from splitlock.manifest.axes import parent_sides
from splitlock.manifest.integrity import RESTORE
from splitlock.manifest.lineage import is_carved_from, sides_in_parent
from splitlock.manifest.stored import StoredManifest, StrPath, read
from splitlock.phrases import command, counted, quoted
from splitlock.report import Check, failed, not_run, passed


def _check_parent(child: StoredManifest, parent: StoredManifest) -> Check:
    name = quoted(parent.path.name if parent.path else parent.document.digest)
    if parent.true_digest != parent.document.digest or parent.broken_invariant():
        return failed("parent", "parent_differs", f"Its parent {name} was edited after it was written.", RESTORE)
    if child.document.dataset.content.digest != parent.document.dataset.content.digest:
        message = (
            f"It locks another version of the data than its parent {name}, so the parent's test rows may be in its "
            "train."
        )
        return failed("parent", "parent_differs", message, f"Update both, with {command('update', 'FOLDER')}.")
    if differ := int(np.count_nonzero(parent_sides(child) != sides_in_parent(child, parent))):
        message = f"It has {counted(differ, 'row')} on another side than its parent {name} has."
        return failed(
            "parent",
            "parent_differs",
            message,
            f"Restore it from git and run {command('update', 'FOLDER')}, or carve it again.",
        )
    return passed("parent", "parent_agrees", f"Its rows have the sides that its parent {name} gives them.")


def parent_checks(path: StrPath, others: Sequence[StrPath]) -> list[Check]:
    """For a carved manifest, the check against its parent among `others`. For any other manifest, none."""
    child = read(path)
    if child.document.origin.pool is None or child.broken_invariant():
        return []
    parents = []
    for other in others:
        with suppress(ManifestError):
            parents += [found] if is_carved_from(child, found := read(other)) else []
    # An older copy of the parent may lie there too, and the newest one counts.
    if parent := max(parents, key=lambda found: len(found.document.origin.updates), default=None):
        return [_check_parent(child, parent)]
    return [not_run("parent", "parent_absent", "The manifest that it was carved from is not among these.")]
