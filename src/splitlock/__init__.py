"""A lock file for dataset splits."""

from importlib import import_module
from typing import TYPE_CHECKING

from splitlock.errors import DataError as DataError
from splitlock.errors import ManifestError as ManifestError
from splitlock.errors import MissingDataError as MissingDataError
from splitlock.errors import NoSuchPartError as NoSuchPartError
from splitlock.errors import NoSuchSplitError as NoSuchSplitError
from splitlock.errors import OptionError as OptionError
from splitlock.errors import OutputError as OutputError
from splitlock.errors import SplitlockError as SplitlockError
from splitlock.errors import SplitlockWarning as SplitlockWarning
from splitlock.errors import UnsupportedVersionError as UnsupportedVersionError
from splitlock.errors import VerificationError as VerificationError

if TYPE_CHECKING:
    from splitlock.auditing.report import AuditReport as AuditReport
    from splitlock.diffing.report import Diff as Diff
    from splitlock.diffing.report import Diffs as Diffs
    from splitlock.loader.manifest import Manifest as Manifest
    from splitlock.loader.split import Split as Split
    from splitlock.loader.split import Splits as Splits
    from splitlock.loader.splitter import Splitter as Splitter
    from splitlock.manifest.moves import Move as Move
    from splitlock.manifest.view import Summary as Summary
    from splitlock.report import Check as Check
    from splitlock.report import Report as Report
    from splitlock.report import Reports as Reports
    from splitlock.signatures import audit as audit
    from splitlock.signatures import create as create
    from splitlock.signatures import diff as diff
    from splitlock.signatures import export as export
    from splitlock.signatures import from_splitter as from_splitter
    from splitlock.signatures import import_splits as import_splits
    from splitlock.signatures import load as load
    from splitlock.signatures import show as show
    from splitlock.signatures import update as update
    from splitlock.signatures import verify as verify

__version__ = "0.2.0"

# Imported on first use, so that training code pays for the loader alone.
_HOMES = {
    "AuditReport": "auditing.report",
    "Check": "report",
    "Diff": "diffing.report",
    "Diffs": "diffing.report",
    "Manifest": "loader.manifest",
    "Move": "manifest.moves",
    "Report": "report",
    "Reports": "report",
    "Split": "loader.split",
    "Splits": "loader.split",
    "Splitter": "loader.splitter",
    "Summary": "manifest.view",
    "audit": "auditing.audit",
    "create": "creating",
    "diff": "diffing.diff",
    "export": "interop.exporting",
    "from_splitter": "interop.splitters",
    "import_splits": "interop.importing",
    "load": "loader.manifest",
    "show": "verifying.show",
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
