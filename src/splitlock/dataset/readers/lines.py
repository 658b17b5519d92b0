"""Text with one example a line, such as sentences or libsvm data."""

from collections.abc import Iterator

from splitlock.dataset.canonical import buffers
from splitlock.dataset.readers.objects import table_of
from splitlock.dataset.readers.pieces import Piece, Reading, numbered_lines


def example_lines(reading: Reading) -> Iterator[list[str]]:
    """Batches of the lines that are rows, with their line ends."""
    for lines in numbered_lines(reading):
        yield [line for number, line in lines if number > (reading.options.skip_rows or 0)]


def read_lines(reading: Reading) -> Iterator[Piece]:
    for lines in filter(None, example_lines(reading)):
        table = table_of({"text": buffers.strings([line.rstrip("\r\n") for line in lines])})
        yield Piece.of_table(table, table.nbytes)
