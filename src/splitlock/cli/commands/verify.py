"""`splitlock verify`, `show` and `schema`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import splitlock
from splitlock.cli.arguments import FAILED, REREADING, UNUSABLE, AsJson, Data, ManifestPath, Old, Scheduler, error_json
from splitlock.cli.declare import given, with_options
from splitlock.cli.draw_view import SHOWN_SPLITS, say_sizes
from splitlock.cli.terminal import complain, progress_bar, say, say_json, say_table, warn
from splitlock.cli.views import say_manifest, say_report, say_strips
from splitlock.errors import ManifestError, MissingDataError, OptionError, SplitlockError
from splitlock.manifest.folders import json_files
from splitlock.manifest.stored import NotAManifestError, StoredManifest, read
from splitlock.phrases import flag, names
from splitlock.strategies.registry import recorded_strategy
from splitlock.verifying.parent import parent_checks

commands = typer.Typer()

_LISTED_FOLDS = 200


def _manifests_in(paths: list[str]) -> Iterator[tuple[str, str | None]]:
    """Each file to verify, with the folder that it was found in."""
    for path in paths:
        yield from ((file, path) for file in json_files(path)) if Path(path).is_dir() else [(path, None)]


@commands.command(epilog="splitlock verify manifests/ --replay")
@with_options(REREADING)
def verify(
    manifests: Annotated[list[str], typer.Argument(metavar="MANIFEST...", help="Manifests, or folders of them.")],
    data: Data = None,
    no_data: Annotated[bool, typer.Option("--no-data", help="Check the manifest alone.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Demand the same bytes, not only the same content.")] = False,
    replay: Annotated[bool, typer.Option("--replay", help="Draw again from strategy and seed, and compare.")] = False,
    old: Old = None,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Check manifests and their datasets, and say what changed."""
    results: list[dict[str, Any]] = []
    how = {"no_data": no_data, "strict": strict, "replay": replay, "old": old}
    empty = {path for path in manifests if Path(path).is_dir()}
    files = list(_manifests_in(manifests))
    for path, folder in files:
        try:
            with progress_bar():
                report = splitlock.verify(path, data or None, executor=scheduler, **given(options | how))
            if folder is not None or len(manifests) > 1:
                report.checks += parent_checks(path, [file for file, _ in files])
            results.append(report.to_dict())
            if not as_json:
                say_report(report, ("holds, data not checked" if no_data else "verified", "FAILED"))
        except SplitlockError as error:
            if folder is not None and isinstance(error, NotAManifestError):
                warn(f"Skipped {path}: it is not a manifest.")
                continue
            complain(str(error) if isinstance(error, ManifestError | OptionError) else f"{path}: {error}")
            results.append({"manifest": path, **error_json(error)})
        empty.discard(folder or "")
    for folder in sorted(empty):
        error_ = ManifestError(f"There are no manifests in {folder}. Check the path.")
        complain(str(error_))
        results.append({"manifest": folder, **error_json(error_)})
    ok = all(result["ok"] for result in results)
    if as_json:
        say_json({"ok": ok, "reports": results})
    raise typer.Exit(UNUSABLE if any("error" in result for result in results) else 0 if ok else FAILED)


def _groups_of_folds(stored: StoredManifest, data: list[str] | None) -> list[list[str]]:
    """Empty where splits are not known by their groups, or the data cannot be had."""
    strategy, params = recorded_strategy(stored.document.strategy)
    if not (strategy.lists_groups and getattr(params, "group", None)):
        return []
    from splitlock.verifying.held_groups import held_groups

    try:
        with progress_bar():
            return held_groups(stored, data or None)
    except SplitlockError as error:
        if data:
            raise
        why = "is not at hand" if isinstance(error, MissingDataError) else "is not as it was locked"
        warn(f"The groups of each fold are not named, since the data {why}. Name the locked data with {flag('data')}.")
        return []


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
    from splitlock.manifest.integrity import check_integrity
    from splitlock.manifest.summary import strips, summarise

    stored = read(manifest)
    check_integrity(stored, manifest).require()
    summary = summarise(stored)
    groups = [] if no_data else _groups_of_folds(stored, data)
    for split, held in zip(summary["splits"], groups, strict=False):
        split["groups"] = held
    if as_json:
        say_json({"manifest": manifest, **summary})
        return
    say(manifest)
    say_manifest(summary)
    say()
    say_sizes(stored, {})
    say()
    say_strips([split["name"] for split in summary["splits"]], strips(stored, 60, SHOWN_SPLITS))
    if groups:
        say()
        rows = [[split["name"], names(split["groups"], 8)] for split in summary["splits"][:_LISTED_FOLDS]]
        say_table([["split", "holds out"], *rows], left=2)
        if len(groups) > len(rows):
            say(f"  and {len(groups) - len(rows):,} more, which --json lists")


@commands.command(epilog="splitlock schema > manifest.schema.json")
def schema() -> None:
    """Print the manifest's JSON Schema."""
    from splitlock.manifest.models import json_schema

    sys.stdout.write(json.dumps(json_schema(), indent=2) + "\n")
