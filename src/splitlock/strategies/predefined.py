"""Splits that the data already holds: a column of fold numbers or part names, or one file for each part."""

import re
from typing import Annotated

import numpy as np

from splitlock.errors import OptionError
from splitlock.limits import MAX_PARTS
from splitlock.options import Role, option
from splitlock.phrases import flag, names, quoted
from splitlock.rows import REST, Draw, Labelled, Labelling, Rows, is_part_name, label_type, part_name
from splitlock.strategies.declaration import NewRows, Strategy
from splitlock.strategies.params import Params, check_split_count
from splitlock.strategies.sample import Context, Sample


class Predefined(Params):
    example = "train=train.csv test=test.csv"

    column: Annotated[
        str | None, Role.PARTS, option("COL", "The column of fold numbers (-1: always train) or of part names.")
    ] = None

    @property
    def takes_part_files(self) -> bool:
        return self.column is None


def draw_predefined(params: Predefined, sample: Sample, context: Context) -> list[Draw]:
    if (named := sample.columns.get("column", sample.part_files)) is None:
        raise OptionError(f"predefined needs {flag('column')}, or one file for each part: train=a.csv test=b.csv.")
    codes, values = named.codes.values, list(named.names)
    where = f"Column {quoted(params.column)}" if params.column else "The data"
    if "" in values:
        raise OptionError(f"{where} is empty in some rows. Fill it in, or leave them out with {flag('drop_missing')}.")
    if all(re.fullmatch(r"-1|[0-9]{1,9}", value) for value in values):
        numbers = sorted({int(value) for value in values} - {-1})
        if not numbers or (len(numbers) == 1 and "-1" not in values):
            raise OptionError(f"{where} has the one value {quoted(values[0])}. It takes two to split.")
        check_split_count(len(numbers), where)
        places = {number: place for place, number in enumerate([*numbers, -1])}
        labels = Labelling(np.array([places[int(value)] for value in values], label_type(len(numbers)))[codes])
        return [
            Draw(f"fold-{number}", {"train": REST, "test": Labelled(labels, fold)}, fold=fold)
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
