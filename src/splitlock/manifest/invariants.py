"""The one check that guards both writing and verifying. It works on the packed form."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from splitlock.columns import is_locked
from splitlock.errors import ManifestError
from splitlock.manifest.indices import SplitSet, bounds_of, decode_list, decode_narrow
from splitlock.manifest.models import Document, Label, Ranges, RowList, SplitRecord, StrategyRecord
from splitlock.rows import Array, Indices

Form = RowList | Label


class _BrokenError(Exception):
    pass


def broken_invariant(document: Document, splits: SplitSet) -> str | None:
    """The first promise that the manifest breaks, if any."""
    dataset, origin = document.dataset, document.origin
    try:
        _check_ascending("dataset.dropped", splits.excluded, dataset.rows)
        if origin.pool is not None:
            _check_ascending("origin.pool", decode_list(origin.pool, dataset.rows), dataset.rows)
        if origin.serials is not None:
            serials = np.sort(decode_list(origin.serials, max(origin.issued, dataset.rows)))
            _check_ascending("origin.serials, sorted,", serials, max(origin.issued, dataset.rows))
            if len(serials) != dataset.rows:
                raise _BrokenError("origin.serials does not have one number for each row")
        if origin.similar is not None:
            rows, lowest = (decode_list(form, dataset.rows) for form in (origin.similar.rows, origin.similar.lowest))
            _check_ascending("origin.similar.rows", rows, dataset.rows)
            if len(lowest) != len(rows) or (lowest >= rows).any():
                raise _BrokenError("origin.similar does not give a lower row for each of its rows")
        if dataset.sources and sum(source.rows for source in dataset.sources) != dataset.rows:
            raise _BrokenError("dataset.sources do not add up to dataset.rows")
        if len(set(dataset.content.kinds)) < len(dataset.content.columns):
            raise _BrokenError("dataset.content.columns has one name twice")
        if dataset.key is not None and not is_locked(dataset.key, dataset.content.kinds):
            raise _BrokenError("dataset.key is not a locked column")
        _Checker(splits, "splits", document.strategy).check()
        inner_rules = StrategyRecord(name="inner", version=1, params={}, cover="val")
        for position, split in enumerate(document.splits):
            _check_extras(f"splits[{position}]", split, len(dataset.features))
            if (inner := splits.inner(position)) is not None:
                _Checker(inner, f"splits[{position}].inner", inner_rules).check()
    except (_BrokenError, ManifestError) as error:
        return str(error)
    return None


def _check_ascending(where: str, indices: Indices, rows: int) -> None:
    if len(indices) and (indices[-1] >= rows or (np.diff(indices) <= 0).any()):
        raise _BrokenError(f"{where} is not an ascending list of rows below {rows:,}")


def _check_extras(where: str, split: SplitRecord, features: int) -> None:
    if split.features and max(split.features) >= features:
        raise _BrokenError(f"{where}.features counts past the {features} names in dataset.features")
    if split.inner and "train" not in split.indices:
        raise _BrokenError(f"{where} has inner splits but no train part")


class _Checker:
    def __init__(self, splits: SplitSet, where: str, strategy: StrategyRecord) -> None:
        self.splits = splits
        self.where = where
        self.strategy = strategy
        self.excluded_labels: dict[int, set[int]] = {}

    def check(self) -> None:
        names: set[str] = set()
        repeats: dict[int | None, list[int]] = defaultdict(list)
        for position, split in enumerate(self.splits.splits):
            try:
                if split.name in names:
                    raise _BrokenError("an earlier split has the same name")
                self.check_split(position)
            except (_BrokenError, ManifestError) as error:
                raise _BrokenError(f"{self.where}[{position}]: {error}") from None
            names.add(split.name)
            repeats[split.repeat].append(position)
        if (part := self.strategy.cover) is not None:
            for positions in repeats.values():
                try:
                    self.check_cover(positions, part)
                except _BrokenError as error:
                    raise _BrokenError(
                        f"the folds from {self.where}[{positions[0]}] on do not cover each row once: {error}"
                    ) from None

    def check_split(self, position: int) -> None:
        sizes = self.splits.splits[position].sizes
        if sizes.keys() != self.splits.splits[position].indices.keys():
            raise _BrokenError("sizes and indices name different parts")
        forms = {part: form for part in sizes if (form := self.splits.form(position, part)) is not None}
        rest = sizes.keys() - forms.keys()
        if len(rest) > 1 or (rest and self.strategy.resampled):
            raise _BrokenError('"rest" is ambiguous here')
        found = self.check_disjoint(forms)
        found |= dict.fromkeys(rest, self.splits.rows - len(self.splits.excluded) - sum(found.values()))
        for part, size in found.items():
            if size != sizes[part]:
                raise _BrokenError(f"sizes.{part} is {sizes[part]:,}, but the part has {size:,} rows")

    def check_disjoint(self, forms: dict[str, Form]) -> dict[str, int]:
        """The size of each list, given that no row is out of range, left out of play, or held twice."""
        labels = {name: form for name, form in forms.items() if isinstance(form, Label)}
        if len(labels) == len(forms) and len({form.of for form in labels.values()}) == 1:
            return self.check_labels(labels)
        if len(forms) == 1:
            ((name, form),) = forms.items()
            # Leave-one-out has as many splits as rows; each must cost next to nothing.
            if isinstance(form, list) and len(form) == 1 and not len(self.splits.excluded):
                self.check_range(name, form[0] + 1)
                return {name: 1}
        sizes: dict[str, int] = {}
        runs: dict[str, tuple[Indices, Indices | None]] = {}
        for name, form in forms.items():
            if isinstance(form, Ranges):
                starts, stops = bounds_of(form)
                sizes[name] = int((stops - starts).sum())
                self.check_range(name, int(stops.max(initial=0)))
                runs[name] = starts[stops > starts], stops[stops > starts]
            else:
                rows = self.rows_of(form)
                sizes[name] = len(rows)
                self.check_range(name, int(rows.max()) + 1 if len(rows) else 0)
                runs[name] = rows, None
            if name == "train" and self.strategy.resampled:
                rows = np.sort(self.rows_of(form)).astype(np.int64)
                runs[name] = rows[np.diff(rows, prepend=-1) > 0], None
        if runs and not self.is_plainly_disjoint(list(runs.values())):
            wide = {name: (starts.astype(np.int64), stops) for name, (starts, stops) in runs.items()}
            self.check_runs({name: (a, a + 1 if b is None else b) for name, (a, b) in wide.items()})
        return sizes

    def rows_of(self, form: Form) -> Array:
        if isinstance(form, Label):
            return self.splits.table(form.of).rows(form.label)
        return decode_narrow(form, self.splits.rows)

    def check_range(self, name: str, stop: int) -> None:
        if stop > self.splits.rows:
            raise _BrokenError(f"{name} holds row {stop - 1:,}, but there are {self.splits.rows:,} rows")

    def is_plainly_disjoint(self, runs: Sequence[tuple[Indices, Indices | None]]) -> bool:
        """Settle long lists with one mask, which is faster than the sort that names a culprit."""
        if sum(len(starts) for starts, _ in runs) * 64 < self.splits.rows:
            return False
        seen = np.zeros(self.splits.rows, bool)
        seen[self.splits.excluded] = True
        total = len(self.splits.excluded)
        for starts, stops in runs:
            if stops is None:
                seen[starts] = True
                total += len(starts)
            else:
                total += int((stops - starts).sum())
                if total > self.splits.rows:
                    return False
                for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
                    seen[start:stop] = True
        return int(np.count_nonzero(seen)) == total

    def check_runs(self, runs: dict[str, tuple[Indices, Indices]]) -> None:
        names = list(runs)
        owners = np.repeat(np.arange(len(names)), [len(starts) for starts, _ in runs.values()])
        starts, stops = (np.concatenate(ends) for ends in zip(*runs.values(), strict=True))
        excluded = self.splits.excluded
        first = np.searchsorted(excluded, starts)
        for run in np.flatnonzero(first < np.searchsorted(excluded, stops))[:1]:
            raise _BrokenError(f"{names[owners[run]]} holds row {excluded[first[run]]:,}, which is left out")
        order = np.argsort(starts, kind="stable")
        for place in np.flatnonzero(starts[order[1:]] < stops[order[:-1]])[:1]:
            one, other = names[owners[order[place]]], names[owners[order[place + 1]]]
            where = f"{one} twice" if one == other else f"both {one} and {other}"
            raise _BrokenError(f"row {starts[order[place + 1]]:,} is in {where}")

    def check_labels(self, forms: dict[str, Label]) -> dict[str, int]:
        owner = next(iter(forms.values())).of
        table = self.splits.table(owner)
        if owner not in self.excluded_labels:
            held = np.bincount(table.labels[self.splits.excluded])
            self.excluded_labels[owner] = set(np.flatnonzero(held).tolist())
        users: dict[int, str] = {}
        for name, form in forms.items():
            if form.label in self.excluded_labels[owner]:
                raise _BrokenError(f"{name} holds a row that is left out")
            if users.setdefault(form.label, name) != name:
                raise _BrokenError(f"{users[form.label]} and {name} hold the same rows")
        return {name: table.size(form.label) for name, form in forms.items()}

    def check_cover(self, positions: list[int], part: str) -> None:
        splits = self.splits
        first = splits.splits[positions[0]]
        shared = {name: splits.form(positions[0], name) for name in first.sizes.keys() - {"train", part}}
        held: dict[str, Form] = {}
        for position in positions:
            split = splits.splits[position]
            if split.sizes.keys() != shared.keys() | {"train", part}:
                raise _BrokenError(f"split {position} has other parts")
            if (form := splits.form(position, part)) is None:
                raise _BrokenError(f'{part} of split {position} is "rest"')
            held[f"{part} of split {position}"] = form
            for name, common in shared.items():
                if common is None or splits.form(position, name) != common:
                    raise _BrokenError(f"{name} differs between them")
        total = sum(splits.splits[position].sizes[part] for position in positions)
        for position in positions:
            sizes = splits.splits[position].sizes
            if sizes["train"] + sizes[part] != total:
                raise _BrokenError(f"they hold {total:,} rows of {sizes['train'] + sizes[part]:,}")
        self.check_disjoint(held)
        listed = [position for position in positions if splits.form(position, "train") is not None]
        if listed:
            covered = np.zeros(splits.rows, bool)
            for position in positions:
                covered[splits.indices(position, part)] = True
            for position in listed:
                if not covered[splits.indices(position, "train")].all():
                    raise _BrokenError(f"train of split {position} holds a row that is in no fold")
