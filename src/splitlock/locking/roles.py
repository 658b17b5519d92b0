"""Which columns a recipe uses, and for what."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from splitlock.columns import find_column, id_columns, is_array_name, is_locked
from splitlock.dataset.canonical.values import Values
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.errors import ManifestError, OptionError
from splitlock.identity.columns import Identity
from splitlock.identity.copies import Comparison, comparison_of
from splitlock.identity.counters import possible_counters
from splitlock.manifest.integrity import RESTORE
from splitlock.manifest.models import Document
from splitlock.manifest.similar_rows import recorded_similar
from splitlock.options import Options, Role
from splitlock.phrases import flag, names, quoted
from splitlock.rows import Indices
from splitlock.strategies.declaration import Linking, Purge, Strategy
from splitlock.strategies.registry import recorded_strategy

AnyOptions = TypeVar("AnyOptions", bound=Options)


def exact_names(
    options: AnyOptions, dataset: Dataset, ignored: Collection[str], arrays: Collection[str] = ()
) -> AnyOptions:
    """`options`, with each column spelled as the data spells it. The names of `arrays` are left as they are."""

    def column(wanted: str, option: str, role: Role) -> str:
        if role in (Role.GROUP, Role.KEY) and "+" in wanted and find_column(wanted, dataset.names) is None:
            return "+".join(column(part.strip(), option, role) for part in wanted.split("+"))
        if (option, wanted) == ("drop_missing", "*") or wanted in arrays:
            return wanted
        if role is Role.SIMILAR and wanted == "content" and dataset.file_columns and wanted not in dataset.names:
            return dataset.file_columns[0].path
        if (name := dataset.column(wanted, option)) in ignored:
            raise OptionError(
                f"{flag(option)} uses column {quoted(name)}, so it must be locked. Take it out of {flag('ignore')}."
            )
        return name

    found: dict[str, object] = {}
    for option, role, columns in options.column_options():
        if role is Role.VALUES and not isinstance(getattr(options, option), str):
            # Such an option takes its columns together, so A+B is the same as giving it twice.
            whole = (find_column(name, dataset.names) or name for name in columns)
            columns = tuple(part for name in whole for part in id_columns(name, dataset.names))
        exact = tuple(dict.fromkeys(column(name, option, role) for name in columns))
        found[option] = exact[0] if isinstance(getattr(options, option), str) else exact
    return options.model_copy(update=found)


def _named(options: Options, *roles: Role) -> tuple[str, ...]:
    return tuple(name for _, role, columns in options.column_options() if role in roles for name in columns)


@dataclass(frozen=True)
class Roles:
    identity: Identity
    stratify: tuple[str, ...] = ()
    bins: int | None = None
    multilabel: str | None = None
    groups: tuple[tuple[str, ...], ...] = ()
    """Each entry is the columns of one id."""
    group_duplicates: bool = False
    time: tuple[str, ...] = ()
    until: str | None = None
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The columns that a strategy reads by itself, by the option that names them."""
    part_columns: tuple[str, ...] = ()
    """The columns that say which part a row is in, here or in a parent. They do not count when rows are compared."""
    copies_apart: bool = False
    """Whether the user let copies and pairs part, with --no-group-duplicates. Version 1 cannot record that."""
    series: tuple[str, ...] = ()
    """The columns of the id within which rows are in time order."""
    purge: Purge | None = None
    similar_in: tuple[str, ...] = ()
    """The columns whose near-copies stay together."""
    threshold: str | None = None
    similar: Indices | None = field(default=None, compare=False)
    """For each row, the lowest row of its group of near-copies."""
    arrays: Mapping[str, Values] = field(default_factory=dict, compare=False)
    """The arrays that stand in for columns of `stratify` and `groups`."""
    lost: tuple[str, ...] = ()
    """The options that were given an array which is no longer at hand. Those arrays have no role here."""

    @classmethod
    def of(
        cls, options: Options, identity: Identity, columns: Collection[str], parents: Iterable[Options] = ()
    ) -> Roles:
        """The roles that `options` declare. `parents` are the recipes that this one was carved from."""
        return cls(
            identity,
            _named(options, Role.STRATA),
            getattr(options, "bins", None),
            getattr(options, "multilabel", None),
            tuple(id_columns(name, columns) for name in _named(options, Role.GROUP)),
            bool(getattr(options, "group_duplicates", False)),
            _named(options, Role.TIME),
            next(iter(_named(options, Role.UNTIL)), None),
            {option: held for option, role, held in options.column_options() if role in (Role.PARTS, Role.VALUES)},
            tuple(name for recipe in (*parents, options) for name in _named(recipe, Role.PARTS)),
            similar_in=_named(options, Role.SIMILAR),
            threshold=getattr(options, "threshold", None),
        )

    def under(self, strategy: Strategy, params: Options) -> Roles:
        """These roles, with what the strategy declares of links, series and purging."""
        is_refused = getattr(params, "group_duplicates", None) is False
        return replace(
            self,
            copies_apart=is_refused and strategy.links is not Linking.NONE,
            values={option: held for option, held in self.values.items() if option != strategy.series},
            series=self.values.get(strategy.series or "", ()),
            purge=strategy.purge(params) if strategy.purge else None,
        )

    @property
    def columns(self) -> set[str]:
        together = (
            self.stratify,
            self.time,
            self.series,
            self.part_columns,
            self.identity.key_columns,
            *self.groups,
            *self.values.values(),
        )
        return {*filter(None, [self.until]), *(name for columns in together for name in columns)}

    def comparison(self, scan: Scan) -> Comparison:
        """How rows are compared to find copies. The scan must have been planned by `plan`."""
        found = comparison_of(scan, self.identity, self.part_columns, self.stratify, self.columns)
        # With --group-duplicates the user says that equal rows are copies, but a counter and a class is no copy.
        is_bare = bool(found.counters) and set(found.columns) <= set(self.stratify)
        return found._replace(is_telling=True) if self.group_duplicates and not is_bare else found

    def telling_columns(self, scan: Scan) -> list[str]:
        """The columns in which copies agree. Empty where equal rows would be equal by chance."""
        found = self.comparison(scan)
        return found.columns if found.is_telling else []

    def plan(self, dataset: Dataset, plan: ScanPlan) -> ScanPlan:
        """`plan`, keeping what these roles need."""
        hashed = set(self.part_columns)
        if not self.identity.files:
            locked = [name for name in dataset.names if plan.identity is None or name in plan.identity]
            used = plan.ignore | self.columns
            free = [name for name in locked if name not in used]
            counters = possible_counters(dataset, free, lambda name: plan.kinds.get(name) or dataset.kind_of(name))
            hashed |= {*self.stratify, *(counter.name for counter in counters)}
        of_arrays = {name for name in self.columns if is_array_name(name, dataset.names)}
        kept, hashed = self.columns - of_arrays, hashed - of_arrays
        arrays = {**plan.arrays, **self.arrays}
        return self.identity.plan(
            replace(plan, keep=plan.keep | kept, keep_hashes=plan.keep_hashes | hashed, arrays=arrays)
        )


def roles_of(document: Document, arrays: Mapping[str, Values] | None = None) -> Roles:
    """The roles in a manifest's recipe. Only one that was drawn in this process still has its `arrays`."""
    columns, arrays = document.dataset.content.kinds, arrays or {}
    parents = [recorded_strategy(rule)[1] for rule in document.origin.rules]
    strategy, params = recorded_strategy(document.strategy)
    lost = {}
    for option, _, held in params.column_options():
        if len(kept := [name for name in held if name in arrays or not is_array_name(name, columns)]) < len(held):
            lost[option] = tuple(kept)
    params = params.model_copy(update=lost)
    roles = Roles.of(params, Identity.of_record(document.dataset), columns, parents).under(strategy, params)
    used = {*roles.columns, *roles.similar_in} - arrays.keys()
    if unknown := sorted(name for name in used if not is_locked(name, columns)):
        raise ManifestError(f"The recipe uses the column {names(unknown)}, which is not locked. {RESTORE}")
    return replace(roles, similar=recorded_similar(document), arrays=arrays, lost=tuple(lost))
