"""Laying a dataset's files out in an export, as links. Their names may come from a stranger."""

import os
import posixpath
import shutil
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from splitlock.dataset.sources.files import find_files, is_url
from splitlock.dataset.sources.locations import absolute
from splitlock.errors import OptionError
from splitlock.phrases import flag, quoted


def plain_name(name: str) -> str:
    """A name from a cell with `/` between its steps, and with `..` only at its start."""
    return posixpath.normpath(name.strip().replace("\\", "/"))


def is_absolute(name: str) -> bool:
    return bool(PureWindowsPath(name).anchor)


class Tree:
    """The draft of an export. Only files are linked, never folders, so that nothing is written through a link."""

    def __init__(self, draft: Path, final: Path) -> None:
        self.draft, self.final = draft, Path(os.path.realpath(final))
        self._sources: dict[Path, str] = {}

    def _inside(self, folder: Path, name: str) -> Path:
        steps = plain_name(name).split("/")
        if ".." in steps or any(map(is_absolute, [name, *steps])):
            raise OptionError(
                f"The file {quoted(name)} would lie outside of its part's folder. Use {flag('to', 'table')}."
            )
        return folder.joinpath(*steps)

    def new_file(self, folder: Path, name: str) -> Path:
        """The place for a file that is yet to be written, below a folder of the export."""
        path = self.draft / self._inside(folder, name)
        if os.path.lexists(path):
            raise OptionError(
                f"Two different files of one part would be named {quoted(name)}. Use {flag('to', 'table')}."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def link(self, location: str, folder: Path, name: str) -> None:
        if is_url(location):
            raise OptionError(f"Remote files cannot be linked. Use {flag('to', 'table')}, which lists their paths.")
        place = self._inside(folder, name)
        if self._sources.get(place) == (location := absolute(location)):
            return
        if os.path.isdir(location):  # noqa: PTH112
            for file in find_files(location, ()):
                self.link(file.location, place, file.name)
        else:
            path = self.new_file(folder, name)
            # Windows allows links only in developer mode, and no relative one leads to another drive.
            with suppress(OSError, ValueError):
                path.symlink_to(os.path.relpath(location, (self.final / place).parent))
            if not os.path.lexists(path):
                shutil.copyfile(location, path)
        self._sources[place] = location
