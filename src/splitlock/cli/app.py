"""The commands. Each mirrors one library call."""

import json
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import splitlock
from splitlock.auditing.options import AuditOptions
from splitlock.cli import views
from splitlock.cli.declare import given, with_options
from splitlock.cli.terminal import complain, progress_bar, say, say_json, warn
from splitlock.dataset.options import LockOptions, ReadOptions
from splitlock.dataset.sources.source import locations_of
from splitlock.errors import ManifestError, OptionError, SplitlockError, VerificationError
from splitlock.interop.options import ExportOptions, ImportOptions
from splitlock.manifest.stored import NotAManifestError, StoredManifest, read
from splitlock.options import DrawOptions
from splitlock.phrases import counted
from splitlock.strategies.registry import STRATEGIES, takers_of
from splitlock.updating.options import UpdateOptions

FAILED, UNUSABLE, INTERRUPTED = 1, 2, 130
_LARGE_MANIFEST = 50_000_000

app = typer.Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)

ManifestPath = Annotated[str, typer.Argument(metavar="MANIFEST", help="A manifest.")]
Data = Annotated[list[str] | None, typer.Option("--data", metavar="PATH", help="Where the data is now. Repeatable.")]
Old = Annotated[list[str] | None, typer.Option("--old", metavar="PATH", help="The data as it was locked. Repeatable.")]
Output = Annotated[str, typer.Option("-o", "--output", metavar="FILE", help="The manifest to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a different file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Read and hash on this Dask scheduler's workers.")
]

_READING = ("Reading", [ReadOptions])
_REREADING = ("Reading, if it differs from what is recorded", [ReadOptions])
_LOCKING = ("Locking", [LockOptions])


