"""Deciding which locked row each given row is: by its key, else its file, else its position."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from splitlock.dataset.canonical.encoding import Spelling
from splitlock.errors import OptionError, VerificationError, warn
from splitlock.loader import taking
from splitlock.loader.by_id import IdMatcher
from splitlock.loader.by_path import PathMatcher
from splitlock.loader.evidence.following import is_irregular
from splitlock.loader.evidence.vectors import Vector, kind_of
from splitlock.loader.findings import Findings
from splitlock.loader.given import Column, Given, given_of, joined
from splitlock.loader.locked import LockedData, Reachable
from splitlock.loader.order_check import Checked, OrderCheck
from splitlock.loader.placement import Placement
from splitlock.loader.request import Request
from splitlock.phrases import counted, quoted
from splitlock.rows import Indices

_TOGETHER = 'take({"frame": frame, "X": X, "y": y}, ...)'
_MIXED_ORDERS = (
    "Rows that are taken by a column of ids keep their own order, and others come in the part's order. This manifest "
    f"has now given both, and they do not line up. Take X and y in one call, as in {_TOGETHER}."
)


class Selector:
    def __init__(self, access: Reachable, findings: Findings) -> None:
        self.locked = LockedData(access)
        self.order = OrderCheck(self.locked, findings)
        self._ids, self._paths = IdMatcher(self.locked), PathMatcher(self.locked)

    def take(self, data: Any, part: Indices, request: Request) -> Any:
        if not isinstance(data, Mapping):
            given = given_of(data)
            placement = self.place(given, request)
            chosen = placement.positions(part)
            if request.check_order and given.length >= placement.total - len(self.locked.dropped):
                self._note_arrangement(placement, chosen)
            return taking.select(data, chosen)
        placements = self._place_members(data, request)
        positions = {placement: placement.positions(part) for placement in dict.fromkeys(placements.values())}
        return taking.rebuilt(data, {key: taking.select(data[key], positions[placements[key]]) for key in data})

    def _note_arrangement(self, placement: Placement, chosen: Indices) -> None:
        """X that is taken with `by` and y that is taken without have the same rows, but not side by side."""
        seen = self.order.findings.arrangements
        own = "own" if placement.by is not None else "part" if (chosen[1:] < chosen[:-1]).any() else None
        if own is not None and own not in seen:
            seen.add(own)
            if len(seen) > 1:
                warn([_MIXED_ORDERS])

    def place_whole(self, data: Any, request: Request) -> Placement:
        """One placement for all of `data`, whose members must then be in one order."""
        if not isinstance(data, Mapping):
            return self.place(given_of(data), request)
        return _common(list(self._place_members(data, request).values()))

    def place(self, given: Given, request: Request) -> Placement:
        if (placement := self._place_by_ids(given, request)) is not None:
            return placement
        if request.by is not None:
            raise _lacks_ids(request.by)
        placement = self.by_position(given.length, request)
        if request.check_order:
            self._settle(self.order.check(given, placement.rows), request)
        return placement

    def check_positions(self, data: Any) -> None:
        """For data that is used by position, whatever ids it has."""
        given, request = given_of(data), Request()
        self.refuse_disorder(self.order.check(given, self.by_position(given.length, request).rows), request)

    def place_samples(self, X: Any, y: Any, groups: Any, request: Request) -> Placement:
        """The arguments of a splitter count as one table, so that an ordered X allows a permuted y."""
        # LightGBM passes np.empty for X, which may hold whatever was last in that memory.
        is_placeholder = y is not None and isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype == np.float64
        arguments = {"X": None if is_placeholder else X, "y": y, "groups": groups}
        length = taking.length_of(y if X is None else X)
        members = {name: given_of(value) for name, value in arguments.items() if _has_length(value, length)}
        given = joined(members, length)
        if is_placeholder and request.check_order:
            # The real X is out of sight. Labels that lie in blocks stay the same however it is sorted within them.
            given.has_more |= not any(map(_is_irregular, given.columns))
        placement = self.place(given, request)
        if request.wanted is not None and placement.rows is not request.wanted:
            rows = np.arange(placement.total) if placement.rows is None else placement.rows
            if not np.isin(rows, request.wanted).all():
                raise _hidden_rows_error(len(request.wanted), placement.total, length)
        return placement

    def _lengths(self, request: Request) -> tuple[int, ...]:
        """How many rows data may have that goes by position."""
        total = self.locked.record.rows
        return (total, total - len(self.locked.dropped)) if request.wanted is None else (len(request.wanted),)

    def by_position(self, length: int, request: Request) -> Placement:
        """Refuses data that cannot be the wanted rows."""
        total, dropped = self.locked.record.rows, len(self.locked.dropped)
        if length in self._lengths(request):
            if request.wanted is not None:
                return Placement(total, request.wanted)
            return Placement(total, None if length == total else self.locked.in_play)
        if request.wanted is not None:
            raise _hidden_rows_error(len(request.wanted), total, length)
        allowed = f"{total:,}" + (f", or {total - dropped:,} without its dropped rows" if dropped else "")
        cause = "filtered or cut" if length < total else "extended or joined"
        raise VerificationError(
            f"The data has {counted(length, 'row')}, and the manifest is of {allowed}. It was {cause} after "
            "reading, so positions would give other rows. Take the part first and change it afterwards, "
            "or name a column of ids with by=."
        )

    def refuse_disorder(self, checked: Checked, request: Request) -> None:
        if checked.verdict.outcome == "fails":
            raise VerificationError(
                f"The data was sorted or shuffled, shifted or resampled after reading: {checked.verdict.labels[0]} "
                f"holds locked values in other rows, so positions would give other rows. {request.remedy} "
                f"If only values changed, as in a lag, {request.vouching}."
                + (f" To keep X and y with their ids, use {_TOGETHER}." if self.order.findings.was_reordered else "")
            )

    def _settle(self, checked: Checked, request: Request) -> None:
        """What follows from the evidence, for data that goes by position."""
        self.refuse_disorder(checked, request)
        if checked.verdict.outcome == "holds":
            return
        if self.order.findings.was_reordered:
            raise VerificationError(
                "This manifest has taken data by id in another order than the locked one, and nothing shows which "
                f"order this data is in. Keep it with its ids, as in {_TOGETHER}. "
                f"If it is in the locked order, {request.vouching}."
            )
        self.order.warn(
            checked,
            "The order of the rows was not checked: too little in the data follows the locked columns. If it was "
            f"sorted or shuffled, these are the wrong rows. Give it with its frame, as in {_TOGETHER}, "
            f"or {request.vouching} to vouch for it.",
        )

    def _place_by_ids(self, given: Given, request: Request) -> Placement | None:
        """None where the data carries no ids that can be used."""
        if given.rivals and request.check_order:
            raise VerificationError(
                f"The dataset lists its items in one order in {given.rivals[0]} and in another in {given.rivals[1]}, "
                "so it is not clear which item is which. Take the part from its list of files or its frame, "
                "and build the dataset from that."
            )
        if request.by is not None:
            return self._place_by_column(given, self._ids.exact_name(request.by), request)
        placement = None
        if columns := self._ids.key_columns(given):
            placement = self._place_by_key(given, columns, request)
        if placement is None and self.locked.identity.files:
            placement = self._paths.place(given, request.wanted)
        if placement is not None and not placement.is_in_order:
            self.order.findings.was_reordered = True
        return placement

    def _place_by_key(self, given: Given, columns: list[Column], request: Request) -> Placement | None:
        keyed = self._ids.by_key(columns, request.wanted)
        others = given.keeping(column for column in given.columns if column not in columns)
        placement, problem = keyed.placement, keyed.problem
        if placement is not None:
            is_doubtful = keyed.is_serial or columns[0].name not in self.locked.identity.key_columns
            if not (is_doubtful and request.check_order and (others.columns or others.has_more)):
                return placement
            checked = self._check_against(others, placement)
            if checked.verdict.outcome == "cannot tell" and keyed.counts_rows:
                # Row numbers are made anew after any reordering, so alone they show nothing.
                self._settle(checked, request)
            if checked.verdict.outcome != "fails":
                return placement
            problem = _renumbered(columns, checked.verdict.labels[0], request)
        # The ids are not the locked ones. They were encoded or shifted if other columns prove the order.
        if given.length in self._lengths(request):
            by_position = self.by_position(given.length, request)
            if keyed.is_recoded:
                return None
            if self.order.check(others, by_position.rows).verdict.tells_rows_apart:
                return by_position
        elif request.wanted is not None:
            raise _hidden_rows_error(len(request.wanted), self.locked.record.rows, given.length)
        raise VerificationError(problem)

    def _check_against(self, given: Given, placement: Placement, is_by_key: bool = True) -> Checked:
        """Whether the values are those of the rows that ids say they are."""
        rows = placement.rows
        if rows is not None and placement.by is None and not placement.is_in_order:
            # Put back in the locked order, they can be compared with the manifest's hashes, without the dataset.
            places = placement.to_locked_order
            given, rows = given.at(places), None if len(places) == placement.total else rows[places]
        elif rows is not None and (rows < 0).any():
            given, rows = given.at(np.flatnonzero(rows >= 0)), rows[rows >= 0]
        return self.order.check(given, rows, allows_lags=True, is_by_key=is_by_key)

    def _place_by_column(self, given: Given, name: str, request: Request) -> Placement | None:
        locked = self.locked
        if name in [file.path for file in locked.identity.files]:
            return self._paths.place(given, None, name)
        columns = self._ids.named_columns(given, name)
        if columns is None and name == locked.identity.key:
            columns = self._ids.key_columns(given)
        if columns is None and [column.label for column in given.columns] == ["it"] and "+" not in name:
            columns = given.columns
        if columns is None:
            return None
        placement = self._ids.by_column(name, columns)
        # Another table may hold anything, so only columns under locked names can speak against its ids.
        others = [column for column in given.columns if column not in columns and column.name in locked.kinds]
        if not request.check_order:
            return placement
        if name != locked.identity.key and self._ids.were_groups_renumbered(columns[0], others, placement):
            raise VerificationError(_renumbered(columns, "the data", request))
        if name == locked.identity.key and others and self._ids.serial_form(name, columns)[0]:
            verdict = self._check_against(given.keeping(others), placement).verdict
            if verdict.outcome == "fails":
                raise VerificationError(_renumbered(columns, verdict.labels[0], request))
        return placement

    def _place_members(self, data: Mapping[Any, Any], request: Request) -> dict[Any, Placement]:
        """Each table in a dict is checked by itself, and its single columns together, as a table of their own."""
        if not data:
            taking.length_of(data)  # This raises the error for data that has no rows to take.
        members = {key: given_of(value, str(key)) for key, value in data.items()}
        singles = tuple(key for key, member in members.items() if _is_single(data[key], member))
        for key in singles:
            members[key] = members[key].renamed(str(key))
        groups = [*((key,) for key in members if key not in singles), *([singles] if singles else [])]
        tables = {}
        for group in groups:
            length = taking.length_of({key: range(members[key].length) for key in group}) if group == singles else None
            tables[group] = joined({quoted(key): members[key] for key in group}, length or members[group[0]].length)
        found = {group: self._place_by_ids(table, request) for group, table in tables.items()}
        leaders = [placement for placement in found.values() if placement is not None]
        if rest := [tables[group] for group in groups if found[group] is None]:
            leaders.append(self._follow(rest, leaders, request))
        return {key: found[group] or leaders[-1] for group in groups for key in group}

    def _follow(self, tables: list[Given], leaders: list[Placement], request: Request) -> Placement:
        """The placement of the members without ids: that of the members with ids, or else their position."""
        if not leaders and request.by is not None:
            raise _lacks_ids(request.by)
        placement = _common(leaders) if leaders else self.by_position(tables[0].length, request)
        length = placement.total if placement.rows is None else len(placement.rows)
        if any(table.length != length for table in tables):
            raise OptionError(
                "The members of the dict differ in length, so those without ids cannot follow the others."
            )
        if not request.check_order or placement.representatives is not None:
            return placement
        checks = [
            self._check_against(table.keeping(table.columns) if leaders else table, placement, bool(leaders))
            for table in tables
        ]
        for checked in checks:
            self.refuse_disorder(checked, request)
        if not leaders and not any(checked.verdict.tells_rows_apart for checked in checks):
            whole = joined({f"member {place}": table for place, table in enumerate(tables)}, length)
            self._settle(self.order.check(whole if len(tables) > 1 else tables[0], placement.rows), request)
        return placement


def _has_length(values: Any, length: int) -> bool:
    return hasattr(values, "__getitem__") and taking.length_of(values) == length


def _is_irregular(column: Column) -> bool:
    if column.arrow is None or not column.is_flat:
        return False
    return is_irregular(Vector.of(None, column.arrow, kind_of(column.arrow, None, Spelling()), Spelling()).values)


def _is_single(values: Any, member: Given) -> bool:
    return (
        not hasattr(values, "columns")
        and not member.has_more
        and len(getattr(values, "shape", [0])) == 1
        and (len(member.columns) == 1)
    )


def _common(placements: list[Placement]) -> Placement:
    first = placements[0]
    if any(not np.array_equal(other.rows, first.rows) for other in placements[1:]):  # type: ignore[arg-type]
        raise VerificationError(
            "The members of the dict hold their ids in different orders, so it is not clear which one goes with "
            "the rest. Pass them separately."
        )
    return first


def _lacks_ids(by: str) -> OptionError:
    return OptionError(f"by={by!r}: the data has no such column. Keep it in the data, or give the ids themselves.")


def _renumbered(columns: list[Column], witness: str, request: Request) -> str:
    return (
        f"The ids in {columns[0].label} seem to have been numbered anew: {witness} holds the values "
        f"of other rows than those that the ids name. Keep each row's own id. "
        f"If only values changed, {request.vouching}."
    )


def _hidden_rows_error(visible: int, total: int, length: int) -> VerificationError:
    return VerificationError(
        f"This splitter may see {visible:,} of the {total:,} rows, and X has {length:,}. The others are "
        "set aside and must not reach tuning or refit. Pass cv.take(X) and cv.take(y)."
    )
