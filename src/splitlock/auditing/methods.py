"""A paragraph on how the data was split and checked, to paste into a paper. It states only what the report holds."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from splitlock import __version__
from splitlock.auditing.report import AuditReport
from splitlock.manifest.summary import recipe_line
from splitlock.phrases import counted, names
from splitlock.report import Check
from splitlock.similarity.images import most_bits_apart

_MEASURES = {
    "text": "a Jaccard similarity of at least {threshold:g} between the sets of character 5-grams of normalised texts",
    "image": "a distance of at most {bits} bits between 64-bit DCT hashes of images, mirrored or not",
    "vector": "a cosine similarity of at least {threshold:g} between embeddings",
}


def _division(summary: Mapping[str, Any]) -> Iterator[str]:
    splits, rows = summary["splits"], counted(summary["dataset"]["rows"], "example")
    sizes = ", ".join(f"{size:,} in {part}" for part, size in splits[0]["sizes"].items())
    shape = f"as follows: {sizes}" if len(splits) == 1 else f"into {len(splits):,} splits (the first has {sizes})"
    yield f"The dataset of {rows} was divided {shape}."
    if "digest" in summary:
        is_drawn = summary["origin"]["kind"] == "drawn"
        how = f"drawn with the recipe `{recipe_line(summary)}` and " if is_drawn else ""
        yield f"The division was {how}locked in a splitlock manifest with the digest {summary['digest']}."


def _duplicates(check: Check, is_several: bool) -> Iterator[str]:
    findings = check.details["findings"]
    if check.details["stock_phrases"]:
        yield "Some much repeated texts were in two parts, and were not counted as copies."
    if not findings:
        yield f"No {'other ' if check.details['stock_phrases'] else ''}exact copy was found in two parts."
        return
    worst = max(findings, key=lambda found: sum(list(found["rows"].values())[1:]))
    rows = " and ".join(counted(count, f"{part} example") for part, count in list(worst["rows"].items())[1:] if count)
    how = ", ignoring case and spaces" if worst["match"] == "folded" else ""
    what = "a text" if worst["what"] == "text" else "their content"
    where = f"In {worst['split']}, " if is_several else ""
    yield f"{where}{rows} shared {what} with another part{how}."


def _similar(check: Check, is_several: bool) -> Iterator[str]:
    details = check.details
    measures = (
        _MEASURES[one["what"]].format(threshold=one["threshold"], bits=most_bits_apart(Fraction(str(one["threshold"]))))
        for one in details["compared"]
    )
    yield f"Near-duplicates were defined by {', or '.join(measures)}."
    if details["template"]:
        yield "A template common to most texts was removed first."
    found = [
        f"{counted(one['rows'], one['part'] + ' example')} had one in {one['other_part']}" for one in details["between"]
    ]
    bound = "At least " if details["crowded"] else ""
    yield (
        f"{bound}{'; '.join(found)}{', in some split' if is_several else ''}."
        if found
        else "None was found in two parts."
    )
    if details["unreadable_count"]:
        yield f"{counted(details['unreadable_count'], 'file')} could not be decoded for this comparison."


def methods_paragraph(report: AuditReport) -> str:
    checks, is_several = {check.name: check for check in report.checks}, len(report.summary["splits"]) > 1
    said = [*_division(report.summary), f"Version {__version__} of splitlock was used to audit the parts."]
    duplicates, similar, groups, time = (checks[name] for name in ("duplicates", "similar", "groups", "time"))
    has_copies = "findings" in duplicates.details
    said += _duplicates(duplicates, is_several) if has_copies else ["Exact copies were not looked for."]
    is_searched = similar.code in ("none_similar", "similar_cross")
    said += _similar(similar, is_several) if is_searched else ["Near-duplicates were not ruled out."]
    if groups.code == "groups_whole":
        said.append(f"No group of {names(groups.details['compared'])} was in two parts.")
    elif groups.code == "groups_cross":
        said.append(
            f"Some groups of {names(list({one['group']: 0 for one in groups.details['findings']}))} were in two parts."
        )
    if checks["entities"].code == "entities_cross":
        columns = [entity["column"] for entity in checks["entities"].details["entities"]]
        said.append(f"Examples with the same {names(columns)} were in different parts.")
    if time.code in ("time_ordered", "time_leaks"):
        said.append(time.message)
    return " ".join(said)
