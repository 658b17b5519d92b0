"""Reading one part beside Polars, as whole processes with their peak memory: python reading.py FOLDER [ROWS].

Like run.py, this file imports nothing heavy, because a child's peak memory starts from its parent's.
"""

import os
import shlex
import sys
from pathlib import Path

from run import RATIOS, compare, data, measure


def python(code):
    return f"python -c {shlex.quote(code)}"


def reading(rows=5_000_000):
    print(RATIOS)
    for name, suffix, share, target in (("CSV", ".csv", 0.25, "1.5x"), ("Parquet", ".parquet", 0.1, "1x")):
        path = data("usual", rows, suffix)
        measure(f"splitlock create holdout {path} --test {share} -o part.json --force")
        load = "import splitlock; m = splitlock.load('part.json'); "
        measure(python(f"{load}import numpy; numpy.save('part.npy', m.test)"))
        polars = "import numpy, polars; rows = numpy.load('part.npy'); "
        read, job = f"{polars}polars.read_{suffix[1:]}('{path}'", f"{share:.0%} of {rows:,} x 14, {name}"
        # The second job finds the file in the cache of files that have verified. All others hash it.
        for cache, step, goal in (
            ("off", "load and read", f"{target}, in the part's size plus 400 MB"),
            (str(Path("cache").resolve()), "load and read once more", ""),
        ):
            os.environ["SPLITLOCK_CACHE"] = cache
            peers = [("Polars reads and gathers", python(f"{read})[rows]"), goal)]
            compare(f"{step}, {job}", python(f"{load}m.read('test')"), peers, 5)
        os.environ["SPLITLOCK_CACHE"] = "off"
        compare(
            f"load and read 2 columns, {job}",
            python(f"{load}m.read('test', ['x0', 'label'])"),
            [("Polars reads and gathers", python(f"{read}, columns=['x0', 'label'])[rows]"), "")],
        )
        streamed = f"polars.scan_{suffix[1:]}('{path}').with_row_index().filter(polars.col('index').is_in(rows))"
        compare(
            f"load and batches, {job}",
            python(f"{load}sum(map(len, m.batches('test')))"),
            [("Polars streams and filters", python(f"{polars}sum(map(len, {streamed}.collect_batches()))"), "")],
        )


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    reading(*map(int, sys.argv[2:]))
