"""`splitlock audit`."""

from typing import Annotated, Any

import typer

import splitlock
from splitlock.auditing.options import AuditOptions
from splitlock.cli.arguments import FAILED, REREADING, AsJson, Data, Force, ManifestPath, Scheduler
from splitlock.cli.declare import given, with_options
from splitlock.cli.terminal import progress_bar, say_json
from splitlock.cli.views import say_report
from splitlock.manifest.stored import read

commands = typer.Typer()


@commands.command(epilog="splitlock audit manifests/main.json --group patient --html audit.html")
@with_options((None, [AuditOptions]), REREADING)
def audit(
    manifest: ManifestPath,
    data: Data = None,
    html: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the report as one HTML file.")] = None,
    force: Force = False,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Verify and replay, then look for leaks and imbalance."""
    with progress_bar():
        report = splitlock.audit(manifest, data or None, executor=scheduler, **given(options))
    if as_json:
        say_json(report.to_dict())
    else:
        say_report(report, ("passed", "FAILED"))
    if html:
        from splitlock.auditing.page import write_page
        from splitlock.locking.locating import check_is_not_input

        check_is_not_input(read(manifest), data or None, html)
        write_page(report, html, force)
    raise typer.Exit(0 if report.ok else FAILED)
