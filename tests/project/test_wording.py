"""The wording of errors is under review: wording.txt holds each one as the CLI and as Python say it.

After a change that you mean, run this file with SPLITLOCK_REWORD=1 and read the diff.
"""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import cli, lock, write

import splitlock

SNAPSHOT = Path(__file__).with_name("wording.txt")
CREATE = [
    ("kfodl", {}),
    ("holdout", {"folds": 3}),
    ("leave-out", {"shuffle": False}),
    ("kfold", {"folds": "five"}),
    ("kfold", {"folds": 1}),
    ("kfold", {"repeats": 2, "shuffle": False}),
    ("holdout", {"test": 1.5}),
    ("holdout", {"test": 600}),
    ("holdout", {"stratify": "lable"}),
    ("holdout", {"stratify": "label", "ignore": "label"}),
    ("holdout", {"key": "patient"}),
    ("holdout", {"bins": 4}),
    ("holdout", {"size_by": "groups"}),
    ("holdout", {"group": "patient", "test_groups": "P999"}),
    ("holdout", {"threshold": 0.9}),
    ("holdout", {"sheet": "One"}),
    ("holdout", {"from_": "m.json:tset"}),
    ("time", {"time": "date", "horizon": "7"}),
    ("hash", {}),
    ("predefined", {}),
]
BOTH = [
    ("create kfold title.csv -o x.json", "create('title.csv', 'kfold')"),
    ("create kfold latin.csv -o x.json", "create('latin.csv', 'kfold')"),
    ("create kfold absent.csv -o x.json", "create('absent.csv', 'kfold')"),
    ("create kfold visits.csv -o m.json --group patient", "create('visits.csv', 'kfold').save('m.json')"),
    ("verify absent.json", "verify('absent.json')"),
    ("verify moved.json", "verify('moved.json')"),
    ("verify m.json --no-data --replay", "verify('m.json', no_data=True, replay=True)"),
    ("update m.json --changed lable", "update('m.json', changed='lable')"),
    ("audit m.json --on txt", "audit('m.json', on='txt')"),
    ("export m.json --to table", "export('m.json', 'table')"),
    ("export m.json --to sql", "export('m.json', 'sql')"),
    ("import ids.json --data visits.csv -o x.json", "import_splits('ids.json', 'visits.csv')"),
]
PYTHON = [
    "create('visits.csv', 'holdout', test_size=0.2)",
    "create('visits.csv', 'kfold', n_splits=5)",
    "create('visits.csv', 'kfold', random_state=0)",
    "create('visits.csv', 'kfold', groups='patient')",
    "create('visits.csv', 'kfold', flods=5)",
    "verify('m.json', colour=True)",
    "verify(5)",
    "create('visits.csv', 'kfold', from_=__import__('splitlock').load('m.json'))",
    "import_splits('label', 'visits.csv')",
    "load('moved.json')",
    "load('m.json').take([1, 2], 'train')",
    "load('m.json').take(range(600), 'val')",
    "import_splits([0, 1, 2], 'visits.csv')",
]


def both_ways(strategy, options):
    flags = (
        f"--no-{name}" if value is False else f"--{name.rstrip('_').replace('_', '-')} {value}"
        for name, value in options.items()
    )
    keywords = "".join(f", {name}={value!r}" for name, value in options.items())
    return " ".join(
        ["create", strategy, "visits.csv", *flags, "-o x.json"]
    ), f"create('visits.csv', {strategy!r}{keywords})"


def raised(call):
    with pytest.raises(splitlock.SplitlockError) as caught:
        eval(f"splitlock.{call}")
    return f">>> splitlock.{call}\n{caught.typename}: {caught.value}\n"


def printed(line):
    return f"$ splitlock {line}\n{cli(*shlex.split(line)).stderr}"


def test_each_error_is_worded_as_it_was_reviewed(visits):
    lock(visits)
    lock(gone := write("gone.csv", visits.read_bytes()), path="moved.json")
    gone.unlink()
    write("title.csv", "Visits\n" + visits.read_text())
    write("latin.csv", "name,x\nJos\xe9,1\nAna,2\n".encode("latin-1"))
    write("ids.json", '{"test": ["V0001"]}')
    cases = [*(both_ways(*case) for case in CREATE), *BOTH]
    with ThreadPoolExecutor(2) as pool:
        said = [text + raised(call) for text, (_, call) in zip(pool.map(printed, dict(cases)), cases, strict=True)]
    text = "\n".join([*said, *map(raised, PYTHON)])
    if os.environ.get("SPLITLOCK_REWORD"):
        SNAPSHOT.write_bytes(text.encode())
    assert text == SNAPSHOT.read_text("utf-8")
