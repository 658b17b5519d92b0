"""The account of what changed in a dataset, from the manifest alone."""

import numpy as np

from splitlock.dataset.fingerprint import row_hashing
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.locking.rereading import unchanged_columns
from splitlock.manifest.integrity import RESTORE
from splitlock.manifest.models import DatasetRecord
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import command, counted, flag, listed, names, quoted
from splitlock.report import Check, failed, passed

_RESTORE = "Restore the data, or"


def _changed_ranges(record: DatasetRecord, found: Scan) -> list[tuple[int, int]]:
    """The first and last row of each run of ranges that differ."""
    size = row_hashing.range_size(record.rows)
    today = row_hashing.range_digests(found.row_hashes[: record.rows], size)
    runs: list[tuple[int, int]] = []
    for place, start in enumerate(range(0, record.rows, size)):
        if place >= len(today) or today[place] != record.content.ranges[8 * place : 8 * place + 8]:
            first = runs.pop()[0] if runs and runs[-1][1] == start - 1 else start
            runs.append((first, min(start + size, record.rows) - 1))
    return runs


def _in_rows(ranges: list[tuple[int, int]]) -> str:
    return ", in rows " + listed((f"{first}-{last}" for first, last in ranges), len(ranges)) if ranges else ""


def _columns(which: list[str]) -> str:
    return f"{'column' if len(which) == 1 else 'columns'} {names(which, 8)}"


def _update_command(changed: list[str]) -> str:
    return command("update", "MANIFEST", flag("changed", changed[:5] + ["..."] * (len(changed) > 5)))


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:] + "."


def _of_columns(record: DatasetRecord, found: Scan, removed: list[str], added: list[str], edited: list[str]) -> Check:
    digests = {column.name: column.digest for column in record.content.columns}
    spare = {found.columns[name].digest: name for name in reversed(added)}
    renamed = {name: spare.pop(digests[name]) for name in removed if digests[name] in spare}
    removed = [name for name in removed if name not in renamed]
    pairs = (f"{quoted(old)} to {quoted(new)}" for old, new in renamed.items())
    said = [f"{counted(len(renamed), 'column')} renamed: {listed(pairs, len(renamed))}"] if renamed else []
    said += [f"{_columns(removed)} removed"] if removed else []
    said += [f"{_columns(edited)} changed"] if edited and found.rows == record.rows else []
    said += [f"{found.rows:,} rows, not {record.rows:,}"] if found.rows != record.rows else []
    step = f"{_RESTORE} accept this with {_update_command([*renamed, *removed, *edited])}."
    code = "columns_removed" if removed else "columns_renamed"
    return failed("data", code, _sentence("; ".join(said)), step, removed=removed, renamed=renamed, edited=edited)


def _of_edits(record: DatasetRecord, found: Scan, edited: list[str], ranges: list[tuple[int, int]]) -> Check:
    message = _sentence(f"{_columns(edited)} changed{_in_rows(ranges)}")
    emptied = [
        column.name
        for column in record.content.columns
        if column.name in edited
        and column.kind in ("text", "empty")
        and found.columns[column.name].missing > column.missing
    ]
    if emptied:
        message += (
            f" There are more empty cells in {names(emptied)}. A likely cause: pandas reads text such as NA or "
            "None as missing, and saves it as empty, unless given keep_default_na=False."
        )
    if len(str(record.read.get("sep", ""))) == 2 and len(found.dataset.sep or "") != 2:
        message += (
            " A likely cause: the locked file has a space after each separator, which is not part of the cell. "
            "pandas keeps it unless given skipinitialspace=True."
        )
    step = f"{_RESTORE} accept the edit with {_update_command(edited)}."
    return failed("data", "columns_edited", message, step, edited=edited, ranges=ranges)


def _of_unreadable_files(found: Scan) -> Check:
    first_rows: dict[str, int] = {}
    for (row, _), (name, _) in sorted(found.dataset.unreadable.items()):
        first_rows.setdefault(name, row)
    which = listed((f"{quoted(name)} (row {row:,})" for name, row in first_rows.items()), len(first_rows))
    message = f"{counted(len(first_rows), 'file')} missing or unreadable: {which}."
    step = str(found.dataset.unreadable[min(found.dataset.unreadable)][1])
    return failed("data", "files_missing", message, step, missing_files=list(first_rows)[:1000])


def diagnose(stored: StoredManifest, found: Scan) -> Check:
    record = stored.document.dataset
    locked = list(record.content.kinds)
    unchanged = set(unchanged_columns(record, found))
    removed = [name for name in locked if name not in found.columns]
    added = sorted(found.columns.keys() - set(locked))
    edited = [name for name in locked if name in found.columns and name not in unchanged]
    follow = f"{_RESTORE} follow it with {command('update', *([] if record.tracked else [flag('old', 'OLD_DATA')]))}."
    more = found.rows - record.rows
    if removed:
        return _of_columns(record, found, removed, added, edited)
    if found.dataset.unreadable:
        return _of_unreadable_files(found)
    if not edited and more > 0:
        step = f"{_RESTORE} place the new rows with {command('update')}."
        return failed(
            "data",
            "rows_appended",
            f"{counted(more, 'row')} appended; the first {record.rows:,} are unchanged.",
            step,
            rows=more,
        )
    if edited or more:
        ranges = _changed_ranges(record, found)
        if more:
            code, verb = ("rows_removed", "removed") if more < 0 else ("rows_inserted", "added among the others")
            message = f"{counted(abs(more), 'row')} {verb} ({found.rows:,}, not {record.rows:,})."
            if ranges and ranges[0][0]:
                message += f" The first {ranges[0][0]:,} are unchanged."
            return failed("data", code, message, follow, rows=abs(more), ranges=ranges)
        if ranges and row_hashing.unordered_digest(found.row_hashes) == record.content.unordered:
            return failed("data", "reordered", f"The same rows, reordered{_in_rows(ranges)}.", follow, ranges=ranges)
        return _of_edits(record, found, edited, ranges)

    sizes = [source.rows for source in record.sources]
    if len(sizes) == len(found.rows_by_location) and sizes != found.rows_by_location:
        return failed("data", "rows_moved", "Rows moved from one part's file to another's.", "Restore the files.")
    if not np.array_equal(found.dropped, stored.splits.excluded):
        return failed("data", "dropped_differ", "The manifest drops other rows than its recipe does.", RESTORE)
    source = found.dataset.source
    message = (
        f"Same content{', different bytes' if source.files and record.bytes else ''}: "
        f"{source.named}, {counted(record.rows, 'row')}."
    )
    if added:
        return passed("data", "columns_added", f"{message} Not locked: the new {_columns(added)}.", added=added)
    return passed("data", "same_content", message)
