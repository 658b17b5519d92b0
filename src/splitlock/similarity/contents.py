"""What a dataset's rows hold that can be searched: texts, images or vectors.

Each kind knows the row of each of its values, and has `search`. `sides` gives each row's side, as in `scope`, and
`among` marks the rows to search.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.canonical.encoding import alternatives, is_text, simplified
from splitlock.dataset.canonical.numbers import NUMBER_PATTERN
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fields import pick, values_in
from splitlock.dataset.sources.files import File, is_url
from splitlock.errors import DataError
from splitlock.phrases import quoted
from splitlock.rows import Array, Indices, Mask
from splitlock.similarity import images, text, vectors
from splitlock.similarity.decoding import Source, UndecodableError
from splitlock.similarity.images import ImageHashes, hash_images, similar_images
from splitlock.similarity.row_matches import RowMatches
from splitlock.similarity.scope import check_threshold
from splitlock.similarity.text_fields import TextField, numbered_tables

_IMAGE_EXTENSIONS = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".gif", ".bmp", ".webp"),
    *(".tif", ".tiff", ".ppm", ".pgm", ".jp2", ".avif"),
)
_IMAGE_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*")
_TEXT_EXTENSIONS = (".txt", ".md")
_SPELLED_VECTOR = rf"\s*\[\s*(?:(?:{NUMBER_PATTERN})[\s,]*)+\]\s*"


@dataclass(frozen=True, eq=False)
class Texts:
    noun: ClassVar[str] = "text"

    names: list[str]
    """The columns that they come from. It is empty for a folder's own files."""
    rows: Indices
    fields: list[Arrow]
    unreadable: dict[int, str] = field(default_factory=dict)

    @classmethod
    def of_fields(cls, fields: Sequence[TextField]) -> "Texts":
        names = list(dict.fromkeys(one.name for one in fields))
        return cls(names, np.concatenate([one.rows for one in fields]), [one.texts for one in fields])

    def text(self, value: int) -> str:
        for texts in self.fields:
            if value < len(texts):
                break
            value -= len(texts)
        return str(texts[value].as_py())

    def search(self, among: Mask, threshold: Fraction | None = None, sides: Array | None = None) -> RowMatches:
        fields, start = [], 0
        for texts in self.fields:
            kept = among[self.rows[start : start + len(texts)]]
            fields.append(texts if kept.all() else buffers.masked(texts, kept))
            start += len(texts)
        threshold = threshold or text.DEFAULT_THRESHOLD
        found = text.similar_texts(fields, threshold, sides=None if sides is None else sides[self.rows])
        return RowMatches(replace(found, unreadable=self.unreadable), self.rows, len(among))


def _bytes_at(location: str) -> bytes:
    with File(location, "", 0, ()).open() as stream:
        return stream.read()


class _Fetched(Sequence[Source | None]):
    """Image files, of which a remote one is fetched only when it is decoded."""

    def __init__(self, locations: Sequence[str | None]) -> None:
        self._locations = locations

    def __len__(self) -> int:
        return len(self._locations)

    def __getitem__(self, place: Any) -> Any:
        location = self._locations[place]
        try:
            return _bytes_at(location) if location and is_url(location) else location
        except DataError as error:
            raise UndecodableError(str(error)) from None


def _stored_bytes(table: Table, name: str) -> Arrow:
    """A column's bytes, also where Hugging Face keeps them beside a path."""
    values = simplified(values_in(table, name))
    values = simplified(pick(values, ".bytes")) if types.is_struct(values.type) else values
    return values if values.type in (pa.binary(), pa.large_binary()) else pa.nulls(len(values), pa.binary())


@dataclass(frozen=True, eq=False)
class Images:
    """Image files, or else the images whose bytes are in columns. Those are read again when needed, not held."""

    noun: ClassVar[str] = "image"

    names: list[str]
    rows: Indices
    dataset: Dataset
    locations: list[str] | None = None

    def _stored(self, kept: Mask) -> Iterator[Sequence[Source | None]]:
        """Yield the bytes of every image, column after column, in batches, with None for those that are not kept."""
        for name, own in zip(self.names, np.split(kept, len(self.names)), strict=True):
            for start, table in numbered_tables(self.dataset):
                held = own[start : start + len(table)]
                yield buffers.masked(_stored_bytes(table, name), held).to_pylist()

    def _hashes(self, kept: Mask) -> ImageHashes:
        if self.locations is None:
            return ImageHashes.concat(list(map(hash_images, self._stored(kept))))
        # A file that several rows name is decoded once.
        places: dict[str | None, int] = {}
        wanted = (location if held else None for location, held in zip(self.locations, kept, strict=True))
        order = np.array([places.setdefault(location, len(places)) for location in wanted], np.int64)
        return hash_images(_Fetched(list(places))).take(order)

    def sources(self, values: Sequence[int]) -> dict[int, Source | None]:
        if self.locations is not None:
            return dict(zip(values, _Fetched([self.locations[value] for value in values]), strict=True))
        kept = np.zeros(len(self.rows), bool)
        kept[list(values)] = True
        found: dict[int, Source | None] = {}
        start = 0
        for batch in self._stored(kept):
            found |= {value: batch[value - start] for value in values if 0 <= value - start < len(batch)}
            start += len(batch)
        return found

    def search(self, among: Mask, threshold: Fraction | None = None, sides: Array | None = None) -> RowMatches:
        threshold = threshold or images.DEFAULT_THRESHOLD
        # A bad threshold is refused before any image is decoded.
        check_threshold(threshold, images.LOWEST_THRESHOLD, "images")
        hashed = self._hashes(among[self.rows])
        found = similar_images(hashed, threshold, sides=None if sides is None else sides[self.rows])
        return RowMatches(found, self.rows, len(among))


