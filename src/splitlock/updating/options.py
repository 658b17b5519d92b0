"""The options of update. They stand apart so that the CLI starts without a table engine."""

from typing import Annotated

from splitlock.options import Options, Texts, option


class UpdateOptions(Options):
    changed: Annotated[
        Texts, option("COL", "A column that was edited, renamed or removed on purpose. Repeatable.")
    ] = ()
    new_to: Annotated[str | None, option("PART", "Where new rows go, unless their group already has a side.")] = None
    in_place: Annotated[bool, option("", "The columns named by --changed were edited, and no row moved.")] = False
    no_edits: Annotated[bool, option("", "Rows that vanished and rows that appeared are not the same rows.")] = False
    dry_run: Annotated[bool, option("", "Say what would change, and write nothing.")] = False
