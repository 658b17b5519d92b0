"""`splitlock verify`, `show` and `schema`."""

import json
import sys
from typing import Annotated, Any

import typer

from splitlock.cli.arguments import (
    FAILED,
    REREADING,
    UNUSABLE,
    AsJson,
    Data,
    ManifestPath,
    Old,
    Scheduler,
    error_json,
    expanded,
)
from splitlock.cli.declare import given, with_options
from splitlock.cli.terminal import complain, progress_bar, say_json, say_lines, warn
from splitlock.errors import ManifestError, OptionError, SplitlockError
from splitlock.report import VerifyReport

commands = typer.Typer()


@commands.command(epilog="splitlock verify manifests/ --replay")
@with_options(REREADING)
def verify(
    manifests: Annotated[
        list[str], typer.Argument(metavar="MANIFEST...", callback=expanded, help="Manifests, or folders of them.")
    ],
    data: Data = None,
    no_data: Annotated[bool, typer.Option("--no-data", help="Check the manifest alone.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Demand the same bytes, not only the same content.")] = False,
    replay: Annotated[bool, typer.Option("--replay", help="Draw again from strategy and seed, and compare.")] = False,
    old: Old = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="List every check, also when all hold.")] = False,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Check manifests and their datasets, and say what changed."""
    from splitlock.verifying.verify import verify_all, verify_one

    def check(path: str) -> VerifyReport:
        how = {"no_data": no_data, "strict": strict, "replay": replay, "old": old or None, "executor": scheduler}
        with progress_bar():
            return verify_one(path, data or None, **how, **given(options))  # type: ignore[arg-type]

    results: list[dict[str, Any]] = []
    for path, outcome in verify_all(manifests, check, warn):
        if isinstance(outcome, SplitlockError):
            complain(str(outcome) if isinstance(outcome, ManifestError | OptionError) else f"{path}: {outcome}")
            results.append({"manifest": path, **error_json(outcome)})
        else:
            results.append(outcome.to_dict())
            say_lines([] if as_json else outcome.lines(verbose))
    ok = all(result["ok"] for result in results)
    if as_json:
        say_json({"ok": ok, "reports": results})
    raise typer.Exit(UNUSABLE if any("error" in result for result in results) else 0 if ok else FAILED)


@commands.command(epilog="splitlock show manifests/main.json")
def show(
    manifest: ManifestPath,
    data: Data = None,
    no_data: Annotated[bool, typer.Option("--no-data", help="Do not look for the data.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a manifest's recipe, sizes and a diagram of its splits.

    It needs no data. Where the data is at hand, it also names the groups that each leave-out fold holds.
    """
    from splitlock.verifying.show import summary_of

    with progress_bar():
        summary, notes = summary_of(manifest, data or None, no_data)
    for note in notes:
        warn(note)
    if as_json:
        say_json(summary.to_dict())
    else:
        say_lines(summary.lines())


@commands.command(epilog="splitlock schema > manifest.schema.json")
def schema() -> None:
    """Print the manifest's JSON Schema."""
    from splitlock.manifest.models import json_schema

    sys.stdout.write(json.dumps(json_schema(), indent=2) + "\n")
