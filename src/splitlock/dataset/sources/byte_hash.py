"""The first level of identity: the bytes of the files."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import add
from typing import IO, Any, NamedTuple

from blake3 import blake3

from splitlock import progress
from splitlock.dataset.sources.files import File, changed_while_read
from splitlock.dataset.sources.small_files import SMALL, WORTH_A_PROCESS, hash_small
from splitlock.dataset.tasks import Future, Runner, running, thread_count

_BLOCK = 1 << 20
_CACHED_BLOCK = 1 << 18
_LARGE = 64 << 20
_FILES_IN_A_TASK = 50_000
_BYTES_IN_A_TASK = 256 << 20


class FileHash(NamedTuple):
    size: int
    blake3: str
    sha256: str | None


class Hasher:
    def __init__(self, sha256: bool, threads: int = 1) -> None:
        self.size = 0
        self.blake3 = blake3(max_threads=threads)
        self.sha256 = hashlib.sha256() if sha256 else None

    def update(self, block: bytes | memoryview) -> None:
        self.size += len(block)
        self.blake3.update(block)
        if self.sha256:
            self.sha256.update(block)

    def result(self, file: File) -> FileHash:
        if self.size != file.size and (file.size or not file.is_remote):
            raise changed_while_read(file)
        return FileHash(self.size, self.blake3.hexdigest(), self.sha256.hexdigest() if self.sha256 else None)


def _read_ahead(stream: IO[bytes], size: int) -> Iterator[memoryview]:
    """Read one block while the last is hashed. A memory map would crash on a file that shrinks."""
    buffers = [memoryview(bytearray(size)) for _ in range(2)]
    with running(None) as reader:
        pending = reader.submit(stream.readinto, buffers[0])  # type: ignore[attr-defined]
        while length := pending.result():
            buffers.reverse()
            pending = reader.submit(stream.readinto, buffers[0])  # type: ignore[attr-defined]
            yield buffers[1][:length]


def _read_in_turn(stream: IO[bytes]) -> Iterator[memoryview]:
    buffer = memoryview(bytearray(_CACHED_BLOCK))
    while length := stream.readinto(buffer):  # type: ignore[attr-defined]
        yield buffer[:length]


def hash_file(file: File, sha256: bool) -> FileHash:
    large = file.size >= _LARGE and not file.is_remote
    threads = max(1, thread_count() - 1) if large else 1
    hasher = Hasher(sha256, threads)
    with file.open() as stream:
        if large:
            # One thread hashes a block that is still in its core's cache sooner than one that another core has read.
            for view in _read_ahead(stream, 4 * _BLOCK) if threads > 1 else _read_in_turn(stream):
                hasher.update(view)
                if hasher.size % (4 * _BLOCK) < len(view):
                    progress.report("Hashing", hasher.size, file.size)
        else:
            while block := stream.read(min(file.size + 1, _BLOCK) if file.size else _BLOCK):
                hasher.update(block)
    return hasher.result(file)


def hash_files(files: Sequence[File], sha256: bool) -> list[FileHash]:
    if all(file.stamp and file.size < SMALL for file in files):
        # Anything amiss is met again below, where it gets its message.
        with suppress(OSError):
            found = hash_small([(file.location, file.size) for file in files], sha256)
            if all(hashed[0] == file.size for hashed, file in zip(found, files, strict=True)):
                return list(map(FileHash._make, found))
    return [hash_file(file, sha256) for file in files]


def submit_hashing(files: Sequence[File], sha256: bool, runner: Runner) -> Iterator[Future]:
    """Tasks that each return the hashes of the next few files."""
    most = min(_FILES_IN_A_TASK, max(WORTH_A_PROCESS, -(-len(files) // runner.width)))
    start = weight = 0
    for stop, file in enumerate(files, 1):
        weight += file.size if file.stamp and file.size < SMALL else max(16 * file.size, 16 * _BLOCK)
        if weight >= _BYTES_IN_A_TASK or stop - start == most or stop == len(files):
            yield runner.submit(hash_files, files[start:stop], sha256)
            start, weight = stop, 0


def listing_hash(files: Sequence[File], hashes: Sequence[FileHash]) -> FileHash:
    """One hash of all names and contents: a renamed file is another row or partition."""
    sizes, fast_hashes, published_hashes = zip(*hashes, strict=True)
    endings = [f"  {file.name}\0" for file in files]
    fast = blake3("".join(map(add, fast_hashes, endings)).encode()).hexdigest()
    published = None
    if all(published_hashes):
        published = hashlib.sha256("".join(map(add, published_hashes, endings)).encode()).hexdigest()
    return FileHash(sum(sizes), fast, published)


def hash_all(files: Sequence[File], sha256: bool, executor: Any) -> list[FileHash]:
    if len(files) <= 1 and executor is None:
        return [hash_file(file, sha256) for file in files]
    found: list[FileHash] = []
    if files:
        with running(executor) as runner:
            for task in runner.ahead(submit_hashing(files, sha256, runner)):
                found += task.result()
                progress.report("Hashing", len(found), len(files))
    return found
