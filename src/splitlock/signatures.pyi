# Generated from the functions and their option models by `python docs/generate.py`.
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal, SupportsIndex, TypeAlias, overload

from splitlock.auditing.report import AuditReport
from splitlock.diffing.report import Diff
from splitlock.interop.options import ExportFormat
from splitlock.loader.manifest import Manifest
from splitlock.manifest.stored import ManifestOrPath, StrPath
from splitlock.manifest.view import Summary
from splitlock.report import Report

Whole: TypeAlias = SupportsIndex
Text: TypeAlias = str | int
Amount: TypeAlias = str | float | timedelta
Several: TypeAlias = str | float | date | Iterable[Any]

def audit(
    path: Any,
    data: Any=None,
    *,
    html: StrPath | None=None,
    pairs: StrPath | None=None,
    embeddings: Any=None,
    force: bool=False,
    executor: Any=None,
    on: Several | None=None,
    key: Text | None=None,
    ignore: Several | None=None,
    similar: bool | None=None,
    threshold: float | None=None,
    group: Several | None=None,
    time: Several | None=None,
    stratify: Several | None=None,
    multilabel: Text | None=None,
    fail_on: Several | None=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> AuditReport:
    """Look for leaks and imbalance between the parts of a split, and return a report.

    `path` is a manifest or its path, which is verified and replayed first. Without a manifest, it is a dict of part
    names to paths or tables, or a folder that holds train and test. `html` and `pairs` name files to write.
    `embeddings` is a matrix or a .npy file, or a dict with one for each part. Other keywords mirror the options of
    `splitlock audit`.
    """

@overload
def create(
    data: Any,
    strategy: Literal['holdout'],
    *,
    executor: Any=None,
    test: Amount | None=None,
    val: Amount | None=None,
    train: Amount | None=None,
    part: Several | None=None,
    group: Several | None=None,
    group_duplicates: bool | None=None,
    stratify: Several | None=None,
    bins: Whole | None=None,
    multilabel: Text | None=None,
    group_similar: Several | None=None,
    threshold: Amount | None=None,
    size_by: Literal['rows', 'groups'] | None=None,
    repeats: Whole | None=None,
    shuffle: bool | None=None,
    sorted: bool | None=None,
    test_groups: Several | None=None,
    val_groups: Several | None=None,
    seed: Whole | None=None,
    from_: str | tuple[ManifestOrPath, str] | None=None,
    plain: bool | None=None,
    key: Text | None=None,
    ignore: Several | None=None,
    drop_missing: Several | None=None,
    track_rows: bool | None=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> Manifest:
    """Draw splits of `data` and return their manifest, not yet saved.

    `data` is a path, a list of paths, a dict of part names to paths, or a table or array in memory.
    Keywords mirror the options of `splitlock create`. `--from` is `from_`, which also takes a pair such as
    `(manifest, "train")`. `stratify` and `group` take column names, or arrays with one value for each row.
    """

@overload
def create(
    data: Any,
    strategy: Literal['kfold'],
    *,
    executor: Any=None,
    group: Several | None=None,
    group_duplicates: bool | None=None,
    stratify: Several | None=None,
    bins: Whole | None=None,
    multilabel: Text | None=None,
    group_similar: Several | None=None,
    threshold: Amount | None=None,
    size_by: Literal['rows', 'groups'] | None=None,
    folds: Whole | None=None,
    repeats: Whole | None=None,
    test: Amount | None=None,
    inner_folds: Whole | None=None,
    shuffle: bool | None=None,
    time: Several | None=None,
    test_folds: Whole | None=None,
    gap: Amount | None=None,
    until: Text | None=None,
    seed: Whole | None=None,
    from_: str | tuple[ManifestOrPath, str] | None=None,
    plain: bool | None=None,
    key: Text | None=None,
    ignore: Several | None=None,
    drop_missing: Several | None=None,
    track_rows: bool | None=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> Manifest:
    """Draw splits of `data` and return their manifest, not yet saved.

    `data` is a path, a list of paths, a dict of part names to paths, or a table or array in memory.
    Keywords mirror the options of `splitlock create`. `--from` is `from_`, which also takes a pair such as
    `(manifest, "train")`. `stratify` and `group` take column names, or arrays with one value for each row.
    """

@overload
def create(
    data: Any,
    strategy: Literal['leave-out'],
    *,
    executor: Any=None,
    group: Several | None=None,
    group_duplicates: bool | None=None,
    p: Whole | None=None,
    seed: Whole | None=None,
    from_: str | tuple[ManifestOrPath, str] | None=None,
    plain: bool | None=None,
    key: Text | None=None,
    ignore: Several | None=None,
    drop_missing: Several | None=None,
    track_rows: bool | None=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> Manifest:
    """Draw splits of `data` and return their manifest, not yet saved.

    `data` is a path, a list of paths, a dict of part names to paths, or a table or array in memory.
    Keywords mirror the options of `splitlock create`. `--from` is `from_`, which also takes a pair such as
    `(manifest, "train")`. `stratify` and `group` take column names, or arrays with one value for each row.
    """

@overload
def create(
    data: Any,
    strategy: Literal['predefined'],
    *,
    executor: Any=None,
    column: Text | None=None,
    rest: Literal['train', 'test'] | None=None,
    seed: Whole | None=None,
    from_: str | tuple[ManifestOrPath, str] | None=None,
    plain: bool | None=None,
    key: Text | None=None,
    ignore: Several | None=None,
    drop_missing: Several | None=None,
    track_rows: bool | None=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> Manifest:
    """Draw splits of `data` and return their manifest, not yet saved.

    `data` is a path, a list of paths, a dict of part names to paths, or a table or array in memory.
    Keywords mirror the options of `splitlock create`. `--from` is `from_`, which also takes a pair such as
    `(manifest, "train")`. `stratify` and `group` take column names, or arrays with one value for each row.
    """

@overload
def create(
    data: Any,
    strategy: Literal['bootstrap'],
    *,
    executor: Any=None,
    group: Several | None=None,
    group_duplicates: bool | None=None,
    stratify: Several | None=None,
    bins: Whole | None=None,
    multilabel: Text | None=None,
    group_similar: Several | None=None,
    threshold: Amount | None=None,
    size_by: Literal['rows', 'groups'] | None=None,
    repeats: Whole | None=None,
    samples: Amount | None=None,
    replace: bool | None=None,
    features: Amount | None=None,
    replace_features: bool | None=None,
    seed: Whole | None=None,
    from_: str | tuple[ManifestOrPath, str] | None=None,
    plain: bool | None=None,
    key: Text | None=None,
    ignore: Several | None=None,
    drop_missing: Several | None=None,
    track_rows: bool | None=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> Manifest:
    """Draw splits of `data` and return their manifest, not yet saved.

    `data` is a path, a list of paths, a dict of part names to paths, or a table or array in memory.
    Keywords mirror the options of `splitlock create`. `--from` is `from_`, which also takes a pair such as
    `(manifest, "train")`. `stratify` and `group` take column names, or arrays with one value for each row.
    """

@overload
def create(
    data: Any,
    strategy: Literal['time'],
    *,
    executor: Any=None,
    time: Several | None=None,
    folds: Whole | None=None,
    horizon: Amount | None=None,
    step: Amount | None=None,
    window: Amount | None=None,
    gap: Amount | None=None,
    until: Text | None=None,
    test: Amount | None=None,
    val: Amount | None=None,
    cutoff: Several | None=None,
    per: Several | None=None,
    seed: Whole | None=None,
    from_: str | tuple[ManifestOrPath, str] | None=None,
    plain: bool | None=None,
    key: Text | None=None,
    ignore: Several | None=None,
    drop_missing: Several | None=None,
    track_rows: bool | None=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> Manifest:
    """Draw splits of `data` and return their manifest, not yet saved.

    `data` is a path, a list of paths, a dict of part names to paths, or a table or array in memory.
    Keywords mirror the options of `splitlock create`. `--from` is `from_`, which also takes a pair such as
    `(manifest, "train")`. `stratify` and `group` take column names, or arrays with one value for each row.
    """

@overload
def create(
    data: Any,
    strategy: Literal['hash'],
    *,
    executor: Any=None,
    test: Amount | None=None,
    val: Amount | None=None,
    train: Amount | None=None,
    part: Several | None=None,
    group: Several | None=None,
    group_duplicates: bool | None=None,
    folds: Whole | None=None,
    seed: Whole | None=None,
    from_: str | tuple[ManifestOrPath, str] | None=None,
    plain: bool | None=None,
    key: Text | None=None,
    ignore: Several | None=None,
    drop_missing: Several | None=None,
    track_rows: bool | None=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> Manifest:
    """Draw splits of `data` and return their manifest, not yet saved.

    `data` is a path, a list of paths, a dict of part names to paths, or a table or array in memory.
    Keywords mirror the options of `splitlock create`. `--from` is `from_`, which also takes a pair such as
    `(manifest, "train")`. `stratify` and `group` take column names, or arrays with one value for each row.
    """

@overload
def create(
    data: Any,
    strategy: Literal['subsets'],
    *,
    executor: Any=None,
    group: Several | None=None,
    group_duplicates: bool | None=None,
    stratify: Several | None=None,
    bins: Whole | None=None,
    multilabel: Text | None=None,
    group_similar: Several | None=None,
    threshold: Amount | None=None,
    size_by: Literal['rows', 'groups'] | None=None,
    sizes: Several | None=None,
    per_class: Several | None=None,
    repeats: Whole | None=None,
    seed: Whole | None=None,
    from_: str | tuple[ManifestOrPath, str] | None=None,
    plain: bool | None=None,
    key: Text | None=None,
    ignore: Several | None=None,
    drop_missing: Several | None=None,
    track_rows: bool | None=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> Manifest:
    """Draw splits of `data` and return their manifest, not yet saved.

    `data` is a path, a list of paths, a dict of part names to paths, or a table or array in memory.
    Keywords mirror the options of `splitlock create`. `--from` is `from_`, which also takes a pair such as
    `(manifest, "train")`. `stratify` and `group` take column names, or arrays with one value for each row.
    """

def diff(
    old: ManifestOrPath,
    new: 'ManifestOrPath | None'=None,
    *,
    against: str | None=None,
) -> Diff | Any:
    """Compare two manifests, or one with its version at a git revision. `.ok` says that no row changed sides.

    Each is a `Manifest` or a path. For folders it compares each manifest, and returns their diffs. One that was renamed
    is found by its data.
    """

def export(
    manifest: ManifestOrPath,
    to: ExportFormat,
    path: StrPath | None=None,
    data: Any=None,
    *,
    key: Text | None=None,
    wide: bool | None=None,
    base: Whole | None=None,
    dialect: Text | None=None,
    force: bool | None=None,
) -> str | None:
    """Write a manifest's splits to `path` in another format. For `to="sql"` without a path, return the expression.

    The dataset is verified before any of it is read. Keywords mirror the options of `splitlock export`.
    """

def from_splitter(
    splitter: Any,
    data: Any,
    y: Any=None,
    groups: Any=None,
    *,
    plain: bool=False,
    key: Text | None=None,
    ignore: Several | None=None,
    drop_missing: Several | None=None,
    track_rows: bool | None=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> Manifest:
    """Lock what any scikit-learn splitter gives for `data`, whatever its version.

    `y` and `groups` are column names or arrays. Other keywords say how the data is read and locked.
    """

def import_splits(
    sources: Any,
    data: Any,
    *,
    base: Whole | None=None,
    group: Text | None=None,
    rest: Text | None=None,
    resampled: bool | None=None,
    plain: bool | None=None,
    key: Text | None=None,
    ignore: Several | None=None,
    drop_missing: Several | None=None,
    track_rows: bool | None=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> Manifest:
    """Lock splits that were made elsewhere, and return their manifest, not yet saved.

    `sources` is a dict of parts that hold positions, masks, ids or the frames themselves; a list of (train, test)
    pairs; an array with each row's fold; a table of splits; or the files that `splitlock import` reads.
    What could stand for other rows is refused. Keywords mirror the options of `splitlock import`.
    """

def load(
    path: ManifestOrPath,
    data: Any=None,
    verify: bool=True,
    *,
    root: StrPath | None=None,
) -> Manifest:
    """Open a manifest, check it, and check its dataset.

    `data` is where the dataset is now, or the dataset in memory. With `verify=False` the dataset is not checked;
    the manifest always is. `root` is where the files that a table names are now.
    """

def show(
    manifest: ManifestOrPath,
    data: Any=None,
    *,
    no_data: bool=False,
) -> Summary:
    """Return a manifest's recipe, sizes and a diagram of its splits, to print.

    It needs no data. Where the data is at hand, it also names the groups that each leave-out fold holds.
    """

def update(
    path: ManifestOrPath,
    data: Any=None,
    *,
    old: Any=None,
    executor: Any=None,
    changed: Several | None=None,
    new_to: Text | None=None,
    key: Text | None=None,
    track_rows: bool | None=None,
    forget_removed: bool | None=None,
    parent: ManifestOrPath | None=None,
    in_place: bool | None=None,
    no_edits: bool | None=None,
    trust_key: bool | None=None,
    dry_run: bool | None=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> Report | Any:
    """Follow changed data, so that each row, its copies and its group keep their sides.

    Keywords mirror the options of `splitlock update`. A refusal is a report that is not `ok`, and writes nothing.
    A `Manifest` is changed in place, and so is its file if it has one. For a folder it updates each manifest, parents
    first, and returns their reports.
    """

def verify(
    path: ManifestOrPath,
    data: Any=None,
    *,
    no_data: bool=False,
    strict: bool=False,
    replay: bool=False,
    old: Any=None,
    executor: Any=None,
    format: Text | None=None,
    sep: Text | None=None,
    encoding: Text | None=None,
    skip_rows: Whole | None=None,
    header: bool | None=None,
    quote: Text | None=None,
    decimal: Literal['.', ','] | None=None,
    missing: Several | None=None,
    time_format: Text | None=None,
    sheet: Text | None=None,
    records: Text | None=None,
    glob: Several | None=None,
    pattern: Text | None=None,
    files: Several | None=None,
    root: StrPath | None=None,
    images: bool | None=None,
) -> Report | Any:
    """Check a manifest and its dataset, and return a report. For a folder of manifests, return their reports.

    A failed check is in the report. A manifest or dataset that is absent or unreadable raises.
    """
