import csv
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests
import uvicorn

import qabot
from qabot.server.access import Access
from qabot.server.app import make_app
from qabot.server.service import Service

TOKEN = "owner-token"
HEADER = ("id", "question", "answer", "lang", "margin")
ROWS = [
    ("cancel", "How do I cancel my order?", "Cancel an order under Orders, until it ships.", "en", "secret-1"),
    ("cancel", "Can I stop an order?", "Cancel an order under Orders, until it ships.", "en", "secret-2"),
    ("cancel-es", "¿Cómo cancelo mi pedido?", "Cancele el pedido en Pedidos.", "es", "secret-3"),
    ("ship", "How long does delivery take?", "Delivery takes three working days.", "en", "secret-4"),
    ("ship", "Express?", "Delivery takes three working days.", "en", "secret-5"),
    ("ship-es", "Express?", "La entrega tarda tres días.", "es", "secret-6"),
    ("refund", "How do I get a refund?", "Send the item back, and we refund it in a week.", "en", "secret-7"),
    ("password", "I forgot my password", "Reset your password on the sign-in page.", "en", "secret-8"),
    ("bold", "What does <img src=x onerror=alert(1)> do?", "<b>Nothing</b> <script>alert(2)</script>", "en", ""),
]


class Faq:
    """A run of a small FAQ, and the rows of its file."""

    def __init__(self, folder):
        self.run, self.file, self.rows = folder / "run", folder / "faq.csv", [list(row) for row in ROWS]
        self.write()

    def write(self, header=HEADER):
        with self.file.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *self.rows])

    def edit(self, id, **cells):
        """Change the rows of an answer, or with no cells remove them, and index the file."""
        for row in (row for row in self.rows if row[0] == id):
            row[:] = [cells.get(name, cell) for name, cell in zip(HEADER, row, strict=True)]
        self.rows = [row for row in self.rows if cells or row[0] != id]
        self.write()
        qabot.index(self.file, self.run, yes=True)

    def train(self, data=None, out=None):
        return qabot.train(data or self.file, "bag", out or self.run, epochs=1, overwrite=True)


class Client:
    def __init__(self, url, token=TOKEN):
        self.url, self.token, self.session = url, token, requests.Session()
        self.session.trust_env = False

    def call(self, path, body=None, owner=False, method=None, headers=(), **options):
        headers = {"Authorization": f"Bearer {self.token}"} | dict(headers) if owner else dict(headers)
        method = method or ("GET" if body is None and "data" not in options else "POST")
        return self.session.request(method, self.url + path, json=body, headers=headers, timeout=60, **options)

    def api(self, path, body=None, **options):
        response = self.call(f"/api/{path}", body, owner=True, **options)
        assert response.ok, response.text
        return response.json() if response.content else None

    def ask(self, question, **options):
        response = self.call("/v1/ask", {"question": question, **options})
        assert response.ok, response.text
        return response.json()

    def answer(self, question, **options):
        """The id of the answer, if there is one."""
        reply = self.ask(question, **options)
        return reply["results"][0]["id"] if reply["answered"] else None

    def correct(self, *questions, **choice):
        return self.api("corrections", {"questions": questions, **choice})["ids"]


@pytest.fixture(scope="session")
def trained(tmp_path_factory, session_home):
    (faq := Faq(tmp_path_factory.mktemp("faq"))).train()
    return faq.run


@pytest.fixture
def faq(trained, tmp_path):
    shutil.copytree(trained, tmp_path / "run")
    return Faq(tmp_path)


@pytest.fixture
def serve(faq):
    """Start a server on a thread, and return its client."""

    def start(run=None, fields=(), origins=(), log=False):
        service = Service(qabot.load(run or faq.run), fields, log)
        stack.enter_context(service.running())
        app = make_app(service, Access(TOKEN, origins, loopback=True))
        server = uvicorn.Server(uvicorn.Config(app, port=0, ws="none", log_config=None, access_log=False))
        (thread := threading.Thread(target=server.run)).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        while not server.started:
            assert thread.is_alive()
            time.sleep(0.005)
        client = Client(f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}")
        client.service = service
        return client

    with ExitStack() as stack:
        yield start


@pytest.fixture
def launch():
    """Start `qabot serve` in a process of its own, and return its client."""

    def start(*options, python=()):
        command = [sys.executable, *(python or ["-m", "qabot"]), "serve", "--port", "0", *map(str, options)]
        environment = {name: value for name, value in os.environ.items() if name != "QABOT_TOKEN"}
        root = Path(qabot.__file__).parents[1]
        process = stack.enter_context(
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment, cwd=root)
        )
        stack.callback(process.kill)
        said = process.stderr.readline() + process.stderr.readline()
        link = re.search(r"(http://127\.0\.0\.1:\d+)/#token=(\S{20,})", said)
        assert link, said + process.stderr.read()
        client = Client(*link.groups())
        client.process = process
        assert client.call("/health").ok
        return client

    with ExitStack() as stack:
        yield start


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait
