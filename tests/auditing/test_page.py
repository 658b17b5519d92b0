import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import cli, lock, replace_in, write

import splitlock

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
        < text.index("Findings")
        < text.index("Methods")
        < text.index("Groups in each part")
        < text.index("Recipe and digests")
        < text.index("Which rows go where")
        < text.index("Class balance")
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


@pytest.fixture
def page_of_pairs(photo, sentences):
    """Pictures with captions, of which one picture and one caption are near-copies."""
    captions = [*sentences[:7], f"{sentences[0]} {EVIL}"]
    captions[0] += f" {EVIL} again"
    files = [write(f"{at}&amp;'.jpg", photo(1, 80) if at == 6 else photo(at)).name for at in range(8)]
    rows = pd.DataFrame({"file": files, EVIL: captions})
    return splitlock.audit({"train": rows[:5], "test": rows[5:]}, files="file", html="audit.html")


def test_pairs_stand_side_by_side_and_the_methods_state_what_was_found(page_of_pairs):
    text = Path("audit.html").read_text("utf-8")
    assert re.findall(r"<(script|link|iframe|img)", text) == ["img", "img"]
    assert '<img alt="6&amp;amp;&#39;.jpg (test)" src="data:image/jpeg;base64,' in text
    assert "<mark>again</mark>" in text
    assert "8 examples was divided as follows: 5 in train, 3 in test" in page_of_pairs.methods
    assert "at most 8 bits" in page_of_pairs.methods
    assert "2 test examples had one in train" in text


@pytest.mark.heavy
def test_a_browser_shows_thumbnails_side_by_side_and_runs_no_text(page_of_pairs):
    probe = """<iframe src="audit.html" width="700" height="600" onload="
    const page = this.contentDocument, [one, other] = [...page.images].map(image => image.getBoundingClientRect());
    document.body.textContent = JSON.stringify({title: page.title, widths: [...page.images].map(i => i.naturalWidth),
      beside: one.top == other.top ? other.left > one.right : false, scripts: page.scripts.length})"></iframe>"""
    dom = chromium("--allow-file-access-from-files", "--dump-dom", write("probe.html", probe).resolve().as_uri())
    seen = json.loads(re.search(r"<body>(.*)</body>", dom, re.S)[1])
    assert seen == {"title": "Audit of train, test", "widths": [80, 160], "beside": True, "scripts": 0}
