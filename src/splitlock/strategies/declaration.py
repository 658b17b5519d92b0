"""What a strategy declares about itself. Other code goes by this, and never by a strategy's name."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from splitlock.errors import OptionError
from splitlock.phrases import flag
from splitlock.rows import Array, Draw, Indices, Mask
from splitlock.strategies.params import Params
from splitlock.strategies.sample import Context, Named, Sample


class EmptyPartError(OptionError):
    """A part would have no rows. An update gives its own remedy, since it cannot change the options."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(problem, remedy)
        self.problem, self.remedy = problem, remedy

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}"


class NewRows(Enum):
    """How `update` places rows that the data has gained."""

    REFUSED = auto()
    """They have no sound place. Rows may still be removed."""
    NO_CHANGE = auto()
    """The splits describe exactly these rows, so none may come or go."""
    WHERE_TOLD = auto()
    """They go only where the user says, with --new-to."""
    BALANCED = auto()
    """They fill the parts or folds toward the recipe's sizes and strata."""
    KNOWN_GROUPS = auto()
    """They may only join a group that already has a side."""
    DRAWN_AGAIN = auto()
    """The data alone decides each row's side, so the strategy is drawn again."""
    MORE_SPLITS = auto()
    """Likewise, and the draw may add splits. It keeps the old ones by `Context.is_locked` and `Context.anchor`."""
    BY_TIME = auto()
    """They join the part whose span of time holds them. Without a time column, file order is time."""
    BY_SERIES = auto()
    """They go where `Strategy.series_sides` says, and no locked row, nor its copies, may change sides."""
    BY_NAME = auto()
    """The rows of named groups go where `Strategy.named_sides` says, and the others fill the remaining parts."""


class Linking(Enum):
    """How a strategy learns of copies, and of the files of one sample."""

    NONE = auto()
    """It does not, but --group-duplicates makes groups of rows that are identical in all but the key."""
    MENDED = auto()
    """They are in `Sample.copies`, and it mends a draw that parts them."""
    AS_GROUPS = auto()
    """The files of one sample are a group, and so are copies under --group-duplicates."""
    AS_IDS = auto()
    """The files of one sample share their id."""


class Purge(NamedTuple):
    """The promise that no training row's span of `time` touches the held-out `blocks`, or the `gap` around them."""

    time: tuple[str, ...]
    gap: str | None
    blocks: int


@dataclass(frozen=True)
class Strategy:
    """The defaults promise nothing, so whatever a strategy does not declare is refused."""

    name: str
    version: int
    """Raised whenever the output would change. A released version never changes its output."""
    params: type[Params]
    """Its options. A field that names columns has a `Role`."""
    draw: Callable[[Any, Sample, Context], list[Draw]] | None = None
    """None for splits that were made elsewhere."""
    new_rows: Callable[[Any], NewRows] = lambda _: NewRows.REFUSED
    refines: int | None = None
    """An earlier version that gives the same rows unless the draw sets `Context.has_departed`, and is then recorded."""
    links: Linking = Linking.NONE
    in_time_order: bool = False
    """Whether train is earlier than every other part."""
    series: str | None = None
    """The option that names `Sample.series`. The order of time then holds only within each series."""
    series_sides: Callable[[Any, Sample, list[str], Indices, Indices], Indices] | None = None
    """Places new rows in one split. It is given the parts, each row's locked side, and its side in a new draw."""
    purge: Callable[[Any], Purge] | None = None
    broken_promise: Callable[[Any, Sample, Iterable[Mask]], str | None] | None = None
    """Given each split's training rows after an edit to the data, it says what no longer holds, if anything."""
    holds_out: bool = True
    """Whether it makes parts besides train. If not, it cannot break what a parent has promised."""
    lists_groups: bool = False
    """Whether each split is known by the groups that it holds out, so that `show` names them."""
    unlisted_are_unused: bool = False
    """Whether rows in no part are merely unused. If not, they may be a test set, and are hidden from tuning."""
    needs_ids: bool = False
    """Whether it reads `Sample.ids`."""
    named_sides: Callable[[Any, Named], tuple[list[str], Array]] | None = None
    """The parts whose groups the user named, and each row's place among them, from 1. Other rows have 0."""
    hash_ranges: Callable[[Any], list[tuple[int | str, int]]] | None = None
    """Set if a row's side is a range of the SHA-256 of seed and id: each fold or part, and where its range stops."""
    variants: tuple["Strategy", ...] = ()
    """Strategies of the same name that an option chooses. Each has its own options and promises, and this version."""
    chosen_by: tuple[str, ...] = ()
    """For a variant, the options that choose it."""

    @property
    def title(self) -> str:
        """What a user types to get it."""
        return " ".join([self.name, *map(flag, self.chosen_by[:1])])

    def variant_for(self, options: Mapping[str, object]) -> "Strategy":
        is_set = {name for name, value in options.items() if value is not None}
        return next((variant for variant in self.variants if is_set.intersection(variant.chosen_by)), self)
