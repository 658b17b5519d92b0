"""Locking what a scikit-learn splitter gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.options import LockOptions, ReadOptions
from splitlock.errors import DataError, OptionError, VerificationError, warn
from splitlock.identity.columns import Identity
from splitlock.interop.importing import checked_parts, seal_imported
from splitlock.keywords import with_keywords
from splitlock.loader import taking
from splitlock.loader.access import DataAccess, Unverified, Verified
from splitlock.loader.manifest import Manifest
from splitlock.locking.record import lock_dataset, open_dataset
from splitlock.locking.roles import Roles, exact_names
from splitlock.manifest.text import Json
from splitlock.phrases import flag
from splitlock.rows import REST, Draw, Indices, complement
from splitlock.strategies.imported import FROM_SPLITTER, FromSplitter
from splitlock.strategies.params import check_split_count


def _values_for(splitter_argument: Any, found: Scan, pool: Indices) -> Any:
    """A column's values as pandas would give them, or the user's own array without the dropped rows."""
    if not isinstance(splitter_argument, str):
        has_dropped = splitter_argument is not None and len(pool) < found.rows == taking.length_of(splitter_argument)
        return taking.select(splitter_argument, pool) if has_dropped else splitter_argument
    levels = found.values[splitter_argument].levels
    if (numbers := levels.numbers) is None:
        return np.array(levels.text.to_pylist(), object)[levels.codes[pool]]
    values = np.append(numbers, np.nan)[levels.codes[pool]]
    return values.astype(np.int64) if (values == np.floor(values)).all() else values


@with_keywords(lambda: [LockOptions, ReadOptions])
def from_splitter(
    splitter: Any, data: Any, y: Any = None, groups: Any = None, *, plain: bool = False, **options: Any
) -> Manifest:
    """Lock what any scikit-learn splitter gives for `data`, whatever its version.

    `y` and `groups` are column names or arrays. Other keywords say how the data is read and locked.
    """
    read, lock = (ReadOptions.parse(ReadOptions.extract(options)), LockOptions.parse(LockOptions.extract(options)))
    if not callable(getattr(splitter, "split", None)) or isinstance(splitter, str):
        raise OptionError(
            f"A value of type {type(splitter).__name__} is not a splitter. Give an object with split(X, y, groups)."
        )
    dataset, lock = open_dataset(data, read, lock, None)
    named = {role: [value] for role, value in (("stratify", y), ("group", groups)) if isinstance(value, str)}
    named_columns = exact_names(FromSplitter.parse(named), dataset, lock.ignore)
    columns = {option: list(held) for option, _, held in named_columns.column_options()}
    locked = lock_dataset(dataset, lock, Roles.of(named_columns, Identity.of_dataset(dataset, lock.key), dataset.names))
    found = locked.scan
    pool = complement(found.rows, [found.dropped])
    y, groups = (
        _values_for(columns.get(role, [value])[0], found, pool) for role, value in (("stratify", y), ("group", groups))
    )
    # No columns at all, so that a splitter that looks at values fails instead of seeing made-up ones.
    has_values = not dataset.source.files and not isinstance(data, Mapping)
    table = _values_for(data, found, pool) if has_values else np.empty((len(pool), 0))

    draws: list[Draw] = []
    resampled = False
    per_repeat = (
        splitter.get_n_splits(table, y, groups) // splitter.n_repeats if hasattr(splitter, "n_repeats") else None
    )
    try:
        for number, pair in enumerate(splitter.split(table, y, groups)):
            check_split_count(number + 1, "The splitter")
            train, test = (
                np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64) for rows in map(np.asarray, pair)
            )
            if any(len(rows) and not 0 <= rows.min() <= rows.max() < len(pool) for rows in (train, test)):
                raise DataError(
                    f"Split {number} of the splitter has rows outside 0 to {len(pool) - 1}. Check its arguments."
                )
            repeat, fold = divmod(number, per_repeat) if per_repeat else (None, number)
            name = f"fold-{fold}" if repeat is None else f"repeat-{repeat}-fold-{fold}"
            resampled = resampled or bool(len(train) and np.bincount(train).max() > 1)
            parts = checked_parts({"train": pool[train], "test": pool[test]}, found, name, None, resampled)
            draws.append(Draw(name, parts, repeat, fold))
    except (ValueError, TypeError, LookupError) as error:
        hint = "" if has_values else " If it needs the values of X, pass the data as a frame."
        raise OptionError(f"The splitter refused the data: {str(error).rstrip('.')}.{hint}") from error
    if not draws:
        raise OptionError("The splitter gave no splits. Check its arguments.")
    for draw in draws if resampled else []:
        if draw.parts["train"] is REST:
            draw.parts["train"] = complement(found.rows, [found.dropped, np.asarray(draw.parts["test"])])

    simple = {
        name: value
        for name, value in getattr(splitter, "__dict__", {}).items()
        if isinstance(value, int | float | str) and name[0] != "_"
    }
    params = {
        "class": type(splitter).__name__,
        "arguments": [f"{name}={value}" for name, value in sorted(simple.items())],
        **columns,
        **({"unnamed_groups": True} if groups is not None and "group" not in columns else {}),
    }
    strategy: Json = {"name": FROM_SPLITTER.name, "version": FROM_SPLITTER.version, "params": params} | (
        {"resampled": True} if resampled else {}
    )
    seed = simple.get("random_state")
    sealed = seal_imported(locked, strategy, seed if isinstance(seed, int) and 0 <= seed < 2**32 else 0, draws, plain)
    for name, values in (("y", y), ("groups", groups)):
        try:
            if taking.has_names(values):
                DataAccess(sealed, Unverified(None)).check_rows(values)
        except VerificationError as error:
            error.args = (f"{flag(name)} was sorted or shuffled after reading. Pass the name of its column.",)
            raise
    warn(locked.notes)
    return Manifest(sealed, Verified(dataset.source, dataset.options))
