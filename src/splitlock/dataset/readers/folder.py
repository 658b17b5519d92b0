"""A folder of files as a table: one row a file."""

import re
from collections.abc import Sequence

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.readers.objects import table_of
from splitlock.dataset.sources.byte_hash import FileHash
from splitlock.dataset.sources.files import File
from splitlock.dataset.sources.layout import split_name
from splitlock.errors import DataError
from splitlock.phrases import counted, names, quoted

_MEDIA = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".dcm", ".wav", ".mp3", ".flac", ".mp4")


def _stem(path: str) -> str:
    """An annotation may be named after its whole file: a.png.json."""
    stem = split_name(path)[0]
    return stem.rpartition(".")[0] if stem.lower().endswith(_MEDIA) else stem


def table_of_files(files: Sequence[File], hashes: Sequence[FileHash], pattern: str | None) -> Table:
    paths = [file.name for file in files]
    columns = {
        "path": paths,
        "folder": [path.rpartition("/")[0] for path in paths],
        "stem": list(map(_stem, paths)),
        "content": [found.blake3 for found in hashes],
    }
    if pattern:
        regex = re.compile(pattern)
        matches = [regex.search(path) for path in paths]
        if strays := [path for path, match in zip(paths, matches, strict=True) if match is None]:
            raise DataError(
                f"--pattern {quoted(pattern)} does not match {counted(len(strays), 'file')}: {names(strays)}. "
                "Widen the pattern, or select the files with --glob."
            )
        for name in regex.groupindex:
            columns[name] = [match[name] or "" for match in matches if match]
    return table_of({name: buffers.strings(values) for name, values in columns.items()})
