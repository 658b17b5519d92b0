"""Cutting rows into named parts of given sizes: the step behind hold-outs and set-aside test parts."""

from collections.abc import Mapping

import numpy as np

from splitlock.errors import OptionError
from splitlock.phrases import flag
from splitlock.rows import Array, Indices, Labelled, Labelling, Rows, Span, in_part_order, label_type, runs_of
from splitlock.strategies.balance import balance_rows
from splitlock.strategies.sample import Codes, Context, Sample
from splitlock.strategies.sizes import resolve

RandomState = np.random.RandomState


def quotas(available: Indices, total: int, rng: RandomState | None) -> Indices:
    """How many of `total` rows each class gives.

    scikit-learn's float steps, in its order: exact arithmetic would break ties elsewhere and give other rows.
    """
    if not total:
        return np.zeros_like(available)
    ideal = available / available.sum() * total
    counts: Indices = np.floor(ideal).astype(np.int64)
    short = total - int(counts.sum())
    remainders = ideal - counts
    order = np.argsort(-remainders, kind="stable")
    start = 0
    for stop in [*(np.flatnonzero(np.diff(remainders[order])) + 1).tolist(), len(order)]:
        if short <= 0:
            break
        tied = order[start:stop] if rng is None else order[start:stop][rng.permutation(stop - start)]
        counts[tied[:short]] += 1
        short, start = short - len(tied), stop
    return counts


def shuffle_runs(values: Array, starts: Indices, lengths: Indices, rng: RandomState) -> None:
    """Shuffle runs of `values`, one after the other. A run of one draws nothing."""
    for start, length in zip(starts[lengths > 1].tolist(), lengths[lengths > 1].tolist(), strict=True):
        run = values[start : start + length]
        if run.itemsize == 8:
            rng.shuffle(run)
        else:
            # The same draws; NumPy has a fast swap only for items of 8 bytes.
            run[:] = run[rng.permutation(length)]


def _stratified(strata: Codes, counts: Mapping[str, int], rng: RandomState | None) -> dict[str, Rows]:
    # A class of one row can only be learnt from train.
    lone = np.flatnonzero(strata.sizes == 1)
    if len(lone) > counts["train"]:
        lone = (lone if rng is None else rng.permutation(lone))[: counts["train"]]
    available = strata.sizes.copy()
    available[lone] = 0
    shares = {}
    order = in_part_order(counts)
    for part in order if rng is None else sorted(order, key=lambda part: part not in ("train", "test")):
        shares[part] = quotas(available, counts[part] - len(lone) * (part == "train"), rng)
        available -= shares[part]
    shares["train"][lone] = 1

    rows, starts = strata.order.copy(), strata.starts
    if rng is not None:
        shuffle_runs(rows, starts, strata.sizes, rng)
    parts: dict[str, Rows] = {}
    for part, share in shares.items():
        chosen = parts[part] = rows[runs_of(starts, share)]
        starts = starts + share
        if rng is None:
            chosen.sort()
        else:
            rng.shuffle(chosen)
    return parts


def _slices(counts: Mapping[str, int], shuffled: bool) -> dict[str, slice]:
    """Test comes first in a permutation, and last in a file."""
    order = in_part_order(counts)[:: -1 if shuffled else 1]
    stops = np.cumsum([counts[part] for part in order]).tolist()
    return {part: slice(stop - counts[part], stop) for part, stop in zip(order, stops, strict=True)}


def _whole_groups(groups: Codes, order: Indices, slices: Mapping[str, slice]) -> dict[str, Rows]:
    sides = np.full(groups.count, len(slices), label_type(len(slices)))
    for side, chosen in enumerate(slices.values()):
        sides[order[chosen]] = side
    labels = Labelling(sides[groups.values])
    return {part: Labelled(labels, side) for side, part in enumerate(slices)}


def _groups_in_file_order(groups: Codes, counts: Mapping[str, int], by_groups: bool) -> dict[str, Rows]:
    order = np.argsort(groups.order[groups.starts], kind="stable")
    slices = _slices(counts, shuffled=False)
    if not by_groups:
        if groups.count < len(counts):
            raise OptionError(f"{groups.count:,} groups cannot fill {len(counts)} parts. Ask for fewer parts.")
        ends, start = np.cumsum(groups.sizes[order]), 0
        for place, (part, rows) in enumerate(slices.items()):
            nearest = int(np.abs(ends - rows.stop).argmin()) + 1
            stop = min(max(nearest, start + 1), groups.count - (len(slices) - 1 - place))
            slices[part], start = slice(start, stop), stop
    return _whole_groups(groups, order, slices)


def counts_for(sample: Sample, sizes: Mapping[str, str], by_groups: bool, context: Context) -> dict[str, int]:
    if by_groups and sample.groups:
        return resolve(sizes, sample.groups.count, "groups", context.notes)
    context.asked = resolve(sizes, sample.rows, "rows", context.notes)
    return context.asked


def partition(sample: Sample, counts: Mapping[str, int], by_groups: bool, rng: RandomState | None) -> dict[str, Rows]:
    """Without `rng`, rows go in file order."""
    groups, is_balanced = sample.groups, sample.strata is not None or sample.labels is not None
    if groups is None and sample.labels is None:
        if sample.strata is not None:
            return _stratified(sample.strata, counts, rng)
        if rng is None:
            return {part: Span(rows.start, rows.stop) for part, rows in _slices(counts, False).items()}
        order = rng.permutation(sample.rows)
        return {part: order[rows] for part, rows in _slices(counts, True).items()}
    if groups is not None and not is_balanced:
        if rng is None:
            return _groups_in_file_order(groups, counts, by_groups)
        if by_groups:
            return _whole_groups(groups, rng.permutation(groups.count), _slices(counts, True))
    if rng is None:
        raise OptionError(
            f"Balancing groups or several labels cannot keep the file's order. Leave out {flag('shuffle', False)}."
        )
    names = in_part_order(counts)
    unused = (groups.count if groups and by_groups else sample.rows) - sum(counts.values())
    labels = balance_rows(sample, [counts[part] for part in names] + [unused] * (unused > 0), by_groups, rng)
    return {part: rng.permutation(np.flatnonzero(labels == side)) for side, part in enumerate(names)}
