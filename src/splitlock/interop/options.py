"""The options of import and export. They stand apart so that the CLI starts without a table engine."""

from typing import Annotated, Literal

from splitlock.options import Options, Plain, Role, option

ExportFormat = Literal["table", "json", "nnunet", "openml", "files", "sql"]
ROW_COLUMNS = ("row", "row_from_1")
"""The name of an exported table's row numbers for each base, so that the file itself says which it has."""


class ImportOptions(Options):
    base: Annotated[int | None, option("N", "The lists are row numbers from this: 0, or 1 for R.", ge=0, le=1)] = None
    group: Annotated[
        str | None,
        Role.VALUES,
        option(
            "COL",
            "The lists are values of this column, such as patient ids. "
            "With --base, the groups that the rows keep together.",
        ),
    ] = None
    rest: Annotated[
        str | None, option("PART", "The part of the rows that no list names, or that have the fold -1.")
    ] = None
    resampled: Annotated[bool, option("", "Let train hold a row more than once, as a bootstrap does.")] = False
    plain: Plain = False


class ExportOptions(Options):
    to: Annotated[
        ExportFormat,
        option("FORMAT", "table, json, nnunet, openml, files or sql."),
    ]
    key: Annotated[
        str | None, option("COL", "List this column's ids. Default for table and nnunet: the manifest's key.")
    ] = None
    wide: Annotated[bool, option("", "For table: one line for each row of the data, in its order.")] = False
    base: Annotated[
        int | None, option("N", "For table: count rows and folds from this. Default: 0. R counts from 1.", ge=0, le=1)
    ] = None
    dialect: Annotated[str | None, option("NAME", "For sql: duckdb, spark or postgres.")] = None
    force: Annotated[bool, option("", "Replace what is already there.")] = False
