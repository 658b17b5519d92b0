"""A folder of files as a table: one row a file."""

from collections.abc import Iterator, Sequence

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.readers.objects import table_of
from splitlock.dataset.readers.pieces import Piece, in_memory
from splitlock.dataset.revisions import Rule
from splitlock.dataset.sources.layout import split_name
from splitlock.dataset.sources.refusals import check_no_pointer
from splitlock.dataset.sources.source import Source
from splitlock.dataset.tasks import running

_MEDIA = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".dcm", ".wav", ".mp3", ".flac", ".mp4")


def _stem(path: str) -> str:
    """An annotation may be named after its whole file: a.png.json."""
    stem = split_name(path)[0]
    return stem.rpartition(".")[0] if stem.lower().endswith(_MEDIA) else stem


def path_columns(paths: Sequence[str], in_part_folders: bool = False) -> dict[str, Arrow]:
    folders = [path.rpartition("/")[0] for path in paths]
    return {
        "path": buffers.strings(paths),
        "folder": buffers.strings([folder.partition("/")[2] for folder in folders] if in_part_folders else folders),
        "stem": buffers.strings(list(map(_stem, paths))),
    }


def read_folder(source: Source, sha256: bool) -> Iterator[tuple[int, Piece]]:
    if Rule.REFUSALS not in source.revisions.withheld:
        check_no_pointer(source.files)
    with running(None) as runner:
        # Hashing mostly waits for other processes.
        naming = runner.submit(path_columns, [file.name for file in source.files], source.has_part_folders)
        contents = buffers.strings([found.blake3 for found in source.hashed(sha256)])
        table = table_of({**naming.result(), "content": contents})
    for origin in range(len(source.locations)):
        part = table.slice(source.origins.index(origin), source.origins.count(origin))
        yield from ((origin, piece) for piece in in_memory(part))
