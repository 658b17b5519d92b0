import json
import os
import subprocess
from pathlib import Path

import pytest
from support import COMMAND, ROOT, cli, forge, lock, needs_pty, replace_in, write

import splitlock


def test_create_verify_and_the_three_exit_codes(visits):
    created = cli("create", "holdout", visits, "--test", "20%", "--stratify", "label", "--seed", "42", "-o", "m.json")
    assert (created.returncode, "pass --group patient" in created.stderr) == (0, True)
    assert "120 (20.0%)" in created.stdout
    assert (
        splitlock.load("m.json").digest
        == splitlock.create(visits, "holdout", test=0.2, stratify="label", seed=42).digest
    )
    assert cli("verify", "m.json").stdout == "m.json: verified. Same bytes: visits.csv, 600 rows.\n"
    verified = cli("verify", "m.json", "--verbose")
    assert (verified.returncode, "not run  replay" in verified.stdout) == (0, True)
    replace_in(visits, "well", "ill")
    failed = cli("verify", "m.json", "--json")
    assert (failed.returncode, json.loads(failed.stdout)["reports"][0]["checks"][3]["code"]) == (
        1,
        "columns_edited",
    )
    visits.unlink()
    absent = cli("verify", "m.json", "--json")
    assert (absent.returncode, json.loads(absent.stdout)["reports"][0]["error"]["code"]) == (
        2,
        "missing_data",
    )
    assert "data not checked" in cli("verify", "m.json", "--no-data").stdout


def test_a_folder_is_verified_whole_and_must_hold_a_manifest(visits):
    write("manifests/other.json", '{"name": "not ours"}')
    assert (done := cli("verify", "manifests")).returncode == 2
    assert "no manifests" in done.stderr
    lock(visits, path="manifests/a.json")
    lock(visits, path="manifests/deep/b.json")
    assert (done := cli("verify", "manifests")).returncode == 0
    assert done.stdout.count(": verified") == 2
    forge(lambda document: document.update(seed=1), "manifests/a.json", reseal=False)
    assert cli("verify", "manifests").returncode == 1
    write("manifests/a.json", '{"schema_ver')
    assert cli("verify", "manifests").returncode == 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (
            "create holdout visits.csv --folds 3 -o m.json",
            "holdout cannot honour --folds. It is an option of kfold, time, hash.",
        ),
        ("create leave-out visits.csv --no-shuffle -o m.json", "leave-out cannot honour --no-shuffle."),
        (
            "create kfold visits.csv --folds many -o m.json",
            "--folds cannot be 'many': input should be a valid integer",
        ),
        ("create kfold visits.csv --seed -1 -o m.json", "--seed cannot be '-1'"),
        ("create folds visits.csv -o m.json", "There is no strategy 'folds'."),
        ("create kfold visits.csv --repeats 2 --no-shuffle -o m.json", "every repeat would be the same"),
        ("create holdout visits.csv --repeats 2 --no-shuffle -o m.json", "every repeat would be the same"),
        ("create kfold -o m.json", "Name the data"),
        ("create kfold absent.csv -o m.json", "There is no data at absent.csv."),
        ("create kfold visits.csv --stratify label --ignore label -o m.json", "must be locked"),
        ("show visits.csv", "visits.csv is not a valid manifest"),
    ],
)
def test_bad_usage_is_exit_2_with_a_remedy(visits, arguments, said):
    done = cli(*arguments.split())
    assert (done.returncode, done.stdout, Path("m.json").exists()) == (2, "", False)
    assert said in done.stderr


def test_show_needs_no_data(visits):
    lock(visits, "kfold", folds=3, shuffle=False)
    visits.unlink()
    shown = cli("show", "m.json").stdout
    assert "kfold --folds 3 --no-shuffle --seed 0" in shown
    assert f"fold-1  |{'.' * 20}{'#' * 20}{'.' * 20}|" in shown
    assert json.loads(cli("show", "m.json", "--json").stdout)["splits"][2]["sizes"] == {
        "train": 400,
        "test": 200,
    }


def test_the_published_schema_is_current_and_the_version_prints():
    assert cli("schema").stdout == (ROOT / "schemas/manifest-v2.schema.json").read_text("utf-8")
    assert cli("--version").stdout == f"splitlock {splitlock.__version__}\n"


