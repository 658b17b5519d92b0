"""Data on a web server, and inside an archive."""

import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import content, lock, write

import splitlock
from splitlock import DataError


class Handler(SimpleHTTPRequestHandler):
    """It knows no ranges, and answers /403 and the like with that status."""

    def send_head(self):
        return self.send_error(int(self.path[1:])) if self.path[1:].isdigit() else super().send_head()

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=Path.cwd())) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_server_without_ranges_is_read(site, frame, visits):
    frame.to_parquet("d.parquet")
    assert content(f"{site}/d.parquet") == content(f"{site}/visits.csv") == content(visits)


@pytest.mark.parametrize(
    ("path", "said"), [("403", "HTTP 403"), ("503", "HTTP 503"), ("404", "no data"), ("", "web page")]
)
def test_the_true_cause_is_named(site, visits, path, said):
    with pytest.raises(DataError, match=said):
        content(f"{site}/{path}")


def test_a_remote_table_s_files_are_read_only_once_it_is_named(site, images):
    write("d.csv", "name,y\n" + "".join(f"{path.name},1\n" for path in sorted(images.glob("cat/*"))[:4]))
    manifest = lock(f"{site}/d.csv", files="name", root=f"{site}/images/cat")
    assert manifest.to_dict()["dataset"]["read"]["root"] == "images/cat"
    with pytest.raises(DataError, match="read only if you name it"):
        splitlock.verify("m.json")
    assert splitlock.verify("m.json", f"{site}/d.csv").ok
    assert splitlock.verify("m.json", "d.csv").ok


def test_a_file_inside_an_archive_is_read(frame, visits):
    frame.to_parquet("d.parquet")
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(visits), archive.write("d.parquet"), archive.write(visits, "shards/0.csv")
    for inner in ("visits.csv", "d.parquet", "shards", "shards/*.csv", "*.parquet"):
        assert content(f"zip://{inner}::a.zip") == content(visits)
    with pytest.raises(DataError, match="no data at"):
        content("zip://other.csv::a.zip")
