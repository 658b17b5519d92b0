"""What create tells the user about a finished draw. Each note is read off the splits, so that it is true of them."""

import numpy as np

from splitlock.drawing.groups import chain_note, groups_of, lone_groups
from splitlock.drawing.recipe import DrawResult, Recipe
from splitlock.drawing.shares import class_shares
from splitlock.drawing.strata import Classes
from splitlock.manifest.crossing import Clusters, Crossing
from splitlock.manifest.indices import SplitSet
from splitlock.phrases import command, counted, flag, listed, names, quoted
from splitlock.rows import Indices, complement, in_part_order
from splitlock.strategies.declaration import Linking

# The audit looks at every split. Create looks at the first few.
_CHECKED_SPLITS = 10
_OPT_OUT = f"{flag('group_duplicates', False)} gives scikit-learn's rows."


def _linked_rows(sets: Indices | None, pool: Indices | None) -> int:
    """How many rows of the pool are in a set with another."""
    if sets is None:
        return 0
    held = sets if pool is None else sets[pool]
    sizes = np.bincount(held[held >= 0])
    return int(sizes[sizes > 1].sum())


def _is_mending_copies(recipe: Recipe) -> bool:
    is_default = recipe.strategy.links is Linking.MENDED and getattr(recipe.params, "shuffle", False)
    return recipe.roles.group_duplicates or (is_default and not recipe.roles.copies_apart)


def _kept_together(drawn: DrawResult, recipe: Recipe) -> list[str]:
    links, pool, identity = drawn.links, drawn.sampled.pool, recipe.roles.identity
    if recipe.roles.group_duplicates:
        return []
    said, paired = [], _linked_rows(links.pairs, pool)
    rows = _linked_rows(links.copies, pool) if _is_mending_copies(recipe) else 0
    # Rows that name one file have equal bytes too, which need not be said twice.
    if rows > (0 if identity.row_file else paired):
        counters = links.comparison.counters
        aside = f" ({names(counters)} only counts rows, and is not compared)" if counters else ""
        said.append(f"{counted(rows, identity.noun)} have an identical copy{aside}. Copies were kept on one side.")
    if paired:
        said.append(
            f"{paired:,} files belong with another, as an image with its annotation. Each sample was kept on one side."
            if identity.row_file
            else f"{paired:,} rows name the same file as another. The rows of each file were kept on one side."
        )
    if said:
        is_like_sklearn = recipe.strategy.links is Linking.MENDED and not drawn.sampled.sample.groups
        said.append(_OPT_OUT if is_like_sklearn else f"{flag('group_duplicates', False)} lets them part.")
    return [" ".join(said)] if said else []


def _held_out_with_partner(sets: Indices | None, splits: SplitSet) -> int:
    if sets is None:
        return 0
    crossing = Crossing(Clusters(sets), splits, 0)
    return sum(rows for part, rows in crossing.rows.items() if part != "train")


def _is_parted_within(sets: Indices | None, splits: SplitSet, pool: Indices | None) -> bool:
    """Whether the draw itself parts a set, in one of the first splits or their inner folds."""
    if sets is None:
        return False
    if pool is not None:
        sets = sets.copy()
        sets[complement(len(sets), [pool])] = -1
    clusters = Clusters(sets)
    first = zip(range(_CHECKED_SPLITS), splits.walk(), strict=False)
    return clusters.count > 0 and any(len(Crossing(clusters, owner, position)) for _, (_, owner, position) in first)


def _still_parted(drawn: DrawResult, recipe: Recipe, splits: SplitSet) -> list[str]:
    links, roles, pool = drawn.links, recipe.roles, drawn.sampled.pool
    noun, notes = f"held-out {roles.identity.noun}", []
    is_mending = _is_mending_copies(recipe)
    is_pairing = recipe.strategy.links in (Linking.MENDED, Linking.AS_GROUPS) and not roles.copies_apart
    if (is_mending and _is_parted_within(links.copies, splits, pool)) or (
        is_pairing and _is_parted_within(links.pairs, splits, pool)
    ):
        return [
            f"So many {roles.identity.noun}s are copies or belong together that too few sets are left to fill the "
            "parts, so some are on both sides. Ask for fewer parts or folds, or remove the copies: "
            f"{command('audit')} lists them."
        ]
    if held := _held_out_with_partner(links.copies, splits):
        can_group = "group_duplicates" in type(recipe.params).model_fields and not recipe.strategy.hash_ranges
        remedy = f"{flag('group_duplicates', True)} keeps copies together; " if can_group else ""
        remedy = "The parent put them there; " if is_mending else remedy
        notes.append(
            f"{counted(held, noun)} {'has' if held == 1 else 'have'} an identical copy in another part. "
            f"{remedy}{command('audit')} lists them."
        )
    elif is_mending and links.copies is None and (held := _held_out_with_partner(links.equals, splits)):
        notes.append(
            f"{counted(held, noun)} {'equals' if held == 1 else 'equal'} a row of another part. The columns hold so "
            "few values that this is expected by chance, so they were drawn as separate rows. If they are copies, "
            f"pass {flag('group_duplicates', True)}."
        )
    if held := _held_out_with_partner(links.pairs, splits):
        notes.append(
            f"{counted(held, noun)} {'belongs' if held == 1 else 'belong'} to a sample that is also in another part, "
            "as an image and its annotation do. holdout and kfold keep samples together."
        )
    return notes


