"""The arguments and exit codes that commands share."""

import os
from glob import glob
from typing import Annotated, Any

import typer

from splitlock.dataset.options import LockOptions, ReadOptions
from splitlock.errors import SplitlockError

ManifestPath = Annotated[str, typer.Argument(metavar="MANIFEST", help="A manifest.")]
Data = Annotated[list[str] | None, typer.Option("--data", metavar="PATH", help="Where the data is now. Repeatable.")]
Old = Annotated[
    list[str] | None,
    typer.Option("--old", metavar="PATH", help="The data as it was locked; REV:PATH from git. Repeatable."),
]
Output = Annotated[str, typer.Option("-o", "--output", metavar="FILE", help="The manifest to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a different file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Read and hash on this Dask scheduler's workers.")
]
READING = ("Reading", [ReadOptions])
REREADING = ("Reading, if it differs from what is recorded", [ReadOptions])
LOCKING = ("Locking", [LockOptions])
FAILED, UNUSABLE, INTERRUPTED = 1, 2, 130


def error_json(error: SplitlockError) -> dict[str, Any]:
    return {"ok": False, "error": {"code": error.code, "message": str(error)}}


def expanded(paths: list[str]) -> list[str]:
    """Each pattern replaced by its matches, which the shells of Windows leave to the program."""
    return [match for path in paths for match in (not os.path.lexists(path) and sorted(glob(path))) or [path]]  # noqa: PTH207
