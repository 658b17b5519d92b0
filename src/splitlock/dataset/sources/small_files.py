"""Hashing many small local files.

Such work is mostly the interpreter's, which threads cannot share, so a large batch runs in a process of its
own. `multiprocessing` would either fork a threaded program or import the user's script again.
"""

import hashlib
import marshal
import os
import sys

from blake3 import blake3

SMALL = 1 << 20
WORTH_A_PROCESS = 10_000

Hashed = tuple[int, str, str | None]


def hash_here(files: list[tuple[str, int]], sha256: bool) -> list[Hashed]:
    """Each file is a path and its expected size. A file that has grown comes back one byte longer."""
    found = []
    flags = os.O_RDONLY | getattr(os, "O_BINARY", 0)
    for path, size in files:
        descriptor = os.open(path, flags)
        try:
            content = os.read(descriptor, size + 1)
        finally:
            os.close(descriptor)
        published = hashlib.sha256(content).hexdigest() if sha256 else None
        found.append((len(content), blake3(content).hexdigest(), published))
    return found


def hash_small(files: list[tuple[str, int]], sha256: bool) -> list[Hashed]:
    if len(files) >= WORTH_A_PROCESS and sys.executable and not getattr(sys, "frozen", False):
        import subprocess

        command = [sys.executable, "-P", __file__]
        done = subprocess.run(command, input=marshal.dumps((files, sha256)), capture_output=True, check=False)
        if not done.returncode:
            return list(marshal.loads(done.stdout))
    return hash_here(files, sha256)


if __name__ == "__main__":
    sys.stdout.buffer.write(marshal.dumps(hash_here(*marshal.loads(sys.stdin.buffer.read()))))
