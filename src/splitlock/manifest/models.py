"""The manifest. docs/format.md is its specification."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from splitlock.limits import MAX_INTEGER, MAX_PARTS, MAX_ROWS, MAX_SPLITS
from splitlock.rows import PART_PATTERN

SCHEMA_VERSION = 2

Count = Annotated[int, Field(ge=0, le=MAX_ROWS)]
Integer = Annotated[int, Field(ge=-MAX_INTEGER, le=MAX_INTEGER)]
Position = Annotated[int, Field(ge=0, lt=MAX_SPLITS)]
Width = Annotated[int, Field(ge=1, le=31)]
PartName = Annotated[str, Field(pattern=PART_PATTERN)]
Hex256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Hex64 = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
Digest = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]
Settings = dict[PartName, bool | Integer | str | list[str]]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True)


class Ranges(_Record):
    """Runs of consecutive rows, each [start, stop)."""

    ranges: list[Annotated[list[Count], Field(min_length=2, max_length=2)]]


class Packed(_Record):
    """`count` indices of `bits` bits each, in base64."""

    packed: str
    bits: Width
    count: Count


class Bitmask(_Record):
    """One bit for each row of the dataset, in base64."""

    mask: str


class Label(_Record):
    """The rows that have this label in the `labels` of the split at position `of`."""

    label: Count
    of: Position


class Same(_Record):
    """The part of the same name in the earlier split at this position."""

    same_as: Position


class PackedLabels(_Record):
    """One label of `bits` bits for each row of the dataset, in base64."""

    packed: str
    bits: Width


Plain = Annotated[list[Count], Field(fail_fast=True)]
RowList = Plain | Ranges | Packed | Bitmask
IndexList = Annotated[
    Literal["rest"] | Plain | Label | Ranges | Packed | Bitmask | Same, Field(union_mode="left_to_right")
]


class InnerSplit(_Record):
    """A split of an outer split's training rows."""

    name: str
    repeat: Position | None = None
    fold: Position | None = None
    sizes: Annotated[dict[PartName, Count], Field(min_length=1, max_length=MAX_PARTS)]
    labels: PackedLabels | None = None
    indices: dict[PartName, IndexList]


class SplitRecord(InnerSplit):
    """Named parts, each a list of 0-based row positions."""

    features: list[Count] | None = None
    inner: list[InnerSplit] | None = None


class StrategyRecord(_Record):
    """How the splits were made, and what they promise beyond disjoint parts."""

    name: str
    version: Count
    params: Settings
    cover: PartName | None = Field(default=None, description="The part that holds each row once in each repeat.")
    resampled: bool = Field(default=False, description="Whether train may hold a row more than once.")


class Update(_Record):
    """One update. A row counts for each part that holds it in some split."""

    parent: Digest = Field(description="The manifest before this update.")
    added: dict[PartName, Count] = {}
    removed: dict[PartName, Count] = {}
    edited: dict[PartName, Count] = {}
    at_most: bool = Field(default=False, description="Whether `edited` is only an upper bound.")
    columns: list[str] = Field(default=[], description="The columns that are known to have been edited.")
    forgotten: Count = Field(default=0, description="Rows that left and would not be recognised if they returned.")


class SimilarRows(_Record):
    """The groups of near-copies that were kept together. Decoders differ, so a replay takes them from here."""

    rows: RowList = Field(description="Each row that is in a group with a lower row, ascending.")
    lowest: RowList = Field(description="For each of those, the lowest row of its group.")


class Origin(_Record):
    kind: Literal["drawn", "imported", "updated"]
    parent: Digest | None = Field(default=None, description="The manifest that this one was carved or updated from.")
    part: PartName | None = Field(default=None, description="The part of the parent that was split.")
    pool: RowList | None = Field(default=None, description="The rows of that part.")
    aligned: bool = Field(default=False, description="Whether an update left the parent's rows at their positions.")
    inherited: list[PartName] = Field(default=[], description="Parts taken over from the parent unchanged.")
    rules: list[StrategyRecord] = Field(default=[], description="The strategies that made them, earliest first.")
    updates: list[Update] = Field(default=[], description="Every update since version 2, earliest first.")
    serials: RowList | None = Field(default=None, description="Each row's lifelong number, if not its position.")
    issued: Count = Field(default=0, description="How many serials were ever given out, if more than the rows.")
    carved_from: Digest | None = Field(default=None, description="The parent that an update last agreed with.")
    anchor: dict[PartName, str] = Field(default={}, description="What a strategy needs to keep its old splits.")
    similar: SimilarRows | None = None


class FileRecord(_Record):
    size: Annotated[int, Field(ge=0, le=MAX_INTEGER)]
    blake3: Hex256
    sha256: Hex256


class Bytes(_Record):
    size: Annotated[int, Field(ge=0, le=MAX_INTEGER)]
    count: Count
    files: Annotated[list[FileRecord], Field(max_length=100)] = []
    listing_blake3: Hex256
    listing_sha256: Hex256


class ColumnRecord(_Record):
    name: str
    kind: Literal["number", "float32", "digits", "time", "boolean", "text", "binary", "nested", "empty"]
    missing: Count
    digest: Hex256
    order: Hex64
    kept_order: Hex64 | None = None


class Content(_Record):
    digest: Hex256
    columns: Annotated[list[ColumnRecord], Field(min_length=1)]
    unordered: Hex64
    ranges: Annotated[str, Field(pattern=r"^([0-9a-f]{8}){1,64}$")]

    @property
    def kinds(self) -> dict[str, str]:
        """Each locked column's kind, by name."""
        return {column.name: column.kind for column in self.columns}


class PartSource(_Record):
    part: PartName
    rows: Count


class DatasetRecord(_Record):
    path: list[str] = Field(default=[], description="Hints, relative to the manifest and outside the digest.")
    rows: Annotated[int, Field(ge=1, le=MAX_ROWS)]
    read: Settings
    key: str | None = None
    ignore: list[str] = []
    drop_missing: list[str] = []
    dropped: RowList = []
    sources: list[PartSource] = Field(default=[], description="The runs of rows that came from files named by part.")
    features: list[str] = Field(default=[], description="The columns that a split's `features` count.")
    tracked: Hex256 | None = Field(default=None, description="BLAKE3 of the side file of row hashes.")
    ledger: Literal["open", "masked"] | None = Field(default=None, description="Set if the side file has layout 2.")
    bytes: Bytes | None = None
    content: Content


class Document(_Record):
    """A splitlock manifest."""

    schema_version: Literal[1, 2]
    strategy: StrategyRecord
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    origin: Origin
    dataset: DatasetRecord
    splits: Annotated[list[SplitRecord], Field(min_length=1, max_length=MAX_SPLITS, fail_fast=True)]
    digest: Digest


def json_schema() -> dict[str, Any]:
    schema = Document.model_json_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": f"splitlock manifest, up to version {SCHEMA_VERSION}",
    }
