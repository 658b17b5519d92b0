"""A lock file for dataset splits."""

from importlib import import_module
from typing import TYPE_CHECKING

from splitlock.errors import (
    DataError,
    ManifestError,
    OptionError,
    SplitlockError,
    SplitlockWarning,
    UnsupportedVersionError,
    VerificationError,
)

if TYPE_CHECKING:
    from splitlock.checks.audit import audit
    from splitlock.checks.diff import diff
    from splitlock.checks.report import Report
    from splitlock.checks.verify import verify
    from splitlock.creating import create
    from splitlock.interop.exporting import export
    from splitlock.interop.importing import import_splits
    from splitlock.interop.splitters import from_splitter
    from splitlock.loader.manifest import Manifest, load
    from splitlock.loader.split import Split
    from splitlock.updating.update import update

__version__ = "0.1.0"

__all__ = [
    "DataError",
    "Manifest",
    "ManifestError",
    "OptionError",
    "Report",
    "Split",
    "SplitlockError",
    "SplitlockWarning",
    "UnsupportedVersionError",
    "VerificationError",
    "audit",
    "create",
    "diff",
    "export",
    "from_splitter",
    "import_splits",
    "load",
    "update",
    "verify",
]

# Imported on first use, so that training code pays for the loader alone.
_HOMES = {
    "Manifest": "loader.manifest",
    "Report": "checks.report",
    "Split": "loader.split",
    "audit": "checks.audit",
    "create": "creating",
    "diff": "checks.diff",
    "export": "interop.exporting",
    "from_splitter": "interop.splitters",
    "import_splits": "interop.importing",
    "load": "loader.manifest",
    "update": "updating.update",
    "verify": "checks.verify",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'splitlock' has no attribute {name!r}")
        return getattr(import_module(f"splitlock.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
