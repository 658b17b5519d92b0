"""Show: what a manifest says of itself."""

from typing import Any

from splitlock.errors import MissingDataError, SplitlockError, warn
from splitlock.locking.locating import data_of
from splitlock.manifest.integrity import check_integrity
from splitlock.manifest.stored import ManifestOrPath, stored_of
from splitlock.manifest.view import Summary
from splitlock.phrases import flag
from splitlock.strategies.registry import recorded_strategy


def summary_of(manifest: ManifestOrPath, data: Any, no_data: bool) -> tuple[Summary, list[str]]:
    stored, name = stored_of(manifest)
    check_integrity(stored, name).require()
    strategy, params = recorded_strategy(stored.document.strategy)
    if no_data or not (strategy.lists_groups and getattr(params, "group", None)):
        return Summary(stored, name), []
    from splitlock.verifying.held_groups import held_groups

    try:
        return Summary(stored, name, held_groups(stored, *data_of(manifest, data, {}))), []
    except SplitlockError as error:
        if data is not None:
            raise
        why = "is not at hand" if isinstance(error, MissingDataError) else "is not as it was locked"
        note = f"The groups of each fold are not named, since the data {why}. Name the locked data with {flag('data')}."
        return Summary(stored, name), [note]


def show(manifest: ManifestOrPath, data: Any = None, *, no_data: bool = False) -> Summary:
    """Return a manifest's recipe, sizes and a diagram of its splits, to print.

    It needs no data. Where the data is at hand, it also names the groups that each leave-out fold holds.
    """
    summary, notes = summary_of(manifest, data, no_data)
    warn(notes)
    return summary
