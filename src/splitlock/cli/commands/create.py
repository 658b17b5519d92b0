"""`splitlock create`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperOption

import splitlock
from splitlock.cli.arguments import LOCKING, READING, AsJson, Force, Output, Scheduler
from splitlock.cli.declare import Subcommand, given, help_of, with_options
from splitlock.cli.draw_view import content_lines
from splitlock.cli.terminal import progress_bar, say, say_json, say_lines, warn
from splitlock.manifest.side_file import side_path
from splitlock.manifest.stored import StoredManifest, read
from splitlock.manifest.view import size_lines
from splitlock.options import DrawOptions
from splitlock.phrases import counted, shell_flag
from splitlock.strategies.declaration import Strategy
from splitlock.strategies.registry import STRATEGIES, takers_of, with_variants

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


def _examples(strategies: list[Strategy]) -> str:
    return "\n\n".join(f"splitlock create {found.name} {found.params.example} -o split.json" for found in strategies)


def _variants_taking(option: str, strategies: list[Strategy]) -> str:
    """A note for the help of an option that only some variants of a strategy take."""
    takers = [found for found in strategies if option in found.params.model_fields]
    is_plain = not takers or takers[0] is strategies[0] or option in takers[0].chosen_by
    return "" if is_plain else f" Needs {' or '.join(shell_flag(found.chosen_by[0]) for found in takers)}."


class _Create(Subcommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Once a strategy is named, the help lists only what that strategy takes."""
        name = next((word for word in args if word in STRATEGIES), None)
        if name and set(args) & set(ctx.help_option_names):
            own = [found for found in with_variants() if found.name == name]
            fields = {option: field for found in own[::-1] for option, field in found.params.model_fields.items()}
            self.params = [one for one in self.params if one.name in fields or not takers_of(str(one.name))]
            for parameter in self.params:
                if isinstance(parameter, TyperOption) and parameter.name in fields:
                    parameter.help = help_of(fields[parameter.name]) + _variants_taking(parameter.name, own)
            self.epilog = _examples(own)
        return super().parse_args(ctx, args)


@commands.command(cls=_Create, epilog=_examples(with_variants()))
@with_options(
    ("Strategy", [DrawOptions, *(found.params for found in with_variants())]),
    LOCKING,
    READING,
    notes=lambda name: f" For {', '.join(takers_of(name, shell_flag))}." if takers_of(name) else "",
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
        say_lines(size_lines(created.stored, created.drawn.asked))
        say_lines(content_lines(created.stored, created.drawn))
        if created.similar:
            say()
            say(f"  {created.similar.summary()}")
