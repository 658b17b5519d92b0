"""The check that no held-out row has a near-copy in another part."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from splitlock.auditing.crossings import DETAILED_SPLITS, advice, clusters_of_lowest, splits_that_part, unmet_warnings
from splitlock.auditing.scanning import Scanned
from splitlock.drawing.similar_groups import joined
from splitlock.manifest.crossing import Clusters
from splitlock.manifest.indices import SplitSet
from splitlock.phrases import counted, flag, listed, names, quoted
from splitlock.report import Check, not_run, passed
from splitlock.rows import Array, Mask, in_part_order
from splitlock.similarity.choosing import Chosen
from splitlock.similarity.contents import Content, Texts, Vectors
from splitlock.similarity.doubts import doubts_of
from splitlock.similarity.row_matches import RowMatches

_SHOWN_PAIRS = 10
_SHOWN_CHARACTERS = 600
_MOST_NAMED_FILES = 1000


class Search(NamedTuple):
    content: Content
    found: RowMatches

    @property
    def said(self) -> str:
        """What was compared, in words."""
        count = int(np.count_nonzero(self.found.matches.items >= 0))
        where = f" in {names(self.content.names)}" if self.content.names else ""
        return f"{counted(count, self.content.noun)}{where}, at {float(self.found.matches.threshold):g}"


class Closest(NamedTuple):
    """One of the closest pairs, with the places of its two values in the search."""

    similarity: float
    row: int
    part: str
    other_row: int
    other_part: str
    search: Search
    values: tuple[int, int]


def _is_one_split(splits: SplitSet) -> bool:
    return len(splits.splits) == 1 and splits.inner(0) is None


def sides_of(splits: SplitSet) -> tuple[Mask, Array | None]:
    """The rows to search, and their sides. Rows that one split has in the same part need not be compared."""
    if _is_one_split(splits):
        parts = list(splits.splits[0].sizes)
        sides = splits.sides(0, parts)
        return sides < len(parts), sides
    among = np.ones(splits.rows, bool)
    among[splits.excluded] = False
    return among, None


def run_searches(contents: Sequence[Content], splits: SplitSet, threshold: float | None) -> list[Search]:
    among, sides = sides_of(splits)
    exact = None if threshold is None else Fraction(str(round(threshold, 6)))
    return [Search(content, content.search(among, exact, sides)) for content in contents]


def clusters_of(results: Sequence[RowMatches]) -> Clusters:
    return clusters_of_lowest(reduce(joined, (found.lowest_similar() for found in results)))


@dataclass
class _Neighbours:
    """The rows that have a near-copy in an earlier part, in any split."""

    rows: dict[tuple[str, str], Mask]
    closest: list[Closest]
    is_partial: bool = False
    """Whether there were more splits with such rows than were counted."""

    @classmethod
    def of(cls, searches: Sequence[Search], splits: SplitSet) -> "_Neighbours":
        found, counted_splits = cls({}, []), 0
        clusters = clusters_of([search.found for search in searches])
        for _, parts, sides in splits_that_part(clusters, splits):
            if counted_splits == DETAILED_SPLITS:
                found.is_partial = True
                break
            added = [found._add(search, parts, sides) for search in searches]
            counted_splits += any(added)
        best: dict[tuple[int, int], Closest] = {}
        for pair in sorted(found.closest, key=lambda pair: (-pair.similarity, pair.row)):
            best.setdefault((min(pair.row, pair.other_row), max(pair.row, pair.other_row)), pair)
        found.closest = list(best.values())[:_SHOWN_PAIRS]
        return found

    def _add(self, search: Search, parts: list[str], sides: Array) -> bool:
        """Add the neighbours that one search found in one split. Returns whether there were any."""
        rows, is_any = search.found.rows, False
        sides = sides[rows]
        for earlier, other_part in enumerate(parts[:-1]):
            pairs = search.found.matches.neighbours(sides == earlier, (sides > earlier) & (sides < len(parts)))
            for side in np.unique(sides[pairs.left]).tolist():
                left, right, similarity = pairs.at(sides[pairs.left] == side)
                held = self.rows.setdefault((parts[side], other_part), np.zeros(search.found.count, bool))
                held[rows[left]] = is_any = True
                for one, other, score in zip(left[:_SHOWN_PAIRS], right, similarity, strict=False):
                    ends = int(rows[one]), parts[side], int(rows[other]), other_part
                    self.closest.append(Closest(float(score), *ends, search, (int(one), int(other))))
        return is_any


def _described(pair: Closest, scanned: Scanned) -> dict[str, Any]:
    found: dict[str, Any] = {"similarity": round(pair.similarity, 4)}
    ends = ("", pair.row, pair.part), ("other_", pair.other_row, pair.other_part)
    for (prefix, row, part), value in zip(ends, pair.values, strict=True):
        found |= {f"{prefix}row": row, f"{prefix}part": part, f"{prefix}place": scanned.places.name(row, part)}
        if isinstance(content := pair.search.content, Texts):
            text = content.text(value)
            found[f"{prefix}text"] = text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."
    return found


def _passed_over(chosen: Chosen) -> tuple[list[str], str | None]:
    """What could have been searched and was not, and the way to have it searched."""
    said = [f"{size} that are searched by default." for size in chosen.too_large]
    step = f"Pass {flag('similar', True)} to search it anyway." if said else None
    if chosen.lacks_pillow:
        said.append("Comparing images needs the 'images' extra.")
        step = "In a clone of splitlock, run: pip install '.[images]'"
    return said, step


def _doubts(searches: Sequence[Search], scanned: Scanned) -> tuple[list[str], dict[str, Any]]:
    """Warnings and details on the rows of which the search cannot speak."""
    failures, crowded = doubts_of(searches)
    total, first = len(failures), failures[:_MOST_NAMED_FILES]
    unreadable = [{"row": row, "place": scanned.places.name(row), "reason": reason} for row, _, reason in first]
    warnings = []
    if total:
        which = listed((f"{file['place']} ({file['reason']})" for file in unreadable), total, 3)
        warnings.append(f"{counted(total, 'file')} could not be decoded, and so not compared: {which}.")
    if crowded:
        warnings.append(
            f"The search met its bound on work in {counted(crowded, 'row')} that resemble very many others. "
            "Every pair that it found is true, but some among those rows may be missing."
        )
    return warnings, {"unreadable_count": total, "unreadable": unreadable, "crowded": crowded}


def _left_out(searches: Sequence[Search], chosen: Chosen, scanned: Scanned) -> tuple[str, dict[str, Any]]:
    """A sentence and details on what had nothing to compare, or was left out on purpose."""
    template = [passage for _, found in searches for passage in found.matches.template]
    stock = sum(field.stock_phrases for field in chosen.fields if field.texts is not None)
    offered, judged = np.zeros((2, scanned.scan.rows), bool)
    for _, found in searches:
        offered[found.rows] = True
        judged |= found.rows_with(~found.matches.blank)
    # In a folder, the files that were not offered are annotations.
    blank = int((sides_of(scanned.splits)[0] & ~judged & (offered | (not scanned.roles.identity.row_file))).sum())
    said = [
        *([f"a template that most texts share ({quoted(template[0])})"] if template else []),
        *([counted(stock, "stock phrase")] if stock else []),
        *([counted(blank, f"blank {scanned.roles.identity.noun}")] if blank else []),
    ]
    return f" Left out: {', '.join(said)}." if said else "", {"template": template, "blank": blank}


def _count_lines(neighbours: _Neighbours, splits: SplitSet, noun: str) -> list[str]:
    lines = []
    for (part, other), held in neighbours.rows.items():
        count, size = int(held.sum()), splits.splits[0].sizes.get(part, 0)
        verb = f"{'has' if count == 1 else 'have'} a near-copy in {other}"
        if _is_one_split(splits):
            lines.append(f"{count:,} of {counted(size, f'{part} {noun}')} ({count / size:.1%}) {verb}.")
        else:
            scope = f"the first {DETAILED_SPLITS} splits that have any" if neighbours.is_partial else "some split"
            lines.append(f"{counted(count, f'{part} {noun}')} {verb}, in {scope}.")
    return lines


def check_similar(searches: Sequence[Search], chosen: Chosen, scanned: Scanned) -> tuple[Check, list[Closest]]:
    splits, (skipped, step) = scanned.splits, _passed_over(chosen)
    if skipped and not searches:
        code = "extra_missing" if chosen.lacks_pillow else "too_large"
        return Check("similar", "not run", code, " ".join(skipped), step), []
    if not searches:
        problem = (
            f"The {flag('on')} columns hold no text, images or vectors of one length."
            if scanned.given.on
            else f"The rows hold no text or images. {flag('on')} names a column to compare."
        )
        return not_run("similar", "nothing_to_compare", problem), []

    doubts, details = _doubts(searches, scanned)
    rows = [search.found.compared for search in searches]
    if not scanned.is_any_met(rows):
        problem = f"No two parts have anything to compare: there are only {'; '.join(one.said for one in searches)}."
        step = f"Name the columns to compare with {flag('on')}."
        return Check("similar", "not run", "nothing_to_compare", problem, step, doubts, details), []
    uncompared = scanned.unmet_parts(rows)
    doubts += unmet_warnings(uncompared)
    doubts += [f"{problem} {step}" for problem in skipped]

    neighbours, noun = _Neighbours.of(searches, splits), scanned.roles.identity.noun
    first, *held_out = in_part_order({part for _, owner, at in splits.walk() for part in owner.splits[at].sizes})
    counts = {parts: int(held.sum()) for parts, held in neighbours.rows.items()}
    left_out, more = _left_out(searches, chosen, scanned)
    details |= more | {
        "rows": {part: counts.get((part, first), 0) for part in held_out if part not in uncompared},
        "between": [{"part": part, "other_part": other, "rows": rows} for (part, other), rows in counts.items()],
        "compared": [
            {"what": content.noun, "on": content.names, "threshold": float(found.matches.threshold)}
            for content, found in searches
        ],
        "closest": [_described(pair, scanned) for pair in neighbours.closest],
    }
    compared = f"Compared: {'; '.join(search.said for search in searches)}.{left_out}"
    if not counts and details["crowded"]:
        step = f"Raise {flag('threshold')}, or remove the boilerplate."
        return Check(
            "similar", "not run", "bound_met", f"The search was cut short. {compared}", step, doubts, details
        ), []
    if not counts:
        return passed("similar", "none_similar", f"No near-copy is in two parts. {compared}", doubts, **details), []
    warnings = [*_count_lines(neighbours, splits, noun), *doubts]
    message = f"Some near-copies are in two parts. {compared}"
    return Check(
        "similar", "passed", "similar_cross", message, _remedy(searches, scanned), warnings, details
    ), neighbours.closest


def _remedy(searches: Sequence[Search], scanned: Scanned) -> str:
    fields = [
        name
        for content, _ in searches
        for name in content.names or ([] if isinstance(content, Vectors) else ["content"])
    ]
    options = scanned.grouping_options(fields) if fields else []
    if options and scanned.given.threshold:
        options.append(flag("threshold", f"{scanned.given.threshold:g}"))
    return advice(options)
