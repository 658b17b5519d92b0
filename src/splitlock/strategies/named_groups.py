"""`holdout --test-groups`: named sites or domains are held out, and the other groups may be split by size."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from splitlock.errors import OptionError
from splitlock.options import Texts, option
from splitlock.phrases import counted, flag, names, quoted
from splitlock.rows import Array, Draw, Labelled, Labelling, expand, in_part_order
from splitlock.strategies.declaration import Linking, NewRows, Strategy
from splitlock.strategies.guards import guarded_partition
from splitlock.strategies.params import Balanced, Parted, Repeats, Shuffle, check_draw_count, check_repeats
from splitlock.strategies.partition import counts_for
from splitlock.strategies.sample import Codes, Context, Named, Sample

_REST, _UNUSED = 0, 255


class NamedGroups(Balanced, Parted):
    example = "data.csv --group hospital --test-groups Leeds,York --val 0.2"

    test_groups: Annotated[Texts, option("A,B", "The values of --group that make up test. Repeatable.")] = ()
    val_groups: Annotated[Texts, option("A,B", "The values of --group that make up val. Repeatable.")] = ()
    repeats: Repeats = 1
    shuffle: Shuffle = True

    @property
    def named(self) -> dict[str, tuple[str, ...]]:
        return {part: typed for part, typed in (("val", self.val_groups), ("test", self.test_groups)) if typed}

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if not self.named or not all("".join(typed).strip(", ") for typed in self.named.values()):
            raise ValueError(f"{flag('test_groups')} and {flag('val_groups')} need at least one name each, as in A,B.")
        if not self.group:
            raise ValueError(
                f"{flag('test_groups')} and {flag('val_groups')} name values of a column. Name the column with "
                f"{flag('group')}."
            )
        for part in in_part_order(self.named.keys() & self.sizes().keys()):
            raise ValueError(f"{flag(part + '_groups')} says which rows are {part}, so leave out {flag(part)}.")
        return self

    def completed(self, inherited: Collection[str]) -> Self:
        return self if self.test_groups or inherited else super().completed(inherited)


def _codes_of(typed: Iterable[str], known: Mapping[str, int]) -> dict[str, int | None]:
    """Each name with its code. Commas part names, unless a group's own name has them, as "Korea, Rep." does."""
    found: dict[str, int | None] = {}
    for text in typed:
        pieces = unicodedata.normalize("NFC", text).split(",")
        while pieces:
            runs = (",".join(pieces[:count]).strip() for count in range(min(len(pieces), 16), 0, -1))
            name = next((run for run in runs if run in known), pieces[0].strip())
            del pieces[: name.count(",") + 1]
            found |= {name: known.get(name)} if name else {}
    return found


def _unknown(name: str, part: str, params: NamedGroups, known: Collection[str]) -> OptionError:
    from difflib import get_close_matches

    folded = {other.casefold(): other for other in known if other}
    nearest = [folded[other] for other in get_close_matches(name.casefold(), folded, 3, 0.5)]
    offer = f"Did you mean {names(nearest)}?" if nearest else f"They have {names(list(known), 12)}."
    return OptionError(
        f"{flag(part + '_groups')}: the rows being split have no group {quoted(name)} in {quoted(params.group[0])}. "
        f"{offer}"
    )


def _check_one_meaning(name: str, spellings: list[str], notes: list[str]) -> None:
    if spellings.count(name) > 1:
        raise OptionError(
            f"Several groups are spelled {quoted(name)}, since their values hold a '+'. Add a column that tells them "
            f"apart, and give that to {flag('group')}."
        )
    if "," in name and all(piece.strip() in spellings for piece in name.split(",")):
        notes.append(
            f"{quoted(name)} is one group's name, so that group is held out. To hold out the groups on either side of "
            "the comma, name each by itself."
        )


