"""Installs outside the checkout, with no extras."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import ROOT, git, lock, replace_in, write

import splitlock

pytestmark = pytest.mark.heavy

UV = [sys.executable, "-m", "uv"]
REDRAW = """
import json, sys, warnings, numpy, splitlock
warnings.simplefilter("ignore")
large = {"row": numpy.arange(110_000)}
splitlock.create(large, "holdout", test=100).save("parent.json")
for name, (strategy, options) in json.loads(sys.argv[1]).items():
    splitlock.create(large if name.startswith("large") else "visits.csv", strategy, **options).save(name + ".json")
"""


def run(*command, check=True):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed to a repository of its own, with its wheel and sdist."""
    folder = tmp_path_factory.mktemp("source")
    for name in run("git", "-C", ROOT, "ls-files", "--cached", "--others", "--exclude-standard").stdout.splitlines():
        if (ROOT / name).is_file():
            write(folder / name, (ROOT / name).read_bytes())
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        git("-C", folder, *arguments)
    run(*UV, "build", "--python", sys.executable, folder)
    return folder


def install(requirement, python=sys.executable, resolution="highest"):
    run(*UV, "venv", "--python", python, "env")
    run(*UV, "pip", "install", "--python", "env", "--resolution", resolution, requirement)
    return Path("env/bin")


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_an_install_runs_the_main_job_and_names_a_missing_extra(repository, visits, form):
    built = {"wheel": "dist/*.whl", "sdist": "dist/*.tar.gz"}
    command = (
        install(next(repository.glob(built[form])) if form in built else f"git+{repository.as_uri()}") / "splitlock"
    )
    run(command, "create", "kfold", visits, "--stratify", "label", "-o", "m.json")
    assert "verified" in run(command, "verify", "m.json", "--replay").stdout
    run(command, "audit", "m.json", "--html", "audit.html")
    (shipped,) = Path("env").glob("lib/*/site-packages/splitlock/manifest-v2.schema.json")
    assert run(command, "schema").stdout == shipped.read_text("utf-8")
    for extra, data in [
        ("excel", [write("d.xlsx", "x")]),
        ("remote", ["memory://d.csv"]),
        ("dask", [visits, "--scheduler", "127.0.0.1:9"]),
    ]:
        assert f"'{extra}' extra" in run(command, "create", "kfold", *data, "-o", "x.json", check=False).stderr


@pytest.mark.parametrize(
    ("version", "resolution"),
    [("3.11", "lowest-direct"), *((version, "highest") for version in ("3.11", "3.12", "3.13", "3.14"))],
)
def test_every_python_and_dependency_version_writes_the_released_bytes(repository, visits, version, resolution):
    found = run(*UV, "python", "find", "--system", "--no-project", version, check=False)
    if found.returncode:
        pytest.skip(f"Python {version} is not installed")
    programs = install(repository, found.stdout.strip(), resolution)
    run(programs / "python", "-c", REDRAW, (ROOT / "tests/v1/recipes.txt").read_text("utf-8"))
    released = [*(ROOT / "tests/v1").glob("*.json"), *(ROOT / "tests/v1").glob("*.rows")]
    # A grouped and tracked recipe now writes its groups to the side file too.
    released = [path for path in released if not path.name.startswith("holdout-grouped")]
    assert [path.name for path in released if Path(path.name).read_bytes() != path.read_bytes()] == []
    similar = ["--group-similar", "text", "--stratify", "label", "--folds", "3", "-o", "similar.json"]
    run(programs / "splitlock", "create", "kfold", ROOT / "tests/v2/texts.csv", *similar)
    frozen = splitlock.load(ROOT / "tests/v2/similar-kfold.json")
    assert splitlock.load("similar.json").digest == frozen.digest
    run(programs / "splitlock", "audit", "kfold-nested.json")
    assert "--stratify" in run(programs / "splitlock", "create", "--help").stdout


def test_the_pre_commit_hooks_stop_a_commit_of_changed_data(repository, visits, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(Path(".hooks").resolve()))
    revision = run("git", "-C", repository, "rev-parse", "HEAD").stdout.strip()
    hooks = "[{id: splitlock-verify}, {id: splitlock-verify-no-data}]"
    write(".pre-commit-config.yaml", f"repos: [{{repo: '{repository}', rev: '{revision}', hooks: {hooks}}}]")
    lock(visits, path="manifests/m.json")
    git("init")
    run(sys.executable, "-m", "pre_commit", "install")
    git("add", ".pre-commit-config.yaml", "manifests", visits)
    git("commit", "-m", "Lock")
    replace_in(visits, "well", "ill")
    with pytest.raises(subprocess.CalledProcessError) as refused:
        git("commit", "-am", "Relabel")
    assert b"'label' changed" in refused.value.stderr
    assert refused.value.stderr.count(b"Passed") == 1


def test_the_floor_of_pyarrow_reads_today_s_parquet_files():
    # 19.0.0 fails on the size statistics that later releases write.
    assert "pyarrow>=19.0.1" in tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
