"""Downloads, from a mirror on loopback that can be told to misbehave."""

import hashlib
import os
import stat
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from connsel.data.datasets import download
from connsel.data.datasets.download import fetch_files, registry

FILES = {f"owner/repository/commit/{name}.csv": f"{name},1\n" * 100 for name in ("a", "b c", "d")}


class Handler(SimpleHTTPRequestHandler):
    """Answers as the server's `script` says, one entry per request, and then properly."""

    def do_GET(self):
        self.server.asked.append(self.path.rsplit("/", 1)[-1])
        match self.server.script.pop(0) if self.server.script else "serve":
            case "serve":
                super().do_GET()
            case "drop":
                pass
            case "cut":
                self.answer(200, {"Content-Length": "400"})
                self.wfile.write(b"a,1")
            case (status, wait):
                self.answer(status, {"Retry-After": wait})
            case status:
                self.answer(status, {})

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Use an empty cache, and a folder served on loopback as the mirror."""
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.asked = [], []
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("CONNSEL_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def serve(folder):
        server.RequestHandlerClass = partial(Handler, directory=folder)
        monkeypatch.setenv("CONNSEL_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        return server

    yield serve
    server.shutdown()
    server.server_close()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds of each sleep that was asked for; none is slept."""
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    return waits


@pytest.fixture
def server(serve, write, monkeypatch):
    """A mirror of `FILES`, which stand for any cohort."""
    checksums = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in FILES.items()}
    monkeypatch.setattr(download, "registry", lambda _: checksums)
    for name, text in FILES.items():
        write(name, text)
    return serve(write.folder)


def fetched():
    return [path.read_text() for path in fetch_files("made_up")]


def cached(tmp_path):
    return sorted(path.name for path in (tmp_path / "cache").rglob("*") if path.is_file())


def test_the_cache_is_used_and_mended(mirror, serve, tmp_path):
    serve(mirror)
    path = fetch_files("economou_prepost")[0]
    content = path.read_bytes()
    path.write_text("damaged")
    assert fetch_files("economou_prepost")[0].read_bytes() == content
    serve(tmp_path / "nothing")
    assert fetch_files("economou_prepost")[0] == path


def test_an_absent_or_damaged_file_is_explained_and_not_kept(serve, write, tmp_path):
    serve(write.folder)
    with pytest.raises(OSError, match="set CONNSEL_MIRROR"):
        fetch_files("economou_prepost")
    write(next(iter(registry("economou_prepost"))), "damaged")
    with pytest.raises(ValueError, match="checksum is wrong"):
        fetch_files("economou_prepost")
    assert not cached(tmp_path)


@pytest.mark.parametrize("failure", [429, 500, 502, 503, 504, "drop", "cut", (503, "soon")])
def test_a_passing_failure_is_retried(server, failure):
    server.script = [failure, failure]
    assert fetched() == list(FILES.values())
    assert server.asked == ["a.csv"] * 3 + ["b%20c.csv", "d.csv"]


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("86400", 60)])
def test_retry_after_is_honoured_up_to_a_minute(server, waits, header, seconds):
    server.script = [(429, header)]
    assert fetched() == list(FILES.values())
    assert seconds <= sum(waits) < 2 * download.LONGEST_WAIT_SECONDS


@pytest.mark.parametrize("status", [403, 404])
def test_a_refusal_is_named_and_not_retried(server, waits, status):
    server.script = [status]
    with pytest.raises(OSError, match=f"HTTP {status}"):
        fetched()
    assert server.asked == ["a.csv"] and not waits


@pytest.mark.parametrize(
    ("failure", "tries", "reason"),
    [
        (429, 1 + download.RETRIES, "HTTP 429 Too Many Requests"),
        (503, 1 + download.RETRIES, "HTTP 503 Service Unavailable"),
        ("drop", 1 + download.RETRIES, "ConnectionError"),
        ("cut", 1 + download.RESTARTS, "the transfer broke off"),
    ],
)
def test_a_lasting_failure_is_named_and_calling_again_resumes(
    server, waits, tmp_path, failure, tries, reason
):
    server.script = ["serve"] + [failure] * tries
    with pytest.raises(OSError, match=f"{reason}.*calling again resumes"):
        fetched()
    assert len(server.asked) == 1 + tries and sum(waits) >= 1
    assert cached(tmp_path) == ["a.csv"]
    server.asked.clear()
    assert fetched() == list(FILES.values())
    assert server.asked == ["b%20c.csv", "d.csv"]


@pytest.mark.skipif(os.name != "posix", reason="needs a umask")
@pytest.mark.parametrize("source", ["server", "folder"])
@pytest.mark.parametrize("umask", [0o002, 0o027, 0o077], ids=oct)
def test_the_cache_follows_the_umask(server, write, monkeypatch, tmp_path, source, umask):
    if source == "folder":
        monkeypatch.setenv("CONNSEL_MIRROR", str(write.folder))
    before = os.umask(umask)
    try:
        assert fetched() == list(FILES.values())
    finally:
        os.umask(before)
    for path in tmp_path.rglob("*"):
        allowed = 0o777 if path.is_dir() else 0o666
        assert stat.S_IMODE(path.stat().st_mode) & 0o777 == allowed & ~umask, path
