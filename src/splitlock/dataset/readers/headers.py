"""The top of a table: the separator is sniffed; a title or a missing header is an error, never a guess."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from splitlock.dataset.canonical.cells import NA_SPELLINGS
from splitlock.dataset.canonical.instants import ISO
from splitlock.dataset.canonical.numbers import NUMBER_PATTERN
from splitlock.dataset.formats import READERS
from splitlock.dataset.options import ReadOptions
from splitlock.errors import DataError
from splitlock.phrases import counted, flag, quoted

SAMPLE_ROWS = 50

_VALUE = re.compile(rf"{NUMBER_PATTERN}|[+-]?[0-9]+(?:[,./:-][0-9]+)*|{ISO}")


def sniff_separator(sample: bytes, quote: str | None, extension: str) -> str:
    if quote:
        mark = re.escape(quote.encode())
        sample = re.sub(rb"(?<![^,;|\t\r\n ])%b(?:[^%b]++|%b%b)*+%b" % ((mark,) * 5), b"q", sample)
    lines = [line for line in sample.splitlines()[: 2 * SAMPLE_ROWS] if line.strip()]
    scores = {}
    for sep in "\t;,|":
        counts = [line.count(sep.encode()) for line in lines] or [0]
        usual, times = Counter(counts).most_common(1)[0]
        if counts[0] or usual:
            # Where several fit, commas and pipes are the ones that also turn up inside cells.
            fits = bool(usual) and counts[0] == usual
            scores[sep] = (fits, bool(usual) and times / len(counts), sep == "\t", sep == ";", usual)
    if not scores:
        return "\t" if extension == ".tsv" else ","
    sep = max(scores, key=scores.__getitem__)
    is_spaced = all(re.search(re.escape(sep.encode()) + rb"[^ ]", line) is None for line in lines[:5])
    return sep + " " if is_spaced and f"{sep} ".encode() in lines[0] else sep


def _are_mostly_values(cells: Sequence[str]) -> bool:
    return 2 * sum(_VALUE.fullmatch(cell) is not None for cell in cells) > len(cells)


def used_width(row: Sequence[str]) -> int:
    """The number of cells without the empty ones at the end."""
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def _check_second_row(rows: Sequence[Sequence[str]], lines: Sequence[int], where: str) -> None:
    """A title can have as many cells as the header. The header then stands above numbers, in place of one."""
    second, body = rows[1], [row for row in rows[2:] if len(row) == len(rows[1])]
    is_names = all(
        cell[:1].isalpha() and cell not in (*below, *NA_SPELLINGS) and not _VALUE.fullmatch(cell)
        for cell, below in zip(second, zip(*body, strict=True), strict=False)
    )
    is_numeric = (all(map(_VALUE.fullmatch, below)) for below in zip(*body, strict=True))
    if len(body) > 2 and len(second) > 1 and is_names and any(is_numeric):
        raise DataError(
            f"Line {lines[1]} of {where} has only names, above numbers. If it is the header, pass "
            f"{flag('skip_rows', lines[1] - 1)}. If line {lines[0]} is, pass {flag('header', True)}."
        )


def check_title(rows: Sequence[Sequence[str]], lines: Sequence[int], where: str, options: ReadOptions) -> None:
    """Refuse a first row that is too short or too empty to be the header."""
    if options.skip_rows is not None or options.header is not None or len(rows) < 2:
        return
    usual = Counter(map(len, rows[1:])).most_common(1)[0][0]
    full = max(used_width(row) for row in rows if len(row) == usual)
    # Unnamed columns at the start are a saved index.
    named = "".join("x" if cell else " " for cell in rows[0][:full]).ljust(full)
    if len(rows[0]) == usual:
        if named.strip() and " " not in named.lstrip():
            _check_second_row(rows, lines, where)
            return
    elif len(rows[0]) > usual or (len(rows[0]) > 1 and len(rows) == 2):
        return
    fullest = max(sum(map(bool, row)) for row in rows if len(row) == usual)
    header = next(
        (place for place, row in enumerate(rows) if place and len(row) == usual and sum(map(bool, row)) == fullest), 1
    )
    raise DataError(
        f"Line {lines[0]} of {where} names {counted(sum(map(bool, rows[0])), 'column')}, and the rows below have "
        f"{max(usual, full)}. If it is a title, pass {flag('skip_rows', lines[header] - 1)}. If it is a row of data, "
        f"pass {flag('header', False)}; if it is the header, pass {flag('header', True)}, or the right {flag('sep')}."
    )


def _is_prose(row: Sequence[str]) -> bool:
    return all(" " in cell for cell in row[:2]) or (row[-1].endswith((".", "!", "?")) and " " in row[-1])


def _is_name_above(name: str, below: Sequence[str], is_declared: bool) -> bool:
    """Whether the first line of a single column can be told from the lines below it.

    A word above words is a name only where the extension promises a table, since it may as well be the first word.
    """
    if not re.fullmatch(r"[^\W\d][\w ()#%/-]*", name) or len(name.split()) > 3:
        return False
    pattern = re.sub(r"\d+", r"\\d+", re.escape(name))
    if re.search(r"\d", name) and any(re.fullmatch(pattern, cell) for cell in below):
        return False
    return (is_declared and " " not in name) or _are_mostly_values(below)


def check_is_table(rows: Sequence[Sequence[str]], where: str, options: ReadOptions, extension: str) -> None:
    """Refuse plain lines, whose first would be lost as the name of a column."""
    if options.header is not None or len(rows) < 2:
        return
    is_declared = extension in READERS["csv"].extensions or options.format == "csv"
    if max(map(len, rows[:2])) == 1 and 2 * sum(len(row) == 1 for row in rows) > len(rows):
        first, below = rows[0][0], [row[0] for row in rows[1:]]
        is_table = _is_name_above(first, below, is_declared)
        widths = {len(cell.split()) for cell in below}
        is_spaced = widths == {len(first.split())} != {1} and any(map(_VALUE.fullmatch, below[0].split()))
        if is_spaced and not any(":" in cell for cell in below):
            header = f" {flag('header', False)}" if any(map(_VALUE.fullmatch, first.split())) else ""
            raise DataError(
                f"{where} seems to have cells between blanks. Pass {flag('sep', 'whitespace')}{header} to read them, "
                f"or {flag('format', 'lines')} to take each line as one example."
            )
        if not is_table and _VALUE.fullmatch(first):
            return  # `check_header` has the better message.
    else:
        is_even = len(set(map(len, rows))) == 1
        is_sentence = rows[0][-1].endswith((".", "!")) and _is_prose(rows[0]) and all(map(_is_prose, rows[1:3]))
        is_wordy = 2 * sum(map(_is_prose, rows)) > len(rows) and (_is_prose(rows[0]) or not is_even)
        is_table = not (is_sentence or (is_wordy and not is_declared and options.sep is None))
    if not is_table:
        raise DataError(
            f"The first line of {where} could be an example, and would be lost as a column name: it starts with "
            f"{quoted(rows[0][0][:40])}. Pass {flag('format', 'lines')} if each line is one example, "
            f"{flag('header', False)} for a table without names, or {flag('header', True)} if it is the header."
        )


def _are_numbered_names(names: Sequence[str], below: Sequence[str]) -> bool:
    """pandas' 0, 1, 2 or a run of years, above values that they cannot be taken for."""
    if not all(name.isascii() and name.isdigit() and len(name) < 7 for name in names):
        return False
    first = int(names[0])
    if list(map(int, names)) != list(range(first, first + len(names))):
        return False
    if first == 0:
        return len(names) > 3 or not all(map(str.isdigit, below))
    return 1900 <= first < 2100 and len(names) > 1 and not any(re.fullmatch("(19|20)..", cell) for cell in below)


