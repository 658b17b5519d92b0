"""Which locked row an id or a path stands for."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.encoding import Spelling, encode, spell
from splitlock.dataset.canonical.values import normalised
from splitlock.dataset.fingerprint import row_hashing
from splitlock.identity.hashes import hash_texts, joined_ids
from splitlock.identity.ledger import Ledger
from splitlock.identity.marking import group_mark
from splitlock.rows import Hashes, Indices, complement, sorted_hashes

UNKNOWN = -1
"""The row of an id that the dataset lacks."""
DROPPED = -2
"""The row of an id that only dropped rows have."""

_BATCH = 1 << 16


def id_texts(columns: Sequence[Arrow], kinds: Sequence[str], spelling: Spelling) -> Arrow:
    """Ids as canonical text, in which 7, 7.0 and "7" of a numeric column are alike. A missing id is empty."""
    texts = [normalised(spell(encode(column, kind, spelling))) for column, kind in zip(columns, kinds, strict=True)]
    return texts[0] if len(texts) == 1 else joined_ids(texts)


def hash_ids(columns: Sequence[Arrow], kinds: Sequence[str], spelling: Spelling) -> Hashes:
    """The hashes that `hashes.id_hashes` gives for the same ids in a dataset."""
    hashes = np.empty(len(columns[0]), np.uint64)
    for start in range(0, len(hashes), _BATCH):
        text = id_texts([column.slice(start, _BATCH) for column in columns], kinds, spelling)
        hashes[start : start + _BATCH] = hash_texts(text)
    return hashes


class IdLookup:
    """The ids of the locked rows. Where rows share an id, the first stands for all."""

    def __init__(self, hashes: Hashes, dropped: Indices) -> None:
        self.hashes, self._dropped = hashes, dropped

    @cached_property
    def _sorted(self) -> tuple[Indices, Hashes]:
        """The rows in play in the order of their hashes, and those hashes."""
        if not len(self._dropped):
            return sorted_hashes(self.hashes)
        rows = complement(len(self.hashes), [self._dropped])
        order, ordered = sorted_hashes(self.hashes[rows])
        return rows[order], ordered

    @cached_property
    def representatives(self) -> Indices:
        """For each locked row, the row that stands for its id. A dropped row has DROPPED."""
        rows = self.rows_of(self.hashes)
        rows[self._dropped] = DROPPED
        return rows

    def rows_of(self, hashes: Hashes) -> Indices:
        """The locked row of each id, or UNKNOWN or DROPPED."""
        known_rows, known = self._sorted
        # Searching for ids in ascending order keeps to the processor's cache, which repays the sort many times.
        order, wanted = sorted_hashes(hashes)
        places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
        rows = np.empty(len(hashes), np.int64)
        rows[order] = np.where(known[places] == wanted, known_rows[places], UNKNOWN)
        others = np.flatnonzero(rows == UNKNOWN)
        rows[others[np.isin(hashes[others], self.hashes[self._dropped], kind="sort")]] = DROPPED
        return rows


def group_ids(ledger: Ledger, column: str) -> Hashes | None:
    """The id hashes of a column, if the ledger has it as a group of its own."""
    if (marks := ledger.marks.get(group_mark([column]))) is None:
        return None
    # A group's mark is one more than its id's hash times an odd factor, and that can be undone.
    inverse = pow(int(row_hashing.column_factor(column)), -1, row_hashing.MODULUS)
    return (marks - np.uint64(1)) * np.uint64(inverse)


def path_steps(path: str) -> list[str]:
    """The folders and the name in a path or URL, as any system spells it."""
    steps = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return [step for step in steps if step not in ("", ".")]


class PathLookup:
    """The paths of the locked rows. Libraries spell a path from anywhere: the root, the folder, or inside it."""

    def __init__(self, paths: Sequence[str], own_steps: Sequence[int] | None = None) -> None:
        """`own_steps` says how many of each path's last steps lie within the dataset, and so stay if it is moved.

        Without it, those are the steps below the folder that all the paths share.
        """
        steps = [path_steps(path) for path in paths]
        if own_steps is None:
            lowest, highest = min(filter(None, steps), default=[]), max(steps)
            differing = (at for at, (one, other) in enumerate(zip(lowest, highest, strict=False)) if one != other)
            shared = next(differing, len(lowest) - 1)
            own_steps = [len(path) - shared for path in steps]
        self.names = ["/".join(path[-count:]) for path, count in zip(steps, own_steps, strict=True)]
        self._steps = steps
        self._depth = max(own_steps)
        self._by_name: dict[str, int] = {}
        self.representatives = np.array([self._by_name.setdefault(name, row) for row, name in enumerate(self.names)])
        """For each locked row, the first row that names the same file."""

    @cached_property
    def _by_ending(self) -> dict[str, int]:
        """Each ending of a locked path. One that several files share stands for none."""
        rows: dict[str, int] = {}
        for path, row in zip(self._steps, self.representatives.tolist(), strict=True):
            for start in range(max(0, len(path) - self._depth), len(path)):
                if rows.setdefault(ending := "/".join(path[start:]), row) != row:
                    rows[ending] = UNKNOWN
        return rows

    def _row_of(self, path: str) -> int:
        steps = path_steps(path)
        endings = ("/".join(steps[start:]) for start in range(max(0, len(steps) - self._depth), len(steps)))
        rows = [self._by_name[ending] for ending in endings if ending in self._by_name]
        if len(rows) > 1:
            # The folder sub may hold both a.png and sub/a.png. Only the whole path says which sub/a.png is.
            rows.sort(key=lambda row: self._steps[row] != steps)
        return rows[0] if rows else self._by_ending.get("/".join(steps), UNKNOWN)

    def rows_of(self, paths: Sequence[str | None]) -> Indices:
        """The locked row of each path, or UNKNOWN."""
        return np.array([self._row_of(path) if path else self._by_name.get("", UNKNOWN) for path in paths], np.int64)
