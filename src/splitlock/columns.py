"""Matching the column names that users type to those of the data."""

import re
import unicodedata
from collections.abc import Collection, Container

from splitlock.errors import OptionError
from splitlock.phrases import flag, names, quoted


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ").split())


def find_column(wanted: str, columns: Collection[str]) -> str | None:
    """The column that a user means. Letter case, spaces, hyphens and underscores do not count."""
    if wanted in columns:
        return wanted
    alike = [name for name in columns if _folded(name) == _folded(wanted)]
    if len(alike) > 1:
        raise OptionError(f"{quoted(wanted)} could be any of the columns {names(alike)}. Spell it exactly.")
    return alike[0] if alike else None


def require_column(wanted: str, columns: Collection[str], option: str, owner: str, hint: str = "") -> str:
    """Like `find_column`, but an unknown name is an error that offers the nearest ones that `owner` has."""
    if (name := find_column(wanted, columns)) is not None:
        return name
    from difflib import get_close_matches

    nearest = get_close_matches(wanted, columns, 3, 0.5)
    offer = f"Did you mean {names(nearest)}?" if nearest else f"It has {names(list(columns), 12)}."
    raise OptionError(f"{flag(option)}: {owner} has no column {quoted(wanted)}. {offer}{hint}")


def id_columns(name: str, columns: Collection[str]) -> tuple[str, ...]:
    """The columns of an id, which may be several, as in A+B. A real column of that name wins."""
    return (name,) if name in columns else tuple(name.split("+"))


def split_field(name: str, columns: Container[str]) -> tuple[str, str] | None:
    """The column and the way into it that a nested field stands for, such as `meta` and `.source`.

    None for a real column, which wins, and for a name that starts with no column.
    """
    if name in columns:
        return None
    cuts = [match.start() for match in re.finditer(r"[.\[]", name)]
    return next(((name[:cut], name[cut:]) for cut in reversed(cuts) if name[:cut] in columns), None)


def column_holding(name: str, columns: Collection[str]) -> str:
    """The column that holds a nested field. Any other name is returned as it is."""
    field = split_field(name, columns)
    return field[0] if field else name


def is_locked(name: str, columns: Collection[str]) -> bool:
    """Whether a manifest with these columns locks all that an option's column name stands for."""
    return all(column_holding(column, columns) in columns for column in id_columns(name, columns))


def array_name(option: str, number: int) -> str:
    """What a recipe records for an array that stands in for a column."""
    return f"<{option} array {number}>"


def is_array_name(name: str, columns: Collection[str]) -> bool:
    return name not in columns and re.fullmatch(r"<\w+ array [0-9]+>", name) is not None