def check_header(rows: Sequence[Sequence[str]], where: str, options: ReadOptions) -> None:
    """Refuse a first row that looks like the rows below it."""
    header, body, absent = rows[0], rows[1:], ("", *NA_SPELLINGS, *options.missing)
    if options.header is not None:
        return

    def above_values(are_values: bool) -> Iterator[tuple[str, list[str]]]:
        """The names that look like values, or else the others, each with the values below it."""
        for place, name in enumerate(header):
            if name and are_values == bool(_VALUE.fullmatch(name) or name in (*absent, "?")):
                below = [row[place] for row in body if place < len(row) and row[place] not in absent]
                if _are_mostly_values(below):
                    yield name, below

    found = list(above_values(True))
    alike, values_below = [name for name, _ in found], [cell for _, below in found for cell in below]
    words = len(list(islice(above_values(False), len(alike) + 1)))
    if alike and _are_numbered_names(alike, values_below):
        return
    if not alike and not words:
        alike = [
            name
            for place, name in enumerate(header)
            if name and sum(row[place : place + 1] == [name] for row in body) > 1
        ]
    if len(alike) > words:
        raise DataError(
            f"The first row of {where} looks like data, not like column names: it has {quoted(alike[0])}. Pass "
            f"{flag('header', False)} to read it as a row, or {flag('header', True)} if these are the names."
        )
