"""What checks return. The terminal, JSON and HTML are views of it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from splitlock.errors import VerificationError
from splitlock.lines import Line, Printed
from splitlock.phrases import counted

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


@dataclass(repr=False)
class Report(Printed):
    """The checks of one manifest. `report["data"]` is the check of that name, and `list(report)` has them all."""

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

    def __contains__(self, name: object) -> bool:
        return any(check.name == name for check in self.checks)

    def __iter__(self) -> Iterator[Check]:
        return iter(self.checks)

    def __len__(self) -> int:
        return len(self.checks)

    def _verdict(self) -> str:
        return "passed" if self.ok else "FAILED"

    def lines(self) -> Iterator[Line]:
        warnings = sum(len(check.warnings) for check in self.checks) if self.ok else 0
        yield Line(
            f"{self.manifest}: {self._verdict()}" + (f", with {counted(warnings, 'warning')}" if warnings else "")
        )
        width = max(len(check.name) for check in self.checks) + 2
        for check in self.checks:
            yield Line(f"{check.name:<{width}}{check.message}", f"  {check.status:<9}")
            yield from (Line(" " * width + warning, "  warning  ") for warning in check.warnings)
            if check.next_step:
                yield Line(" " * (width + 11) + f"Next: {check.next_step}")

    def to_dict(self) -> dict[str, Any]:
        """The report as `--json` prints it."""
        return {"ok": self.ok, **asdict(self)}

    def require(self) -> None:
        """Raise `VerificationError` if a check failed."""
        for check in self.checks:
            if check.status == "failed":
                raise VerificationError(f"{self.manifest}: {check.message} {check.next_step}")


class VerifyReport(Report):
    def _verdict(self) -> str:
        return "FAILED" if not self.ok else "verified" if self["data"].status == "passed" else "holds, data not checked"

    def lines(self, verbose: bool = False) -> Iterator[Line]:
        """One line if there is nothing to act on. It still names each check that was asked for and could not run."""
        if verbose or not self.ok or any(check.warnings for check in self):
            yield from super().lines()
            return
        said = (
            check.message if check.status == "passed" else f"The {check.name} check was not run. {check.message}"
            for check in self
            if check.name in ("data", "replay", "parent") and check.code != "not_asked"
        )
        yield Line(" ".join([f"{self.manifest}: {self._verdict()}.", *said]))


class UpdateReport(Report):
    def _verdict(self) -> str:
        return self["update"].code.replace("_", " ") if self.ok else "REFUSED, nothing was written"


@dataclass(repr=False)
class Reports(Printed):
    """The reports on a folder of manifests, as a sequence."""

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

    def __getitem__(self, place: int) -> Report:
        return self.reports[place]

    def lines(self) -> Iterator[Line]:
        return (line for report in self.reports for line in report.lines())

    def to_dict(self) -> dict[str, Any]:
        """The reports as `--json` prints them."""
        return {"ok": self.ok, "reports": [report.to_dict() for report in self.reports]}

    def require(self) -> None:
        """Raise `VerificationError` if a check failed."""
        for report in self.reports:
            report.require()