def named_sides(params: NamedGroups, ids: Named, notes: list[str] | None = None) -> tuple[list[str], Array]:
    """The named parts, and each row's place among them, counted from 1. The rows of other groups have 0.

    A draw passes its `notes`. An update does not, and a named group may then be absent.
    """
    spellings = [name.replace("\x1f", "+") for name in ids.names]
    known = {name: code for code, name in enumerate(spellings)}
    sides = np.zeros(ids.codes.count, np.uint8)
    for side, (part, typed) in enumerate(params.named.items(), 1):
        for name, code in _codes_of(typed, known).items():
            if code is None and notes is not None:
                raise _unknown(name, part, params, known)
            if "," in name or len(known) < len(spellings):
                _check_one_meaning(name, spellings, [] if notes is None else notes)
            if code is not None and sides[code]:
                raise OptionError(
                    f"{quoted(name)} is in both {flag('val_groups')} and {flag('test_groups')}. Name it once."
                )
            sides[[] if code is None else code] = side
    return list(params.named), sides.take(ids.codes.values)


def _highest(sides: Array, sets: Codes) -> Array:
    """For each row, the highest side in its set."""
    highest = np.zeros(sets.count, np.uint8)
    np.maximum.at(highest, sets.values, sides)
    return highest[sets.values]


def _without_leaks(sides: Array, sample: Sample, ids: Named, context: Context) -> Array:
    """A named part holds exactly its groups, so a copy of its rows elsewhere can only be left out."""
    if sample.groups and sample.groups.count < ids.codes.count:
        for row in np.flatnonzero(_highest(sides, sample.groups) > sides)[:1]:
            raise OptionError(
                f"The group {quoted(ids.names[ids.codes.values[row]])} is tied to a held-out group, by another "
                f"{flag('group')}, by {flag('group_duplicates', True)} or by {flag('group_similar')}. Name it too, or "
                "leave out that option."
            )
    if (sets := sample.links()) is None or not (is_copy := _highest(sides, sets) > sides).any():
        return sides
    context.notes.append(
        f"{counted(int(is_copy.sum()), 'row')} of other groups would give away a held-out row, as its copy or as a "
        f"file of its sample, and are left unused. {flag('group_duplicates', False)} keeps them."
    )
    return np.where(is_copy, np.uint8(_UNUSED), sides)


def draw_named_groups(params: NamedGroups, sample: Sample, context: Context) -> list[Draw]:
    assert sample.ids is not None
    sizes, by_groups = params.sizes(), params.size_by == "groups"
    if params.repeats > 1 and not sizes:
        raise OptionError(
            f"Named groups are the same in every repeat. Leave out {flag('repeats')}, or add a size to draw."
        )
    check_repeats(params.repeats, params.shuffle)
    check_draw_count(params.repeats, sample.rows, 8)
    named, sides = named_sides(params, sample.ids, context.notes)
    sides = _without_leaks(sides, sample, sample.ids, context)
    parts = ["train", *named]
    for part in (part for side, part in enumerate(parts) if not (sides == side).any()):
        raise OptionError(f"The named groups leave no row for {part}. Name fewer or other groups.")
    labellings = [sides]
    if sizes:
        rest = np.flatnonzero(sides == _REST)
        others, labellings = sample.subset(rest), []
        counts = counts_for(others, sizes, by_groups, context)
        # With --train alone, the rows that test would take are unused.
        for part in named:
            counts.pop(part, None)
        parts += in_part_order(counts.keys() - {"train"})
        for _ in range(params.repeats):
            labellings.append(np.where(sides == _REST, np.uint8(_UNUSED), sides))
            cut = guarded_partition(others, counts, by_groups, context.rng if params.shuffle else None, context)
            for part, rows in cut.items():
                labellings[-1][rest[expand(rows)]] = parts.index(part)
    draws = []
    for repeat, labels in enumerate(labellings):
        labelling = Labelling(np.minimum(labels, len(parts)))
        draw = Draw(f"repeat-{repeat}", {}, repeat) if params.repeats > 1 else Draw("holdout", {})
        draw.parts |= {part: Labelled(labelling, side) for side, part in enumerate(parts)}
        draws.append(draw)
    return draws


NAMED_GROUPS = Strategy(
    "holdout",
    2,
    NamedGroups,
    draw_named_groups,
    lambda _: NewRows.BY_NAME,
    links=Linking.MENDED,
    unlisted_are_unused=True,
    needs_ids=True,
    named_sides=named_sides,
    chosen_by=("test_groups", "val_groups"),
)