@dataclass(frozen=True, eq=False)
class Vectors:
    noun: ClassVar[str] = "vector"

    names: list[str]
    matrix: Array

    def search(self, among: Mask, threshold: Fraction | None = None, sides: Array | None = None) -> RowMatches:
        rows = np.flatnonzero(among)
        matrix = self.matrix if among.all() else self.matrix[rows]
        threshold = threshold or vectors.DEFAULT_THRESHOLD
        found = vectors.similar_vectors(matrix, threshold, sides=None if sides is None else sides[rows])
        return RowMatches(found, rows, len(among))


Content = Texts | Images | Vectors


@dataclass(frozen=True, eq=False)
class SampleFiles:
    """The files that the rows of a dataset are, or name."""

    dataset: Dataset
    names: list[str]
    rows: Indices
    locations: list[str]

    @classmethod
    def of(cls, dataset: Dataset, column: str, samples: Mask) -> "SampleFiles":
        """`samples` is false for the rows that only annotate another, such as masks."""
        named = enumerate(dataset.files_of_rows(column))
        files = [(row, location) for row, held in named if samples[row] for _, location in held]
        rows = np.array([row for row, _ in files], np.int64)
        return cls(dataset, [column] if dataset.options.files else [], rows, [location for _, location in files])

    def _count(self, extensions: tuple[str, ...]) -> int:
        return sum(location.lower().endswith(extensions) for location in self.locations)

    @property
    def are_texts(self) -> bool:
        return 2 * self._count(_TEXT_EXTENSIONS) > len(self.locations)

    def images(self) -> Images | None:
        """If some are images, all are decoded, so that none is passed over for its name."""
        is_any = self._count(_IMAGE_EXTENSIONS) and not self.are_texts
        return Images(self.names, self.rows, self.dataset, self.locations) if is_any else None

    def texts(self) -> Texts:
        found, unreadable = [], {}
        for place, location in enumerate(self.locations):
            try:
                found.append(_bytes_at(location).decode(self.dataset.options.encoding or "utf-8-sig"))
            except (UnicodeError, DataError) as error:
                found.append("")
                unreadable[place] = str(error) if isinstance(error, DataError) else "it is not UTF-8 text"
        return Texts(self.names, self.rows, [buffers.strings(found)], unreadable)


def holds_images(dataset: Dataset, name: str) -> bool:
    """Whether one of a column's first values starts as an image does. Its first may be in a later file."""
    tables = chain((table for table, _ in dataset.head), (table for _, table in numbered_tables(dataset)))
    first = next((table for table in tables if values_in(table, name).null_count < len(table)), None)
    starts = () if first is None else (value.as_py()[:12] for value in _stored_bytes(first, name).drop_null()[:20])
    return any(start.startswith(_IMAGE_STARTS) or start[8:] == b"WEBP" for start in starts)


def _number_lists(values: Arrow) -> tuple[Indices, Array] | None:
    """The length of each list of numbers and their items, also where a text file spells them as [0.1, 0.2]."""
    values = simplified(values)
    if values.null_count == len(values):
        return np.zeros(len(values), np.int64), np.empty(0, np.float32)
    if is_text(values):
        present = buffers.lengths(values) > 0
        if not buffers.matches(values, _SPELLED_VECTOR)[present].all():
            return None
        spaced = pc.ascii_trim_whitespace(pc.replace_substring_regex(values, r"[\[\],]", " "))
        values = pc.ascii_split_whitespace(buffers.masked(spaced, present))
        values = values.cast(pa.large_list(pa.float64()))
    if not (types.is_nested(values.type) and hasattr(values.type, "value_type")):
        return None
    items = values.flatten()
    numbers = np.full(len(items), np.nan, np.float32)
    for places, part in alternatives(items) if types.is_union(items.type) else [(slice(None), items)]:
        if types.is_floating(part.type) or types.is_integer(part.type):
            floats = buffers.to_numpy(part.cast(pa.float32(), safe=False), np.float32)
            numbers[places] = np.where(buffers.validity(part), floats, np.nan)
        elif part.null_count < len(part):
            return None
    lengths = buffers.list_lengths(values)
    return lengths, numbers


def stored_vectors(dataset: Dataset, name: str, rows: int) -> Vectors | None:
    """The vectors in a column, with zeros for a row that has none. None unless it holds lists of numbers."""
    matrix = None
    for start, table in numbered_tables(dataset):
        if (found := _number_lists(values_in(table, name))) is None:
            if matrix is None:
                return None
            raise DataError(f"Some values of {quoted(name)} are vectors and some are not. Mend or empty the others.")
        lengths, numbers = found
        if len(present := np.flatnonzero(lengths)):
            matrix = np.zeros((rows, lengths[present[0]]), np.float32) if matrix is None else matrix
            if (lengths[present] != matrix.shape[1]).any():
                return None
            matrix[start + present] = numbers.reshape(len(present), -1)
    return None if matrix is None else Vectors([name], matrix)
