"""Reading files as they were at a git revision."""

import os
import subprocess
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from splitlock.errors import ManifestError, MissingDataError, OptionError
from splitlock.phrases import printable, quoted

_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def _environment() -> dict[str, str]:
    """A hook's variables hold only for the folder that it starts in, and git runs here in another."""
    others = {name: value for name, value in os.environ.items() if name not in _LOCATIONS}
    if "GIT_WORK_TREE" not in os.environ:
        return others
    return others | {name: str(Path(os.environ[name]).resolve()) for name in _LOCATIONS if name in os.environ}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _as_stored(path: Path) -> Path:
    """The real path in the disk's own letters. macOS opens a name in any letter case, and git would not find it."""
    found, *steps = map(Path, path.resolve().parts)
    for name in map(str, steps):
        with suppress(OSError):
            if (found / name).exists() and name not in (stored := os.listdir(found)):  # noqa: PTH208
                name = next((other for other in stored if _folded(other) == _folded(name)), name)
        found /= name
    return found


def from_here(path: Path) -> str:
    """A path from the working folder, or whole if it is on another drive."""
    return os.path.relpath(path) if path.drive.lower() == Path.cwd().drive.lower() else str(path)


class Revision:
    """One revision of the repository that holds `near`, which need not exist any more."""

    def __init__(self, name: str, near: Path) -> None:
        self.name = name
        self.root = next(folder for folder in (near.resolve(), *near.resolve().parents) if folder.is_dir())
        self.root = _as_stored(Path(os.fsdecode(self._git("rev-parse", "--show-toplevel")).removesuffix("\n")))
        self.tree = (
            self._git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{tree}}").decode().strip()
        )

    def _git(self, *arguments: str, given: bytes = b"", **variables: str) -> bytes:
        command = ["git", "--literal-pathspecs", *arguments]
        try:
            done = subprocess.run(
                command, input=given, cwd=self.root, env=_environment() | variables, capture_output=True, check=False
            )
        except (OSError, ValueError):
            raise OptionError("Reading a revision needs git on the PATH. Install it, or give files.") from None
        if done.returncode:
            reason = printable(done.stderr.decode(errors="replace").strip()) or "git does not know it"
            raise ManifestError(
                f"Cannot read the revision {quoted(self.name)}: {reason}. Check the name, or fetch it first."
            )
        return done.stdout

    def _inside(self, path: Path) -> str:
        return _as_stored(path).relative_to(self.root).as_posix()

    def files(self, path: Path) -> list[Path]:
        """The files at or below `path` in this revision."""
        listing = self._git("ls-tree", "-r", "-z", "--name-only", self.tree, "--", self._inside(path))
        return [self.root / os.fsdecode(name) for name in listing.split(b"\0") if name]

    def content(self, path: Path) -> bytes:
        return self._git("cat-file", "blob", f"{self.tree}:{path.relative_to(self.root).as_posix()}")

    @contextmanager
    def copy_of(self, path: Path, with_all_files: bool = False) -> Iterator[Path]:
        """A temporary copy of a file or folder, as a checkout would write it, alone or within the whole revision."""
        if not self.files(path):
            raise MissingDataError(f"The revision {quoted(self.name)} has no {printable(self._inside(path))}.")
        # Windows cannot remove a file that an array still maps.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            # An index of its own leaves the user's alone, and these two commands run no hook.
            index = str(Path(folder, "index"))
            self._git("read-tree", self.tree, GIT_INDEX_FILE=index)
            files = self.files(self.root if with_all_files else path)
            listing = b"".join(os.fsencode(file.relative_to(self.root).as_posix()) + b"\0" for file in files)
            self._git(
                "checkout-index", "-z", "--stdin", f"--prefix={folder}/tree/", given=listing, GIT_INDEX_FILE=index
            )
            yield Path(folder, "tree", self._inside(path))
