"""The options that several strategies share, each declared once."""

import math
import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, model_validator

from splitlock.errors import OptionError
from splitlock.limits import MAX_DRAWN_BYTES, MAX_PARTS, MAX_SPLITS
from splitlock.options import Options, Role, Texts, items_of, option
from splitlock.phrases import flag
from splitlock.rows import in_part_order, is_part_name
from splitlock.strategies.sizes import Size, parse_size


def _as_parts(value: object) -> object:
    if isinstance(value, Mapping):
        pairs = [(str(name), size) for name, size in value.items()]
    else:
        items = items_of(value)
        pairs = [(name.strip(), size) for name, _, size in (str(item).partition("=") for item in items)]
    names = [name for name, _ in pairs]
    if not all(map(is_part_name, names)) or any(size == "" for _, size in pairs):
        raise ValueError("give NAME=SIZE, with a name in lower-case letters, digits, '-' and '_'")
    if len(set(names)) < len(names) or {"train", "val", "test"} & set(names) or len(names) > MAX_PARTS - 4:
        raise ValueError(f"give each of at most {MAX_PARTS - 4} parts once; train, val and test have their own options")
    return tuple(f"{name}={parse_size(size)}" for name, size in sorted(pairs))


def _as_threshold(value: object) -> str:
    if not re.fullmatch(r"0?\.[0-9]{1,20}|1(\.0*)?", text := str(value).strip()) or not round(float(text), 6):
        raise ValueError("give a number above 0 and up to 1, such as 0.8")
    return f"{float(text):.6f}".rstrip("0").rstrip(".")


TEST = option("SIZE", "The test part: a fraction (0.2, 20%) or a count (200). In kfold it is set aside first.")
VAL = option("SIZE", "The validation part.")
FOLDS = option("K", "The number of folds.", ge=1, le=MAX_SPLITS)
Repeats = Annotated[int, option("N", "How many times to draw.", ge=1, le=MAX_SPLITS)]
Shuffle = Annotated[bool, option("", "Whether to draw at random. If not, rows go in file order.")]


class Params(Options):
    """The parameters of a strategy. The manifest holds this very object, serialised."""

    example: ClassVar[str] = ""
    shares_out_classes: ClassVar[bool] = True
    """Whether a class's rows are shared among the parts, so that a rare class may be absent from some."""

    @property
    def cover(self) -> str | None:
        """The part that holds each row once in each repeat."""
        return None

    @property
    def is_resampled(self) -> bool:
        """Whether train may hold a row more than once."""
        return False

    @property
    def takes_part_files(self) -> bool:
        """Whether the data may be one file for each part, as in train=a.csv."""
        return False

    def sizes(self) -> dict[str, str]:
        """The size that is asked of each part."""
        return {}

    def recorded_as(self, version: int) -> dict[str, Any]:
        """The options as a manifest holds them, for this version of the strategy."""
        return self.recorded()

    def completed(self, inherited: Collection[str]) -> Self:
        """With the defaults that depend on other options, and on the parts that a parent already has."""
        return self


class Grouped(Params):
    group: Annotated[
        Texts,
        Role.GROUP,
        option("COL", "Keep rows that share this column's value together. Repeatable; A+B is one id."),
    ] = ()
    group_duplicates: Annotated[
        bool | None,
        option(
            "",
            "Whether identical rows stay on one side. By default they do in shuffled holdout and kfold, unless the "
            "columns hold so few values that rows are equal by chance.",
        ),
    ] = None

    @property
    def is_grouped(self) -> bool:
        return bool(self.group) or bool(self.group_duplicates)

    def recorded_as(self, version: int) -> dict[str, Any]:
        # Version 1 has no default that keeps copies together, so it does not tell unset from false.
        unset = version == 1 and self.group_duplicates is None
        return (self.model_copy(update={"group_duplicates": False}) if unset else self).recorded()


