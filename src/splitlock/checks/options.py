"""The options of audit and update. They stand apart so that the CLI starts without a table engine."""

from typing import Annotated, Literal

from splitlock.options import Options, Texts, option


class AuditOptions(Options):
    on: Annotated[Texts, option("COL", "Look for duplicates on these columns together. Repeatable.")] = ()
    group: Annotated[Texts, option("COL", "Also check that these groups are whole. Repeatable.")] = ()
    time: Annotated[Texts, option("COL", "Check that train is earlier, by this column; again for an hour.")] = ()
    stratify: Annotated[Texts, option("COL", "Report the balance of this column. Repeatable.")] = ()
    multilabel: Annotated[str | None, option("SEP", "What stands between labels in that column.", min_length=1)] = None
    fail_on: Annotated[Literal["duplicates"] | None, option("WHAT", "duplicates: fail on them, not just warn.")] = None


class UpdateOptions(Options):
    changed: Annotated[
        Texts, option("COL", "A column that was edited, renamed or removed on purpose. Repeatable.")
    ] = ()
    new_to: Annotated[str | None, option("PART", "Where new rows go, unless their group already has a side.")] = None
    in_place: Annotated[bool, option("", "The columns named by --changed were edited, and no row moved.")] = False
    no_edits: Annotated[bool, option("", "Rows that vanished and rows that appeared are not the same rows.")] = False
    dry_run: Annotated[bool, option("", "Say what would change, and write nothing.")] = False
