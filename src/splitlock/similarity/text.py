"""Near-duplicate texts: those whose sets of character 5-grams overlap enough."""

from fractions import Fraction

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


def similar_texts(
    texts: Arrow,
    threshold: Fraction = DEFAULT_THRESHOLD,
    *,
    sides: Array | None = None,
    effort: float = 1,
    keep_template: bool = False,
) -> Matches:
    """Find the texts whose Jaccard similarity is at least `threshold`.

    Every pair is checked exactly, and fewer than one in a thousand is missed. Texts too short to have a 5-gram match
    only when they are the same in normal form. A template that most texts share is left out and named in the result,
    unless `keep_template` is set. Rows with the same code in `sides` are not compared. `effort` multiplies the bounds
    on work, and may be infinite.
    """
    check_threshold(threshold, LOWEST_THRESHOLD, "text")
    sides = checked_sides(sides, len(texts))
    items, distinct = distinct_values(normal_form(texts))
    template = () if keep_template else find_template(distinct)
    if template:
        merged, distinct = distinct_values(without_template(distinct, template))
        items = np.where(items < 0, -1, merged[items])
    lengths = buffers.to_numpy(pc.utf8_length(distinct), np.int64)

    found = Shortlist(lengths, effort * (BASE_READS + READS_PER_CHARACTER * int(lengths.sum())))
    _propose(distinct, lengths, sides_of_items(items, len(distinct), sides), threshold, effort, found)
    left, right, _ = found.pairs()
    links = jaccard.similar_pairs(distinct, lengths, left, right, threshold)
    return Matches(threshold, items, links, sides, found.crowded, template=tuple(map(str.strip, template)))


def _propose(
    texts: Arrow, lengths: Indices, sides: Indices, threshold: Fraction, effort: float, found: Shortlist
) -> None:
    chosen = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths < jaccard.GRAM) :]
    signatures = minhash.Signatures(texts, lengths, chosen)
    entries = Entries(chosen, sides[chosen], signatures.distance, minhash.radius(threshold))
    looks = effort * (BASE_LOOKS + LOOKS_PER_TEXT * len(chosen))
    search_tables("Comparing texts", entries, list(minhash.bands(threshold)), signatures.keys, looks, found)
