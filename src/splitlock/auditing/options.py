"""The options of audit. They stand apart so that the CLI starts without a table engine."""

from typing import Annotated

from pydantic import field_validator

from splitlock.options import Options, Role, Texts, option

MANIFEST_CHECKS = ("format", "digest", "invariants", "data", "replay")
SPLIT_CHECKS = ("duplicates", "similar", "entities", "groups", "time", "sizes", "balance", "distributions")


class AuditOptions(Options):
    on: Annotated[
        Texts, Role.VALUES, option("COL", "Compare rows on these columns together, or on one of vectors. Repeatable.")
    ] = ()
    key: Annotated[str | None, Role.KEY, option("COL", "A column of ids, in which copies may differ.")] = None
    ignore: Annotated[Texts, option("COL", "A column not to compare. Repeatable.")] = ()
    similar: Annotated[bool | None, option("", "Look for near-copies however large the data is, or not at all.")] = None
    threshold: Annotated[
        float | None, option("X", "How similar near-copies are. Default: 0.8, and 0.95 for vectors.", gt=0, le=1)
    ] = None
    embeddings: Annotated[
        Texts, option("FILE", "Compare the vectors of this .npy file, one for each row; or PART=FILE for each part.")
    ] = ()
    group: Annotated[Texts, Role.GROUP, option("COL", "Also check that these groups are whole. Repeatable.")] = ()
    time: Annotated[
        Texts, Role.TIME, option("COL", "Check that train is earlier, by this column; again for an hour.")
    ] = ()
    stratify: Annotated[Texts, Role.STRATA, option("COL", "Report the balance of this column. Repeatable.")] = ()
    multilabel: Annotated[str | None, option("SEP", "What stands between labels in that column.", min_length=1)] = None
    fail_on: Annotated[
        Texts, option("CHECK", "Fail if this check, such as similar, warns or cannot be run. Repeatable.")
    ] = ()

    @field_validator("fail_on")
    @classmethod
    def _checks(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        checks = tuple(name.strip() for listed in given for name in listed.split(","))
        if not set(checks) <= {*MANIFEST_CHECKS, *SPLIT_CHECKS}:
            raise ValueError(f"name a check, which is one of {', '.join((*SPLIT_CHECKS, *MANIFEST_CHECKS))}")
        return checks
