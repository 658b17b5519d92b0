"""Running the checks for leaks and imbalance on scanned splits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from splitlock.auditing import evenness
from splitlock.auditing.duplicates import View, check_duplicates, views_of
from splitlock.auditing.embeddings import embeddings_of, order_doubts
from splitlock.auditing.entities import check_entities
from splitlock.auditing.groups import check_groups
from splitlock.auditing.scanning import Scanned
from splitlock.auditing.similar import Closest, Search, check_similar, run_searches
from splitlock.auditing.time_order import check_time, untimed_parts
from splitlock.drawing.groups import groups_of
from splitlock.drawing.recipe import DrawResult
from splitlock.drawing.sampling import ungrouped_sample
from splitlock.identity.copies import sample_rows
from splitlock.locking.roles import Roles
from splitlock.manifest.models import Document
from splitlock.phrases import flag
from splitlock.report import Check, not_run
from splitlock.similarity.choosing import Chosen, choose_contents
from splitlock.similarity.contents import Vectors


@dataclass
class CheckedSplits:
    """The checks, and what the files that an audit writes need beyond them."""

    checks: list[Check]
    views: list[View]
    searches: list[Search]
    closest: list[Closest]


def _contents(scanned: Scanned, embeddings: Any, is_asked: bool) -> Chosen:
    found, roles, given = scanned.scan, scanned.roles, scanned.given
    vectors = None if embeddings is None else embeddings_of(embeddings, scanned)
    # The key, the parts, the classes and the times are alike in many rows by design.
    apart = {
        *roles.identity.key_columns,
        *roles.identity.path_columns,
        *roles.part_columns,
        *roles.stratify,
        *roles.time,
    }
    ignored = {*scanned.ignored, *given.ignore, *(apart - set(given.on))}
    samples = sample_rows(found, roles.identity)
    chosen = choose_contents(found, samples, given.on, ignored, is_asked and vectors is None, joins=True)
    return chosen if vectors is None else Chosen([vectors], chosen.fields)


def _unasked(name: str, option: str, roles: Roles, has_recipe: bool) -> Check:
    problem = f"The recipe has no {flag(option)}. Pass it to check." if has_recipe else f"Pass {flag(option)} to check."
    if option in roles.lost:
        problem = (
            f"The recipe's {option} came from an array, which no manifest holds. Name a column with {flag(option)}."
        )
    return not_run(name, "not_asked", problem)


def check_splits(
    scanned: Scanned,
    embeddings: Any,
    is_search_asked: bool,
    drawn: DrawResult | None,
    document: Document | None,
) -> CheckedSplits:
    """`document` is the manifest and `drawn` is its replay, if there are such."""
    scanned.check_named_columns()
    found, roles, splits, given = scanned.scan, scanned.roles, scanned.splits, scanned.given
    chosen = _contents(scanned, embeddings, is_search_asked)
    views = views_of(scanned, chosen.fields)
    if given.similar is False:
        searches, closest = [], list[Closest]()
        similar = not_run("similar", "not_asked", f"Skipped with {flag('similar', False)}.")
    else:
        searches = run_searches(chosen.contents, splits, given.threshold)
        similar, closest = check_similar(searches, chosen, scanned)
        if embeddings is not None and isinstance(vectors := chosen.contents[0], Vectors):
            similar = replace(similar, warnings=[*similar.warnings, *order_doubts(vectors, views)])

    is_whole = drawn is not None and np.array_equal(drawn.sampled.pool, found.pool)  # type: ignore[arg-type]
    if drawn is not None and is_whole and roles == scanned.planner.recorded:
        sampled = drawn.sampled
    else:
        sampled = ungrouped_sample(found, roles)
    groups = groups_of(found, replace(roles, group_duplicates=False), None, [])
    rows, cells = scanned.sample
    # A column that counts rows differs between any two files, and means nothing.
    counters = roles.comparison(found).counters if scanned.parts else []
    shared = {name: held for name, held in cells.items() if name not in scanned.unshared and name not in counters}
    is_timed, has_recipe = bool(roles.time or roles.series), document is not None
    untimed = untimed_parts(document) if document and not given.time else []
    allows_midnight = document is not None and document.strategy.version == 1
    checks = [
        check_duplicates(views, chosen.fields, scanned),
        similar,
        check_entities(found, roles, splits, (rows, shared), is_timed),
        check_groups(found, roles, splits, scanned.places)
        if roles.groups
        else _unasked("groups", "group", roles, has_recipe),
        check_time(sampled, splits, untimed, allows_midnight)
        if is_timed
        else _unasked("time", "time", roles, has_recipe),
        *([evenness.check_sizes(drawn.asked if drawn else {}, splits)] if has_recipe else []),
        evenness.check_balance(sampled, splits)
        if roles.stratify
        else _unasked("balance", "stratify", roles, has_recipe),
        evenness.check_distributions(rows, shared, splits, None if groups is None else groups.values[rows]),
    ]
    return CheckedSplits(checks, views, searches, closest)
