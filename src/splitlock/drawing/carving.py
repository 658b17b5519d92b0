"""The parts of a parent manifest, and what a draw within one of them inherits."""

from collections.abc import Mapping
from typing import NamedTuple

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.errors import OptionError
from splitlock.phrases import flag, names
from splitlock.rows import FOLD, Draw, Indices, Rest, Shared, complement, expand


class Parent(NamedTuple):
    """What `--from` takes from another manifest."""

    part: str
    pool: Indices
    inherited: Mapping[str, Indices]


def inherit(draws: list[Draw], parent: Parent, scan: Scan) -> dict[str, str]:
    """Add the parent's other parts. Returns the new names of the strategy's own parts."""
    own = draws[0].parts.keys()
    renamed = {"train": parent.part}
    is_several = draws[0].fold is not None or draws[0].repeat is not None
    if parent.part != "train" and (len(draws) > 1 or is_several):
        raise OptionError(
            f"Folds and repeats are drawn from train, not from {parent.part}. Use {flag('from_', 'MANIFEST:train')}."
        )
    if is_several and "test" in parent.inherited and "val" not in own:
        renamed["test"] = FOLD if "val" in parent.inherited else "val"
    final = [renamed.get(part, part) for part in own]
    if clashes := sorted({part for part in final if part in parent.inherited or final.count(part) > 1}):
        raise OptionError(
            f"The parent already has the part {names(clashes)}. Name the new part with {flag('val')} or "
            f"{flag('part', 'NAME=SIZE')}."
        )
    is_whole = len(scan.dropped) + len(parent.pool) + sum(map(len, parent.inherited.values())) == scan.rows
    inherited = {part: Shared(rows) for part, rows in parent.inherited.items()}
    for draw in draws:
        parts = {renamed.get(part, part): rows for part, rows in draw.parts.items()}
        for part, rows in parts.items():
            if isinstance(rows, Rest) and not is_whole:
                others = [expand(other) for other in parts.values() if other is not rows]
                parts[part] = complement(scan.rows, [complement(scan.rows, [parent.pool]), *others])
        draw.parts = {**parts, **inherited}
    return renamed
