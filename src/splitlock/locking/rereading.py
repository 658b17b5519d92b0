"""Reading data against a manifest, when it may since have been saved in another way."""

from collections.abc import Callable, Iterator
from itertools import combinations

from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint.scan import Scan, scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.dataset.formats import FILES
from splitlock.dataset.options import ReadOptions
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


def readings(record: DatasetRecord, source: Source, options: ReadOptions, hashing: bool) -> list[Dataset]:
    """The distinct ways to read the data that find the most of its columns."""
    locked = set(record.content.kinds)
    found: list[Dataset] = []
    first_error = None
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
        elif known == best > 0 and all(_signature(dataset) != _signature(other) for other in found):
            found.append(dataset)
        if known == len(locked) and not any(getattr(options, name) is not None for name in _LOST_ON_SAVING):
            break
    if not found:
        raise first_error or DataError(f"Cannot read {source.shown}.")
    return found


def _signature(dataset: Dataset) -> object:
    if not any(map(dataset.takes, _LOST_ON_SAVING)):
        return None
    return dataset.readers, dataset.sep, [getattr(dataset.options, name) for name in _LOST_ON_SAVING]


def plan_for(record: DatasetRecord, dataset: Dataset) -> ScanPlan:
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
