import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import cli, lock, replace_in, write

EVIL = "</td><script>document.title='run'</script><img src=//x>"


@pytest.fixture
def page():
    rng = np.random.default_rng(0)
    labels = [EVIL * 4, *map("class {}".format, range(999))]
    write(
        "d.csv",
        f"{EVIL},g,x\n"
        + "".join(
            f"{labels[row % 1000 if row < 3000 else 0]},{EVIL}{row // 9},{rng.integers(9)}\n" for row in range(4000)
        ),
    )
    lock("d.csv", "kfold", repeats=22, stratify=EVIL, header=True)
    assert cli("audit", "m.json", "--group", "g", "--html", "audit.html").returncode == 1
    return Path("audit.html")


def test_the_page_is_small_self_contained_and_keeps_text_as_text(page):
    text = page.read_text("utf-8")
    assert len(text) < 400_000
    assert not re.search(r"<(script|img|link|iframe)|url\(|@import", text)
    assert (
        text.index("Audit failed")
        < text.index("Recipe and digests")
        < text.index("Which rows go where")
        < text.index("Class balance")
        < text.index("Findings")
    )
    assert "The 20 commonest of 1,000 classes" in text
    assert "And 10 more splits" in text


def test_a_page_replaces_only_an_earlier_page_and_reports_failures_too(visits):
    lock(visits)
    assert cli("audit", "m.json", "--html", write("mine.html", "mine")).returncode == 2
    assert cli("audit", "m.json", "--html", "audit.html").returncode == 0
    replace_in(visits, "well", "ill")
    assert cli("audit", "m.json", "--html", "audit.html").returncode == 1
    assert "Audit failed" in Path("audit.html").read_text("utf-8")


PROBE = """<iframe src="audit.html" width="700" height="600" onload="
const page = this.contentDocument, style = getComputedStyle(page.body);
document.body.textContent = JSON.stringify({title: page.title, first: page.body.innerText.split('\\n')[0],
  text: page.body.innerText.includes('&lt;script&gt;'), images: page.images.length,
  paper: style.backgroundColor, ink: style.color,
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  bar: page.querySelector('svg').getBoundingClientRect().width})"></iframe>"""


def chromium(*arguments):
    quiet = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync"
    )
    flags = [
        *quiet.split(),
        f"--user-data-dir={Path('profile').resolve()}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    return subprocess.run(
        [shutil.which("chromium"), *flags, *arguments], capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.heavy
@pytest.mark.parametrize("is_dark", [False, True])
def test_a_browser_shows_it_in_light_and_dark(page, is_dark):
    scheme = f"--blink-settings=preferredColorScheme={int(not is_dark)}"
    dom = chromium(
        scheme, "--allow-file-access-from-files", "--dump-dom", write("probe.html", PROBE).resolve().as_uri()
    )
    seen = json.loads(re.search(r"<body>(.*)</body>", dom, re.S)[1])
    paper, ink = (int(re.findall(r"\d+", seen.pop(name))[1]) for name in ("paper", "ink"))
    assert (ink - paper if is_dark else paper - ink) > 180
    assert seen.pop("bar") > 250
    assert seen == {
        "title": "Audit of m.json",
        "first": "Audit failed",
        "text": True,
        "images": 0,
        "overflow": 0,
    }


@pytest.mark.heavy
def test_it_prints_on_a_few_pages(page):
    chromium("--print-to-pdf=audit.pdf", page.resolve().as_uri())
    assert 1 <= len(re.findall(rb"/Type /Page\b", Path("audit.pdf").read_bytes())) <= 15
