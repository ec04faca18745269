import hashlib
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from qabot.data import download, transfer
from qabot.data.download import fetch_insuranceqa, fetch_vectors
from qabot.errors import QabotError

CORPUS = {"V2/vocabulary": b"idx_1\tpolicy\n" * 10_000, "V2/answers.gz": b"1\tidx_1\n"}
VECTORS = b"1 2\npolicy 0.5 0.5\n"
SERVED = {f"/{name}": body for name, body in CORPUS.items()} | {"/tiny/tiny.gz": VECTORS}


class Handler(BaseHTTPRequestHandler):
    """Plays the server's faults, one for each request, and then behaves."""

    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.ranges.append(self.headers["Range"])
        body = SERVED[self.path]
        match self.server.faults.pop(0) if self.server.faults else None:
            case int(status):
                self.send_error(status)
            case (status, retry_after):
                self.start(status, {"Retry-After": retry_after})
            case "hang up":
                pass
            case "cut":
                self.reply(body, share=0.5)
            case "wrong bytes":
                self.reply(body[::-1])
            case None:
                self.reply(body)

    def reply(self, body, share=1):
        start = int(self.headers["Range"][6:-1]) if self.headers["Range"] and self.server.resumes else 0
        if start >= len(body):
            return self.start(416, {"Content-Range": f"bytes */{len(body)}"})
        part = {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"} if start else {}
        self.start(206 if start else 200, {"Content-Length": len(body) - start, **part})
        self.wfile.write(body[start : start + int((len(body) - start) * share)])

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Stands in for both upstream hosts."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests, server.faults = f"http://127.0.0.1:{server.server_port}", [], []
        server.ranges, server.resumes = [], True
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("QABOT_INSURANCEQA", raising=False)
        monkeypatch.setattr(download, "INSURANCEQA_URL", server.url)
        monkeypatch.setattr(download, "INSURANCEQA", {n: hashlib.sha256(b).hexdigest() for n, b in CORPUS.items()})
        monkeypatch.setattr(download, "VECTORS_URL", server.url)
        monkeypatch.setattr(download, "VECTORS", {"tiny": hashlib.md5(VECTORS).hexdigest()})
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def downloads(tmp_path, monkeypatch):
    monkeypatch.setenv("QABOT_HOME", str(tmp_path / "home"))
    return tmp_path / "home" / "downloads"


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setattr(transfer, "sleep", (pauses := []).append)
    return pauses


@pytest.fixture
def mirror(tmp_path):
    folder = tmp_path / "my mirror"
    (folder / "V2").mkdir(parents=True)
    for name, body in CORPUS.items():
        (folder / name).write_bytes(body)
    return folder


def corpus_in(folder):
    return {f"V2/{path.name}": path.read_bytes() for path in (folder / "V2").iterdir()}


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.name != ".lock"]


def test_fetches_from_upstream_by_default(downloads):
    folder = fetch_insuranceqa()
    assert folder.parent == downloads
    assert corpus_in(folder) == CORPUS


def test_the_variable_replaces_upstream(server, mirror, monkeypatch):
    monkeypatch.setenv("QABOT_INSURANCEQA", str(mirror))
    assert corpus_in(fetch_insuranceqa()) == CORPUS
    assert server.requests == []


def test_a_named_source_replaces_the_variable(server, mirror, monkeypatch):
    monkeypatch.setenv("QABOT_INSURANCEQA", str(mirror))
    assert corpus_in(fetch_insuranceqa(f"{server.url}/")) == CORPUS
    assert server.requests == ["/V2/vocabulary", "/V2/answers.gz"]


def test_only_damaged_files_are_fetched_again(server):
    (fetch_insuranceqa() / "V2/answers.gz").write_bytes(b"damaged")
    server.requests.clear()
    assert corpus_in(fetch_insuranceqa()) == CORPUS
    assert server.requests == ["/V2/answers.gz"]


def test_the_terms_are_shown_once(caplog):
    (fetch_insuranceqa() / "V2/vocabulary").unlink()
    fetch_insuranceqa()
    assert caplog.text.count("research use only") == 1
    assert "Feng" in caplog.text


