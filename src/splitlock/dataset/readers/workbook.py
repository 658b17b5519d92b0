"""Spreadsheets."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from splitlock.dataset.readers import headers
from splitlock.dataset.readers.objects import from_objects, table_of
from splitlock.dataset.readers.pieces import Piece, Reading, column_names, in_memory
from splitlock.errors import DataError, import_extra
from splitlock.phrases import flag, names, quoted


def _shown(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _sheet(reading: Reading) -> list[list[Any]]:
    calamine = import_extra("python_calamine", "excel", "Reading a spreadsheet")
    where, wanted = reading.file.shown, reading.options.sheet
    with reading.file.open() as stream:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        sheet = partial(book.get_sheet_by_name, load_merged_cells=False)
        if wanted is None:
            found = [name for name in book.sheet_names if sheet(name).height]
            if len(found) > 1:
                raise DataError(f"{where} has several sheets: {names(found, 10)}. Choose one with {flag('sheet')}.")
        else:
            found = [name for name in book.sheet_names if name.strip().casefold() == wanted.strip().casefold()]
            if not found:
                raise DataError(
                    f"{where} has no sheet {quoted(wanted)}. Pass {flag('sheet')} with one of "
                    f"{names(book.sheet_names, 10)}."
                )
        return list(sheet(found[0]).to_python(skip_empty_area=False)) if found else []


def read_workbook(reading: Reading) -> Iterator[Piece]:
    options, where = reading.options, reading.file.shown
    rows = _sheet(reading)
    used = [place for place, row in enumerate(rows) if place >= (options.skip_rows or 0) and any(map(_shown, row))]
    if not used:
        raise DataError(f"{where} is empty. Give a sheet with rows.")
    rows = rows[used[0] :]
    top = [list(map(_shown, row)) for row in rows[: headers.SAMPLE_ROWS]]
    if options.header is False:
        header = list(map(str, range(len(rows[0]))))
    else:
        if not reading.allow_ambiguous:
            headers.check_title(top, range(used[0] + 1, used[0] + 1 + len(top)), where, options)
            headers.check_header(top, where, options)
        header, rows = top[0], rows[1:]
    columns = {}
    for place, name in enumerate(column_names(header)):
        values = [None if row[place] == "" else row[place] for row in rows]
        if header[place] or any(value is not None for value in values):
            columns[name] = from_objects(values)
    yield from in_memory(table_of(columns), reading.file.size)
