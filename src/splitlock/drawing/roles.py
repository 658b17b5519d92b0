"""Which columns a recipe uses, and for what."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from splitlock.dataset.dataset import Dataset
from splitlock.dataset.tally import Plan
from splitlock.errors import OptionError
from splitlock.phrases import flag, quoted

_COLUMN_OPTIONS = ("stratify", "group", "time", "until", "column")


def _names(value: object) -> tuple[str, ...]:
    if isinstance(value, list | tuple):
        return tuple(map(str, value))
    return (value,) if isinstance(value, str) else ()


def exact_names(options: Mapping[str, Any], dataset: Dataset, ignored: Collection[str]) -> dict[str, Any]:
    """The options that name columns, with each name spelled as the data spells it."""

    def column(wanted: str, option: str) -> str:
        if option == "group" and "+" in wanted and dataset.find(wanted) is None:
            return "+".join(column(part.strip(), option) for part in wanted.split("+"))
        name = dataset.column(wanted, option)
        if name in ignored:
            raise OptionError(
                f"{flag(option)} uses column {quoted(name)}, so it must be locked. Take it out of --ignore."
            )
        return name

    found: dict[str, Any] = {}
    for option in (*_COLUMN_OPTIONS, "key", "drop_missing", "on"):
        if isinstance(value := options.get(option), str):
            found[option] = column(value, option)
        elif value:
            named = (name if (option, name) == ("drop_missing", "*") else column(name, option) for name in value)
            found[option] = tuple(dict.fromkeys(named))
    return found


@dataclass(frozen=True)
class Roles:
    stratify: tuple[str, ...] = ()
    bins: int | None = None
    multilabel: str | None = None
    groups: tuple[tuple[str, ...], ...] = ()
    """Each entry is the columns of one id."""
    group_duplicates: bool = False
    time: tuple[str, ...] = ()
    until: str | None = None
    column: str | None = None
    key: str | None = None
    markers: tuple[str, ...] = ()
    """The columns that gave a parent its parts."""

    @property
    def unjudged(self) -> set[str]:
        """The columns that say nothing about whether two rows are copies."""
        return {*filter(None, (self.key, self.column)), *self.markers}

    def under(self, rules: Iterable[Mapping[str, Any]]) -> Roles:
        """With the parameters of the manifests that this one was carved from."""
        return replace(self, markers=tuple(name for params in rules for name in _names(params.get("column"))))

    @classmethod
    def of(cls, params: Mapping[str, Any], key: str | None, columns: Collection[str]) -> Roles:
        bins, multilabel = params.get("bins"), params.get("multilabel")
        return cls(
            _names(params.get("stratify")),
            bins if isinstance(bins, int) else None,
            multilabel if isinstance(multilabel, str) else None,
            tuple((name,) if name in columns else tuple(name.split("+")) for name in _names(params.get("group"))),
            bool(params.get("group_duplicates")),
            _names(params.get("time")),
            next(iter(_names(params.get("until"))), None),
            next(iter(_names(params.get("column"))), None),
            key,
        )

    @property
    def columns(self) -> set[str]:
        single = (self.until, *self.unjudged)
        return {
            *self.stratify,
            *self.time,
            *(name for id in self.groups for name in id),
            *filter(None, single),
        }

    def plan(self, plan: Plan, is_folder: bool) -> Plan:
        """`plan`, keeping what these roles need."""
        hashed = {"content"} if is_folder else self.unjudged
        kept = self.columns | ({"path"} if is_folder else set())
        return replace(plan, keep=plan.keep | kept, keep_hashes=plan.keep_hashes | hashed)
