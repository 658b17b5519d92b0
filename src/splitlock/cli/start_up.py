"""Start-up is most of a small job."""

import gc
import os


def prepare_process() -> None:
    """Nothing here uses BLAS or pydantic's plugins, and imports leave no garbage to look for."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    gc.set_threshold(1_000_000)
