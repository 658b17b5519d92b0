"""The manual's console sessions and Python snippets run as written, each page in a fresh folder."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, git

import splitlock

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GENERATED = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()


def blocks(page):
    return re.findall(r"^```(console|python)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_a_page_s_commands_print_what_it_shows(page, images):
    for folder in ("examples", "manifests"):
        shutil.copytree(ROOT / folder, folder)
    for arguments in (["init", "-b", "main"], ["add", "manifests"], ["commit", "-m", "Lock"]):
        git(*arguments)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    names = {}
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text if language == "console" else "", re.M):
            done = subprocess.run(
                command, shell=True, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            )
            assert (done.returncode != 0) == bool(re.search("FAILED|REFUSED|error:", shown)), (command, done.stdout)
            # A line of three dots stands for any lines.
            assert not shown or re.fullmatch(re.escape(shown).replace(re.escape("...\n"), "(?s:.*)"), done.stdout), (
                done.stdout
            )


@pytest.mark.parametrize("name", GENERATED)
def test_a_generated_reference_is_current(name):
    assert (ROOT / "docs" / name).read_text("utf-8") == GENERATED[name], "Run: python docs/generate.py"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_code_that_json_can_give_is_documented():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    calls = r'(?:(?:passed|failed|not_run)\(\s*"?\w+"?,\s*|RefusedError\(\s*|\bcode(?:, verb)? = \(?)"(\w+)"'
    codes = set(re.findall(calls, source))
    assert len(codes) > 40
    assert [code for code in sorted(codes) if f"`{code}`" not in (ROOT / "docs/codes.md").read_text("utf-8")] == []


def test_the_committed_manifests_replay_and_the_example_data_is_its_generator_s():
    assert [splitlock.verify(path, replay=True, strict=True).ok for path in (ROOT / "manifests").glob("*.json")] == [
        True
    ] * 3
    subprocess.run([sys.executable, shutil.copy(ROOT / "examples/make_data.py", ".")], check=True)
    assert Path("visits.csv").read_bytes() == (ROOT / "examples/visits.csv").read_bytes()


def test_the_scikit_learn_example_learns():
    said = subprocess.check_output([sys.executable, ROOT / "examples/train_sklearn.py"], text=True)
    assert float(said.split()[2]) > 0.75
