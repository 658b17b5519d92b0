"""The manual's console sessions and Python snippets run as written, each page in a fresh folder."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support import COMMAND, ROOT, git

import splitlock

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GENERATED = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()
PLAIN = re.compile(
    r"(?P<program>splitlock|python)(?P<arguments>(?:[\w ./=,:%-]|'[^']*')*)(?P<quiet> > /dev/null)?(?P<joined> 2>&1)?"
)
LACKING = "needs a POSIX shell or git, for a part of the page"


def blocks(page):
    return re.findall(r"^```(console|python)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def run(command):
    """Run a line of a POSIX shell. One that only starts a program of ours needs no shell. None if it cannot run."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    if "--against" in command and not shutil.which("git"):
        return None
    if plain := PLAIN.fullmatch(command):
        streams |= {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} if plain["quiet"] else {}
        streams |= {"stderr": subprocess.STDOUT} if plain["joined"] else {}
        program = COMMAND if plain["program"] == "splitlock" else [sys.executable]
        return subprocess.run([*program, *shlex.split(plain["arguments"])], **streams)
    if shell := shutil.which("sh"):
        path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
        return subprocess.run([shell, "-c", command], env=os.environ | {"PATH": path}, **streams)
    return None


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_a_page_s_commands_print_what_it_shows(page, images):
    for folder in ("examples", "manifests"):
        shutil.copytree(ROOT / folder, folder)
    if shutil.which("git"):
        for arguments in (["init", "-b", "main"], ["add", "manifests"], ["commit", "-m", "Lock"]):
            git(*arguments)
    names, is_whole = {}, True
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text if language == "console" else "", re.M):
            if (done := run(command)) is None:
                is_whole = False
                if shown:
                    continue
                # A command that shows nothing writes a file, which the rest of the page needs.
                pytest.skip(LACKING)
            said = ((done.stdout or "") + (done.stderr or "")).replace(os.sep, "/")
            assert (done.returncode != 0) == bool(re.search("FAILED|REFUSED|error:", shown)), (command, said)
            # A line of three dots stands for any lines.
            pattern = re.escape(shown.replace(os.sep, "/")).replace(re.escape("...\n"), "(?s:.*)")
            assert not shown or re.fullmatch(pattern, said), said
    if not is_whole:
        pytest.skip(LACKING)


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
