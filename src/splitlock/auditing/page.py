"""The audit as one self-contained HTML file. The template escapes every value, so users' text stays text."""

import base64
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import numpy as np

from splitlock.auditing.report import AuditReport
from splitlock.auditing.similar import Closest
from splitlock.manifest.summary import recipe_line
from splitlock.phrases import counted, printable
from splitlock.rows import in_part_order
from splitlock.similarity.contents import Content, Images
from splitlock.similarity.decoding import UndecodableError, thumbnail

START = b'<!doctype html>\n<html lang="en" data-report="splitlock">'


def _outlines(strip: Mapping[str, list[float]]) -> list[tuple[str, str]]:
    """Each part's share of the rows as an SVG path. They are stacked, so the tallest is drawn first."""
    parts = in_part_order(strip)[::-1]
    tops = accumulate(np.array(strip[part]) for part in parts)
    paths = ("".join(f"V{100 - 100 * top:.0f}h1" for top in heights) for heights in tops)
    return list(zip(parts, paths, strict=True))[::-1]


def _marked(text: str, other: str) -> list[tuple[str, bool]]:
    """A text in pieces, each with whether it is a word that the other text lacks."""
    known = set(re.findall(r"\w+", other.lower()))
    pieces = re.split(r"(\w+)", " ".join(text.split()))
    return [(piece, bool(place % 2) and piece.lower() not in known) for place, piece in enumerate(pieces)]


def _thumbnails(closest: Sequence[Closest]) -> list[list[str]]:
    """For each pair, its two images in Base64, or empty strings."""
    found: dict[tuple[Content, int], str] = {}
    for content in dict.fromkeys(pair.search.content for pair in closest):
        if isinstance(content, Images):
            values = [value for pair in closest if pair.search.content is content for value in pair.values]
            for value, source in content.sources(values).items():
                with suppress(UndecodableError):
                    found[content, value] = base64.b64encode(thumbnail(source or b"", 200)).decode()
    return [[found.get((pair.search.content, value), "") for value in pair.values] for pair in closest]


def rendered(report: AuditReport, closest: Sequence[Closest]) -> bytes:
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("splitlock.auditing", ""),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"counted": counted, "name": lambda path: Path(path).name, "thousands": "{:,}".format}
    pages.globals |= {"outlines": _outlines, "recipe": recipe_line, "marked": _marked}
    parts = in_part_order({part for split in report.summary.get("splits", ()) for part in split["sizes"]})
    colours = {part: part if part in ("train", "val", "test") else f"other{at % 3}" for at, part in enumerate(parts)}
    page = pages.get_template("page.html")
    return START + page.render(report=report, colours=colours, thumbnails=_thumbnails(closest)).encode()
