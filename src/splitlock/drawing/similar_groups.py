"""The groups that --group-similar makes: rows that a chain of near-copies joins."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.errors import DataError
from splitlock.identity.copies import sample_rows
from splitlock.locking.roles import Roles
from splitlock.phrases import counted, flag, listed, names, quoted
from splitlock.rows import Indices, Mask
from splitlock.similarity.choosing import choose_contents
from splitlock.similarity.connected import lowest_connected
from splitlock.similarity.contents import Content
from splitlock.similarity.doubts import doubts_of
from splitlock.similarity.row_matches import RowMatches
from splitlock.similarity.scope import involving


def joined(one: Indices, other: Indices) -> Indices:
    """Two groupings as one. Each gives the lowest row of every row's group."""
    lowest: Indices = lowest_connected(len(one), one, other)[one]
    return lowest


@dataclass(frozen=True)
class SimilarGroups:
    searches: list[tuple[Content, RowMatches]]
    roles: Roles

    @classmethod
    def search(cls, scan: Scan, roles: Roles, among: Mask, fresh: Mask | None = None) -> "SimilarGroups":
        """Search the rows `among`. With `fresh`, only pairs that have one of those rows are looked for."""
        samples, threshold = sample_rows(scan, roles.identity), Fraction(roles.threshold) if roles.threshold else None
        contents = choose_contents(scan, samples, roles.similar_in).contents
        sides = None if fresh is None else involving(fresh)
        found = cls([(content, content.search(among, threshold, sides)) for content in contents], roles)
        searched = {name for content, matches in found.searches if matches.compared.any() for name in content.names}
        has_own_files = any(not content.names and matches.compared.any() for content, matches in found.searches)
        files = {name for file in roles.identity.files for name in (file.path, file.content)}
        for name in roles.similar_in:
            if name not in searched and not (name in files and (has_own_files or searched & files)):
                raise DataError(
                    f"{flag('group_similar', name)}: it holds no text, images or vectors that can be compared. "
                    f"For rows that share a value, use {flag('group')}."
                )
        return found

    def lowest_at(self, threshold: Fraction | None) -> Indices:
        at = (max(threshold or Fraction(), found.matches.threshold) for _, found in self.searches)
        return reduce(joined, (found.lowest_similar(own) for (_, found), own in zip(self.searches, at, strict=True)))

    @cached_property
    def lowest(self) -> Indices:
        """For each row, the lowest row of its group."""
        return self.lowest_at(None)

    @property
    def threshold(self) -> str | None:
        """The threshold that was used, as a recipe records it. None if kinds of content had different defaults."""
        used = {found.matches.threshold for _, found in self.searches}
        return self.roles.threshold or (f"{float(used.pop()):g}" if len(used) == 1 else None)

    def doubts(self) -> list[str]:
        """Notes on the rows of which the search cannot speak."""
        (unread, crowded), notes = doubts_of(self.searches), []
        if unread:
            places = (f"{quoted(file[-80:]) if file else f'row {row:,}'} ({reason})" for row, file, reason in unread)
            which = listed(places, len(unread), 3)
            notes.append(f"{counted(len(unread), 'file')} could not be decoded, and so joined no group: {which}.")
        if crowded:
            notes.append(
                f"The search met its bound on work in {counted(crowded, 'row')} that resemble very many others, so "
                f"some near-copies among them may be apart. Raise {flag('threshold')}, or remove the boilerplate."
            )
        return notes

    def summary(self) -> str:
        sizes, noun = np.bincount(self.lowest), self.roles.identity.noun
        if sizes.max() < 2:
            return f"No {noun} has a near-copy in {names(self.roles.similar_in)}."
        return (
            f"Near-copies were kept together: {counted(int(sizes[sizes > 1].sum()), noun)} in "
            f"{counted(int((sizes > 1).sum()), 'group')}, the largest of {int(sizes.max()):,}."
        )

    def chain_note(self, fits: Callable[[Indices], bool]) -> str:
        """For groups that do not fit the sizes: the lowest threshold, in hundredths, at which they would."""
        start = min(found.matches.threshold for _, found in self.searches)
        steps = [Fraction(step, 100) for step in range(int(start * 100) + 1, 101)]
        place = bisect_left(steps, True, key=lambda step: fits(self.lowest_at(step)))
        largest = counted(int(np.bincount(self.lowest).max()), self.roles.identity.noun)
        problem = f"Chains of near-copies join {largest} into one group, which is too large for these sizes."
        if place == len(steps):
            return f"{problem} No threshold parts it. Remove the copies, or ask for other sizes."
        return f"{problem} With {flag('threshold', float(steps[place]))} the groups fit."
