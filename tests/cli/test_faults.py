"""Whatever goes wrong, the old file or the new one survives whole, and the data is never touched."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import COMMAND, DIE, HAS_SYMLINKS, KILLED, cli, lock, needs_limits, needs_permissions, needs_signals, write

import splitlock
from splitlock.output import drafting

# Dies just before the Nth change to the file system.
KILLER = f"""
import os, sys
import splitlock.cli

left = int(sys.argv.pop(1))
def hook(event, arguments):
    global left
    is_draft = event == "open" and ".splitlock-" in str(arguments[0])
    is_new_folder = event == "os.mkdir" and not os.path.exists(arguments[0])
    if is_draft or is_new_folder or event in ("os.rename", "os.link", "os.remove"):
        left -= 1
        if left < 0:
            {DIE}
sys.dont_write_bytecode = True
sys.addaudithook(hook)
splitlock.cli.main()
"""


def kills(*arguments):
    """Run the command again and again, killed one step later each time, until it gets through."""
    for step in range(60):
        done = subprocess.run([COMMAND[0], "-c", KILLER, str(step), *map(str, arguments)], capture_output=True)
        if done.returncode != KILLED:
            assert (done.returncode, step > 2) == (0, True)
            return
        yield


def limited(what, most):
    """The options of a process under a resource limit. Empty where the system has no such limits."""
    try:
        import resource
    except ImportError:
        return {}
    return {"preexec_fn": lambda: resource.setrlimit(getattr(resource, what), (most, most))}


def visible():
    return sorted(path.name for path in Path().iterdir())


def test_a_killed_create_leaves_the_old_manifest_or_the_new(visits):
    digests = {lock(visits, seed=1, track_rows=True).digest, lock(visits).digest}
    for _ in kills("create", "holdout", visits, "--seed", "1", "--track-rows", "-o", "m.json", "--force"):
        report = splitlock.verify("m.json")
        assert (report.ok, report.digest in digests, report["data"].warnings) == (True, True, [])


def test_a_killed_update_leaves_a_manifest_with_its_side_file(visits, frame):
    lock(visits, key="id", track_rows=True)
    frame[:50:-1].to_csv("new.csv", index=False)
    for _ in kills("update", "m.json", "--data", "new.csv"):
        report = splitlock.verify("m.json")
        assert (report.ok, report["data"].warnings) == (True, [])


def test_a_killed_export_leaves_no_half_folder(visits):
    lock(visits)
    for _ in kills("export", "m.json", "--to", "files", "-o", "parts", "--force"):
        assert not Path("parts").exists() or len(list(Path("parts").glob("*.csv"))) == 2


@pytest.mark.parametrize(
    "arguments",
    [
        "create kfold visits.csv --track-rows -o m.json --force",
        "export m.json --to files -o parts",
        "export m.json --to table -o t.parquet",
        "audit m.json --html a.html",
    ],
)
@needs_limits
def test_a_write_that_runs_out_of_room_changes_nothing(visits, arguments):
    lock(visits, key="id")
    before = Path("m.json").read_bytes()
    done = cli(
        *arguments.split(),
        **limited("RLIMIT_FSIZE", 5000),
        env={"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (done.returncode, "Cannot write" in done.stderr) == (2, True)
    assert (Path("m.json").read_bytes(), visible()) == (before, ["m.json", "visits.csv"])


@needs_permissions
def test_a_folder_that_cannot_be_written_is_an_error(visits):
    Path("locked").mkdir(0o500)
    # Root may write anywhere but in a folder that the kernel makes up.
    done = cli("create", "kfold", visits, "-o", "/proc/m.json" if os.geteuid() == 0 else "locked/m.json")
    assert (done.returncode, "Cannot write" in done.stderr) == (2, True)


def test_a_folder_whose_successor_cannot_take_its_place_is_put_back(monkeypatch):
    write("out/mine.txt", "old")
    rename = Path.rename

    def refusing(path, target):
        # So Windows answers while a virus scanner has one of the new files open.
        if path.suffix == ".tmp":
            raise PermissionError(13, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", refusing)
    with pytest.raises(splitlock.OutputError, match="Nothing was changed"), drafting(Path("out"), True) as draft:
        draft.mkdir()
    assert (visible(), Path("out/mine.txt").read_bytes()) == (["out"], b"old")


def test_of_several_writers_one_wins_whole(visits):
    writers = [
        subprocess.Popen(
            [*COMMAND, "create", "kfold", visits, "--seed", str(seed), "--track-rows", "-o", "m.json"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for seed in range(4)
    ]
    codes = [writer.wait() for writer in writers]
    assert sorted(codes) == [0, 2, 2, 2]
    report = splitlock.verify("m.json")
    assert (report.digest, report["data"].warnings) == (
        splitlock.create(visits, "kfold", seed=codes.index(0), track_rows=True).digest,
        [],
    )


def test_data_that_changes_while_it_is_read_is_not_locked(visits):
    from splitlock import progress

    token = progress.listener.set(lambda *_: write(visits, visits.read_bytes().replace(b"V0001", b"V000x")))
    time.sleep(0.02)
    try:
        with pytest.raises(splitlock.DataError, match="changed while it was read"):
            splitlock.create(visits, "kfold")
    finally:
        progress.listener.reset(token)


def test_an_output_in_other_letters_does_not_land_in_the_data(images):
    if not Path("IMAGES").exists():
        pytest.skip("needs a disk that ignores letter case")
    with pytest.raises(splitlock.SplitlockError, match="would change the dataset itself"):
        splitlock.create(images, "holdout").save("IMAGES/m.json")


def test_no_output_may_be_the_data_or_land_in_it(visits, images):
    before = visits.read_bytes()
    (Path("link.json").symlink_to if HAS_SYMLINKS else Path("link.json").hardlink_to)(visits)
    Path("hard.json").hardlink_to(visits)
    Path("picture.json").hardlink_to(images / "cat/P0_1.png")
    for data, output in [
        (visits, visits),
        (visits, "link.json"),
        (visits, "hard.json"),
        (images, "picture.json"),
        (images, images / "m.json"),
        ("images/*/*", images / "cat/m.json"),
    ]:
        with pytest.raises(splitlock.SplitlockError, match="would change the dataset itself"):
            splitlock.create(data, "holdout").save(output, force=True)
    lock(visits)
    assert cli("audit", "m.json", "--html", visits, "--force").returncode == 2
    assert visits.read_bytes() == before
    lock(images, path=images / "m.json", glob="*.png")
    assert splitlock.verify(images / "m.json").ok


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@needs_signals
def test_an_interrupt_stops_the_work_and_leaves_nothing(stop):
    lock({"x": range(200_000)}, "kfold", folds=1000)
    running = subprocess.Popen([*COMMAND, "export", "m.json", "--to", "openml", "-o", "s.arff"], stderr=subprocess.PIPE)
    while len(visible()) == 1 and running.poll() is None:
        time.sleep(0.01)
    running.send_signal(stop)
    assert (running.wait(), b"Traceback" in running.stderr.read(), visible()) == (130, False, ["m.json"])


@pytest.mark.parametrize(
    "arguments",
    [
        "leave-out visits.csv --p 300",
        "kfold visits.csv --repeats 1000000",
        "holdout visits.csv --repeats 1000000",
        "bootstrap visits.csv --repeats 1000000",
        "bootstrap visits.csv --samples 9999999999999",
        "time visits.csv --folds 1000000 --horizon 1",
    ],
)
def test_a_recipe_past_the_limits_is_refused_before_it_is_drawn(visits, arguments):
    done = cli("create", *arguments.split(), "-o", "m.json", **limited("RLIMIT_CPU", 5))
    assert (done.returncode, "memory" in done.stderr) == (2, False)


@pytest.mark.parametrize(
    ("arguments", "code"), [("verify m.json", 0), ("verify m.json --data d.csv", 1), ("--help", 0)]
)
def test_output_that_nobody_reads_leaves_the_exit_code_as_it_is(visits, arguments, code):
    lock(visits)
    write("d.csv", "a,b\n1,2\n")
    reader, writer = os.pipe()
    os.close(reader)
    # Python gives None for a stream that was closed before it started.
    closed = [sys.executable, "-c", "import os, sys, splitlock.cli as c; os.close(1); sys.stdout = None; c.main()"]
    for command in (COMMAND, closed):
        done = subprocess.run([*command, *arguments.split()], stdout=writer, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr) == (code, b"")
    assert subprocess.run([*COMMAND, "verify", "absent.json"], stderr=writer).returncode == 2
    os.close(writer)


def test_an_interrupt_while_starting_prints_no_traceback():
    write("slow/typer.py", "import signal\nsignal.raise_signal(signal.SIGINT)\nwhile True: pass")
    done = cli("--version", env={"PYTHONPATH": os.pathsep.join(["slow", *sys.path])})
    assert (done.returncode, done.stderr) == (130, "")
