"""What the order check finds, in a form that pickles cheaply and needs no table engine."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Verdict(NamedTuple):
    outcome: Literal["holds", "fails", "cannot tell"]
    labels: tuple[str, ...] = ()
    """The given columns that show it."""
    tells_rows_apart: bool = False
    """Whether `labels` prove the order by themselves, whatever else the data holds."""


@dataclass(frozen=True)
class Orders:
    """The recorded orders of the locked columns, for some choice of rows."""

    of_values: Mapping[str, str]
    of_ranks: Mapping[str, str] = field(default_factory=dict)
    """These survive scaling. The manifest has none: they are made for workers that will not have the data."""


@dataclass
class Findings:
    """What a manifest has learnt. It holds hashes and no values, so that it can go to workers and into saved models."""

    proofs: dict[tuple[bytes, tuple[str, ...]], set[bytes]] = field(default_factory=dict)
    """For a choice of locked rows and some given columns, the digests with which those proved the order."""
    verdicts: dict[bytes, Verdict] = field(default_factory=dict)
    warned: set[bytes] = field(default_factory=set)
    orders: dict[bytes, Orders] = field(default_factory=dict)
    was_reordered: bool = False
    """Whether data was taken by id in another order than the locked one."""
    arrangements: set[str] = field(default_factory=set)
    """Whose order the rows had that were taken from whole data: the part's, or the data's own."""
