"""What checks return. The terminal, JSON and HTML are views of it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from splitlock.errors import VerificationError

Status = Literal["passed", "failed", "not run"]


@dataclass
class Check:
    """One check. Its status is `passed`, `failed` or `not run`; a check that passed may still have warnings."""

    name: str
    status: Status
    code: str
    """Stable across releases, for programs to match on."""
    message: str
    next_step: str | None = None
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)


def passed(name: str, code: str, message: str, warnings: Sequence[str] = (), **details: Any) -> Check:
    return Check(name, "passed", code, message, None, list(warnings), details)


def failed(name: str, code: str, message: str, next_step: str, **details: Any) -> Check:
    return Check(name, "failed", code, message, next_step, details=details)


def not_run(name: str, code: str, message: str) -> Check:
    return Check(name, "not run", code, message)


@dataclass
class Report:
    """The checks of one manifest. `report["data"]` is the check of that name."""

    manifest: str
    digest: str
    checks: list[Check]

    @property
    def ok(self) -> bool:
        """Whether no check failed."""
        return all(check.status != "failed" for check in self.checks)

    def __bool__(self) -> bool:
        # So that `assert splitlock.verify(path)` cannot pass by accident.
        return self.ok

    def __getitem__(self, name: str) -> Check:
        return {check.name: check for check in self.checks}[name]

    def to_dict(self) -> dict[str, Any]:
        """The report as `--json` prints it."""
        return {"ok": self.ok, **asdict(self)}

    def require(self) -> None:
        """Raise `VerificationError` if a check failed."""
        for check in self.checks:
            if check.status == "failed":
                raise VerificationError(f"{self.manifest}: {check.message} {check.next_step}")


@dataclass
class Reports:
    """The reports on a folder of manifests."""

    reports: list[Report]

    @property
    def ok(self) -> bool:
        """Whether no check of any manifest failed."""
        return all(report.ok for report in self.reports)

    def __bool__(self) -> bool:
        return self.ok

    def __iter__(self) -> Iterator[Report]:
        return iter(self.reports)

    def __len__(self) -> int:
        return len(self.reports)

    def to_dict(self) -> dict[str, Any]:
        """The reports as `--json` prints them."""
        return {"ok": self.ok, "reports": [report.to_dict() for report in self.reports]}

    def require(self) -> None:
        """Raise `VerificationError` if a check failed."""
        for report in self.reports:
            report.require()