@pytest.mark.parametrize("fault", [429, 500, 503, "hang up", (503, "soon")])
def test_passing_faults_are_retried_with_growing_pauses(server, pauses, fault):
    server.faults = [fault, fault]
    assert corpus_in(fetch_insuranceqa()) == CORPUS
    assert pauses == [1, 2]


def test_retry_after_is_honoured(server, pauses):
    server.faults = [(429, "17"), (503, formatdate(time.time() + 200, usegmt=True))]
    assert corpus_in(fetch_insuranceqa()) == CORPUS
    assert pauses == [17, pytest.approx(200, abs=150)]


@pytest.mark.parametrize(
    ("fault", "requests", "reason"),
    [
        (404, 1, "404"),
        ("wrong bytes", 1, "wrong checksum"),
        (429, transfer.ATTEMPTS, "429"),
        ((429, "3600"), 1, "asks to wait 60 minutes"),
    ],
)
def test_lasting_faults_are_explained_and_leave_nothing(server, downloads, fault, requests, reason):
    server.faults = [fault] * 10
    with pytest.raises(QabotError, match=reason):
        fetch_insuranceqa()
    assert len(server.requests) == requests
    assert files_in(downloads) == []


def test_a_cut_download_goes_on_for_as_long_as_it_gains(server):
    server.faults = ["cut"] * 7
    assert corpus_in(fetch_insuranceqa()) == CORPUS
    assert server.ranges[:3] == [None, "bytes=65000-", "bytes=97500-"]


def test_a_server_that_cannot_resume_starts_again(server):
    server.resumes, server.faults = False, ["cut"] * 20
    with pytest.raises(QabotError, match="connection was cut"):
        fetch_insuranceqa()
    server.faults = []
    assert corpus_in(fetch_insuranceqa()) == CORPUS


def test_the_next_command_resumes(server, downloads):
    server.faults = ["cut", 404]
    with pytest.raises(QabotError):
        fetch_insuranceqa()
    assert [path.name for path in files_in(downloads)] == ["vocabulary.partial"]
    server.ranges.clear()
    assert corpus_in(fetch_insuranceqa()) == CORPUS
    assert server.ranges == ["bytes=65000-", None]


@pytest.mark.parametrize(("left", "requests"), [(VECTORS, 1), (b"junk", 2), (b"junk" * 100, 2)])
def test_a_partial_file_that_is_whole_or_damaged(server, downloads, left, requests):
    (downloads / "vectors").mkdir(parents=True)
    (downloads / "vectors/tiny.gz.partial").write_bytes(left)
    assert fetch_vectors("tiny").read_bytes() == VECTORS
    assert len(server.requests) == requests


def test_two_commands_fetch_once(server):
    with ThreadPoolExecutor() as pool:
        assert [path.read_bytes() for path in pool.map(fetch_vectors, ["tiny"] * 3)] == [VECTORS] * 3
    assert len(server.requests) == 1


def test_no_network_fails_at_once_and_names_the_ways_out(caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(QabotError, match=r"cannot be reached\n.*--from.*--data sample"):
            fetch_insuranceqa(f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert "trying again" not in caplog.text


def test_an_interruption_leaves_only_a_partial_file(downloads, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(transfer.tqdm, "update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fetch_insuranceqa()
    assert [path.name for path in files_in(downloads)] == ["vocabulary.partial"]


def test_a_folder_without_the_corpus_is_explained(mirror):
    with pytest.raises(QabotError, match="holds InsuranceQA's V2/"):
        fetch_insuranceqa(str(mirror / "V2"))


def test_a_folder_is_checked_like_a_download(mirror):
    (mirror / "V2/answers.gz").write_bytes(b"edited")
    with pytest.raises(QabotError, match=r"answers\.gz has the wrong checksum"):
        fetch_insuranceqa(str(mirror))


def test_vectors_are_fetched_once(server):
    assert fetch_vectors("tiny").read_bytes() == VECTORS
    assert fetch_vectors("tiny").name == "tiny.gz"
    assert server.requests == ["/tiny/tiny.gz"]


def test_wrong_vectors_are_refused(server, downloads):
    server.faults = ["wrong bytes"]
    with pytest.raises(QabotError, match="--vectors"):
        fetch_vectors("tiny")
    assert files_in(downloads) == []


def test_an_unknown_name_lists_the_vectors():
    with pytest.raises(QabotError, match="Choose from tiny"):
        fetch_vectors("huge")
