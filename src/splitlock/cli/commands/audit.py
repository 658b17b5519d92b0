"""`splitlock audit`."""

from typing import Annotated, Any

import typer

import splitlock
from splitlock.auditing.options import AuditOptions
from splitlock.cli.arguments import FAILED, REREADING, AsJson, Data, Force, Scheduler
from splitlock.cli.declare import given, with_options
from splitlock.cli.terminal import progress_bar, say_json, say_lines

commands = typer.Typer()


@commands.command(epilog="splitlock audit train=train.csv test=test.csv --html audit.html")
@with_options((None, [AuditOptions]), REREADING)
def audit(
    subject: Annotated[
        list[str],
        typer.Argument(
            metavar="MANIFEST | PART=PATH...", help="A manifest, each part by name, or a folder that holds the parts."
        ),
    ],
    data: Data = None,
    html: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the report as one HTML file.")] = None,
    pairs: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write every pair of copies and near-copies as CSV.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Look for leaks and imbalance between the parts of a split, with or without a manifest."""
    with progress_bar():
        report = splitlock.audit(
            subject[0] if len(subject) == 1 else subject,
            data or None,
            html=html,
            pairs=pairs,
            force=force,
            executor=scheduler,
            **given(options),
        )
    if as_json:
        say_json(report.to_dict())
    else:
        say_lines(report.lines())
    raise typer.Exit(0 if report.ok else FAILED)
