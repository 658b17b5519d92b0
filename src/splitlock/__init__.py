"""A lock file for dataset splits."""

from importlib import import_module
from typing import TYPE_CHECKING

from splitlock.errors import DataError as DataError
from splitlock.errors import ManifestError as ManifestError
from splitlock.errors import OptionError as OptionError
from splitlock.errors import SplitlockError as SplitlockError
from splitlock.errors import SplitlockWarning as SplitlockWarning
from splitlock.errors import UnsupportedVersionError as UnsupportedVersionError
from splitlock.errors import VerificationError as VerificationError

if TYPE_CHECKING:
    from splitlock.auditing.audit import audit as audit
    from splitlock.creating import create as create
    from splitlock.diffing.diff import diff as diff
    from splitlock.interop.exporting import export as export
    from splitlock.interop.importing import import_splits as import_splits
    from splitlock.interop.splitters import from_splitter as from_splitter
    from splitlock.loader.manifest import Manifest as Manifest
    from splitlock.loader.manifest import load as load
    from splitlock.loader.split import Split as Split
    from splitlock.report import Report as Report
    from splitlock.updating.update import update as update
    from splitlock.verifying.verify import verify as verify

__version__ = "0.1.0"

# Imported on first use, so that training code pays for the loader alone.
_HOMES = {
    "Manifest": "loader.manifest",
    "Report": "report",
    "Split": "loader.split",
    "audit": "auditing.audit",
    "create": "creating",
    "diff": "diffing.diff",
    "export": "interop.exporting",
    "from_splitter": "interop.splitters",
    "import_splits": "interop.importing",
    "load": "loader.manifest",
    "update": "updating.update",
    "verify": "verifying.verify",
}

if not TYPE_CHECKING:
    __all__ = sorted([*_HOMES, *(name for name in globals() if name.endswith(("Error", "Warning")))])

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'splitlock' has no attribute {name!r}")
        return getattr(import_module(f"splitlock.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
