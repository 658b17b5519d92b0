"""What a caller asks of the selection of rows."""

from typing import NamedTuple

from splitlock.rows import Indices


class Request(NamedTuple):
    by: str | None = None
    check_order: bool = True
    wanted: Indices | None = None
    """The locked rows that the data should be, if not all."""
    remedy: str = "Take the part first and change it afterwards, or keep the key with the rows."
    vouching: str = "pass check_order=False"
    """How this caller's user can vouch for the order, as messages put it."""
