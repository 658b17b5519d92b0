"""What a diff returns."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from splitlock.diffing.view import diff_lines
from splitlock.lines import Line, Printed
from splitlock.manifest.moves import Move


@dataclass(repr=False)
class Diff(Printed):
    """What changed between two manifests."""

    old: str
    new: str
    same: bool = False
    is_new: bool = False
    """Whether there is no earlier manifest of this data."""
    is_deleted: bool = False
    """Whether there is no later one."""
    recipe: dict[str, list[Any]] = field(default_factory=dict)
    """Each setting that changed, with its old and new value."""
    dataset: dict[str, Any] = field(default_factory=dict)
    compared_by: str | None = None
    """position, update, key or tracked rows. None if rows cannot be compared."""
    parts: dict[str, Any] = field(default_factory=dict)
    """The rows `added`, `removed` and `edited` in each part, and the `columns` that are known to hold edits."""
    splits_added: list[str] = field(default_factory=list)
    splits_removed: list[str] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether it is certain that no row changed sides."""
        moved = any(move.source is not None for move in self.moves)
        return self.is_new or (self.compared_by is not None and not moved and not self.splits_removed)

    def __bool__(self) -> bool:
        # So that `assert splitlock.diff(old, new)` cannot pass by accident.
        return self.ok

    @property
    def test_to_train(self) -> int:
        """How many rows went from test to train, over all splits."""
        return sum(move.rows for move in self.moves if (move.source, move.target) == ("test", "train"))

    def lines(self, markdown: bool = False) -> Iterator[Line]:
        return map(Line, diff_lines(self, markdown))

    def to_dict(self) -> dict[str, Any]:
        """The diff as `--json` prints it."""
        moved = sum(move.rows for move in self.moves) if self.compared_by else None
        return {
            "ok": self.ok,
            "moved": moved,
            "test_to_train": self.test_to_train if self.compared_by else None,
            **asdict(self),
        }


@dataclass(repr=False)
class Diffs(Printed):
    """What changed in a folder of manifests."""

    diffs: list[Diff]

    @property
    def ok(self) -> bool:
        """Whether it is certain that no row changed sides, and no manifest is gone."""
        return all(found.ok for found in self.diffs)

    def __bool__(self) -> bool:
        return self.ok

    def __iter__(self) -> Iterator[Diff]:
        return iter(self.diffs)

    def __len__(self) -> int:
        return len(self.diffs)

    def __getitem__(self, place: int) -> Diff:
        return self.diffs[place]

    def lines(self, markdown: bool = False) -> Iterator[Line]:
        return (line for found in self.diffs for line in found.lines(markdown))

    def to_dict(self) -> dict[str, Any]:
        """The diffs as `--json` prints them."""
        return {"ok": self.ok, "diffs": [found.to_dict() for found in self.diffs]}
