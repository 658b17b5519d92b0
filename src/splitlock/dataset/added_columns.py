"""The columns that are added to what a reader gives: the hashes of named files, and the groups of --pattern."""

import re
from collections.abc import Sequence

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.canonical.values import ITEM_SEPARATOR, label_sets
from splitlock.dataset.fields import values_in
from splitlock.dataset.formats import FileColumn
from splitlock.dataset.sources.named_files import NamedFiles, content_of_several, unreadable
from splitlock.errors import DataError, OptionError
from splitlock.phrases import counted, names, quoted

Unreadable = dict[tuple[int, str], tuple[str, DataError]]
"""For a row and a column: the name of a file that cannot be read, and the error that says so."""


def texts_in(table: Table, column: str) -> list[str]:
    """Each cell as text. The items of a list have `ITEM_SEPARATOR` between them."""
    return list(label_sets(values_in(table, column)).byte_array(text=True).to_pylist())


def _with(table: Table, name: str, values: Arrow) -> Table:
    # A table that was read through a manifest and saved again has the hashes already.
    return (table.drop_columns([name]) if name in table.column_names else table).append_column(name, values)


def with_contents(
    table: Table, column: FileColumn, folder: str, files: NamedFiles, start: int, failed: Unreadable
) -> Table:
    """The hash is missing where the cell is, and where the file cannot be read. `failed` gains the latter rows."""
    cells = texts_in(table, column.path)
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


def with_groups(table: Table, column: str, pattern: str, may_miss: bool) -> Table:
    """With `may_miss`, a row whose cell is empty need not match."""
    regex, cells = re.compile(pattern), texts_in(table, column)
    matches = [regex.search(cell) for cell in cells]
    strays: Sequence[str] = [
        cell for cell, match in zip(cells, matches, strict=True) if not match and (cell or not may_miss)
    ]
    if strays:
        raise DataError(
            f"--pattern {quoted(pattern)} does not match {counted(len(strays), 'row' if may_miss else 'file')}: "
            f"{names(strays)}. Widen the pattern{'' if may_miss else ', or select the files with --glob'}."
        )
    for name in regex.groupindex:
        if name in table.column_names:
            raise OptionError(
                f"The data has a column {quoted(name)} already. Give that group of --pattern another name."
            )
        table = table.append_column(name, buffers.strings([(match and match[name]) or "" for match in matches]))
    return table