class Balanced(Grouped):
    stratify: Annotated[
        Texts, Role.STRATA, option("COL", "Keep this column's shares alike in all parts. Repeatable.")
    ] = ()
    bins: Annotated[
        int | None, option("N", "Quantile bins for a stratified measurement; 0 for none.", ge=0, le=10_000)
    ] = None
    multilabel: Annotated[
        str | None, option("SEP", "The stratified column holds several labels, with this between them.", min_length=1)
    ] = None
    group_similar: Annotated[
        Texts,
        Role.SIMILAR,
        option("COL", "Keep near-copies of these texts, images or vectors together; content for a folder. Repeatable."),
    ] = ()
    threshold: Annotated[
        Annotated[str, BeforeValidator(_as_threshold)] | None,
        option("X", "How alike near-copies are, up to 1. Default: 0.8, and 0.95 for vectors."),
    ] = None
    size_by: Annotated[Literal["rows", "groups"], option("UNIT", "What sizes count: rows or groups.")] = "rows"

    @property
    def is_grouped(self) -> bool:
        return super().is_grouped or bool(self.group_similar)

    @model_validator(mode="after")
    def _check_companions(self) -> Self:
        if self.threshold and not self.group_similar:
            raise ValueError(
                f"{flag('threshold')} says how alike rows are. Name the column with {flag('group_similar')}."
            )
        if (self.bins is not None or self.multilabel) and not self.stratify:
            raise ValueError(
                f"{flag('bins')} and {flag('multilabel')} say how to read a column. Name it with {flag('stratify')}."
            )
        if self.multilabel and self.bins:
            raise ValueError(
                f"{flag('bins')} is for a measurement and {flag('multilabel')} for labels. Pass one of them."
            )
        if self.size_by == "groups" and not self.is_grouped:
            raise ValueError(f"{flag('size_by', 'groups')} needs groups. Name their column with {flag('group')}.")
        return self


class Parted(Params):
    test: Annotated[Size | None, TEST] = None
    val: Annotated[Size | None, VAL] = None
    train: Annotated[Size | None, option("SIZE", "The training part. Default: all other rows.")] = None
    part: Annotated[
        tuple[str, ...], BeforeValidator(_as_parts), option("NAME=SIZE", "One more named part. Repeatable.")
    ] = ()

    def sizes(self) -> dict[str, str]:
        given = {"train": self.train, "val": self.val, "test": self.test}
        given |= {name: size for name, _, size in (part.partition("=") for part in self.part)}
        return {part: size for part in in_part_order(given) if (size := given[part]) is not None}

    def completed(self, inherited: Collection[str]) -> Self:
        if self.test or self.train or (inherited and self.sizes()):
            return self
        return self.model_copy(update={"val" if "test" in inherited else "test": "0.25"})


def check_repeats(repeats: int, shuffle: bool) -> None:
    if repeats > 1 and not shuffle:
        raise OptionError(f"With {flag('shuffle', False)} every repeat would be the same. Leave out one of the two.")


def check_split_count(count: int, what: str) -> None:
    if count > MAX_SPLITS:
        shown = f"{count:,}" if count < 10**30 else "more than 10^30"
        raise OptionError(
            f"{what} makes {shown} splits, over the limit of {MAX_SPLITS:,}. Ask for fewer, or use kfold."
        )


def checked_choices(count: int, chosen: int, what: str) -> int:
    """The number of ways to hold out `chosen` of `count` things, unless that makes too many splits."""
    # Past 200 the number only has to be known as too large, and would take long to compute.
    check_split_count(ways := math.comb(count, min(chosen, count - chosen, 200)), what)
    return ways


def check_draw_count(draws: int, rows: int, bytes_a_row: int) -> None:
    """Refuse draws that could not be held, before any is made."""
    if draws > 1 and draws * rows * bytes_a_row > MAX_DRAWN_BYTES:
        most = max(1, MAX_DRAWN_BYTES // (rows * bytes_a_row))
        raise OptionError(f"{draws:,} draws of {rows:,} rows are over the limit of {most:,}. Ask for fewer.")
