"""The check that no held-out row has a near-copy in another part."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from splitlock.auditing.crossings import DETAILED_SPLITS, advice
from splitlock.auditing.scanning import Scanned
from splitlock.dataset.sources.locations import named_locations
from splitlock.errors import DataError, OptionError
from splitlock.manifest.crossing import Clusters, Crossing
from splitlock.manifest.indices import SplitSet
from splitlock.phrases import counted, flag, listed, names, quoted
from splitlock.report import Check, not_run, passed
from splitlock.rows import Array, Mask, in_part_order, part_name
from splitlock.similarity.choosing import Chosen
from splitlock.similarity.connected import lowest_connected
from splitlock.similarity.contents import Content, Images, Texts, Vectors, load_matrix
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


def embeddings_of(given: Any, scanned: Scanned) -> Vectors:
    """One matrix for all rows, or one for each part's file or table."""
    is_paths = isinstance(given, tuple) and all(isinstance(path, str) for path in given)
    named = list(given.items()) if isinstance(given, Mapping) else named_locations(given) if is_paths else []
    found, by_part = scanned.scan, {part_name(str(name)): held for name, held in named}
    if by_part and sorted(by_part) != sorted(scanned.parts):
        remedy = f"Give one for each of {names(scanned.parts)}, or one" if scanned.parts else "Give one"
        raise OptionError(f"{flag('embeddings')} names the parts {names(list(by_part))}. {remedy} file for all rows.")
    if not by_part and is_paths and len(given) > 1:
        raise OptionError(f"{flag('embeddings')} takes one file for all rows, or one for each part, as in train=a.npy.")
    wanted = zip(scanned.parts, found.rows_by_location, strict=False) if by_part else [("the data", found.rows)]
    matrices: list[Array] = []
    for owner, rows in wanted:
        matrix = load_matrix(by_part[owner] if by_part else given[0] if is_paths else given)
        if matrix.ndim != 2 or len(matrix) != rows or (matrices and matrix.shape[1:] != matrices[0].shape[1:]):
            raise DataError(
                f"The embeddings have the shape {matrix.shape}, and {owner} has {counted(rows, 'row')}. "
                "Give one vector for each row, in the order of the rows, and all of one length."
            )
        matrices.append(matrix)
    return Vectors([], matrices[0] if len(matrices) == 1 else np.concatenate(matrices))


def sides_of(splits: SplitSet) -> tuple[Mask, Array | None]:
    """The rows to search, and their sides. Rows that one split has in the same part need not be compared."""
    if len(splits.splits) == 1 and splits.inner(0) is None:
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


def splits_that_part(clusters: Clusters, splits: SplitSet) -> Iterator[tuple[str, list[str], Array]]:
    """Yield each split in which some cluster crosses: its name, its parts, and each row's place among those."""
    for name, owner, position in splits.walk() if clusters.count else ():
        if len(Crossing(clusters, owner, position)):
            parts = in_part_order(owner.splits[position].sizes)
            yield name, parts, owner.sides(position, parts)


def clusters_of(results: Sequence[RowMatches], count: int) -> Clusters:
    lowest, *others = (found.lowest_similar() for found in results)
    for other in others:
        lowest = lowest_connected(count, lowest, other)[lowest]
    is_shared = np.bincount(lowest, minlength=count) > 1
    return Clusters(np.where(is_shared[lowest], (np.cumsum(is_shared) - 1)[lowest], -1))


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
        clusters = clusters_of([search.found for search in searches], splits.rows)
        for _, parts, sides in splits_that_part(clusters, splits):
            if counted_splits == DETAILED_SPLITS:
                found.is_partial = True
                break
            counted_splits += any([found._add(search, parts, sides) for search in searches])  # noqa: C419
        best: dict[tuple[int, int], Closest] = {}
        for pair in sorted(found.closest, key=lambda pair: (-pair.similarity, pair.row)):
            best.setdefault((min(pair.row, pair.other_row), max(pair.row, pair.other_row)), pair)
        found.closest = list(best.values())[:_SHOWN_PAIRS]
        return found

    def _add(self, search: Search, parts: list[str], sides: Array) -> bool:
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


def _uncompared_parts(searches: Sequence[Search], splits: SplitSet) -> tuple[list[str], bool]:
    """The parts of the first split in which nothing was compared, and whether any two parts were."""
    parts = in_part_order(part for part, size in splits.splits[0].sizes.items() if size)
    sides = splits.sides(0, parts)
    held = [np.bincount(sides[one.found.compared], minlength=len(parts))[: len(parts)] > 0 for one in searches]
    if len(splits.splits) > 1:
        return [], any(np.count_nonzero(search.found.compared) > 1 for search in searches)
    met = {side for has in held for pair in combinations(np.flatnonzero(has).tolist(), 2) for side in pair}
    return [part for side, part in enumerate(parts) if side not in met], bool(met)


def _doubts(searches: Sequence[Search], scanned: Scanned) -> tuple[list[str], dict[str, Any]]:
    """Warnings and details on the rows of which the search cannot speak."""
    failures: dict[object, tuple[int, str]] = {}
    for content, found in searches:
        files = content.locations if isinstance(content, Images) else None
        for value, reason in sorted(found.matches.unreadable.items()):
            failures.setdefault(files[value] if files else (content, value), (int(found.rows[value]), reason))
    total, first = len(failures), list(failures.values())[:_MOST_NAMED_FILES]
    unreadable = [{"row": row, "place": scanned.places.name(row), "reason": reason} for row, reason in first]
    crowded = int(np.logical_or.reduce([found.rows_with(found.matches.crowded) for _, found in searches]).sum())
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
        if len(splits.splits) == 1 and splits.inner(0) is None:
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
        problem = f"The {flag('on')} columns hold no text, images or vectors of one length."
        problem = (
            problem if scanned.given.on else f"The rows hold no text or images. {flag('on')} names a column to compare."
        )
        return not_run("similar", "nothing_to_compare", problem), []

    doubts, details = _doubts(searches, scanned)
    uncompared, is_any_compared = _uncompared_parts(searches, splits)
    if not is_any_compared:
        problem = f"No two parts have anything to compare: there are only {'; '.join(one.said for one in searches)}."
        step = f"Name the columns to compare with {flag('on')}."
        return Check("similar", "not run", "nothing_to_compare", problem, step, doubts, details), []
    doubts += [f"Nothing in {part} could be compared with another part." for part in uncompared]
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
    options = [
        flag("group_similar", name)
        for content, _ in searches
        for name in content.names or ([] if isinstance(content, Vectors) else ["content"])
    ]
    if options and scanned.given.threshold:
        options.append(flag("threshold", f"{scanned.given.threshold:g}"))
    return advice(options)
