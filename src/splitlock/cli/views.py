"""Reports as lines of text."""

from splitlock.cli.terminal import say_lines
from splitlock.report import Report


def say_report(report: Report, _: tuple[str, str]) -> None:
    say_lines(report.lines())
