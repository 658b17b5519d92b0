"""What people run today: python peers.py NAME ARGUMENT... Each imports what it needs, as a script would."""

import hashlib
import json
import os
import sys
import time
from pathlib import Path


def file_hash(path, algorithm):
    digest = hashlib.new(algorithm)
    with Path(path).open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def read_with_pandas(path):
    import pandas as pd

    return pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path)


def usual_splits(path):
    from sklearn.model_selection import StratifiedKFold

    frame = read_with_pandas(path)
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(frame, frame["label"])
    return {
        "sha256": file_hash(path, "sha256"),
        "splits": [[train.tolist(), test.tolist()] for train, test in folds],
    }


def usual(path, output):
    Path(output).write_text(json.dumps(usual_splits(path)))


def usual_verify(path, output):
    sys.exit(usual_splits(path) != json.loads(Path(output).read_text()))


def expert(path, output):
    import numpy as np
    import polars as pl
    from sklearn.model_selection import StratifiedKFold

    frame = pl.read_parquet(path) if path.endswith(".parquet") else pl.read_csv(path)
    rows = hashlib.sha256(frame.hash_rows().to_numpy().tobytes()).hexdigest()
    codes = frame["label"].cast(pl.Categorical).to_physical().to_numpy()
    arrays = {}
    for fold, (train, test) in enumerate(StratifiedKFold(5, shuffle=True, random_state=0).split(codes, codes)):
        arrays |= {f"train{fold}": train, f"test{fold}": test}
    np.savez(output, rows=rows, sha256=file_hash(path, "sha256"), **arrays)


def pandas_content(path):
    import pandas as pd

    hashes = pd.util.hash_pandas_object(read_with_pandas(path), index=False)
    print(hashlib.sha256(hashes.to_numpy().tobytes()).hexdigest())


def pandas_read(path):
    read_with_pandas(path)


def polars_read(path):
    import polars as pl

    pl.read_ndjson(path)


def floor(path, job):
    """What no reader can do without: start-up, Arrow's typed read and the cryptographic hashes, on all cores.

    `create` hashes the file with SHA-256 and BLAKE3, and both jobs hash the values with BLAKE3. No table is kept.
    """
    from splitlock.cli.start_up import prepare_process

    prepare_process()
    from concurrent.futures import ThreadPoolExecutor

    import pyarrow as pa
    from blake3 import blake3
    from pyarrow import csv

    from splitlock.cli.app import program

    program(job, path)

    def hash_bytes():
        hashers = [hashlib.sha256(), blake3()]
        with Path(path).open("rb") as file:
            while block := file.read(1 << 20):
                for hasher in hashers:
                    hasher.update(block)

    def read_lines(start):
        """The lines that start in the next `step` bytes, but for the header."""
        with Path(path).open("rb") as file:
            file.seek(start)
            first = start + len(file.readline())
            file.seek(start + step)
            stop = start + step + len(file.readline())
            file.seek(first)
            text = file.read(stop - first) or b"\n"
        options = csv.ReadOptions(use_threads=False, column_names=schema.names)
        return csv.read_csv(pa.BufferReader(text), options, convert_options=csv.ConvertOptions(column_types=schema))

    def read_group(group):
        return parquet.ParquetFile(path).read_row_group(group, use_threads=False)

    def hash_values(place):
        for chunk in (chunk for column in read(place).columns for chunk in column.chunks):
            for buffer in filter(None, chunk.buffers()):
                blake3(memoryview(buffer).cast("B")).digest()

    if path.endswith(".parquet"):
        from pyarrow import parquet

        read, places = read_group, range(parquet.ParquetFile(path).num_row_groups)
    else:
        with Path(path).open("rb") as file:
            schema, step = csv.read_csv(pa.BufferReader(b"".join(file.readlines(1 << 16)))).schema, 8 << 20
        read, places = read_lines, range(0, Path(path).stat().st_size, step)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        hashing = pool.submit(hash_bytes if job == "create" else int)
        list(pool.map(hash_values, places))
        hashing.result()


def seconds(job, path):
    """Print the time of one job alone, after its imports."""
    if job == "verify":
        from splitlock import verify

        verify(path, no_data=True)  # The models of a manifest are built on first use, which is start-up too.
    start = time.perf_counter()
    verify(path).require() if job == "verify" else file_hash(path, job)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
