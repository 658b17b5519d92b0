"""Python has all that the CLI has, with types."""

import ast
import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, cli, git, lock, replace_in, write

import splitlock


def test_results_print_as_the_cli_prints_them(visits):
    manifest = lock(visits, key="id")
    lock(visits, path="other.json", seed=1)
    assert f"{splitlock.show('m.json')}\n" == cli("show", "m.json").stdout
    assert str(manifest).splitlines()[1:] == str(splitlock.show("m.json")).splitlines()[1:]
    assert f"{splitlock.verify('m.json')}\n" == cli("verify", "m.json").stdout
    assert f"{splitlock.diff('m.json', 'other.json')!r}\n" == cli("diff", "m.json", "other.json").stdout
    assert f"{splitlock.update('m.json')}\n" == cli("update", "m.json").stdout
    starts = [
        [line[:24] for line in text.splitlines()]
        for text in (repr(splitlock.audit("m.json")), cli("audit", "m.json").stdout)
    ]
    assert starts[0] == starts[1]


def test_a_notebook_shows_users_text_as_text():
    name = "<img src=x onerror=alert(1)>"
    data = {name: ["a", "b"] * 10, "x": range(20)}
    manifest = splitlock.create(data, "holdout", stratify=name)
    changed = splitlock.verify(manifest, data | {name: ["c"] * 20})
    for result in manifest, changed, splitlock.diff(manifest, splitlock.create(data, "holdout")):
        html = result._repr_html_()
        assert ("&lt;img src=x" in html, "<img" in html) == (True, False)


def test_every_function_takes_a_manifest_that_was_never_saved(frame):
    manifest = splitlock.create(frame, "kfold", key="id")
    assert splitlock.verify(manifest, replay=True)["replay"].status == "passed"
    assert splitlock.audit(manifest, html="a.html")["data"].status == "passed"
    assert splitlock.show(manifest).to_dict()["digest"] == splitlock.load(manifest).digest == manifest.digest
    assert splitlock.diff(manifest, manifest).same
    assert splitlock.update(manifest)["update"].code == "up_to_date"
    splitlock.export(manifest, "table", "s.csv")
    assert (len(pd.read_csv("s.csv")), Path("a.html").exists()) == (3000, True)
    assert [check.name for check in splitlock.verify(manifest)] == ["format", "digest", "invariants", "data", "replay"]


def test_a_folder_is_verified_with_parents(visits):
    parent = lock(visits, path="all/parent.json")
    lock(None, "kfold", "all/child.json", from_=(parent, "train"))
    write("all/settings.json", "{}")
    with pytest.warns(splitlock.SplitlockWarning, match="not a manifest"):
        reports = splitlock.verify("all")
    assert (bool(reports), len(reports), reports[0]["parent"].code) == (True, 2, "parent_agrees")
    replace_in(visits, "well", "ill")
    assert not splitlock.verify("all")
    Path("none").mkdir()
    with pytest.raises(splitlock.ManifestError, match="no manifests"):
        splitlock.verify("none")


def test_one_line_still_names_a_check_that_was_asked_for_and_not_run(visits):
    splitlock.import_splits({"test": [1]}, visits, rest="train").save("m.json")
    (line,) = cli("verify", "m.json", "--replay").stdout.splitlines()
    assert "The replay check was not run." in line


@pytest.mark.parametrize("kind", [tuple, np.array, pd.Index, iter, lambda names: dict.fromkeys(names).keys()])
def test_any_sequence_is_a_list(kind, frame):
    as_lists = splitlock.create(frame, "holdout", stratify=["label", "age"], ignore=["date", "id"], bins=2)
    given = {"stratify": kind(["label", "age"]), "ignore": kind(["date", "id"])}
    assert splitlock.create(frame, "holdout", bins=2, **given).digest == as_lists.digest


@pytest.mark.heavy
def test_a_hydra_configuration_is_taken_as_it_is(visits):
    from omegaconf import OmegaConf

    plain = {"data": [str(visits)], "strategy": "holdout", "stratify": ["label"], "part": {"calib": 0.1}}
    assert splitlock.create(**OmegaConf.create(plain)).digest == splitlock.create(**plain).digest


