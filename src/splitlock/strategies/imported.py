"""Splits that were made elsewhere. They cannot be drawn, but they are audited and updated like any others."""

from typing import Annotated

from pydantic import Field

from splitlock.options import Role, Texts
from splitlock.strategies.declaration import NewRows, Strategy
from splitlock.strategies.params import Params


class Imported(Params):
    source: str = ""
    group: Annotated[Texts, Role.GROUP] = ()


class FromSplitter(Params):
    class_: Annotated[str, Field(alias="class")] = ""
    arguments: Texts = ()
    stratify: Annotated[Texts, Role.STRATA] = ()
    group: Annotated[Texts, Role.GROUP] = ()
    unnamed_groups: bool = False
    """Whether the groups were an array. New rows cannot follow those."""


IMPORTED = Strategy("import", 1, Imported, new_rows=lambda _: NewRows.BALANCED)
FROM_SPLITTER = Strategy(
    "splitter",
    1,
    FromSplitter,
    new_rows=lambda params: NewRows.WHERE_TOLD if params.unnamed_groups else NewRows.BALANCED,
)
