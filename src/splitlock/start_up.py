"""Start-up is most of a small job, and imports leave no garbage for the collector to look for."""

import gc
import os
import sys
from importlib import import_module
from types import ModuleType


def prepare_process() -> None:
    """For a process that is all ours. Nothing in it uses BLAS or pydantic's plugins."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    gc.set_threshold(1_000_000)


def import_quickly(name: str) -> ModuleType:
    """For the user's process, whose collector is left as it was."""
    if name in sys.modules or not gc.isenabled() or gc.get_freeze_count():
        return import_module(name)
    gc.disable()
    try:
        return import_module(name)
    finally:
        # This counts the new objects as old, or the next collection would go through them all.
        gc.freeze()
        gc.unfreeze()
        gc.enable()
