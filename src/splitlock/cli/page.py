"""The audit as one self-contained HTML file."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from splitlock.checks.audit import AuditReport
from splitlock.checks.report import Check
from splitlock.cli.views import recipe_line
from splitlock.output import write_file
from splitlock.phrases import counted, printable
from splitlock.rows import in_part_order

_START = b'<!doctype html>\n<html lang="en" data-report="splitlock">'
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_MOST_FINDINGS = 6


class Markup(str):
    """Text that is already HTML. All other text is escaped on its way into a tag."""


def _escaped(child: object) -> str:
    return child if isinstance(child, Markup) else html.escape(printable(str(child)))


def tag(name: str, *children: object, **attributes: object) -> Markup:
    listed = "".join(f' {key.rstrip("_")}="{_escaped(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{listed}>{''.join(map(_escaped, children))}</{name}>")


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("table", tag("tr", *(tag("th", cell) for cell in head)), *body)


def _state(check: Check) -> str:
    return "warning" if check.status == "passed" and check.warnings else check.status


def _verdict(report: AuditReport) -> Markup:
    failures = [check for check in report.checks if check.status == "failed"]
    warnings = [warning for check in report.checks for warning in check.warnings]
    title = (
        "Audit failed"
        if failures
        else "Audit passed" + (f", with {counted(len(warnings), 'warning')}" if warnings else "")
    )
    tally = ", ".join(
        f"{sum(check.status == status for check in report.checks)} {status}"
        for status in ("passed", "failed", "not run")
    )
    points = [tag("li", text) for text in [*(check.message for check in failures), *warnings][:6]]
    return tag(
        "header",
        tag("h1", title),
        tag("p", tag("code", Path(report.manifest).name), f" - checks: {tally}"),
        *([tag("ul", *points)] if points else []),
        class_="failed" if failures else "warning" if warnings else "passed",
    )


def _recipe(summary: Mapping[str, Any]) -> list[Markup]:
    dataset, origin = summary["dataset"], summary["origin"]
    size = f"{counted(dataset['rows'], 'row')}, {counted(len(dataset['columns']), 'column')}"
    dropped = f"; {dataset['dropped']:,} dropped" if dataset["dropped"] else ""
    facts = [
        ("Recipe", tag("code", recipe_line(summary))),
        ("Origin", origin["kind"] + (f" from {origin['parent']}" if "parent" in origin else "")),
        ("Dataset", f"{', '.join(Path(path).name for path in dataset['path'][:3]) or 'In memory'}: {size}{dropped}"),
        ("Manifest digest", tag("code", summary["digest"])),
        ("Content digest", tag("code", dataset["content_digest"])),
        *(("File SHA-256", tag("code", digest)) for digest in dataset["sha256"] if len(dataset["sha256"]) <= 3),
    ]
    if dataset["listing_sha256"] and not 1 <= len(dataset["sha256"]) <= 3:
        facts.append(("Listing SHA-256", tag("code", dataset["listing_sha256"])))
    return [
        tag("h2", "Recipe and digests"),
        tag("table", *(tag("tr", tag("th", name), tag("td", value)) for name, value in facts)),
    ]


def _colours(summary: Mapping[str, Any]) -> dict[str, str]:
    parts = in_part_order({part for split in summary["splits"] for part in split["sizes"]})
    return {
        part: f"var(--{part if part in ('train', 'val', 'test') else f'other{place % 3}'})"
        for place, part in enumerate(parts)
    }


def _legend(text: str, colours: Mapping[str, str]) -> Markup:
    keys = (
        item
        for part, colour in colours.items()
        for item in (tag("span", class_="key", style=f"background:{colour}"), part)
    )
    return tag("p", text, *keys, class_="note")


def _chart_row(label: str, shapes: Iterable[Markup], width: int, figure: str) -> Markup:
    picture = tag(
        "svg",
        *shapes,
        viewBox=f"0 0 {width} 100",
        preserveAspectRatio="none",
        role="img",
        **{"aria-label": f"{label}: {figure}"},
    )
    return tag(
        "tr",
        tag("th", label, title=label),
        tag("td", picture, class_="wide"),
        tag("td", figure, class_="number"),
    )


def _diagram(report: AuditReport, colours: Mapping[str, str]) -> list[Markup]:
    rows = []
    for split, strip in zip(report.summary["splits"], report.strips, strict=False):
        width = len(next(iter(strip.values())))
        tops, shapes = [0.0] * width, []
        for part in in_part_order(strip)[::-1]:
            tops = [top + share for top, share in zip(tops, strip[part], strict=True)]
            outline = "".join(f"V{100 - 100 * top:.0f}h1" for top in tops)
            shapes.append(tag("path", d=f"M0 100{outline}V100z", fill=colours[part]))
        sizes = " / ".join(f"{size:,}" for size in split["sizes"].values())
        rows.append(_chart_row(split["name"], reversed(shapes), width, sizes))
    more = len(report.summary["splits"]) - len(rows)
    return [
        tag("h2", "Which rows go where"),
        _legend("Rows in file order, left to right. Height is each part's share of the rows there.", colours),
        tag("table", *rows, class_="chart dense" if len(rows) > 20 else "chart"),
        *([tag("p", f"And {counted(more, 'more split')}.", class_="note")] if more else []),
    ]


def _balance(details: Mapping[str, Any], colours: Mapping[str, str]) -> list[Markup]:
    worst = max(details["splits"], key=lambda split: split["deviation"])
    parts = worst["parts"]
    largest = max((share for part in parts.values() for share in part["shares"]), default=0) or 1
    rows = []
    for place, name in enumerate(details["classes"]):
        shares = {part: found["shares"][place] for part, found in parts.items()}
        height = 100 / len(shares)
        bars = (
            tag(
                "rect",
                y=f"{level * height:.1f}",
                height=f"{height:.1f}",
                width=f"{100 * share / largest:.2f}",
                fill=colours[part],
            )
            for level, (part, share) in enumerate(shares.items())
        )
        rows.append(_chart_row(name, bars, 100, " / ".join(f"{share:.1%}" for share in shares.values())))
    which = (
        f"The {len(rows)} commonest of {details['class_count']:,} classes"
        if details["class_count"] > len(rows)
        else "Each class"
    )
    where = f", in the least even split ({worst['split']})" if len(details["splits"]) > 1 else ""
    return [
        tag("h2", "Class balance"),
        _legend(f"{which}, as a share of each part{where}.", {part: colours[part] for part in parts}),
        tag("table", *rows, class_="chart"),
    ]


def _rows(example: Mapping[str, list[int]]) -> str:
    return "; ".join(f"{part} {', '.join(map(str, rows))}" for part, rows in example.items())


def _evidence(check: Check) -> list[Markup]:
    findings = check.details.get("findings", [])
    shown = findings[:_MOST_FINDINGS]
    if check.name == "distributions" and check.details:
        bars = (
            _chart_row(
                entry["column"],
                [
                    tag(
                        "rect",
                        width=100 * entry["distance"],
                        height=100,
                        fill="var(--warning)" if entry["beyond_chance"] else "var(--soft)",
                    )
                ],
                100,
                f"{entry['distance']:.2f}",
            )
            for entry in check.details["columns"]
        )
        return [
            tag("h3", "Columns that differ most between parts (0: alike, 1: apart)"),
            tag("table", *bars, class_="chart thin"),
        ]
    if not findings:
        return []
    most = 10 if len(findings) <= 2 else 3
    if check.name == "time":
        title, head = "Rows that are too late", ["Split", "Part", "Later than", "Count", "Rows"]
        rows = [
            [
                f["split"],
                f["part"],
                f"{f['before']}, from {f['starts']}",
                f"{f['count']:,}",
                ", ".join(map(str, f["rows"])),
            ]
            for f in shown
        ]
    elif check.name == "groups":
        title, head = "Groups on more than one side", ["Split", "Groups", "Examples, with row numbers"]
        rows = [
            [
                f["split"],
                f"{f['count']:,} of {f['group']}",
                tag(
                    "div",
                    *(
                        tag("div", f"{group}: {_rows(held)}")
                        for group, held in zip(f["groups"][:most], f["examples"], strict=False)
                    ),
                ),
            ]
            for f in shown
        ]
    else:
        title, head = (
            "Copies in more than one part",
            ["Split", "Compared on", "Match", "Count", "Examples, by row number"],
        )
        rows = [
            [
                f["split"],
                f"whole {f['what']}" if f["what"] in ("row", "file") else ", ".join(f["on"]),
                f["match"],
                f"{f['count']:,}",
                tag("div", *(tag("div", _rows(held)) for held in f["examples"][:most])),
            ]
            for f in shown
        ]
    more = [tag("p", f"And {len(findings) - len(shown):,} more; --json lists them.", class_="note")] * (
        len(findings) > len(shown)
    )
    return [tag("h3", title), _table(head, rows), *more]


def _findings(report: AuditReport) -> list[Markup]:
    rows = []
    for check in report.checks:
        lines = [check.message, *check.warnings, *([f"Next: {check.next_step}"] if check.next_step else [])]
        status = tag("td", _state(check), class_=f"status {_state(check).replace(' ', '-')}")
        rows.append(tag("tr", tag("th", check.name), status, tag("td", *(tag("div", line) for line in lines))))
    return [
        tag("h2", "Findings"),
        tag("table", *rows),
        *(item for check in report.checks for item in _evidence(check)),
    ]


def render_page(report: AuditReport) -> bytes:
    body = [_verdict(report)]
    if report.summary:
        colours = _colours(report.summary)
        body += [*_recipe(report.summary), *_diagram(report, colours)]
        if report["balance"].details:
            body += _balance(report["balance"].details, colours)
    head = tag(
        "head",
        Markup(
            '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        ),
        tag("title", f"Audit of {Path(report.manifest).name}"),
        tag("style", Markup(files("splitlock.cli").joinpath("page.css").read_text("utf-8"))),
    )
    return _START + f"\n{head}\n<body>\n{chr(10).join([*body, *_findings(report)])}\n</body></html>\n".encode()


def write_page(report: AuditReport, location: str, force: bool) -> None:
    """An earlier report is replaced freely, and any other file only with `force`."""
    path = Path(location)
    try:
        with path.open("rb") as file:
            is_report = path.is_file() and file.read(len(_START)) == _START
    except OSError:
        is_report = False
    write_file(path, render_page(report), force or is_report)
