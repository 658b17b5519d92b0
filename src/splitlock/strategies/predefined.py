"""Splits that the data already holds: a column of fold numbers or part names, or one file for each part."""

import re
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from splitlock.errors import OptionError
from splitlock.limits import MAX_PARTS
from splitlock.options import Role, option
from splitlock.phrases import counted, flag, names, quoted
from splitlock.rows import REST, Draw, Labelled, Labelling, Mask, Rows, is_part_name, label_type, part_name
from splitlock.strategies.declaration import NewRows, Strategy
from splitlock.strategies.params import Params, check_split_count
from splitlock.strategies.sample import Context, Sample


class Predefined(Params):
    example = "train=train.csv test=test.csv"

    column: Annotated[str | None, Role.PARTS, option("COL", "The column of fold numbers or of part names.")] = None
    rest: Annotated[
        Literal["train", "test"] | None,
        option("PART", "Where the rows of fold -1 go: train, or test to set them aside."),
    ] = None

    @property
    def takes_part_files(self) -> bool:
        return self.column is None

    @property
    def cover(self) -> str | None:
        return "val" if self.rest == "test" else None

    def recorded_as(self, version: int) -> dict[str, Any]:
        return {name: value for name, value in self.recorded().items() if version > 1 or name != "rest"}


def unsettled_fold(rows: int) -> OptionError:
    """Two tools give the fold -1 opposite meanings, and the wrong one would train on test rows."""
    return OptionError(
        f"{counted(rows, 'row')} of the fold -1 could be always train, as in PredefinedSplit, or set aside, as in "
        f"what fold_of returns. Pass {flag('rest', 'train')} or {flag('rest', 'test')}."
    )


def _check_settled(is_unfolded: Mask, context: Context, is_guarded: bool) -> None:
    """Version 1 trains on the fold -1. In an update that holds only if locked rows show that it was meant."""
    rows = int(np.count_nonzero(is_unfolded))
    if context.is_locked is not None and not (is_unfolded & context.is_locked).any():
        raise OptionError(f"{unsettled_fold(rows)} That is an option of create, so lock the column anew.")
    if is_guarded:
        raise unsettled_fold(rows)


def draw_predefined(params: Predefined, sample: Sample, context: Context, *, is_guarded: bool = False) -> list[Draw]:
    if (named := sample.columns.get("column", sample.part_files)) is None:
        raise OptionError(f"predefined needs {flag('column')}, or one file for each part: train=a.csv test=b.csv.")
    codes, values = named.codes.values, list(named.names)
    where = f"Column {quoted(params.column)}" if params.column else "The data"
    if "" in values:
        raise OptionError(f"{where} is empty in some rows. Fill it in, or leave them out with {flag('drop_missing')}.")
    if params.rest and "-1" not in values:
        raise OptionError(f"{where} has no fold -1, so no row is left for {flag('rest', params.rest)}. Leave that out.")
    if all(re.fullmatch(r"-1|[0-9]{1,9}", value) for value in values):
        numbers = sorted({int(value) for value in values} - {-1})
        if not numbers or (len(numbers) == 1 and "-1" not in values):
            raise OptionError(f"{where} has the one value {quoted(values[0])}. It takes two to split.")
        check_split_count(len(numbers), where)
        places = {number: place for place, number in enumerate([*numbers, -1])}
        labels = Labelling(np.array([places[int(value)] for value in values], label_type(len(numbers)))[codes])
        if params.rest is None and len(numbers) > 1 and "-1" in values:
            _check_settled(labels.labels == len(numbers), context, is_guarded)
        if params.rest == "test" and len(numbers) == 1:
            raise OptionError(f"{where} has one fold beside -1, which leaves nothing to train on. Check the column.")
        context.has_departed = params.rest == "test"
        held, aside = ("val", {"test": Labelled(labels, len(numbers))}) if context.has_departed else ("test", {})
        return [
            Draw(f"fold-{number}", {"train": REST, held: Labelled(labels, fold), **aside}, fold=fold)
            for fold, number in enumerate(numbers)
        ]
    parts = sorted(set(map(part_name, values)))
    if odd := [value for value in values if not is_part_name(part_name(value))]:
        raise OptionError(
            f"{where} has {names(odd)}. It must hold only fold numbers from -1 up, or only part names such as train."
        )
    if not 2 <= len(parts) <= MAX_PARTS:
        raise OptionError(f"{where} names the parts {names(parts)}. A split has 2 to {MAX_PARTS} parts.")
    labels = Labelling(np.array([parts.index(part_name(value)) for value in values], np.uint8)[codes])
    rows: dict[str, Rows] = {part: Labelled(labels, place) for place, part in enumerate(parts)}
    return [Draw("predefined", rows)]


PREDEFINED = Strategy(
    "predefined", 1, Predefined, draw_predefined, lambda _: NewRows.DRAWN_AGAIN, unlisted_are_unused=True
)
PREDEFINED_2 = replace(PREDEFINED, version=2, refines=1, draw=partial(draw_predefined, is_guarded=True))
