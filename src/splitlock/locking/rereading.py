"""Reading data against a manifest, when it may since have been saved in another way."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint.scan import Scan, scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.dataset.formats import FILES
from splitlock.dataset.options import WHITESPACE, ReadOptions
from splitlock.dataset.readers.pieces import Reading
from splitlock.dataset.sources.layout import reader_of
from splitlock.dataset.sources.source import Source
from splitlock.errors import DataError
from splitlock.identity.columns import Identity
from splitlock.identity.marking import marking_plan
from splitlock.manifest.models import DatasetRecord

Extend = Callable[[Dataset, ScanPlan], ScanPlan]
_LOST_ON_SAVING = ("encoding", "skip_rows", "header", "quote", "decimal", "sheet", "records")


def _candidates(options: ReadOptions) -> Iterator[ReadOptions]:
    """The recorded options, then with ever more of them back at their defaults."""
    given = [name for name in _LOST_ON_SAVING if getattr(options, name) is not None]
    dropped = [names for count in range(len(given) + 1) for names in combinations(given, count)]
    for format in dict.fromkeys([options.format if options.format == FILES.name else None, options.format]):
        for names in dropped:
            for sep in dict.fromkeys([options.sep, None]):
                yield options.model_copy(update={"format": format, "sep": sep, **dict.fromkeys(names)})


def _may_have_own_separators(source: Source, options: ReadOptions) -> bool:
    """Whether the first shard seems to have the recorded separator, and another shard does not.

    The first release read each shard by its own separator and recorded the first, as it did one that was given for all.
    """
    if options.sep in (None, WHITESPACE) or source.reader or len(source.files) < 2:
        return False
    from splitlock.dataset.readers.delimited import own_separator

    delimited = (file for file in source.files if "sep" in reader_of(file, options, source.options).options)
    shards = (file for file in delimited if file.size or file.is_remote)
    fits = (own_separator(Reading(file, options)) == options.sep for file in shards)
    with suppress(DataError):  # Reading the data meets this error again, and reports it.
        return next(fits, False) and not all(fits)
    return False


def readings(record: DatasetRecord, source: Source, options: ReadOptions, hashing: bool) -> list[Dataset]:
    """The distinct ways to read the data that find the most of its columns."""
    locked = set(record.content.kinds)
    found: list[Dataset] = []
    first_error = None
    by_shard = _may_have_own_separators(source, options)
    has_one_reading = not by_shard and all(getattr(options, name) is None for name in _LOST_ON_SAVING)
    for candidate in _candidates(options):
        dataset = Dataset(source, candidate, ignored=record.ignore, hashing=hashing, allow_ambiguous=True)
        try:
            known = len(locked & set(dataset.names))
        except DataError as error:
            first_error = first_error or error
            continue
        best = len(locked & set(found[0].names)) if found else -1
        if known > best or (known == best == 0 and len(dataset.names) > len(found[0].names)):
            found = [dataset]
        elif known == best > 0 and all(_signature(dataset, by_shard) != _signature(other, by_shard) for other in found):
            found.append(dataset)
        if known == len(locked) and has_one_reading:
            break
    if not found:
        raise first_error or DataError(f"Cannot read {source.shown}.")
    return found


def _signature(dataset: Dataset, by_shard: bool) -> object:
    """Two readings with the same signature give the same rows."""
    if not any(map(dataset.takes, _LOST_ON_SAVING)):
        return None
    sep = dataset.options.sep if by_shard else dataset.sep
    return dataset.readers, sep, [getattr(dataset.options, name) for name in _LOST_ON_SAVING]


def plan_for(record: DatasetRecord, dataset: Dataset) -> ScanPlan:
    """The plan whose digests and row hashes can be compared with the record's."""
    kinds = record.content.kinds
    plan = ScanPlan(
        kinds,
        dataset.spelling,
        frozenset(record.ignore),
        frozenset(record.drop_missing),
        identity=frozenset(kinds),
        limit=record.rows,
    )
    return marking_plan(Identity.of_dataset(dataset, record.key), plan)


def unchanged_columns(record: DatasetRecord, found: Scan) -> list[str]:
    return [
        column.name
        for column in record.content.columns
        if column.name in found.columns and found.columns[column.name].digest == column.digest
    ]


def is_unchanged(record: DatasetRecord, found: Scan) -> bool:
    return found.rows == record.rows and len(unchanged_columns(record, found)) == len(record.content.columns)


def digests_only(_: Dataset, plan: ScanPlan) -> ScanPlan:
    """For `reread`, where it matters only whether the data is unchanged."""
    return replace(plan, digests_only=True, keep=frozenset())


def reread(
    record: DatasetRecord, source: Source, options: ReadOptions, extend: Extend | None = None, hashing: bool = False
) -> Scan:
    """The reading that comes closest to the record. Only a digest grants a pass, so trying several is safe."""
    best: tuple[tuple[int, int], Scan] | None = None
    first_error = None
    for dataset in readings(record, source, options, hashing):
        plan = plan_for(record, dataset)
        try:
            found = scan(dataset, extend(dataset, plan) if extend else plan)
        except DataError as error:
            first_error = first_error or error
            continue
        unchanged = len(unchanged_columns(record, found))
        if unchanged == len(record.content.columns):
            return found
        locked = record.content.kinds
        as_before = sum(dataset.kind_of(name) == locked[name] for name in dataset.names if name in locked)
        if best is None or (unchanged, as_before) > best[0]:
            best = (unchanged, as_before), found
    if best is None:
        raise first_error or DataError(f"Cannot read {source.shown}.")
    return best[1]


def open_verified(record: DatasetRecord, source: Source, options: ReadOptions) -> Dataset:
    """Data that has passed its check, open for reading. The same bytes do not always settle how the shards read."""
    if _may_have_own_separators(source, options):
        found = reread(record, source, options, digests_only)
        if not is_unchanged(record, found):
            raise DataError(
                f"The shards of {source.shown} have different separators, and no way of reading them gives the rows "
                "that were locked. Save them with one separator."
            )
        options = found.dataset.options
    return Dataset(source, options, ignored=record.ignore, allow_ambiguous=True)
