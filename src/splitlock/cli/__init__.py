"""The command line: parse, call, render. The only place that prints or exits."""

import os
import signal
import sys

from splitlock.cli.start_up import prepare_process


def main() -> None:
    # Until there is a draft to remove, Ctrl-C may end the process at once. Within an import it would print a traceback.
    interrupt = signal.getsignal(signal.SIGINT)
    if interrupt is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # It was closed, as by >&-
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
    prepare_process()
    from splitlock.phrases import speak_in_flags

    speak_in_flags()
    from splitlock.cli.app import run

    run(interrupt)
