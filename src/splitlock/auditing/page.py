"""The audit as one self-contained HTML file. The template escapes every value, so users' text stays text."""

from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path

import jinja2
import numpy as np

from splitlock.auditing.audit import AuditReport
from splitlock.manifest.summary import recipe_line
from splitlock.output import write_file
from splitlock.phrases import counted, printable
from splitlock.rows import in_part_order

_START = b'<!doctype html>\n<html lang="en" data-report="splitlock">'


def _outlines(strip: Mapping[str, list[float]]) -> list[tuple[str, str]]:
    """Each part's share of the rows as an SVG path. They are stacked, so the tallest is drawn first."""
    parts = in_part_order(strip)[::-1]
    tops = accumulate(np.array(strip[part]) for part in parts)
    paths = ("".join(f"V{100 - 100 * top:.0f}h1" for top in heights) for heights in tops)
    return list(zip(parts, paths, strict=True))[::-1]


def _rendered(report: AuditReport) -> bytes:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("splitlock.auditing", ""),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"counted": counted, "name": lambda path: Path(path).name, "thousands": "{:,}".format}
    parts = in_part_order({part for split in report.summary.get("splits", ()) for part in split["sizes"]})
    colours = {part: part if part in ("train", "val", "test") else f"other{at % 3}" for at, part in enumerate(parts)}
    page = pages.get_template("page.html")
    return _START + page.render(report=report, colours=colours, outlines=_outlines, recipe=recipe_line).encode()


def write_page(report: AuditReport, location: str, force: bool) -> None:
    """An earlier report is replaced freely, and any other file only with `force`."""
    path = Path(location)
    try:
        with path.open("rb") as file:
            is_report = path.is_file() and file.read(len(_START)) == _START
    except OSError:
        is_report = False
    write_file(path, _rendered(report), force or is_report)
