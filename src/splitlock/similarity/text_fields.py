"""Reading a dataset's fields of text, and telling text from labels, dates and stock phrases."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.columns import column_holding
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.canonical.encoding import text_cells
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fields import ITEM, values_in
from splitlock.dataset.fingerprint.row_hashing import cell_hashes
from splitlock.rows import Hashes, Indices, Mask
from splitlock.similarity.batches import batches, in_threads
from splitlock.similarity.folding import folded
from splitlock.similarity.text_leaves import (
    Leaf,
    in_row_order,
    joined_texts,
    leaves_of,
    lies_in,
    parsed_records,
    without_short_turns,
)

_JUDGED_VALUES = 1000
_LONG_VALUE = 12
_SENTENCE_WORDS = 5
_MOST_CATEGORIES = 20
_MOST_REPEATS = 10


@dataclass(frozen=True)
class TextField:
    """The texts of one column or nested field. A row may have none, or several if it holds a conversation."""

    name: str
    is_prose: bool
    """Whether the texts are made of words. Long codes, such as URLs, are alike without being near-copies."""
    rows: Indices
    """The row of each text, ascending."""
    exact: Hashes
    folded: Hashes
    """The hashes with letter case and spaces folded."""
    texts: Arrow | None
    """None if they are not prose, or if there were too many to keep."""
    stock: "TextField | None" = None
    """The texts that were left out because very many rows have them, if any were."""

    @property
    def stock_phrases(self) -> int:
        return len(self.stock.rows) if self.stock else 0

    def where(self, kept: Mask) -> "TextField":
        if kept.all():
            return self
        texts = None if self.texts is None else self.texts.filter(buffers.from_numpy(kept))
        return replace(self, rows=self.rows[kept], exact=self.exact[kept], folded=self.folded[kept], texts=texts)


class _Look(NamedTuple):
    """What a field's first values look like. Long codes, such as URLs, are neither prose nor sentences."""

    is_prose: bool
    is_sentences: bool


