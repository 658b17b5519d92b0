"""The program: its commands, and the exit code for each outcome."""

import copy
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any

import typer

import splitlock
from splitlock.cli.arguments import FAILED, INTERRUPTED, UNUSABLE, error_json
from splitlock.cli.declare import Program, Subcommand, declared
from splitlock.cli.terminal import complain, say, say_json, set_up_streams
from splitlock.errors import SplitlockError, VerificationError

# The module of each command, in the order of the help.
_HOMES = {
    "create": "create",
    **dict.fromkeys(("verify", "show", "schema"), "verify"),
    "audit": "audit",
    **dict.fromkeys(("diff", "update"), "changes"),
    **dict.fromkeys(("import", "export"), "interop"),
}


def _version(asked: bool) -> None:
    if asked:
        say(f"splitlock {splitlock.__version__}")
        raise typer.Exit


def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A lock file for dataset splits. Exit 0: holds. 1: a check failed. 2: bad usage or unreadable input."""


def program(first_word: str = "", *words: str) -> typer.Typer:
    """The program. If its first word is a command, the others are not loaded, since start-up is most of a small job."""
    app = typer.Typer(
        cls=Program,
        callback=root,
        no_args_is_help=True,
        add_completion=first_word not in _HOMES,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    wanted = {first_word: _HOMES[first_word]} if first_word in _HOMES else _HOMES
    for home in dict.fromkeys(wanted.values()):
        for command in import_module(f"splitlock.cli.commands.{home}").commands.registered_commands:
            if (command.name or command.callback.__name__) in wanted:
                own = copy.copy(command)
                own.cls = command.cls if command.cls and issubclass(command.cls, Subcommand) else Subcommand
                own.callback = declared(command.callback, words if first_word in _HOMES else ())
                app.registered_commands.append(own)
    return app


def _exit_code() -> int:
    app = program(*sys.argv[1:])
    try:
        # On Windows typer would expand every wildcard and variable, also in the values of --glob and --pattern.
        app(list(map(os.path.expanduser, sys.argv[1:])) if os.name == "nt" else None, prog_name="splitlock")
    except SplitlockError as error:
        complain(str(error))
        if "--json" in sys.argv:
            say_json(error_json(error))
        return FAILED if isinstance(error, VerificationError) else UNUSABLE
    except MemoryError:
        complain("There is not enough memory for this. Use a larger machine, or the hash strategy in SQL.")
        return UNUSABLE
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def run(interrupt: Any) -> None:
    """`interrupt` is the handler that Ctrl-C had before start-up."""
    set_up_streams()
    try:
        # So that a terminated job, like an interrupted one, removes its drafts.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.signal(signal.SIGINT, interrupt)
        code = _exit_code()
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = INTERRUPTED
    except OSError as error:
        with suppress(OSError):
            complain(f"{error.strerror or error}.")
        code = UNUSABLE
    with suppress(OSError, KeyboardInterrupt):
        sys.stderr.flush()
    # All output is complete. A normal exit would wait for threads that are still hashing, and free every object.
    os._exit(code)
