"""Writing files and folders whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from splitlock.errors import OutputError
from splitlock.phrases import flag


def _already_there(path: Path) -> OutputError:
    return OutputError(f"{path} already exists. Pass {flag('force', True)} to replace it, or choose another path.")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _publish(draft: Path, path: Path, force: bool) -> None:
    if draft.is_dir():
        if not os.path.lexists(path):
            draft.rename(path)
        elif force:
            # No call swaps two folders, so the old one stays whole until the new one is in place.
            aside = draft.with_suffix(".old")
            path.rename(aside)
            try:
                draft.rename(path)
            except BaseException:
                aside.rename(path)
                raise
            with suppress(OSError):  # The new folder is in place, so this is no failure to write.
                _remove(aside)
        else:
            raise _already_there(path)
        return
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    if not force:
        try:
            # Each fails if another writer got there first. On Windows a reader would keep a linked draft from going.
            (os.rename if os.name == "nt" else os.link)(draft, path)
            return
        except OSError:
            if os.path.lexists(path):
                raise _already_there(path) from None
    draft.replace(path)


@contextmanager
def drafting(path: Path, force: bool) -> Iterator[Path]:
    """Yield a scratch path. What the block leaves there, file or folder, becomes `path` in one step."""
    if not force and os.path.lexists(path):
        raise _already_there(path)
    target = Path(os.path.realpath(path))
    draft = target.parent / f".splitlock-{os.urandom(8).hex()}.tmp"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not (target.is_file() or target.is_dir()):
            raise OutputError(f"{path} is not a regular file. Choose another path.")
        try:
            yield draft
            _publish(draft, target, force)
        finally:
            if os.path.lexists(draft):
                _remove(draft)
    except OSError as error:
        raise OutputError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was changed. "
            "Check the path, its permissions and the free space, and that no other program has it open."
        ) from None


def holds(path: Path, content: bytes) -> bool:
    try:
        return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
    except OSError:
        return False


def write_file(path: Path, content: bytes, force: bool) -> None:
    """Write `content`. A file that already holds it is left alone."""
    if not holds(path, content):
        with drafting(path, force) as draft:
            draft.write_bytes(content)