def test_a_notebook_completes_the_keywords_and_the_reference_s_classes_can_be_imported():
    assert {"test", "folds", "from_", "sep"} <= inspect.signature(splitlock.create).parameters.keys()
    reference = (ROOT / "docs/python.md").read_text("utf-8")
    named = set(re.findall(r"(?:^## |`)([A-Z][a-z]+(?:[A-Z][a-z]+)*)(?:$|`)", reference, re.M)) - {"Errors"}
    assert len(named) > 15
    assert [name for name in sorted(named - {"True", "False", "None"}) if not hasattr(splitlock, name)] == []


RIGHT = """
m = splitlock.create("d.csv", "kfold", folds=5, test=0.2, stratify=np.zeros(3), group=["a", "b"], shuffle=False)
splitlock.create(None, "time", from_=(m, "train"), horizon=timedelta(days=7), root=Path("x"))
splitlock.create("d.csv", "kfold", seed=np.int64(1))
assert_type(m.take([1.5], "train"), list[float])
assert_type(splitlock.load(m), splitlock.Manifest)
status: str = splitlock.verify(m, replay=True, sep=";")["data"].status
splitlock.import_splits({"test": [1]}, "d.csv", rest="train").save(Path("m.json"))
splitlock.export(m, "table", "s.csv", wide=True, base=1)
"""
WRONG = [
    'splitlock.create("d.csv", "kfodl")',
    'splitlock.create("d.csv", "kfold", flods=5)',
    'splitlock.create("d.csv", "kfold", folds="five")',
    'splitlock.create("d.csv", "holdout", folds=5)',
    'splitlock.create("d.csv", "kfold", size_by="patients")',
    'splitlock.verify(m, seperator=";")',
    "splitlock.verify(5)",
    'splitlock.export(m, "excel")',
    "splitlock.update(m, dry_run=1)",
    'number: int = m.take([1.5], "train")',
]


@pytest.mark.heavy
def test_mypy_accepts_right_calls_and_rejects_wrong_ones(monkeypatch):
    head = "from datetime import timedelta\nfrom pathlib import Path\nfrom typing import assert_type\n"
    head += "import numpy as np\nimport splitlock\n" + RIGHT
    write("calls.py", head + "\n".join(WRONG))
    monkeypatch.setenv("MYPYPATH", str(ROOT / "src"))
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "calls.py"]
    said = subprocess.run(command, capture_output=True, text=True).stdout
    first = head.count("\n") + 1
    assert {int(line) for line in re.findall(r"^calls.py:(\d+): error", said, re.M)} == {
        *range(first, first + len(WRONG))
    }, said


@pytest.mark.heavy
def test_the_notebook_goes_from_an_existing_split_to_a_test_score():
    import nbformat
    from nbclient import NotebookClient

    shutil.copy(ROOT / "examples/visits.csv", ".")
    git("init")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.com")
    notebook = NotebookClient(nbformat.read(ROOT / "examples/adopt.ipynb", 4), timeout=120).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    (warning,) = (output["text"] for output in outputs if output.get("name") == "stderr")
    assert (warning.count("Warning"), "The parent's parts already share" in warning) == (1, True)
    assert any("patient" in output.get("data", {}).get("text/html", "") for output in outputs)
    assert float(outputs[-1]["data"]["text/plain"]) > 0.7
    committed = subprocess.check_output(["git", "ls-tree", "-r", "--name-only", "HEAD"], text=True).split()
    assert committed == ["splits/folds.json", "splits/main.json"]


def _texts_for_users(tree):
    """The strings of a module, but for docstrings and for the help that only the CLI shows."""
    for node in ast.iter_child_nodes(tree):
        is_help = getattr(getattr(node, "func", None), "id", "") == "option" or (
            isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "example"
        )
        if isinstance(node, ast.Constant):
            yield str(node.value)
        elif not is_help and not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            yield from _texts_for_users(node)


def test_no_message_spells_a_flag_that_a_python_caller_cannot_pass():
    package = ROOT / "src/splitlock"
    modules = [path for path in package.rglob("*.py") if path.relative_to(package).parts[0] not in ("cli", "git.py")]
    texts = [text for path in modules for text in _texts_for_users(ast.parse(path.read_text("utf-8")))]
    assert len(texts) > 1000
    assert [text for text in texts if re.search(r"--[a-z]|`splitlock [a-z]", text)] == []
