"""`splitlock diff` and `splitlock update`."""

from typing import Annotated, Any

import typer

import splitlock
from splitlock.cli.arguments import FAILED, REREADING, AsJson, Data, Old
from splitlock.cli.declare import given, with_options
from splitlock.cli.terminal import progress_bar, say_json, say_lines
from splitlock.errors import OptionError
from splitlock.updating.options import UpdateOptions

commands = typer.Typer()


@commands.command(epilog="splitlock diff manifests --against origin/main --fail-on moved")
def diff(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The earlier manifest or folder; with --against, today's.")],
    new: Annotated[str | None, typer.Argument(metavar="[NEW]", help="The later manifest or folder.")] = None,
    against: Annotated[str | None, typer.Option(metavar="GIT_REF", help="Compare with this git revision.")] = None,
    fail_on: Annotated[
        str | None, typer.Option(metavar="WHAT", help="moved: exit 1 unless no row changed sides.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say what changed between two manifests: recipe, data, and rows that changed sides. Needs no data."""
    if fail_on not in (None, "moved") or (markdown and as_json):
        raise OptionError("--fail-on takes only 'moved', and --json cannot go with --markdown.")
    found = splitlock.diff(old, new, against=against)
    if as_json:
        say_json(found.to_dict())
    else:
        say_lines(found.lines(markdown))
    raise typer.Exit(FAILED if fail_on and not found.ok else 0)


@commands.command(epilog="splitlock update manifests/main.json --old HEAD:data.csv --dry-run")
@with_options((None, [UpdateOptions]), REREADING)
def update(
    manifest: Annotated[str, typer.Argument(metavar="MANIFEST", help="A manifest, or a folder of them.")],
    data: Data = None,
    old: Old = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Follow changed data. Each row, its copies and its group keep their sides."""
    with progress_bar():
        report = splitlock.update(manifest, data or None, old=old or None, **given(options))
    if as_json:
        say_json(report.to_dict())
    else:
        say_lines(report.lines())
    raise typer.Exit(0 if report.ok else FAILED)
