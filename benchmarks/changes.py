"""Time `update` against `create`, `diff` of many splits, and `import`: python benchmarks/changes.py [--rows N]."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from run import HERE, data, measure, spelled

RUNS = 3
RECIPES = {
    "hold-out": "holdout --key id",
    "5 folds, grouped and stratified, tracked": "kfold --key id --group user --stratify label --track-rows",
}
# It runs in a process of its own, because a child's peak memory starts from its parent's.
VERSIONS = """
import sys, numpy as np, pyarrow as pa, pyarrow.csv as csv
table, rng = csv.read_csv(sys.argv[1]), np.random.default_rng(0)
rows, options = len(table), csv.WriteOptions(quoting_style="none")
csv.write_csv(table[: rows * 9 // 10], sys.argv[2], options)
labels = np.where(rng.random(rows) < 0.01, "class_0", table["label"].to_numpy())
table = table.set_column(table.column_names.index("label"), "label", pa.array(labels))
csv.write_csv(table.take(rng.permutation(rows)[rows // 100 :]), sys.argv[3], options)
"""
LISTS = """
import sys, numpy as np, polars as pl
rows, rng = int(sys.argv[1]), np.random.default_rng(0)
table = pl.DataFrame({"id": rng.permutation(rows), "x": rng.random(rows).round(3)})
table = table.with_columns(id="image_" + pl.col("id").cast(str).str.zfill(9))
table.write_csv(f"ids-{rows}.csv")
parts = table.select("id", part=pl.Series(np.where(rng.random(rows) < 0.8, "train", "test")))[rng.permutation(rows)]
for part in ("train", "test"):
    parts.filter(part=part).select("id").write_csv(f"{part}-{rows}.txt", include_header=False)
parts.write_csv(f"parts-{rows}.csv")
"""


def versions(rows):
    """The first nine tenths of a table; the whole; and the whole shuffled, with 1% edited and 1% removed."""
    whole, first, mixed = data("usual", rows, ".csv"), Path(f"first-{rows}.csv"), Path(f"mixed-{rows}.csv")
    if not mixed.exists():
        subprocess.run([sys.executable, "-c", VERSIONS, whole, first, mixed], check=True)
    return first, whole, mixed


def updates(sizes):
    print("\n| update | Rows | Time | create | Times create (target: 1.5) |\n|---|--:|--:|--:|--:|")
    for name, recipe in RECIPES.items():
        for rows in sizes:
            first, whole, mixed = versions(rows)
            shutil.rmtree("locked", ignore_errors=True)
            measure(f"splitlock create {recipe} {first} -o locked/m.json")
            for change, path, more in (("appended", whole, ""), ("shuffled, edited, removed", mixed, "--track-rows")):
                created, updated = [], []
                for _ in range(RUNS):
                    shutil.rmtree("updated", ignore_errors=True)
                    shutil.copytree("locked", "updated")
                    updated.append(measure(f"splitlock update updated/m.json --data {path} {more}"))
                    created.append(measure(f"splitlock create {recipe} {path} {more} -o out.json --force"))
                ours, theirs = min(updated), min(created)
                cells = f"{rows:,} | {spelled(ours)} | {spelled(theirs)} | {ours[0] / theirs[0]:.2f}"
                print(f"| {name}; {change} | {cells} |", flush=True)


def diffs(rows):
    print(f"\n| diff of 500 splits, {rows:,} rows | Time (target: 2 s) |\n|---|--:|")
    first, whole, _ = versions(rows)
    folds = "splitlock create kfold --repeats 100 --force"
    measure(f"{folds} {whole} -o one.json")
    measure(f"{folds} {whole} --seed 1 -o other.json")
    measure(f"{folds} {first} -o before.json")
    shutil.copy("before.json", "after.json")
    measure(f"splitlock update after.json --data {whole}")
    for name, pair in (("Another seed", "one.json other.json"), ("After an update", "before.json after.json")):
        print(f"| {name} | {spelled(min(measure(f'splitlock diff {pair}') for _ in range(RUNS)))} |", flush=True)


def imports(rows):
    print(f"\n| import of {rows:,} text ids | Time (target: 2 s) |\n|---|--:|")
    if not Path(f"parts-{rows}.csv").exists():
        subprocess.run([sys.executable, "-c", LISTS, str(rows)], check=True)
    sources = {"Two text files": f"train=train-{rows}.txt test=test-{rows}.txt", "A table": f"parts-{rows}.csv"}
    for name, source in sources.items():
        line = f"splitlock import {source} --data ids-{rows}.csv --key id -o out.json --force"
        print(f"| {name} | {spelled(min(measure(line) for _ in range(RUNS)))} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="update is also timed on four times as many")
    parser.add_argument("--folder", type=Path, default=HERE / "data", help="where generated data is kept")
    parser.add_argument("--only", choices=["update", "diff", "import"], help="time one command")
    asked = parser.parse_args()
    asked.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(asked.folder)
    os.environ["SPLITLOCK_CACHE"] = str(Path("cache").resolve())
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for name, job in {"update": lambda rows: updates([rows, 4 * rows]), "diff": diffs, "import": imports}.items():
        if asked.only in (None, name):
            job(asked.rows)
