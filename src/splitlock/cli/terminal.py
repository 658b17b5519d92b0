"""Writing to the terminal. Every line passes through here, so no text from a file can carry an escape."""

import errno
import io
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any, TextIO

from splitlock import progress
from splitlock.lines import Line
from splitlock.phrases import printable

_COLOURS = {"passed": "32", "failed": "1;31", "error": "1;31", "warning": "33", "not run": "2"}
_PATIENCE = 0.7
_REPLACED: list[TextIO] = []
"""Kept, since a stream that is collected may close its descriptor."""


class _Unread(io.FileIO):
    """A standard stream whose reader may have left, as `head` does."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
                raise
            return len(data)


def set_up_streams() -> None:
    """A file or pipe gets the same bytes on every system, where Windows would write its code page and CRLF.

    Output that nobody reads is dropped, so that the exit code still says how the command itself went.
    """
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not stream.isatty():
            raw = io.BufferedWriter(_Unread(stream.fileno(), "w", closefd=False))
            encoding = stream.encoding if os.environ.get("PYTHONIOENCODING") else "utf-8"
            setattr(sys, name, io.TextIOWrapper(raw, encoding, stream.errors, "\n", line_buffering=True))
            _REPLACED.append(stream)


def _write(stream: TextIO, label: str, text: str) -> None:
    colour = _COLOURS.get(label.strip(" :"))
    if colour and stream.isatty() and not os.environ.get("NO_COLOR") and os.name != "nt":
        label = f"\x1b[{colour}m{label}\x1b[0m"
    line = (label + printable(text)).rstrip()
    stream.write(line.encode(stream.encoding or "utf-8", "backslashreplace").decode(stream.encoding or "utf-8") + "\n")


def say(text: str = "", label: str = "") -> None:
    _write(sys.stdout, label, text)


def warn(text: str) -> None:
    _write(sys.stderr, "warning: ", text)


def complain(text: str) -> None:
    _write(sys.stderr, "error: ", text)


def say_json(value: object) -> None:
    sys.stdout.write(json.dumps(value, indent=2) + "\n")


def say_lines(lines: Iterable[Line]) -> None:
    for text, label in lines:
        say(text, label)


@contextmanager
def progress_bar() -> Iterator[None]:
    """On a terminal, show a bar for work that turns out to be long."""
    if not sys.stderr.isatty():
        yield
        return
    started, lock = time.monotonic(), Lock()
    bar: Any = None

    def show(task: str, share: float) -> None:
        nonlocal bar
        with lock:
            if bar is None and time.monotonic() - started > _PATIENCE:
                from rich.console import Console
                from rich.progress import Progress

                bar = Progress(
                    console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
                )
                bar.add_task(task, total=1)
                bar.start()
            if bar is not None:
                bar.update(bar.task_ids[0], description=task, completed=share)

    token = progress.listener.set(show)
    try:
        yield
    finally:
        progress.listener.reset(token)
        if bar is not None:
            bar.stop()
