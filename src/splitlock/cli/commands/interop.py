"""`splitlock import` and `splitlock export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import splitlock
from splitlock.cli.arguments import LOCKING, READING, AsJson, Data, Force, ManifestPath, Output, expanded
from splitlock.cli.commands.create import save_manifest
from splitlock.cli.declare import given, with_options
from splitlock.cli.terminal import progress_bar, say, say_lines
from splitlock.dataset.sources.locations import locations_of
from splitlock.errors import OptionError
from splitlock.interop.options import ExportOptions, ImportOptions
from splitlock.manifest.view import size_lines

commands = typer.Typer()


@commands.command(
    "import", epilog="splitlock import train=train.txt test=test.txt --data data.csv --key id -o split.json"
)
@with_options((None, [ImportOptions]), LOCKING, READING)
def import_(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...", callback=expanded, help="A table, JSON or ARFF file of splits, or PART=FILE of ids."
        ),
    ],
    data: Annotated[list[str], typer.Option("--data", metavar="PATH", help="The dataset. Repeatable.")],
    output: Output,
    force: Force = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Lock splits that another tool made."""
    from splitlock.interop.importing import import_manifest

    if any(Path(path).resolve() == Path(output).resolve() for path in locations_of(sources)):
        raise OptionError(f"Writing {output} would replace the splits that are being imported. Choose another path.")
    with progress_bar():
        manifest, stored, notes = import_manifest(sources, data, given(options))
    save_manifest(manifest, stored, output, force, notes, as_json)
    if not as_json:
        say_lines(size_lines(stored, {}))


@commands.command(epilog="splitlock export manifests/main.json --to table -o splits.csv")
@with_options((None, [ExportOptions]))
def export(
    manifest: ManifestPath,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="PATH", help="The file or folder to write.")
    ] = None,
    data: Data = None,
    **options: Any,
) -> None:
    """Write the splits for another tool."""
    with progress_bar():
        expression = splitlock.export(manifest, path=output, data=data or None, **given(options))
    for line in (expression or f"Wrote {output}").splitlines():
        say(line)
