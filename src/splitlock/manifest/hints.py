"""The way from a manifest to its data, as the manifest records it."""

import os
from pathlib import Path

from splitlock.phrases import without_credentials


def hint_to(location: str, folder: Path) -> str | None:
    """`location` as seen from the manifest's real `folder`. None if no relative path leads there.

    Links below the folder that the two have in common stay as typed, since a teammate's may point elsewhere.
    """
    if "://" in location:
        return without_credentials(location)
    real = {above: Path(os.path.realpath(above)) for above in reversed(Path(location).absolute().parents)}
    shared = [above for above in real if folder.is_relative_to(real[above])]
    if not shared:  # another drive, on Windows
        return None
    nearest = max(shared, key=lambda above: len(real[above].parts))
    below = Path(location).absolute().relative_to(nearest)
    return Path(os.path.relpath(real[nearest] / below, folder)).as_posix()
