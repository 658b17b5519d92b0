"""New and edited rows whose group may be another one, misspelled. It would be placed as a group of its own."""

import numpy as np

from splitlock.locking.suspects import twin_codes
from splitlock.phrases import listed, quoted
from splitlock.updating.change import Change

_NAMED_PAIRS = 5


def twin_notes(change: Change) -> list[str]:
    roles, fresh, notes = change.versions.roles, np.concatenate([change.new, change.followed.edited]), []
    nouns = dict.fromkeys(roles.series, "series") | {name: "groups" for columns in roles.groups for name in columns}
    for name, noun in nouns.items() if len(fresh) else ():
        levels = change.versions.to_lock.values[name].levels
        if (codes := twin_codes(levels)) is None:
            continue
        # Of each set of twins, the value that is named first is one that the fresh rows have, and a new one if any is.
        held = np.unique(levels.codes[fresh])
        held = held[np.bincount(codes)[codes[held]] > 1]
        is_old = np.isin(held, np.delete(levels.codes, fresh))
        twins: dict[int, int] = {}
        for level in held[np.argsort(is_old, kind="stable")].tolist():
            twins.setdefault(int(codes[level]), level)
        pairs = (
            f"{quoted(levels.name(level))} and {quoted(levels.name(other))}"
            for code, level in twins.items()
            for other in np.setdiff1d(np.flatnonzero(codes == code), level)[:1].tolist()
        )
        if twins:
            notes.append(
                f"New or edited rows are of {noun} in {quoted(name)} that differ from another only in letter case, "
                f"punctuation or leading zeros: {listed(pairs, len(twins), _NAMED_PAIRS)}. They count as two, and may "
                "be on two sides. If they are one, restore the manifest, mend the data and update again."
            )
    return notes
