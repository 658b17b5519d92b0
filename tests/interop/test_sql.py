import os
import shutil
import socket
import subprocess
import tempfile
import unicodedata
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from support import lock

import splitlock

ODD = 'a "b`; drop --'
TABLE = pa.table(
    {
        "n": range(-100, 300),
        "big": range(2**62, 2**62 + 400),
        ODD: [[f"k{row}", f" é'{row}\t", unicodedata.normalize("NFD", f"ü{row}")][row % 3] for row in range(400)],
        "site": [None, "x", "y", ""] * 100,
    }
)
RULES = [
    {"key": ODD, "val": 0.1},
    {"key": "big", "folds": 7},
    {"group": "site+n", "train": 0.5, "test": 0.25, "seed": 9},
]


def expected_and_expression(options, dialect):
    manifest, sides = lock(TABLE, "hash", **options), [None] * 400
    for fold, split in enumerate(manifest.splits):
        for part in ["test"] if "folds" in options else split.sizes:
            for row in split[part]:
                sides[row] = fold if "folds" in options else part
    return sides, splitlock.export("m.json", "sql", dialect=dialect)


@pytest.mark.parametrize("options", RULES)
def test_duckdb_assigns_the_same_rows(options):
    expected, expression = expected_and_expression(options, "duckdb")
    assert [
        side for (side,) in duckdb.from_arrow(TABLE).query("t", f"SELECT {expression} FROM t ORDER BY n").fetchall()
    ] == expected


@pytest.fixture(scope="module")
def postgres():
    import psycopg

    programs = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).parent
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run(
                [programs / program, "-D", folder, *arguments],
                check=True,
                user=user,
                cwd=folder,
                stdout=subprocess.DEVNULL,
            )

        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "-w", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start")
        try:
            with psycopg.connect(host="127.0.0.1", port=port, user="tester", dbname="postgres") as connection:
                connection.execute('CREATE TABLE t (n int, big bigint, "a ""b`; drop --" text, site text)')
                connection.cursor().executemany(
                    "INSERT INTO t VALUES (%s, %s, %s, %s)",
                    [tuple(row.values()) for row in TABLE.to_pylist()],
                )
                yield connection
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.mark.heavy
@pytest.mark.parametrize("options", RULES)
def test_postgresql_assigns_the_same_rows(options, postgres):
    expected, expression = expected_and_expression(options, "postgres")
    assert [side for (side,) in postgres.execute(f"SELECT {expression} FROM t ORDER BY n")] == expected


def test_only_a_hash_split_is_a_rule():
    lock(TABLE)
    with pytest.raises(splitlock.OptionError, match="Only a hash split"):
        splitlock.export("m.json", "sql", dialect="duckdb")
