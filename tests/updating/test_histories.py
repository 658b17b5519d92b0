"""Random histories of a dataset, judged by true ids that the product never sees."""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import write

import splitlock
from splitlock import output
from splitlock.manifest import saving
from splitlock.manifest.stored import read

HISTORIES = 500
STEPS = ["append", "insert", "delete", "restore", "edit", "copy", "reorder", "re-encode", "replace a visit"]
RECIPES = [
    ("holdout", {"val": 0.2, "test": 0.3}),
    ("holdout", {"test": 0.3, "stratify": "y", "repeats": 2}),
    ("holdout", {"test": 0.3, "shuffle": False}),
    ("kfold", {"folds": 3}),
    ("kfold", {"folds": 2, "test": 0.3, "inner_folds": 2}),
]


class World:
    """Each row has its true id, the id of the row that it copies or else its own, and the values that are saved."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.is_folder = seed % 4 == 0
        self.is_keyed, self.is_grouped, self.is_carved = (bool(flag) for flag in rng.random(3) < [0.6, 0.5, 0.3])
        self.is_tracked = rng.random() < 0.7
        self.numbers, self.gone, self.suffix = itertools.count(), [], ".csv"
        self.rows = [self.fresh() for _ in range(48)]

    def fresh(self, group=None):
        number = next(self.numbers)
        group = self.rng.integers(16 + number // 3) if group is None else group
        values = {"x": int(self.rng.integers(10**12)), "y": int(self.rng.integers(2)), "g": int(group)}
        return {"true": number, "origin": number, "id": f"{self.rng.integers(16**9):09x}", "type": "png", **values}

    def some(self, most):
        return sorted(self.rng.choice(len(self.rows), self.rng.integers(1, most + 1), replace=False), reverse=True)

    def change(self, step):
        rng, rows = self.rng, self.rows
        for place in self.some(12 if step == "replace a visit" else 4):
            row = rows[place]
            if step in ("append", "insert"):
                rows.insert(len(rows) if step == "append" else place, self.fresh())
            elif step in ("delete", "replace a visit"):
                self.gone.append(rows.pop(place))
                rows += [self.fresh(row["g"])] * (step != "delete")
            elif step == "restore" and self.gone:
                rows.insert(place, self.gone.pop(rng.integers(len(self.gone))))
            elif step == "edit":
                row["x"] = int(rng.integers(10**12))
            elif step == "copy":
                source = self.gone[0] if self.gone and rng.random() < 0.3 else row
                rows.append(source | {name: value for name, value in self.fresh().items() if name in ("true", "id")})
            elif step == "re-encode":
                row["type"], self.suffix = "jpg", ".parquet"
        if step == "reorder":
            rng.shuffle(rows)

    def name(self, row):
        return f"{row['y']}/g{row['g']}_{row['id']}.{row['type']}"

    def save(self):
        """Save the data, and return its path and its rows in the order in which they are locked."""
        if self.is_folder:
            shutil.rmtree("files", ignore_errors=True)
            for row in self.rows:
                write(f"files/{self.name(row)}", f"{row['x']} {row['type']}")
            return "files", sorted(self.rows, key=self.name)
        frame = pd.DataFrame(self.rows)[["id"] * self.is_keyed + ["x", "y", "g"]]
        (frame.to_csv if self.suffix == ".csv" else frame.to_parquet)(path := "data" + self.suffix, index=False)
        return path, list(self.rows)

    def lock(self):
        strategy, options = RECIPES[self.rng.integers(len(RECIPES))]
        shared = {"group": "g"} if self.is_grouped else {}
        own = {"pattern": r"(?P<y>\d)/g(?P<g>\d+)_"} if self.is_folder else {"key": "id" if self.is_keyed else None}
        own |= {"track_rows": True} if self.is_tracked else {}
        if not self.is_carved:
            return splitlock.create(self.save()[0], strategy, **options, **shared, **own).save("manifests/m.json")
        splitlock.create(self.save()[0], "holdout", **shared, **own).save("manifests/parent.json")
        options = {"val": 0.3} if strategy == "holdout" else {"folds": 2, "inner_folds": 2}
        return splitlock.create(None, strategy, from_="manifests/parent.json:train", **options).save("manifests/m.json")


def check_sides(world, rows, sides):
    """Note each side that a row, its original and its group have, and demand the same one ever after."""
    for path in sorted(Path("manifests").glob("*.json")):
        for name, splits, position in read(path).splits.walk():
            for part in splits.splits[position].sizes:
                for row in (rows[place] for place in splits.indices(position, part)):
                    for tie in ("true", "origin", *["g"] * world.is_grouped):
                        assert sides.setdefault((path.name, name, tie, row[tie]), part) == part, (path, name, tie, row)


def settled(world, data, steps):
    """The update's reports, after each refusal was answered with a word that is true."""
    options = {"old": "before" + Path(world.locked).suffix} if not world.is_tracked and world.rng.random() < 0.8 else {}
    for _ in range(3):
        # The parent may have been updated in an earlier try, and the old data is then no longer its.
        reports = [splitlock.update(path, data, **options) for path in world.pending]
        codes = {report["update"].code for report in reports if not report.ok} - {"parent_needed"}
        world.pending = [report.manifest for report in reports if not report.ok]
        if world.is_tracked and (world.is_keyed or world.is_folder):
            assert not world.pending or codes == {"no_sound_update"}, reports
        if codes == {"ledger_needed"}:
            options["track_rows"] = True
        elif codes == {"ambiguous_rows"} and "edit" not in steps:
            options["no_edits"] = True
        else:
            break
    return not world.pending


@pytest.mark.parametrize("first", range(0, HISTORIES, 25))
def test_no_row_copy_or_group_ever_changes_sides(first, monkeypatch, tmp_path):
    # Checking thousands of manifests against the schema would take most of the time.
    monkeypatch.setattr(saving, "write_file", output.write_file)
    followed = 0
    for seed in range(first, first + 25):
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        monkeypatch.setenv("SPLITLOCK_CACHE", "off" if seed % 3 else str(tmp_path / "cache"))
        world, sides = World(seed), {}
        world.lock()
        data, rows = world.save()
        check_sides(world, rows, sides)
        shutil.copytree("manifests", "first")
        for _ in range(world.rng.integers(1, 9)):
            shutil.rmtree("before", ignore_errors=True)
            (shutil.copytree if world.is_folder else shutil.copy)(data, "before" + Path(data).suffix)
            world.locked, world.pending = data, ["manifests/parent.json"] * world.is_carved + ["manifests/m.json"]
            steps = world.rng.choice(STEPS, 1 if world.is_folder else world.rng.integers(1, 3)).tolist()
            for step in steps:
                world.change(step)
            data, rows = world.save()
            if not settled(world, data, steps):
                break
            followed += 1
            check_sides(world, rows, sides)
            assert splitlock.diff("first", "manifests").ok, seed
        else:
            check_redraw(world, data, rows, sides)
    assert followed > 50


def check_redraw(world, data, rows, sides):
    """A manifest that is drawn anew on today's data passes the diff only if no row moved."""
    recipe = read("first/m.json").document
    if world.is_carved:
        return
    options = {name: value for name, value in recipe.strategy.params.items() if name != "group_duplicates"}
    options |= {"key": recipe.dataset.key, "pattern": recipe.dataset.read.get("pattern"), "track_rows": True}
    splitlock.create(data, recipe.strategy.name, **options).save("manifests/m.json", force=True)
    if splitlock.diff("first", "manifests").ok:
        check_sides(world, rows, sides)
