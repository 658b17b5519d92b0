"""Tying new and edited rows to the rows that they resemble, for a manifest drawn with --group-similar."""

import numpy as np

from splitlock.drawing.similar_groups import SimilarGroups, joined
from splitlock.manifest.similar_rows import recorded_similar
from splitlock.rows import Indices, Mask
from splitlock.similarity.row_matches import rows_joined_by
from splitlock.updating.change import Change
from splitlock.updating.ties import Tie, Ties


def tie_similar(change: Change, ties: Ties, among: Mask) -> tuple[Indices, list[str]]:
    """Add the tie. Returns the lowest row of each row's group today, and notes on what could not be compared.

    Locked rows keep their recorded groups, since another decoder or a larger dataset could find other pairs among them.
    """
    versions, rows = change.versions, change.versions.to_lock.rows
    recorded = recorded_similar(versions.stored.document)
    assert recorded is not None
    lowest = rows_joined_by(recorded[change.survivors], change.targets[change.survivors], rows)
    is_fresh, notes = np.zeros(rows, bool), []
    is_fresh[change.new] = is_fresh[change.followed.edited] = True
    if (is_fresh & among).any():
        found = SimilarGroups.search(versions.to_lock, versions.roles, among, is_fresh)
        # Only groups that hold a fresh row are news.
        is_news = np.zeros(rows, bool)
        is_news[found.lowest[is_fresh]] = True
        lowest, notes = joined(lowest, np.where(is_news[found.lowest], found.lowest, np.arange(rows))), found.doubts()
    codes = np.where(np.bincount(lowest, minlength=rows)[lowest] > 1, lowest, -1)
    if (codes >= 0).any():
        ties.add(Tie(True, np.append(codes, np.full(len(ties.former), -1)), change.followed.edited, is_similar=True))
    return lowest, notes
