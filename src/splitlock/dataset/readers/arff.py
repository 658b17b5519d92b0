"""Weka's and OpenML's ARFF, dense or sparse. liac-arff parses it."""

import re
from collections.abc import Iterator
from itertools import islice

from splitlock.dataset.canonical import buffers
from splitlock.dataset.readers.objects import table_of
from splitlock.dataset.readers.pieces import Piece, Reading, batch_rows, column_names, numbered_lines
from splitlock.errors import DataError, OptionError, import_extra
from splitlock.phrases import flag, printable

# The library would cut the fraction off an integer and round a long one, and it knows no dates.
_TYPED = re.compile(
    r"""(@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)(?:numeric|real|integer|date\b.*)\s*(?:%.*)?$""", re.IGNORECASE
)

Lines = list[tuple[int, str]]


def header_and_rows(reading: Reading) -> tuple[Lines, Lines]:
    """The lines up to @data, and those that are rows."""
    lines = [line for batch in numbered_lines(reading) for line in batch]
    start = next((place + 1 for place, (_, line) in enumerate(lines) if line.lstrip().lower().startswith("@data")), 0)
    if not start:
        raise DataError(f"{reading.file.shown} has no @data line, so it is not ARFF. Pass its own {flag('format')}.")
    return lines[:start], [(number, line) for number, line in lines[start:] if not line.lstrip().startswith("%")]


def _declared_as_text(line: str) -> str:
    return re.sub(r"^(@\w+)\s+", r"\1 ", _TYPED.sub(r"\1string", line.strip()))


def read_arff(reading: Reading) -> Iterator[Piece]:
    try:
        arff = import_extra("arff", "arff", "Reading ARFF")
    except OptionError as error:
        raise DataError(str(error)) from None
    header, rows = header_and_rows(reading)
    at = 0

    def text() -> Iterator[str]:
        nonlocal at
        for place, (at, line) in enumerate([*header, *rows]):  # noqa: B007
            yield _declared_as_text(line) if place < len(header) else line.strip()

    try:
        parsed = arff.ArffDecoder().decode(text(), return_type=arff.DENSE_GEN)
        names = column_names([name for name, _ in parsed["attributes"]])
        while batch := list(islice(parsed["data"], batch_rows(1, 64 * len(names)))):
            # Cells stay text, as in a CSV file. The library gives a sparse row's unlisted cells as the number 0.
            columns = (["" if cell is None else str(cell) for cell in cells] for cells in zip(*batch, strict=True))
            table = table_of(dict(zip(names, map(buffers.strings, columns), strict=True)))
            yield Piece.of_table(table, table.nbytes, typed=False)
    except (arff.ArffException, ValueError, IndexError) as error:
        kind = re.sub(r"(?<!^)(?=[A-Z])", " ", type(error).__name__).lower()
        problem = kind if isinstance(error, arff.ArffException) else printable(str(error)[:100])
        raise DataError(f"Line {at:,} of {reading.file.shown} is not valid ARFF: {problem}. Mend that line.") from None
