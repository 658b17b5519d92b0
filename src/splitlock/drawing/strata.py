"""Classes to stratify by: a column, several crossed, a measurement in bins, or several labels for each row."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.values import ITEM_SEPARATOR, Levels, normalised
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.errors import DataError, OptionError
from splitlock.locking.roles import Roles
from splitlock.locking.suspects import near_twins
from splitlock.phrases import flag, quoted
from splitlock.rows import Array, Indices, count_codes, label_type, runs_of
from splitlock.strategies.sample import Codes, Labels

_MOST_CLASSES_OF_A_MEASUREMENT = 20


class Classes(NamedTuple):
    """One of `strata` and `labels` is set."""

    name: Callable[[int], str]
    strata: Codes | None = None
    labels: Labels | None = None
    bins: int | None = None
    unlabelled: int = 0
    """How many rows lack a value in some column of classes."""


class _Column(NamedTuple):
    name: str
    levels: Levels
    codes: Array
    """For the rows in play."""
    sizes: Indices

    @property
    def counts(self) -> Indices:
        """The rows of each value, without the missing one."""
        return self.sizes[: len(self.levels) - self.levels.has_missing]


def _is_measurement(column: _Column) -> bool:
    numbers = column.levels.numbers
    if numbers is None or (distinct := np.count_nonzero(column.counts)) <= _MOST_CLASSES_OF_A_MEASUREMENT:
        return False
    numbers = numbers[column.counts > 0]
    if (numbers != np.floor(numbers)).any():
        return True
    # Whole numbers are class ids, unless they are spread out and many of them occur once.
    return bool(5 * np.count_nonzero(column.counts == 1) > distinct and np.ptp(numbers) > 2 * distinct)


def _binned(column: _Column, bins: int) -> tuple[Array, Callable[[int], str]]:
    """Bins of near-equal size, by rank. Equal values share a bin."""
    counts = column.counts
    of_value = (np.cumsum(counts) - counts) * bins // max(1, int(counts.sum()))
    of_value = np.minimum(of_value, bins - 1)

    def name(code: int) -> str:
        held = np.flatnonzero((of_value == code) & (counts > 0))
        return f"{column.levels.name(held[0])} to {column.levels.name(held[-1])}" if len(held) else "(missing)"

    return np.append(of_value, bins).astype(label_type(bins))[column.codes], name


def _label_sets(column: _Column, separator: str) -> Classes:
    lists = pc.split_pattern(column.levels.text.cast(pa.large_string()), separator)
    # Lists that were saved as text look like ['a', 'b'].
    items = normalised(pc.utf8_trim(lists.flatten(), " []'\"") if separator != ITEM_SEPARATOR else lists.flatten())
    names = items.unique().sort()
    labels = buffers.to_numpy(pc.index_in(items, value_set=names), np.int32)
    owners = buffers.to_numpy(pc.list_parent_indices(lists), np.int64)
    is_label = buffers.lengths(items) > 0
    owners, labels = np.divmod(np.unique((owners * len(names) + labels)[is_label]), len(names))
    counts = np.bincount(owners, minlength=len(column.levels))
    places = runs_of((np.cumsum(counts) - counts)[column.codes], counts[column.codes])
    rows = np.repeat(np.arange(len(column.codes)), counts[column.codes])
    return Classes(lambda code: str(names[code].as_py()), labels=Labels(rows, labels[places], len(names)))


def _indicators(columns: Sequence[_Column]) -> list[Indices] | None:
    """The rows that hold 1, if every column holds only 0 and 1."""
    found = []
    for column in columns:
        spelled = [column.levels.name(code) for code in range(min(4, len(column.levels)))]
        if not set(spelled) <= {"0", "1", "false", "true", "(missing)"}:
            return None
        found.append(np.flatnonzero(np.isin(spelled, ["1", "true"])[column.codes]))
    return found


def _as_labels(classes: Classes) -> Labels:
    if (strata := classes.strata) is not None:
        return Labels(np.arange(len(strata.values)), strata.values, strata.count)
    assert classes.labels is not None
    return classes.labels


def _together(parts: Sequence[Classes]) -> Classes:
    """Several sets of labels or classes as one set of labels."""
    sets = list(map(_as_labels, parts))
    firsts = np.cumsum([0, *(labels.count for labels in sets)])

    def name(code: int) -> str:
        place = int(np.searchsorted(firsts, code, "right")) - 1
        return parts[place].name(code - int(firsts[place]))

    rows = np.concatenate([labels.rows for labels in sets])
    codes = np.concatenate(
        [labels.labels.astype(np.int64) + first for labels, first in zip(sets, firsts, strict=False)]
    )
    return Classes(name, labels=Labels(rows, codes, int(firsts[-1])))


def _check_spelling(column: _Column, scan: Scan, notes: list[str]) -> None:
    """Cells like 4,27 are decimal commas or several labels, and hardly ever classes."""
    where = f"Column {quoted(column.name)}"
    if column.levels.merged:
        notes.append(f"{where} has labels that differ only in spaces or Unicode form. Each counts as one class.")
    notes += near_twins(column.levels, "classes", column.name)
    if column.levels.numbers is not None:
        return
    text, used = column.levels.text, column.sizes > 0
    rare = np.count_nonzero(column.sizes == 1)
    if rare < 3 and np.count_nonzero(used) <= _MOST_CLASSES_OF_A_MEASUREMENT:
        return
    has_mark = buffers.matches(text, r"(?s).*[,;|].*") & used
    if not has_mark.any():
        return
    example = column.levels.name(int(has_mark.argmax()))
    is_numeric = buffers.matches(text, r"(?:[+-]?[0-9]+(?:,[0-9]+)?(?:[eE][+-]?[0-9]+)?|NA)?").all()
    if is_numeric and (scan.dataset.sep == ";" or buffers.matches(text, r"-.*,.*|.*,0[0-9]+").any()):
        raise DataError(
            f"{where} has cells like {quoted(example)}. If those are decimal commas, pass {flag('decimal', ',')}. If "
            f"they are several labels, pass {flag('multilabel', ',')}. For plain classes, pass {flag('bins', 0)}."
        )
    if rare >= 3 and 2 * np.count_nonzero(has_mark) >= np.count_nonzero(used):
        mark = next(character for character in example if character in ",;|")
        notes.append(
            f"{where} has cells like {quoted(example)}, and {rare:,} combinations are seen once. If a cell holds "
            f"several labels, pass {flag('multilabel', mark)}"
            + (f"; for decimal commas, {flag('decimal', ',')}." if is_numeric else ".")
        )


def _single(column: _Column, bins: int | None) -> Classes:
    codes, name = _binned(column, bins) if bins else (column.codes, column.levels.name)
    used = np.flatnonzero(np.bincount(codes) if bins else column.sizes)
    if not bins and len(used) == len(column.sizes):
        return Classes(name, Codes(codes, len(used)))
    return Classes(lambda code: name(int(used[code])), Codes.dense(codes, int(used[-1]) + 1))


def _crossed(parts: Sequence[Classes]) -> Classes:
    columns = [part.strata for part in parts if part.strata]
    strata = columns[0]
    for other in columns[1:]:
        strata = strata.crossed(other)

    def name(code: int) -> str:
        row = strata.order[strata.starts[code]]
        return " + ".join(part.name(int(column.values[row])) for part, column in zip(parts, columns, strict=True))

    return parts[0] if len(parts) == 1 else Classes(name, strata)


def classes_of(scan: Scan, roles: Roles, pool: Indices | None, notes: list[str]) -> Classes:
    columns = []
    for name in roles.stratify:
        levels = scan.values[name].levels
        codes = levels.codes if pool is None else levels.codes[pool]
        columns.append(_Column(name, levels, codes, count_codes(codes, len(levels))))
    separators = {
        column.name: separator
        for column in columns
        if (separator := ITEM_SEPARATOR if scan.values[column.name].is_list else roles.multilabel)
    }
    plain = [column for column in columns if column.name not in separators]
    measured = [column.name for column in plain if roles.bins != 0 and _is_measurement(column)]
    if roles.bins and not measured:
        measured = [column.name for column in plain if column.levels.numbers is not None]
    for column in plain if roles.bins != 0 else []:
        _check_spelling(column, scan, notes)
    if roles.bins and not measured:
        raise OptionError(
            f"{flag('bins')} needs a {flag('stratify')} column of numbers. Check its cells, or pass {flag('decimal')} "
            f"or {flag('missing')}."
        )
    bins = roles.bins or max(2, min(10, len(columns[0].codes) // 20))
    for name in measured if roles.bins is None else []:
        notes.append(
            f"Column {quoted(name)} is a measurement, so it is stratified in {bins} quantile bins. {flag('bins')} "
            f"changes that; {flag('bins', 0)} takes each value as a class."
        )

    if len(columns) > 1 and not separators and not measured and (ones := _indicators(columns)) is not None:
        crossed = _crossed([_single(column, None) for column in columns]) if len(columns) <= 3 else None
        if crossed is None or (crossed.strata and crossed.strata.sizes.min() == 1):
            notes.append(f"The {len(columns)} columns of 0 and 1 are balanced as labels, each by itself.")
            labels = np.repeat(np.arange(len(ones)), list(map(len, ones)))
            return Classes(roles.stratify.__getitem__, labels=Labels(np.concatenate(ones), labels, len(ones)))
    parts = [
        _label_sets(column, separators[column.name])
        if column.name in separators
        else _single(column, bins if column.name in measured else None)
        for column in columns
    ]
    classes = _together(parts) if separators else _crossed(parts)
    missing = [column.codes == len(column.levels) - 1 for column in plain if column.levels.has_missing]
    unlabelled = int(np.count_nonzero(np.logical_or.reduce(missing)))
    return classes._replace(bins=bins if measured else None, unlabelled=unlabelled)
