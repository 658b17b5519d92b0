"""Finding the column or nested field that an option names, in a dataset's rows."""

import re
from collections.abc import Callable, Collection, Iterable

from splitlock.columns import find_column
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.fields import ITEM, ways_into


def _spelled(wanted: str, names: Collection[str]) -> str | None:
    """`wanted` as the data spells it, with its own positions in lists."""
    if (name := find_column(wanted, names)) is not None:
        return name
    positions = iter(match[0] for match in ITEM.finditer(wanted))
    name = find_column(ITEM.sub("[]", wanted), names)
    return name and re.sub(r"\[\]", lambda _: next(positions, "[]"), name)


def search(
    wanted: str, first: Iterable[Table], every: Callable[[], Iterable[Table]], has_late_columns: bool
) -> tuple[str | None, list[str], list[str]]:
    """The exact name or None, the columns that were seen, and those with their nested fields.

    The first rows mostly settle it. A key of a JSON record may first turn up on the last line.
    """
    columns: dict[str, None] = {}
    fields: dict[str, None] = {}
    is_field = re.search(r"[.\[]", wanted) is not None
    for tables in (first, every() if has_late_columns or is_field else ()):
        for table in tables:
            columns |= dict.fromkeys(table.column_names)
            for column in table.column_names if is_field else ():
                fields |= dict.fromkeys(column + way for way in ways_into(buffers.whole(table.column(column))))
        if (name := find_column(wanted, columns) or _spelled(wanted, fields)) is not None:
            break
    return name, list(columns), [*columns, *fields]