def _version(asked: bool) -> None:
    if asked:
        say(f"splitlock {splitlock.__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A lock file for dataset splits. Exit 0: holds. 1: a check failed. 2: bad usage or unreadable input."""


def _save(
    manifest: "splitlock.Manifest", stored: StoredManifest, output: str, force: bool, notes: list[str], as_json: bool
) -> None:
    from splitlock.manifest.summary import summarise

    manifest.save(output, force)
    if (size := Path(output).stat().st_size) > _LARGE_MANIFEST:
        notes.append(
            f"The manifest has {size / 1e6:,.0f} MB, which is a lot for git. "
            "For a hold-out, --sorted needs about 1 bit a row."
        )
    for note in notes:
        warn(note)
    if as_json:
        say_json({"manifest": output, **summarise(read(output)), "warnings": notes})
    else:
        document = stored.document
        say(
            f"Wrote {output}: {counted(len(document.splits), 'split')} of "
            f"{counted(document.dataset.rows, 'row')}, seed {document.seed}"
        )


@app.command(
    epilog="\n\n".join(
        f"splitlock create {name} {found.params.example} -o split.json" for name, found in STRATEGIES.items()
    )
)
@with_options(
    ("Strategy", [DrawOptions, *(found.params for found in STRATEGIES.values())]),
    _LOCKING,
    _READING,
    notes=lambda name: f" For {', '.join(takers_of(name))}." if takers_of(name) else "",
)
def create(
    strategy: Annotated[
        str,
        typer.Argument(metavar="STRATEGY", help=", ".join(STRATEGIES) + ".", autocompletion=lambda: list(STRATEGIES)),
    ],
    output: Output,
    data: Annotated[
        list[str] | None, typer.Argument(metavar="DATA...", help="Files, patterns, folders or URLs.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Draw splits and write their manifest."""
    from splitlock.creating import draw_manifest

    with progress_bar():
        created = draw_manifest(data or None, strategy, given(options), scheduler)
    _save(created.manifest, created.stored, output, force, created.notes, as_json)
    if not as_json:
        views.say_sizes(created.stored, created.drawn.asked)
        views.say_contents(created.stored, created.drawn)


def _manifests_in(paths: list[str]) -> Iterator[tuple[str, str | None]]:
    """Each file to verify, with the folder that it was found in."""
    for path in paths:
        if not Path(path).is_dir():
            yield path, None
            continue
        for folder, folders, files in os.walk(path):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            yield from ((str(Path(folder, name)), path) for name in sorted(files) if name.lower().endswith(".json"))


def _error_json(error: SplitlockError) -> dict[str, Any]:
    return {"ok": False, "error": {"code": error.code, "message": str(error)}}


@app.command(epilog="splitlock verify manifests/ --replay")
@with_options(_REREADING)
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
    for path, folder in _manifests_in(manifests):
        try:
            with progress_bar():
                report = splitlock.verify(path, data or None, executor=scheduler, **given(options | how))
            results.append(report.to_dict())
            if not as_json:
                views.say_report(report, ("holds, data not checked" if no_data else "verified", "FAILED"))
        except SplitlockError as error:
            if folder is not None and isinstance(error, NotAManifestError):
                warn(f"Skipped {path}: it is not a manifest.")
                continue
            complain(str(error) if isinstance(error, ManifestError | OptionError) else f"{path}: {error}")
            results.append({"manifest": path, **_error_json(error)})
        empty.discard(folder or "")
    for folder in sorted(empty):
        error_ = ManifestError(f"There are no manifests in {folder}. Check the path.")
        complain(str(error_))
        results.append({"manifest": folder, **_error_json(error_)})
    ok = all(result["ok"] for result in results)
    if as_json:
        say_json({"ok": ok, "reports": results})
    raise typer.Exit(UNUSABLE if any("error" in result for result in results) else 0 if ok else FAILED)


@app.command(epilog="splitlock show manifests/main.json")
def show(manifest: ManifestPath, as_json: AsJson = False) -> None:
    """Print a manifest's recipe, sizes and a diagram of its splits. Needs no data."""
    from splitlock.manifest.integrity import check_integrity
    from splitlock.manifest.summary import strips, summarise

    stored = read(manifest)
    check_integrity(stored, manifest).require()
    summary = summarise(stored)
    if as_json:
        say_json({"manifest": manifest, **summary})
        return
    say(manifest)
    views.say_manifest(summary)
    say()
    views.say_sizes(stored, {})
    say()
    views.say_strips([split["name"] for split in summary["splits"]], strips(stored, 60, views.SHOWN_SPLITS))


@app.command(epilog="splitlock audit manifests/main.json --group patient --html audit.html")
@with_options((None, [AuditOptions]), _REREADING)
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
        views.say_report(report, ("passed", "FAILED"))
    if html:
        from splitlock.auditing.page import write_page
        from splitlock.locking.locating import check_is_not_input

        check_is_not_input(read(manifest), data or None, html)
        write_page(report, html, force)
    raise typer.Exit(0 if report.ok else FAILED)


@app.command(epilog="splitlock diff manifests/main.json --against origin/main --fail-on moved")
def diff(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The earlier manifest; with --against, the manifest.")],
    new: Annotated[str | None, typer.Argument(metavar="[NEW]", help="The later manifest.")] = None,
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
        for line in views.diff_lines(found, markdown):
            say(line)
    raise typer.Exit(FAILED if fail_on and not found.ok else 0)


@app.command(epilog="splitlock update manifests/main.json --old backup/data.csv --dry-run")
@with_options((None, [UpdateOptions]), _REREADING)
def update(manifest: ManifestPath, data: Data = None, old: Old = None, as_json: AsJson = False, **options: Any) -> None:
    """Follow changed data. No surviving row changes sides."""
    with progress_bar():
        report = splitlock.update(manifest, data or None, old=old or None, **given(options))
    if as_json:
        say_json(report.to_dict())
    else:
        views.say_report(report, (report["update"].code.replace("_", " "), "REFUSED, nothing was written"))
    raise typer.Exit(0 if report.ok else FAILED)


@app.command("import", epilog="splitlock import train=train.txt test=test.txt --data data.csv --key id -o split.json")
@with_options((None, [ImportOptions]), _LOCKING, _READING)
def import_(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE...", help="A table, JSON or ARFF file of splits, or PART=FILE of ids."),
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
    _save(manifest, stored, output, force, notes, as_json)
    if not as_json:
        views.say_sizes(stored, {})


@app.command(epilog="splitlock export manifests/main.json --to table -o splits.csv")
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


@app.command(epilog="splitlock schema > manifest.schema.json")
def schema() -> None:
    """Print the manifest's JSON Schema."""
    from splitlock.manifest.models import json_schema

    sys.stdout.write(json.dumps(json_schema(), indent=2) + "\n")


def _exit_code() -> int:
    try:
        app(prog_name="splitlock")
    except SplitlockError as error:
        complain(str(error))
        if "--json" in sys.argv:
            say_json(_error_json(error))
        return FAILED if isinstance(error, VerificationError) else UNUSABLE
    except MemoryError:
        complain("There is not enough memory for this. Use a larger machine, or the hash strategy in SQL.")
        return UNUSABLE
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def run() -> None:
    # So that a terminated job, like an interrupted one, removes its drafts.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        code = _exit_code()
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = INTERRUPTED
    except OSError as error:
        complain(f"{error.strerror or error}.")
        code = UNUSABLE
    sys.stderr.flush()
    # All output is complete. A normal exit would wait for threads that are still hashing, and free every object.
    os._exit(code)
