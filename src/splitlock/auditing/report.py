"""The report of an audit."""

from dataclasses import dataclass, field
from typing import Any

from splitlock.report import Report


@dataclass
class AuditReport(Report):
    """The checks of an audit. Without a manifest, `manifest` names the parts and `digest` is empty."""

    summary: dict[str, Any] = field(default_factory=dict)
    strips: list[dict[str, list[float]]] = field(default_factory=list)
    methods: str = ""
    """A paragraph for a paper."""
