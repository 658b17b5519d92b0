"""Files that are one sample, such as an image and its annotation, or one picture in two encodings."""

from collections.abc import Sequence

from splitlock.dataset.sources.layout import split_name


def sample_names(paths: Sequence[str]) -> list[str]:
    """A name for each path, which the files of one sample share."""
    return [f"{path.rpartition('/')[0]}/{split_name(path)[0]}" for path in paths]
