"""Generate data, run splitlock and each peer in turn, and print ratios and peak memory as Markdown.

python benchmarks/run.py [NAME...]

A name is one job of the main table, such as create-wide, or a suite: main (all those jobs), in-process, reading,
changes, similar, strategies, quality, shapes or scale. All suites run by default, which needs about 25 GB of disk.
BENCHMARK_SCALE=0.01 tries the main table's jobs on a hundredth of the rows.
This file imports nothing heavy, because a child's peak memory starts from its parent's.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
RATIOS = "\n| Job | splitlock | Against | Its time | Ratio | Target |\n|---|--:|---|--:|--:|---|"
PEER = f"python {shlex.quote(str(HERE / 'peers.py'))}"


def words(command):
    program, *arguments = shlex.split(command)
    search = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return [
        sys.executable if program == "python" else shutil.which(program, path=search) or program,
        *arguments,
    ]


def measure(command):
    """Seconds and peak megabytes of one whole process."""
    start = time.perf_counter()
    child = subprocess.Popen(words(command), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{errors.decode()}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def spelled(result):
    return f"{result[0]:.2f} s, {result[1]:,.0f} MB"


def compare(job, ours, peers, runs=3, before=lambda: None):
    """The best of `runs`, taken in turn so that both sides meet the same machine."""
    results = {command: [] for command in (ours, *(command for _, command, _ in peers))}
    for _ in range(runs):
        for command, found in results.items():
            before()
            found.append(measure(command))
    mine = min(results[ours])
    for name, command, target in peers:
        theirs = min(results[command])
        ratio = theirs[0] / mine[0]
        print(
            f"| {job} | {spelled(mine)} | {name} | {spelled(theirs)} | {ratio:.{1 + (ratio < 2)}f}x | {target} |",
            flush=True,
        )


def data(shape, rows, suffix=""):
    path = Path(f"{shape}-{rows}{suffix}")
    if not path.exists():
        subprocess.run([sys.executable, HERE / "generate.py", shape, str(rows), path], check=True)
    return path


def rows_of(usual):
    return max(50, round(usual * float(os.environ.get("BENCHMARK_SCALE", "1"))))


def create(path, output="out.json"):
    return f"splitlock create kfold {path} --stratify label -o {output} --force"


def create_table(name, suffix):
    path = data("usual", rows_of(5_000_000), suffix)
    peers = [
        ("the floor", f"{PEER} floor {path} create", "0.77x"),
        ("usual script", f"{PEER} usual {path} usual.json", "6x"),
        ("expert script", f"{PEER} expert {path} expert.npz", ""),
    ]
    compare(f"create, stratified 5-fold, 5M x 14, {name}", create(path), peers)


def audit():
    path = data("usual", rows_of(5_000_000), ".csv")
    measure(create(path))
    compare("audit, 5M x 14, CSV", "splitlock audit out.json", [("create", create(path), "0.5x")])


def verify_content(name, locked, suffix):
    measure(create(data("usual", rows_of(5_000_000), locked)))
    saved = data("usual", rows_of(5_000_000), suffix)
    peers = [
        ("the floor", f"{PEER} floor {saved} verify", "0.77x"),
        ("pandas, hash_pandas_object", f"{PEER} pandas_content {saved}", ""),
    ]
    compare(f"verify by content, re-saved as {name}", f"splitlock verify out.json --data {saved}", peers)


def create_wide():
    path = data("wider", rows_of(1000), ".csv")
    compare(
        "create, 1,000 rows x 20,000 columns", create(path), [("pandas.read_csv", f"{PEER} pandas_read {path}", "1x")]
    )


def create_chats():
    path = data("chats", rows_of(200_000), ".jsonl")
    compare(
        "create, 200,000 chats in JSON Lines",
        f"splitlock create holdout {path} --group meta.user --stratify meta.source -o out.json --force",
        [("polars.read_ndjson", f"{PEER} polars_read {path}", "0.67x")],
    )


def export_files():
    holdout = (
        f"splitlock create holdout {data('usual', rows_of(5_000_000), '.csv')} --stratify label -o out.json --force"
    )
    measure(holdout)
    compare(
        "export --to files, 5M x 14, CSV",
        "splitlock export out.json --to files -o parts",
        [("create", holdout, "1x, under 600 MB")],
        before=partial(shutil.rmtree, "parts", ignore_errors=True),
    )


def verify_bytes():
    path = data("usual", rows_of(5_000_000), ".csv")
    measure(create(path))
    jobs = [f"{PEER} seconds verify out.json", f"{PEER} seconds md5 {path}"]
    runs = [[float(subprocess.check_output(words(job))) for job in jobs] for _ in range(5)]
    ours, theirs = map(min, zip(*runs, strict=True))
    print(
        f"| verify, unchanged {path.stat().st_size / 1e6:.0f} MB file, without start-up | {ours:.2f} s "
        f"| MD5, as DVC | {theirs:.2f} s | {theirs / ours:.1f}x | 7x |"
    )


def start_up():
    small = data("usual", 1000, ".csv")
    compare("create, 1,000 rows", create(small), [("usual script", f"{PEER} usual {small} usual.json", "4x")], 9)
    compare(
        "verify, 1,000 rows",
        "splitlock verify out.json",
        [("usual script", f"{PEER} usual_verify {small} usual.json", "4x")],
        9,
    )
    load = "python -c 'import splitlock; splitlock.load(\"out.json\").splits[0].train'"
    compare("import and load, 1,000 rows", load, [("import numpy", "python -c 'import numpy'", "0.33x")], 9)


def verify_large():
    large = data("usual", rows_of(22_700_000), ".csv")
    measure(create(large))
    peers = [
        ("MD5, as DVC", f"{PEER} file_hash {large} md5", "5x"),
        ("SHA-256", f"{PEER} file_hash {large} sha256", "2x"),
    ]
    compare(f"verify, unchanged {large.stat().st_size / 1e9:.1f} GB file", "splitlock verify out.json", peers)


def folder():
    path = data("files", rows_of(100_000))
    os.environ |= {"DVC_NO_ANALYTICS": "1", "DVC_SITE_CACHE_DIR": str(Path("dvc-state").resolve())}
    measure("dvc init --no-scm --force")
    # DVC only hashes here, and copies nothing. Its memory of earlier runs is cleared, as in a fresh checkout.
    forget = partial(shutil.rmtree, "dvc-state", ignore_errors=True)
    peers = [("dvc add --no-commit", f"dvc add --no-commit {path}", "3x")]
    compare(
        "create, 100,000 files",
        f"splitlock create kfold {path} --stratify folder -o files.json --force",
        peers,
        2,
        forget,
    )
    compare(
        "verify, 100,000 files",
        "splitlock verify files.json",
        peers,
        2,
        forget,
    )


def named_files():
    path = data("files", rows_of(100_000))
    table = Path(f"{path}.csv")
    lines = (f"{file.relative_to(path).as_posix()},{file.parent.name}\n" for file in sorted(path.glob("*/*")))
    table.write_text("file,label\n" + "".join(lines), "utf-8")
    compare(
        "create, 100,000 files through --files",
        f"splitlock create kfold {table} --files file --root {path} --stratify label -o named.json --force",
        [
            (
                "the same files as a folder",
                f"splitlock create kfold {path} --stratify folder -o files.json --force",
                "0.8x",
            )
        ],
    )


def script(name, *arguments):
    subprocess.run([sys.executable, HERE / name, *arguments], check=True)


def in_process():
    print(RATIOS, flush=True)
    data("usual", 5_000_000, ".parquet")
    for suite in ("drawing", "loading"):
        script("in_process.py", suite, ".")


def quality(public):
    print(flush=True)
    script("quality.py", *([public] if public else []))


def shapes():
    roles = data("roles", 2_000_000, ".parquet")
    jobs = [
        ("10,000 columns x 3,000 rows", f"kfold {data('wide', 3000, '.csv')} --stratify label"),
        ("100,000 texts of 5 kB", f"kfold {data('text', 100_000, '.csv')} --stratify label"),
        ("1,000 Parquet shards, 2M rows", f"kfold {data('shards', 2_000_000)} --stratify label"),
        ("JSON Lines, 1M rows", f"kfold {data('usual', 1_000_000, '.jsonl')} --stratify label"),
        ("100,000 classes, kfold", f"kfold {roles} --stratify class"),
        ("100,000 classes, holdout", f"holdout {roles} --stratify class --val 0.1"),
        ("A million groups, stratified", f"kfold {roles} --group group --stratify label"),
        ("A million groups, 100,000 classes", f"holdout {roles} --group group --stratify class"),
        ("Two linked groups, duplicates", f"kfold {roles} --group group --group device --group-duplicates"),
        ("Multi-label, nested", f"kfold {roles} --stratify tags --multilabel '|' --inner-folds 3"),
        ("A measurement, key, tracked rows", f"holdout {roles} --stratify price --key id --track-rows"),
        ("100 repeats of 5 folds", f"kfold {roles} --repeats 100 --stratify label"),
        ("bootstrap, 10 draws", f"bootstrap {roles} --repeats 10"),
        ("time, 52 weeks, unsorted", f"time {roles} --time when --folds 52 --horizon 7d --gap 1d"),
        ("hash", f"hash {roles} --key id --test 0.1"),
        ("leave-one-out, 100,000 rows", f"leave-out {data('usual', 100_000, '.csv')}"),
    ]
    print(
        "\n| Shape (2M rows unless stated) | create | verify --replay | audit | show | diff "
        "|\n|---|--:|--:|--:|--:|--:|"
    )
    for name, arguments in jobs:
        measure(f"splitlock create {arguments} --seed 1 -o other.json --force")
        created = measure(f"splitlock create {arguments} -o out.json --force")
        others = [
            measure(f"splitlock {command} out.json")[0]
            for command in ("verify --replay", "audit", "show", "diff other.json")
        ]
        print(
            f"| {name} | {spelled(created)} | " + " | ".join(f"{seconds:.1f} s" for seconds in others) + " |",
            flush=True,
        )

    print("\n| Other commands, 2M rows | Time |\n|---|--:|")
    measure(
        f"splitlock create holdout {data('roles', 1_000_000, '.parquet')} --key id --group group --stratify label "
        "--track-rows -o out.json --force"
    )
    for name, command in (
        ("update, from 1M rows, keyed, grouped and stratified", f"update out.json --data {roles}"),
        ("export --to table", "export out.json --to table -o table.csv --force"),
        ("import of that table", f"import table.csv --data {roles} --key id -o other.json --force"),
        ("export --to files", "export out.json --to files -o parts --force"),
    ):
        print(f"| {name} | {spelled(measure('splitlock ' + command))} |", flush=True)


def scale():
    print("\n| create, stratified 5-fold, CSV | Time | Times that of 5M rows |\n|---|--:|--:|")
    results = {
        rows: min(measure(create(data("usual", rows, ".csv"))) for _ in range(2)) for rows in (5_000_000, 50_000_000)
    }
    for rows, result in results.items():
        print(f"| {rows // 10**6}M rows | {spelled(result)} | {result[0] / results[5_000_000][0]:.1f} |")


JOBS = {
    "create-parquet": partial(create_table, "Parquet", ".parquet"),
    "create-csv": partial(create_table, "CSV", ".csv"),
    "create-wide": create_wide,
    "create-chats": create_chats,
    "audit": audit,
    "verify-csv": partial(verify_content, "CSV", ".parquet", ".csv"),
    "verify-parquet": partial(verify_content, "Parquet", ".csv", ".parquet"),
    "verify-bytes": verify_bytes,
    "verify-large": verify_large,
    "export-files": export_files,
    "start-up": start_up,
    "folder": folder,
    "named-files": named_files,
}


def main(names=JOBS):
    print(RATIOS, flush=True)
    for name in names:
        JOBS[name]()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"suites, or the jobs {', '.join(JOBS)}")
    parser.add_argument("--folder", type=Path, default=HERE / "data", help="where generated data is kept")
    parser.add_argument("--public", type=lambda path: Path(path).resolve(), help="public data for quality.py")
    asked = parser.parse_args()
    suites = {
        "main": main,
        "in-process": in_process,
        "reading": partial(script, "reading.py", "."),
        "changes": partial(script, "changes.py", "--folder", "."),
        "similar": partial(script, "similar.py", "--folder", "."),
        "strategies": partial(script, "strategies.py"),
        "quality": partial(quality, asked.public),
        "shapes": shapes,
        "scale": scale,
    }
    if unknown := [name for name in asked.names if name not in suites | JOBS]:
        parser.error(f"{unknown[0]} is none of {', '.join(suites | JOBS)}")
    asked.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(asked.folder)
    # As an installed package would be: with its bytecode cached.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if jobs := [name for name in asked.names if name in JOBS]:
        main(jobs)
    for name in asked.names or suites:
        if name in suites:
            suites[name]()