def _on_groups(drawn: DrawResult, recipe: Recipe, splits: SplitSet) -> list[str]:
    scan, roles, sampled = drawn.links.scan, recipe.roles, drawn.sampled
    notes = []
    if lone := lone_groups(scan, roles, sampled.pool):
        notes.append(
            f"Every value of {names(lone)} is seen once, so {flag('group')} keeps nothing together yet. If several "
            f"{roles.identity.noun}s share a source, name the column that they share."
        )
    if chain := chain_note(scan, roles, sampled.sample.groups, sampled.pool):
        notes.append(chain)
    groups = groups_of(scan, roles, None, []) if recipe.parent and roles.groups else None
    if groups and len(crossing := Crossing(Clusters(groups.values.astype(np.int64)), splits, 0)):
        notes.append(
            f"The parent's parts already share {counted(len(crossing), 'group')}, and still do. {command('audit')} "
            "names them."
        )
    return notes


def uneven_folds(drawn: DrawResult, recipe: Recipe, splits: SplitSet) -> list[str]:
    cover, folds = drawn.strategy.get("cover"), getattr(recipe.params, "folds", None)
    sizes = [split.sizes[cover] for split in splits.splits] if cover and folds else [0]
    if 2 * max(sizes) <= 3 * min(sizes):
        return []
    return [f"The folds hold from {min(sizes):,} to {max(sizes):,} rows, since a large set of rows stays together."]


def _subject(classes: Classes, codes: Indices) -> str:
    which = listed((quoted(classes.name(int(code))) for code in codes), len(codes))
    return f"Class {which}" if len(codes) == 1 else f"Each of {counted(len(codes), 'class')} ({which})"


def _on_classes(drawn: DrawResult, recipe: Recipe, splits: SplitSet) -> list[str]:
    """The classes that some part lacks."""
    classes, sample = drawn.sampled.classes, drawn.sampled.sample
    if classes is None or classes.bins or not recipe.params.shares_out_classes:
        return []
    folds, notes = getattr(recipe.params, "folds", None), []
    totals = classes.strata.sizes if classes.strata else np.bincount(sample.labels.labels if sample.labels else [])
    smallest = min(size for split in splits.splits for size in split.sizes.values())
    is_dealt_by_row = classes.strata is not None and sample.groups is None and not drawn.kept_together
    if not len(totals) or (is_dealt_by_row and int(totals.min()) * smallest >= 3 * sample.rows):
        return []
    shares = [class_shares(drawn.sampled, splits, place) for place in range(min(len(splits.splits), _CHECKED_SPLITS))]
    totals = np.pad(totals, (0, len(shares[0].overall) - len(totals)))
    is_rare = (totals > 0) & (totals < (folds or 2))
    if len(rare := np.flatnonzero(is_rare)):
        held = zip(shares[0].parts, shares[0].counts[:, rare].sum(axis=1).tolist(), strict=True)
        where = {part: rows for part, rows in held if rows}
        if folds:
            problem = f"fewer rows than the {folds} folds, so some folds lack it"
        elif where == {"train": len(rare)}:
            problem = "one row, which goes to train"
        else:
            went = ", ".join(f"{where[part]:,} in {part}" for part in in_part_order(where))
            problem = f"one row, so only one part can have it ({went or 'none does'})"
        notes.append(f"{_subject(classes, rare)} has {problem}.")
        if is_dealt_by_row:
            notes[-1] += f" scikit-learn would {'warn' if folds else 'refuse'} here."
        levels = [drawn.links.scan.values[name].levels for name in recipe.roles.stratify]
        if 2 * len(rare) > np.count_nonzero(totals) and any(column.numbers is not None for column in levels):
            notes[-1] += f" If the numbers are a measurement, {flag('bins', 10)} stratifies them in ten ranges."
    for split, share in zip(splits.splits, shares, strict=False):
        is_absent = (share.counts == 0) & (totals > 0) & ~is_rare
        if len(absent := np.flatnonzero(is_absent.any(axis=0))):
            parts = [part for part, lacks in zip(share.parts, is_absent.any(axis=1), strict=True) if lacks]
            place = " or ".join(parts) + (f" of {split.name}" if len(splits.splits) > 1 else "")
            notes.append(
                f"{_subject(classes, absent)} is missing from {place}: it has too few "
                f"{'groups' if sample.groups else 'rows'} for every part at these sizes. "
                f"Ask for {'fewer folds' if folds else 'larger or fewer parts'}, or merge rare classes."
            )
            break
    return notes


def notes_on(drawn: DrawResult, recipe: Recipe, splits: SplitSet) -> list[str]:
    notes = [*_on_classes(drawn, recipe, splits), *_on_groups(drawn, recipe, splits)]
    if drawn.kept_together:
        notes += [*_kept_together(drawn, recipe), *uneven_folds(drawn, recipe, splits)]
    # A lone column that has a role is a list of labels or ids, whose repeats are the point.
    is_labels = len(drawn.links.scan.columns) == 1 and bool(recipe.roles.columns)
    return notes if is_labels else notes + _still_parted(drawn, recipe, splits)
