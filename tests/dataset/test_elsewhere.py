"""Remote data and remote workers, both real and on loopback."""

import json
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import pytest
from support import cli, lock, write

import splitlock
from splitlock import progress
from splitlock.dataset.readers import pieces


def test_any_executor_gives_the_same_manifest(visits):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert splitlock.create(visits, "kfold", executor=pool).digest == splitlock.create(visits, "kfold").digest


@pytest.fixture(scope="module")
def cluster():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as started,
        Client(started) as client,
    ):
        yield client


@pytest.mark.heavy
@pytest.mark.parametrize("data", ["d.csv", "d.csv.gz", "d.parquet", "d.jsonl", "images"])
def test_a_cluster_writes_the_same_bytes(cluster, frame, images, data):
    frame.to_csv("d.csv", index=False)
    frame.to_csv("d.csv.gz", index=False)
    frame.to_parquet("d.parquet", row_group_size=100)
    frame.to_json("d.jsonl", orient="records", lines=True)
    lock(data, "kfold", path="local/m.json")
    scheduler = ["--scheduler", cluster.scheduler.address]
    done = len(cluster.get_task_stream())
    assert cli("create", "kfold", data, "-o", "far/m.json", *scheduler).returncode == 0
    assert Path("far/m.json").read_bytes() == Path("local/m.json").read_bytes()
    assert len(cluster.get_task_stream()) > done
    assert splitlock.verify("far/m.json", executor=cluster, replay=True).ok
    assert splitlock.audit("far/m.json", executor=cluster).to_dict() == splitlock.audit("far/m.json").to_dict()


@pytest.mark.heavy
def test_a_worker_killed_midway_changes_nothing(cluster, frame, monkeypatch):
    pd.concat([frame] * 100).to_csv("d.csv", index=False)
    expected = splitlock.create("d.csv", "kfold", stratify="label").digest
    monkeypatch.setattr(pieces, "CHUNK_BYTES", 70_000)
    victims = list(cluster.run(os.getpid).values())[:1]
    token = progress.listener.set(lambda _, share: share > 0.4 and victims and os.kill(victims.pop(), signal.SIGKILL))
    try:
        assert splitlock.create("d.csv", "kfold", stratify="label", executor=cluster).digest == expected
    finally:
        progress.listener.reset(token)
    assert not victims


@pytest.mark.heavy
def test_a_worker_s_error_reaches_the_user_as_ours(cluster):
    write("d.csv", "a,b\n" + "1,2\n" * 5_000_000 + "1,2,3\n")
    with pytest.raises(splitlock.DataError, match="Line 5,000,002"):
        splitlock.create("d.csv", "kfold", executor=cluster)


@pytest.fixture
def bucket(monkeypatch, frame):
    import fsspec
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {
        "ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "hunter2",
        "EC2_METADATA_DISABLED": "true",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    system = fsspec.filesystem("s3", skip_instance_cache=True)
    system.mkdirs("data", exist_ok=True)
    system.pipe("data/d.csv", frame.to_csv(index=False).encode(), ACL="public-read")
    for number in range(3):
        system.pipe(f"data/shards/{number}.parquet", frame[200 * number :][:200].to_parquet(index=False))
        system.pipe(f"data/images/cat/{number}.png", bytes([number]))
    yield settings["ENDPOINT_URL"]
    server.stop()


@pytest.mark.heavy
@pytest.mark.parametrize("url", ["s3://data/d.csv", "s3://data/shards", "s3://data/shards/*.parquet"])
def test_s3_data_is_the_same_as_local_data_and_read_only_when_named(bucket, visits, url):
    assert cli("create", "kfold", url, "-o", "m.json").returncode == 0
    assert splitlock.verify("m.json", visits, replay=True).ok
    assert "only if you name it" in cli("verify", "m.json").stderr
    assert "Same bytes" in cli("verify", "m.json", "--data", url).stdout


@pytest.mark.heavy
def test_a_folder_on_s3_is_the_same_as_a_local_one(bucket):
    for number in range(3):
        write(f"images/cat/{number}.png", bytes([number]))
    cli("create", "holdout", "s3://data/images/", "-o", "m.json")
    assert splitlock.verify("m.json", "images", strict=True).ok


@pytest.mark.heavy
def test_credentials_reach_no_manifest_and_no_message(bucket):
    secret = bucket.replace("//", "//me:hunter2@")
    said = [
        cli("create", "kfold", url, "-o", "m.json")
        for url in (
            f"{bucket}/data/d.csv?token=hunter2",
            f"{secret}/data/absent.csv?token=hunter2",
            "s3://me:hunter2@data/d.csv",
            "s3://data/absent.csv",
        )
    ]
    assert [done.returncode for done in said] == [0, 2, 2, 2]
    assert json.loads(Path("m.json").read_text())["dataset"]["path"] == [f"{bucket}/data/d.csv"]
    assert not any("hunter2" in done.stdout + done.stderr for done in said)


@pytest.mark.heavy
def test_an_export_keeps_hugging_face_s_names_of_classes():
    import datasets

    features = datasets.Features({"n": datasets.Value("int64"), "label": datasets.ClassLabel(names=["cat", "dog"])})
    saved = datasets.Dataset.from_dict({"n": range(8), "label": [0, 1] * 4}, features)
    saved.save_to_disk("saved")
    manifest = lock("saved", test=2)
    splitlock.export("m.json", "files", "out")
    part = datasets.Dataset.from_file("out/test.arrow")
    assert (part.features, list(part["n"])) == (features, manifest["test"].tolist())


@pytest.mark.heavy
def test_hugging_face_audio_is_locked_by_its_bytes():
    import datasets

    paths = [str(write(f"clips/{number}.wav", f"sound {number}")) for number in range(6)]
    clips = datasets.Dataset.from_dict({"audio": paths}).cast_column("audio", datasets.Audio(decode=False))
    lock(clips)
    assert splitlock.verify("m.json", clips).ok
    write(paths[3], "another sound")
    assert not splitlock.verify("m.json", clips).ok