def _look_of(leaf: Leaf) -> _Look | None:
    """Judge a field by its first values. None if they are labels, dates or short codes."""
    values = leaf.texts[:_JUDGED_VALUES]
    count, distinct, size = len(values), len(values.unique()), len(buffers.to_bytes(values)[1])
    starts = pc.utf8_slice_codeunits(values, 0, 100).to_pylist()
    # Chinese, Japanese and Thai have no spaces, so every six bytes beyond one for each character count as a word.
    words = np.array([max(len(text.split()), (len(text.encode()) - len(text)) // 6) for text in starts])
    data = np.frombuffer("".join(starts).encode(), np.uint8)
    letters = np.count_nonzero((data > 127) | ((data | 32) - np.uint8(ord("a")) < 26)) / len(data)
    is_prose = 2 * np.count_nonzero(words >= 3) >= count and letters >= 1 / 3
    is_sentences = is_prose and words.mean() >= _SENTENCE_WORDS
    is_long = size >= _LONG_VALUE * count and letters >= 1 / 4
    is_varied = distinct > _MOST_CATEGORIES or _MOST_REPEATS * distinct >= count
    # A short list holds a row's labels.
    if is_sentences or ((is_prose or is_long) and is_varied and not leaf.is_list):
        return _Look(bool(is_prose), bool(is_sentences))
    return None


def holds_sentences(dataset: Dataset, name: str) -> bool:
    """Whether a column's first values are sentences."""
    leaves = (
        leaf for table, _ in dataset.head for leaf in leaves_of(name, values_in(table, name), np.arange(len(table)))
    )
    look = next(map(_look_of, leaves), None)
    return look is not None and look.is_sentences


def _are_categories(field: TextField, look: _Look) -> bool:
    ordered = np.sort(field.exact)
    count, distinct = len(ordered), 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    if distinct <= _MOST_CATEGORIES:
        return bool(distinct * (_MOST_REPEATS // 2 if look.is_sentences and distinct > 5 else 2) < count)
    return bool(_MOST_REPEATS * distinct < count and not look.is_sentences)


def _without_stock_phrases(fields: list[TextField]) -> list[TextField]:
    """Leave out the texts, such as a refusal, that far more rows have than is usual, where those rows say more."""
    if len(fields) == 1 and (np.diff(fields[0].rows) > 0).all():
        return fields
    stock = []
    for field in fields:
        _, places, counts = np.unique(field.folded, return_inverse=True, return_counts=True)
        stock.append((counts > _MOST_REPEATS * np.median(counts))[places])
    says_more = np.zeros(1 + max(int(field.rows[-1]) for field in fields), bool)
    for field, is_stock in zip(fields, stock, strict=True):
        says_more[field.rows[~is_stock]] |= field.is_prose
    left_out = [is_stock & says_more[field.rows] for field, is_stock in zip(fields, stock, strict=True)]
    return [
        replace(field.where(~out), stock=field.where(out) if out.any() else None)
        for field, out in zip(fields, left_out, strict=True)
    ]


def _hashes(texts: Arrow) -> tuple[Hashes, Hashes]:
    cells = text_cells(texts)
    exact, loose = cell_hashes(cells), folded(cells)
    return exact, exact if loose is None else cell_hashes(loose)


def numbered_tables(dataset: Dataset) -> Iterator[tuple[int, Table]]:
    """Read a dataset again, and yield each table with the number of its first row."""
    dataset.hashing, start = False, 0
    for _, piece in dataset.pieces():
        for table in piece.tables():
            if len(table):
                yield start, table
            start += len(table)
    dataset.source.check_unchanged()


class _Finder:
    """Says which texts a table holds. It judges each field once, by the first values that it meets."""

    def __init__(self, columns: Collection[str], wanted: Sequence[str], ignored: Collection[str], joins: bool) -> None:
        self.columns, self.wanted, self.ignored, self.joins = columns, wanted, ignored, joins and len(wanted) > 1
        self.looks: dict[tuple[str, bool], _Look | None] = {}

    def is_asked_for(self, name: str) -> bool:
        return self.joins or any(name == wanted.removesuffix("[]") for wanted in self.wanted)

    def _all_leaves(self, start: int, table: Table) -> Iterator[Leaf]:
        rows = np.arange(start, start + len(table))
        for name in self.wanted or self.columns:
            # The way to every item is walked from the column, so that the speaker of each turn is seen.
            root = name if any(ITEM.findall(name)) else column_holding(name, self.columns)
            for leaf in leaves_of(root, parsed_records(values_in(table, root)), rows):
                if lies_in(leaf.name, [name]) and not lies_in(leaf.name, self.ignored):
                    yield leaf

    def leaves(self, start: int, table: Table) -> Iterator[Leaf]:
        found: dict[tuple[str, bool], list[Leaf]] = defaultdict(list)
        for leaf in self._all_leaves(start, table):
            found[(" + ".join(self.wanted), False) if self.joins else (leaf.name, leaf.is_user)].append(leaf)
        for key, leaves in found.items():
            leaf = in_row_order(leaves)
            if self.joins:
                rows, lengths = np.unique(leaf.rows, return_counts=True)
                leaf = Leaf(*key, rows, joined_texts(leaf.texts, lengths))
            if key not in self.looks:
                self.looks[key] = _Look(True, True) if self.is_asked_for(leaf.name) else _look_of(leaf)
            if self.looks[key]:
                yield without_short_turns(leaf)


def read_text_fields(
    dataset: Dataset,
    kinds: Mapping[str, str],
    wanted: Sequence[str] = (),
    ignored: Collection[str] = (),
    most_texts: float = math.inf,
    most_bytes: float = math.inf,
    joins: bool = False,
) -> list[TextField]:
    """Read the fields that hold text, among the columns whose kinds are given.

    With `joins`, several `wanted` ones make one text. Prose is kept only while it stays within the two limits. Hashes
    are always kept.
    """
    columns = [name for name, kind in kinds.items() if kind in ("text", "nested") and name not in ignored]
    named = [name for name in wanted if column_holding(name, kinds) in columns]
    finder = _Finder(columns, named, ignored, joins)
    if wanted and not named:
        return []
    if not wanted and all(kinds[name] == "text" for name in columns):
        # Most tables hold no text, and their first rows show it, which spares reading them again.
        is_any = any(True for table, _ in dataset.head for _ in finder.leaves(0, table))
        if not is_any and all((name, False) in finder.looks for name in columns):
            return []
        finder.looks.clear()

    pieces: dict[tuple[str, bool], list[tuple[Indices, Hashes, Hashes]]] = defaultdict(list)
    prose: dict[tuple[str, bool], list[Arrow]] = defaultdict(list)
    count = size = 0
    for start, table in numbered_tables(dataset):
        for name, is_user, rows, texts, _ in finder.leaves(start, table):
            lengths = buffers.lengths(texts)
            runs = batches(lengths, 1 << 20)
            hashed = in_threads("Reading texts", _hashes, [texts[run] for run in runs])
            pieces[name, is_user] += [(rows[run], *hashes) for run, hashes in zip(runs, hashed, strict=True)]
            if (look := finder.looks[name, is_user]) and look.is_prose:
                count, size = count + len(texts), size + int(lengths.sum())
                prose[name, is_user].append(texts)
            if count > most_texts or size > most_bytes:
                prose.clear()

    fields = []
    for key, held in pieces.items():
        look, texts = finder.looks[key], pa.chunked_array(prose[key]) if key in prose else None
        assert look is not None
        rows, exact, loose = map(np.concatenate, zip(*held, strict=True))
        field = TextField(key[0], look.is_prose, rows, exact, loose, texts)
        if finder.is_asked_for(field.name) or not _are_categories(field, look):
            fields.append(field)
    return _without_stock_phrases(fields) if fields else []
