"""Near-duplicate texts: those whose sets of character 5-grams overlap enough."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.rows import Array, Indices
from splitlock.similarity import jaccard, minhash
from splitlock.similarity.buckets import Entries, search_tables
from splitlock.similarity.identical import distinct_values
from splitlock.similarity.matches import Matches
from splitlock.similarity.normal_form import normal_form
from splitlock.similarity.scope import check_threshold, checked_sides, sides_of_items
from splitlock.similarity.shortlist import Shortlist
from splitlock.similarity.template import find_template, without_template

DEFAULT_THRESHOLD = Fraction(4, 5)
LOWEST_THRESHOLD = Fraction(3, 10)

# These bound the pairs of signatures that are compared in each band, and the characters that the exact check reads.
BASE_LOOKS, LOOKS_PER_TEXT = 500_000, 2
BASE_READS, READS_PER_CHARACTER = 200_000_000, 10


def _items(fields: Sequence[Arrow], sides: Indices) -> tuple[Indices, Arrow, tuple[str, ...]]:
    """Return the item of each text, the items in normal form, and the templates that were cut from them."""
    items, distinct = distinct_values(normal_form(*fields))
    templates: tuple[str, ...] = ()
    for start, stop in pairwise(accumulate(map(len, fields), initial=0)):
        own, own_sides = items[start:stop], sides[start:stop]
        held = np.unique(own_sides)
        # A field may have a template, and so may each side of it, as when a benchmark is wrapped in its own prompt.
        for chosen in [own, *(own[own_sides == side] for side in held if len(held) > 1)]:
            present = np.flatnonzero(np.bincount(chosen + 1)[1:])
            templates += find_template(distinct, present, templates)
    if not templates:
        return items, distinct, ()
    # Every template is cut from every text, so that texts which were the same stay the same.
    merged, distinct = distinct_values(without_template(distinct, templates))
    return np.append(merged, -1)[items], distinct, templates


def similar_texts(
    fields: Sequence[Arrow], threshold: Fraction = DEFAULT_THRESHOLD, *, sides: Array | None = None
) -> Matches:
    """Find the texts whose Jaccard similarity is at least `threshold`, in some columns that are taken end to end.

    Every pair is checked exactly, and fewer than one in a thousand is missed. Texts too short to have a 5-gram match
    only when they are the same in normal form. A template that most texts of a column or side share is left out and
    named in the result. Rows with the same code in `sides` are not compared.
    """
    check_threshold(threshold, LOWEST_THRESHOLD, "text")
    sides = checked_sides(sides, sum(map(len, fields)))
    items, distinct, template = _items(fields, sides)
    lengths = buffers.to_numpy(pc.utf8_length(distinct), np.int64)

    found = Shortlist(lengths, BASE_READS + READS_PER_CHARACTER * int(lengths.sum()))
    _propose(distinct, lengths, sides_of_items(items, len(distinct), sides), threshold, found)
    left, right, _ = found.pairs()
    links = jaccard.similar_pairs(distinct, lengths, left, right, threshold)
    return Matches(threshold, items, links, sides, found.crowded, template=tuple(one.strip("^ $") for one in template))


def _propose(texts: Arrow, lengths: Indices, sides: Indices, threshold: Fraction, found: Shortlist) -> None:
    chosen = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths < jaccard.GRAM) :]
    signatures = minhash.Signatures(texts, lengths, chosen)
    entries = Entries(chosen, sides[chosen], signatures.distance, minhash.radius(threshold))
    looks = BASE_LOOKS + LOOKS_PER_TEXT * len(chosen)
    search_tables("Comparing texts", entries, list(minhash.bands(threshold)), signatures.keys, looks, found)
