"""The check that no group is in two parts."""

import numpy as np

from splitlock.auditing.crossings import crossing_splits, which_splits
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.drawing.groups import id_codes, lone_groups
from splitlock.locking.roles import Roles
from splitlock.locking.suspects import near_twins
from splitlock.manifest.crossing import Clusters
from splitlock.manifest.indices import SplitSet
from splitlock.phrases import counted, listed, names, quoted
from splitlock.report import Check, failed, passed
from splitlock.rows import complement


def check_groups(found: Scan, roles: Roles, splits: SplitSet) -> Check:
    said, findings = [], []
    for columns in roles.groups:
        name, levels = "+".join(columns), [found.values[column].levels for column in columns]
        crossings, total = crossing_splits(Clusters(id_codes(found, columns, None).values.astype(np.int32)), splits)
        for finding in crossings:
            firsts = (next(iter(rows.values()))[0] for rows in finding["examples"])
            finding["groups"] = ["+".join(column.name(int(column.codes[row])) for column in levels) for row in firsts]
            findings.append({"group": name, **finding})
        for first in crossings[:1]:
            said.append(
                f"{counted(first['count'], 'group')} of {quoted(name)} on more than one "
                f"side{which_splits(first, total, splits)}: {listed(map(quoted, first['groups']), first['count'])}."
            )
    if said:
        return failed("groups", "groups_cross", " ".join(said), "Draw the split again with --group.", findings=findings)
    noun = roles.identity.noun
    warnings = [
        twins
        for column in dict.fromkeys(column for columns in roles.groups for column in columns)
        for twins in near_twins(found.values[column].levels, "groups", column)
    ]
    lone = lone_groups(found, roles, complement(found.rows, [found.dropped]) if len(found.dropped) else None)
    nothing = f"Every value of {names(lone)} is seen in one {noun} only, so no group could be in two parts."
    if not (tested := [name for name in map("+".join, roles.groups) if name not in lone]):
        step = f"Name the column that several {noun}s share with --group."
        return Check("groups", "not run", "groups_seen_once", nothing, step, warnings)
    warnings += [nothing] if lone else []
    return passed("groups", "groups_whole", f"No group of {names(tested)} is in two parts.", warnings)
