"""The check that no group is in two parts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from splitlock.auditing.crossings import crossing_splits, which_splits
from splitlock.auditing.places import Places
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.drawing.groups import id_codes, lone_groups, value_name
from splitlock.locking.roles import Roles
from splitlock.locking.suspects import near_twins
from splitlock.manifest.crossing import Clusters
from splitlock.manifest.indices import SplitSet
from splitlock.phrases import counted, flag, listed, names, quoted
from splitlock.report import Check, failed, passed
from splitlock.rows import in_part_order

_COUNTED_SPLITS = 10


def _by_part(name: str, clusters: Clusters, splits: SplitSet) -> Iterator[dict[str, Any]]:
    """How many groups each part of the first splits has."""
    for position, split in enumerate(splits.splits[:_COUNTED_SPLITS]):
        sizes = {part: clusters.sizes(splits.indices(position, part)) for part in in_part_order(split.sizes)}
        yield {
            "group": name,
            "split": split.name,
            "groups": {part: int(np.count_nonzero(held)) for part, held in sizes.items()},
        }


def check_groups(found: Scan, roles: Roles, splits: SplitSet, places: Places) -> Check:
    said, findings = [], []
    counts: list[dict[str, Any]] = []
    for columns in roles.groups:
        name = "+".join(columns)
        clusters = Clusters(id_codes(found, columns, None).values.astype(np.int32))
        crossings, total = crossing_splits(clusters, splits)
        counts += _by_part(name, clusters, splits)
        for finding in crossings:
            firsts = (next(iter(rows.values()))[0] for rows in finding["examples"])
            finding["groups"] = [value_name(found, columns, row) for row in firsts]
            finding["places"] = places.of_examples(finding["examples"])
            findings.append({"group": name, **finding})
        for first in crossings[:1]:
            said.append(
                f"{counted(first['count'], 'group')} of {quoted(name)} on more than one "
                f"side{which_splits(first, total, splits)}: {listed(map(quoted, first['groups']), first['count'])}."
            )
    if said:
        return failed(
            "groups",
            "groups_cross",
            " ".join(said),
            f"Draw the split again with {flag('group')}.",
            findings=findings,
            parts=counts,
        )
    noun = roles.identity.noun
    warnings = [
        twins
        for column in dict.fromkeys(column for columns in roles.groups for column in columns)
        for twins in near_twins(found.values[column].levels, "groups", column)
    ]
    lone = lone_groups(found, roles, found.pool)
    nothing = f"Every value of {names(lone)} is seen in one {noun} only, so no group could be in two parts."
    if not (tested := [name for name in map("+".join, roles.groups) if name not in lone]):
        step = f"Name the column that several {noun}s share with {flag('group')}."
        return Check("groups", "not run", "groups_seen_once", nothing, step, warnings)
    warnings += [nothing] if lone else []
    return passed(
        "groups",
        "groups_whole",
        f"No group of {names(tested)} is in two parts.",
        warnings,
        compared=tested,
        parts=counts,
    )
