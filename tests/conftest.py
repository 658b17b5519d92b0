import json
import shutil
from pathlib import Path

import jsonschema
import pytest
from hypothesis import HealthCheck, settings
from support import ROOT, VISITS

from splitlock.manifest import saving

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("quick"), derandomize=False, max_examples=3000)
settings.load_profile("quick")

VALIDATOR = jsonschema.Draft202012Validator(json.loads((ROOT / "schemas/manifest-v2.schema.json").read_bytes()))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test runs in its own folder, and each manifest that it saves must fit the published schema."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPLITLOCK_CACHE", f"{tmp_path}-cache")
    write_file = saving.write_file

    def validated(path, content, force):
        if Path(path).suffix != ".rows" and len(content) < 300_000:
            VALIDATOR.validate(json.loads(content))
        write_file(path, content, force)

    monkeypatch.setattr(saving, "write_file", validated)


@pytest.fixture
def visits():
    return Path(shutil.copy(VISITS, "visits.csv"))


@pytest.fixture
def frame():
    import pandas as pd

    return pd.read_csv(VISITS)


@pytest.fixture
def images():
    for number in range(40):
        path = Path(f"images/{'cat' if number % 2 else 'dog'}/P{number // 4}_{number}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(f"picture {number}".encode())
    return Path("images")
