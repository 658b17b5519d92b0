"""Every error that splitlock raises. A message gives the problem, the input and the remedy."""

import sys
import warnings
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class SplitlockError(Exception):
    """The base of every error that splitlock raises."""

    code = "error"


class OptionError(SplitlockError, ValueError):
    """An option or argument cannot be honoured."""

    code = "bad_option"


class DataError(SplitlockError):
    """A dataset, or a split from another tool, is absent or cannot be read."""

    code = "unreadable_data"


class MissingDataError(DataError):
    """There is no data where the manifest or the caller says."""

    code = "missing_data"

    def __init__(self, problem: str, remedy: str = "Check the path.") -> None:
        super().__init__(problem, remedy)
        self.problem, self.remedy = problem, remedy

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}"


class ManifestError(SplitlockError):
    """A manifest is absent or is not a manifest."""

    code = "unreadable_manifest"


class UnsupportedVersionError(ManifestError):
    """A manifest is in a format newer than this release."""

    code = "unsupported_version"


class VerificationError(SplitlockError):
    """A check failed: the manifest, the data or a frame is not what was locked."""

    code = "check_failed"


class OutputError(SplitlockError):
    """A file cannot be written, or would replace another."""

    code = "cannot_write"


class NoSuchSplitError(SplitlockError, IndexError):
    """The manifest has no such split."""


class NoSuchPartError(SplitlockError, LookupError):
    """The split has no such part, or the splits differ in it."""


class SplitlockWarning(UserWarning):
    """The result is right, but may not be what was meant."""


def warn(notes: Iterable[str]) -> None:
    """Warn at the line of the user's code that called splitlock."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("splitlock."):
        frame, level = frame.f_back, level + 1
    for note in notes:
        warnings.warn(note, SplitlockWarning, stacklevel=level)


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise OptionError(
            f"{purpose} needs the '{extra}' extra. In a clone of splitlock, run: pip install '.[{extra}]'"
        ) from None
