"""`splitlock create`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import splitlock
from splitlock.cli.arguments import LOCKING, READING, AsJson, Force, Output, Scheduler
from splitlock.cli.declare import given, with_options
from splitlock.cli.draw_view import say_contents, say_sizes
from splitlock.cli.terminal import progress_bar, say, say_json, warn
from splitlock.manifest.side_file import side_path
from splitlock.manifest.stored import StoredManifest, read
from splitlock.options import DrawOptions
from splitlock.phrases import counted
from splitlock.strategies.registry import STRATEGIES, takers_of

commands = typer.Typer()

_LARGE_MANIFEST = 50_000_000


def save_manifest(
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
        if digest := document.dataset.tracked:
            is_open = document.dataset.ledger != "masked"
            say(
                f"Wrote {side_path(Path(output), digest)}: commit it with the manifest."
                + (" Anyone who has it can confirm a guessed key, path or group id." if is_open else "")
            )


@commands.command(
    epilog="\n\n".join(
        f"splitlock create {name} {found.params.example} -o split.json" for name, found in STRATEGIES.items()
    )
)
@with_options(
    ("Strategy", [DrawOptions, *(found.params for found in STRATEGIES.values())]),
    LOCKING,
    READING,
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
    save_manifest(created.manifest, created.stored, output, force, created.notes, as_json)
    if not as_json:
        say_sizes(created.stored, created.drawn.asked)
        say_contents(created.stored, created.drawn)
