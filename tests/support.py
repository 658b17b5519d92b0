"""What tests share besides fixtures."""

import json
import os
import shutil
import signal
import subprocess
import sys
import warnings
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import splitlock
from splitlock.dataset.sources.files import STAMPS_SHOW_EVERY_EDIT
from splitlock.manifest.text import digest_of

ROOT = Path(__file__).resolve().parents[1]
VISITS = ROOT / "tests/v1/visits.csv"
COMMAND = [sys.executable, "-m", "splitlock"]


def _symlinks_work():
    """Windows may refuse to make one, and Wine says that it did and makes none."""
    with TemporaryDirectory() as folder:
        link = Path(folder, "link")
        with suppress(OSError):
            link.symlink_to("target")
        return link.is_symlink()


def needs(what, is_there):
    return pytest.mark.skipif(not is_there, reason=f"needs {what}")


HAS_SYMLINKS = _symlinks_work()
needs_symlinks = needs("symbolic links", HAS_SYMLINKS)
needs_git = needs("git", shutil.which("git"))
needs_pty = needs("a pseudo-terminal", hasattr(os, "openpty"))
needs_named_pipes = needs("named pipes", hasattr(os, "mkfifo"))
needs_signals = needs("POSIX signals", hasattr(signal, "SIGKILL"))
needs_limits = needs("resource limits", find_spec("resource"))
needs_permissions = needs("POSIX permissions", hasattr(os, "getuid"))
needs_ctime = needs("a file's time of change", STAMPS_SHOW_EVERY_EDIT)

# Source that ends its process at once with this exit code, and cleans nothing up, as a kill does.
KILLED = 137
DIE = f"os._exit({KILLED})"


def cli(*arguments, env=None, **options):
    """The real command, in a process of its own. No run may end in a traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def git(*arguments):
    subprocess.run(
        ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments],
        check=True,
        capture_output=True,
    )


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def replace_in(name, old, new):
    text = Path(name).read_bytes().decode()
    assert old in text
    write(name, text.replace(old, new, 1))


def lock(data, strategy="holdout", path="m.json", **options):
    manifest = splitlock.create(data, strategy, **options)
    manifest.save(path, force=True)
    return manifest


def noted(data, strategy="holdout", **options):
    """A manifest, and all that was said of it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        manifest = splitlock.create(data, strategy, **options)
    return manifest, " ".join(str(warning.message) for warning in caught)


def content(data, **options):
    return splitlock.create(data, "holdout", test=1, **options).to_dict()["dataset"]["content"]


def forge(change, path="m.json", reseal=True):
    """Edit a manifest as a careful forger would: with the digest recomputed."""
    document = json.loads(Path(path).read_bytes())
    change(document)
    if reseal:
        document["digest"] = digest_of(document)
    write(path, json.dumps(document))


def lists(manifest, part="test"):
    return [split[part].tolist() for split in manifest.splits]
