import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from qabot.data import download
from qabot.data.download import fetch_insuranceqa, fetch_vectors
from qabot.errors import QabotError

CORPUS = {"V2/vocabulary": b"idx_1\tpolicy\n" * 10_000, "V2/answers.gz": b"1\tidx_1\n"}
VECTORS = b"1 2\npolicy 0.5 0.5\n"
SERVED = {f"/{name}": body for name, body in CORPUS.items()} | {"/tiny/tiny.gz": VECTORS}


class Handler(BaseHTTPRequestHandler):
    """Plays the server's faults, one for each request, and then behaves."""

    def do_GET(self):
        self.server.requests.append(self.path)
        body = SERVED[self.path]
        match self.server.faults.pop(0) if self.server.faults else None:
            case int(status):
                self.send_error(status)
            case "hang up":
                pass
            case "cut":
                self.reply(body[: len(body) // 2], len(body))
            case "wrong bytes":
                self.reply(body[::-1], len(body))
            case None:
                self.reply(body, len(body))

    def reply(self, body, length):
        self.send_response(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Stands in for both upstream hosts."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests, server.faults = f"http://127.0.0.1:{server.server_port}", [], []
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("QABOT_INSURANCEQA", raising=False)
        monkeypatch.setattr(download, "INSURANCEQA_URL", server.url)
        monkeypatch.setattr(download, "INSURANCEQA", {n: hashlib.sha256(b).hexdigest() for n, b in CORPUS.items()})
        monkeypatch.setattr(download, "VECTORS_URL", server.url)
        monkeypatch.setattr(download, "VECTORS", {"tiny": hashlib.md5(VECTORS).hexdigest()})
        monkeypatch.setattr(download, "FIRST_PAUSE", 0.001)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def downloads(tmp_path, monkeypatch):
    monkeypatch.setenv("QABOT_HOME", str(tmp_path / "home"))
    return tmp_path / "home" / "downloads"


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
    return [path for path in folder.rglob("*") if path.is_file()]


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


@pytest.mark.parametrize("fault", [429, 500, 503, "cut", "hang up"])
def test_passing_faults_are_retried_with_growing_pauses(server, caplog, fault):
    server.faults = [fault, fault]
    assert corpus_in(fetch_insuranceqa()) == CORPUS
    assert [message.split()[-2] for message in caplog.messages if "trying again" in message] == ["0.001", "0.002"]


@pytest.mark.parametrize(
    ("fault", "requests", "reason"),
    [
        (404, 1, "404"),
        ("wrong bytes", 1, "wrong checksum"),
        (429, download.ATTEMPTS, "429"),
        ("cut", download.ATTEMPTS, "connection was cut"),
    ],
)
def test_lasting_faults_are_explained_and_leave_nothing(server, downloads, fault, requests, reason):
    server.faults = [fault] * 10
    with pytest.raises(QabotError, match=reason):
        fetch_insuranceqa()
    assert len(server.requests) == requests
    assert files_in(downloads) == []


def test_no_network_fails_at_once_and_names_the_ways_out(caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(QabotError, match=r"cannot be reached\n.*--from.*--data sample"):
            fetch_insuranceqa(f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert "trying again" not in caplog.text


def test_an_interruption_leaves_nothing(downloads, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(download.tqdm, "update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fetch_insuranceqa()
    assert files_in(downloads) == []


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
