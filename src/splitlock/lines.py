"""Results as lines of text. The terminal, `print` and notebooks all show these lines."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from splitlock.phrases import printable

_COLOURS = {"passed": "#1a7f37", "failed": "#cf222e", "warning": "#9a6700", "not run": "#6e7781"}


class Line(NamedTuple):
    text: str = ""
    label: str = ""
    """What stands before the text, such as a status. It is ours, and may be coloured."""

    def __str__(self) -> str:
        return (self.label + printable(self.text)).rstrip()


def table_lines(rows: Sequence[Sequence[str]], left: int = 1) -> Iterator[Line]:
    """The first `left` columns are text, and the others numbers."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if place < left else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        yield Line("  " + "  ".join(cells))


class Printed:
    """A result that prints as the CLI prints it."""

    def lines(self) -> Iterable[Line]:
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n".join(map(str, self.lines()))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from html import escape

        def marked(line: Line) -> str:
            colour = _COLOURS.get(line.label.strip())
            label = f'<b style="color: {colour}">{line.label}</b>' if colour else line.label
            return label + escape(printable(line.text).rstrip())

        return '<pre style="white-space: pre-wrap">' + "\n".join(map(marked, self.lines())) + "</pre>"
