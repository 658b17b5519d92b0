"""The report of an audit."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from splitlock.lines import Line
from splitlock.report import Report

_SHOWN_PAIRS = 5
_SHOWN_CHARACTERS = 90


@dataclass(repr=False)
class AuditReport(Report):
    """The checks of an audit. Without a manifest, `manifest` names the parts and `digest` is empty."""

    summary: dict[str, Any] = field(default_factory=dict)
    strips: list[dict[str, list[float]]] = field(default_factory=list)
    methods: str = ""
    """A paragraph for a paper."""

    def lines(self) -> Iterator[Line]:
        yield from super().lines()
        if not (closest := self["similar"].details.get("closest", [])[:_SHOWN_PAIRS]):
            return
        yield from (Line(), Line("The closest pairs:"))
        width = max(len(pair[place]) for pair in closest for place in ("place", "other_place"))
        for pair in closest:
            for figure, prefix in ((f"{pair['similarity']:.2f}", ""), ("", "other_")):
                text = " ".join(pair.get(f"{prefix}text", "").split())
                text = text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "..."
                yield Line(f"  {figure:<6}{pair[f'{prefix}place']:<{width}}  {text}")