def test_text_from_data_and_manifests_carries_no_escape():
    evil = "\x1b]0;x\x07\x9b[bold]\u202e"
    write("d.csv", f"{evil},x\n" + f"{evil},1\nb,2\n" * 4)
    said = [cli("create", "kfold", "d.csv", "--stratify", evil, "--folds", "2", "--header", "-o", "m.json")]
    lock("d.csv", "kfold", path="old.json", folds=2, seed=1, header=True)
    forge(lambda document: [document["splits"][0].update(name=evil), document["strategy"].update(name=evil)])
    said += [
        cli(*command.split())
        for command in (
            "show m.json",
            "audit m.json",
            "verify m.json --replay",
            "diff old.json m.json --markdown",
        )
    ]
    for done in said:
        assert "[bold]" in done.stdout + done.stderr
        assert not set(done.stdout + done.stderr) & set("\x1b\x07\x9b\u202e")


def test_a_terminal_that_is_not_utf_8_still_gets_its_output():
    write("d.csv", "y,x\n" + "猫,1\n犬,2\n" * 4)
    done = cli("create", "holdout", "d.csv", "--stratify", "y", "-o", "m.json", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "\\u732b" in done.stdout) == (0, True)


def test_a_file_or_pipe_gets_utf_8_and_plain_line_ends_on_every_system():
    write("d.csv", "y,x\n" + "猫,1\né,2\n" * 4)
    command = [*COMMAND, "create", "holdout", "d.csv", "--stratify", "y", "-o", "m.json"]
    said = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": ""}).decode()
    assert ("猫" in said, "é" in said, "\r" in said) == (True, True, False)


def test_patterns_mean_the_same_without_a_shell_that_expands_them(images):
    write("other.png", "A shell would put this name in the pattern's place.")
    assert cli("create", "holdout", images, "--glob", "*.png", "-o", "a.json").returncode == 0
    assert cli("create", "holdout", "images/*/*", "-o", "b.json").returncode == 0
    assert splitlock.load("a.json").digest == splitlock.create(images, "holdout", glob="*.png").digest
    assert splitlock.load("b.json").digest == splitlock.create("images/*/*", "holdout").digest
    assert cli("verify", "*.json").stdout.count(": verified") == 2
    assert cli("verify", "*.absent").returncode == 2


@needs_pty
def test_long_work_shows_a_bar_on_a_terminal_only(visits):
    script = "import splitlock.cli as cli, splitlock.cli.terminal as terminal; terminal._PATIENCE = 0; cli.main()"
    command = [COMMAND[0], "-c", script, "create", "kfold", visits, "--group", "patient", "-o", "m.json"]
    screen, terminal = os.openpty()
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, check=True, env=os.environ | {"TERM": "xterm"})
    assert b"Reading" in os.read(screen, 65536)
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""


def test_the_shell_completes_commands_strategies_and_options():
    def completions(line):
        words = {
            "_SPLITLOCK_COMPLETE": "complete_bash",
            "COMP_WORDS": line,
            "COMP_CWORD": str(line.count(" ")),
        }
        return cli(env=words).stdout.split()

    assert completions("splitlock ver") == ["verify"]
    assert completions("splitlock create h") == ["holdout", "hash"]
    assert completions("splitlock create kfold --strat") == ["--stratify"]


def test_a_strategy_s_help_lists_only_what_it_takes():
    plain = {"COLUMNS": "200", "NO_COLOR": "1"}
    everything, holdout = (cli("create", *name, "--help", env=plain).stdout for name in ([], ["holdout"]))
    assert [option in everything for option in ("--val", "--folds", "--horizon", "For holdout")] == [True] * 4
    assert [option in holdout for option in ("--val", "--folds", "--horizon", "For holdout")] == [True, *[False] * 3]
    assert "--key" in holdout
    assert "<bool>" not in everything + holdout + cli("--help").stdout + cli("verify", "--help").stdout


def test_an_option_counts_however_it_is_spelled_and_a_typo_gets_a_suggestion(visits):
    expected = splitlock.create(visits, "kfold", folds=3, shuffle=False, key="id").digest
    for words in (
        ["--folds=3", "--no-shuffle", "--key", "id", "-o", "m.json"],
        ["-om.json", "--key=id", "--folds", "3", "--no-shuffle"],
    ):
        assert cli("create", "kfold", visits, "--force", *words).returncode == 0
        assert splitlock.load("m.json").digest == expected
    assert "--stratify" in cli("create", "kfold", visits, "--stratfy", "label", "-o", "m.json").stderr


def test_no_value_of_an_option_is_dropped_unseen(visits):
    for words, said in (
        (["--key", "id", "--key", "patient"], "--key takes one value"),
        (["--test", "0.1", "--test=0.3"], "--test takes one value"),
        (["--key="], "--key is empty"),
    ):
        done = cli("create", "holdout", visits, "-o", "m.json", *words)
        assert (done.returncode, said in done.stderr) == (2, True)
    assert not Path("m.json").exists()


def test_the_same_bytes_are_called_so_under_any_read_option(visits):
    lock(visits)
    assert splitlock.verify("m.json", sep=";", strict=True)["data"].code == "same_bytes"
