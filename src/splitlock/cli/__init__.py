"""The command line: parse, call, render. The only place that prints or exits."""

import gc
import os


def main() -> None:
    # Start-up is most of a small job. Nothing here uses BLAS or pydantic's plugins, and imports
    # leave no garbage to look for.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    gc.set_threshold(1_000_000)
    from splitlock.cli.app import run

    run()
