"""The rows of which a search for near-copies cannot speak."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from splitlock.similarity.contents import Content, Images
from splitlock.similarity.row_matches import RowMatches


class Unreadable(NamedTuple):
    row: int
    file: str | None
    """None for bytes that a table holds."""
    reason: str


class Doubts(NamedTuple):
    unreadable: list[Unreadable]
    """Each file that could not be decoded, once however many rows name it."""
    crowded: int
    """The number of rows for which the search met its bound on work."""


def doubts_of(searches: Sequence[tuple[Content, RowMatches]]) -> Doubts:
    failures: dict[object, Unreadable] = {}
    for content, found in searches:
        for value, reason in sorted(found.matches.unreadable.items()):
            file = content.locations[value] if isinstance(content, Images) and content.locations else None
            failures.setdefault(file or (content, value), Unreadable(int(found.rows[value]), file, reason))
    is_crowded = np.logical_or.reduce([found.rows_with(found.matches.crowded) for _, found in searches])
    return Doubts(list(failures.values()), int(is_crowded.sum()))
