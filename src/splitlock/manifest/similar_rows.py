"""The groups of near-copies in a manifest. In memory they are the lowest row of each row's group."""

import numpy as np

from splitlock.manifest.indices import decode_list
from splitlock.manifest.models import Document
from splitlock.manifest.packing import pack_list
from splitlock.manifest.text import Json
from splitlock.rows import Indices


def similar_record(lowest: Indices | None) -> Json:
    """The key of `origin` that holds the groups."""
    if lowest is None:
        return {}
    rows = np.flatnonzero(lowest != np.arange(len(lowest)))
    return {"similar": {"rows": pack_list(rows, len(lowest)), "lowest": pack_list(lowest[rows], len(lowest))}}


def recorded_similar(document: Document) -> Indices | None:
    if (record := document.origin.similar) is None:
        return None
    lowest = np.arange(document.dataset.rows)
    lowest[decode_list(record.rows, len(lowest))] = decode_list(record.lowest, len(lowest))
    return lowest
