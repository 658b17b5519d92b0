"""The columns that are added to what a reader gives: the hashes of named files, and the groups of --pattern."""

import re
from collections.abc import Collection, Sequence

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.canonical.values import ITEM_SEPARATOR, label_sets
from splitlock.dataset.fields import values_in
from splitlock.dataset.formats import FileColumn
from splitlock.dataset.sources.named_files import NamedFiles, content_of_several, unreadable
from splitlock.errors import DataError, OptionError
from splitlock.phrases import counted, flag, names, quoted

Unreadable = dict[tuple[int, str], tuple[str, DataError]]
"""For a row and a column: the name of a file that cannot be read, and the error that says so."""


def texts_in(table: Table, column: str) -> list[str]:
    """Each cell as text. The items of a list have `ITEM_SEPARATOR` between them."""
    return list(label_sets(values_in(table, column)).byte_array(text=True).to_pylist())


def file_names_in(table: Table, column: str, missing: Collection[str]) -> list[str]:
    """Like `texts_in`. A name of blanks is none, since it would stand for the whole folder."""

    def named(name: str) -> str:
        return name if name.strip() and name.strip() not in missing else ""

    return [
        ITEM_SEPARATOR.join(map(named, cell.split(ITEM_SEPARATOR))) if ITEM_SEPARATOR in cell else named(cell)
        for cell in texts_in(table, column)
    ]


def _with(table: Table, name: str, values: Arrow) -> Table:
    # A table that was read through a manifest and saved again has the hashes already.
    return (table.drop_columns([name]) if name in table.column_names else table).append_column(name, values)


def with_contents(
    table: Table, column: FileColumn, cells: list[str], folder: str, files: NamedFiles, start: int, failed: Unreadable
) -> Table:
    """The hash is missing where the cell is, and where the file cannot be read. `failed` gains the latter rows."""
    has_lists = ITEM_SEPARATOR in "".join(cells)
    contents, problems = files.contents(folder, ITEM_SEPARATOR.join(cells).split(ITEM_SEPARATOR))
    hashes = [contents.get(cell, "") for cell in cells]
    for row, cell in enumerate(cells if has_lists or problems else ()):
        items = list(filter(None, cell.split(ITEM_SEPARATOR)))
        if items and ITEM_SEPARATOR in cell:
            hashes[row] = content_of_several([contents.get(item, "") for item in items])
        for item in [item for item in items if item in problems][:1]:
            failed[start + row, column.path] = item, unreadable(item, column.path, start + row, problems[item])
    return _with(table, column.content, buffers.strings(hashes))


def with_groups(table: Table, cells: Sequence[str], pattern: str, exempt: Collection[str], are_files: bool) -> Table:
    """`cells` holds the text to search for each row. Those in `exempt` need not match."""
    regex = re.compile(pattern)
    matches = [regex.search(cell) for cell in cells]
    if strays := [cell for cell, match in zip(cells, matches, strict=True) if not match and cell not in exempt]:
        raise DataError(
            f"{flag('pattern', pattern)} does not match {counted(len(strays), 'file' if are_files else 'row')}: "
            f"{names(strays)}. Widen the pattern"
            + (f", or select the files with {flag('glob')}." if are_files else ".")
        )
    for name in regex.groupindex:
        if name in table.column_names:
            raise OptionError(
                f"The data has a column {quoted(name)} already. Give that group of {flag('pattern')} another name."
            )
        table = table.append_column(name, buffers.strings([(match and match[name]) or "" for match in matches]))
    return table
