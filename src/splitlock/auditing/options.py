"""The options of audit. They stand apart so that the CLI starts without a table engine."""

from typing import Annotated, Literal

from splitlock.options import Options, Role, Texts, option


class AuditOptions(Options):
    on: Annotated[Texts, Role.VALUES, option("COL", "Look for duplicates on these columns together. Repeatable.")] = ()
    group: Annotated[Texts, Role.GROUP, option("COL", "Also check that these groups are whole. Repeatable.")] = ()
    time: Annotated[
        Texts, Role.TIME, option("COL", "Check that train is earlier, by this column; again for an hour.")
    ] = ()
    stratify: Annotated[Texts, Role.STRATA, option("COL", "Report the balance of this column. Repeatable.")] = ()
    multilabel: Annotated[str | None, option("SEP", "What stands between labels in that column.", min_length=1)] = None
    fail_on: Annotated[Literal["duplicates"] | None, option("WHAT", "duplicates: fail on them, not just warn.")] = None
