"""Near-duplicate texts: those whose sets of character 5-grams overlap enough."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import pyarrow as pa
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
    return similar_fields([texts], threshold, sides=sides, effort=effort, keep_template=keep_template)


def _items(fields: Sequence[Arrow], keep_template: bool) -> tuple[Indices, Arrow, tuple[str, ...]]:
    """Return the item of each text, the items in normal form, and the templates that were cut from them."""
    templates: list[str] = []
    items, pieces, start = [], [], 0
    for texts in fields:
        own, distinct = distinct_values(normal_form(texts))
        template = () if keep_template else find_template(distinct)
        items.append(np.where(own < 0, -1, own + start))
        pieces.append(without_template(distinct, template) if template else distinct)
        templates += template
        start += len(distinct)
    if len(fields) == 1 and not templates:
        return items[0], pieces[0], ()
    merged, distinct = distinct_values(pa.concat_arrays(pieces))
    return np.append(merged, -1)[np.concatenate(items)], distinct, tuple(dict.fromkeys(templates))


def similar_fields(
    fields: Sequence[Arrow],
    threshold: Fraction = DEFAULT_THRESHOLD,
    *,
    sides: Array | None = None,
    effort: float = 1,
    keep_template: bool = False,
) -> Matches:
    """Like `similar_texts` on several columns end to end, each of which may have a template of its own."""
    check_threshold(threshold, LOWEST_THRESHOLD, "text")
    sides = checked_sides(sides, sum(map(len, fields)))
    items, distinct, template = _items(fields, keep_template)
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
