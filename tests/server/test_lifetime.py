import json
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import requests

import qabot
from qabot.runs.corrections import read_corrections

REFUND = "How do I get a refund?"
SMALL_INSTALL = """
import sys
sys.modules.update(dict.fromkeys("torch scipy numba gensim pandas sklearn sentence_transformers".split()))
from qabot.cli import main
main()
"""


def test_edits_and_retraining_are_taken_up_with_no_failed_request(serve, faq, until):
    client, done, seen = serve(), threading.Event(), []

    def keep_asking():
        while not done.wait(0.01):
            seen.append(client.ask(REFUND)["results"][0]["answer"])

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            faq.edit("refund", answer="Edited.")
            until(lambda: "Edited." in seen or asking.done())
            faq.rows[6][2] = "Retrained."
            faq.write()
            faq.train()
            until(lambda: "Retrained." in seen or asking.done())
        finally:
            done.set()
    asking.result()


def test_a_damaged_version_leaves_the_old_one_answering(serve, faq, until, caplog):
    client, record = serve(), (faq.run / "run.json").read_bytes()
    (faq.run / "run.json").write_text("{")
    until(lambda: "run.json is missing or damaged" in caplog.text)
    client.correct("zebra xylophone", id="ship")
    assert (client.answer(REFUND), client.answer("zebra xylophone")) == ("refund", "ship")
    assert "reload" in client.api("overview")["problems"]
    (faq.run / "run.json").write_bytes(record)
    until(lambda: not client.api("overview")["problems"])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_a_small_install_keeps_to_its_run_and_finishes_open_requests(launch, faq, tmp_path, home, until):
    faq.train()
    client = launch("--log", python=["-c", SMALL_INSTALL])
    faq.rows[6][2] = "Another run's answer."
    faq.write()
    faq.train(out=tmp_path / "latest")
    client.correct("zebra xylophone", id="ship")  # which reloads
    client.ask("quokka marmalade")
    assert client.api("unanswered")["total_groups"] == 1

    address, body = ("127.0.0.1", int(client.url.rpartition(":")[2])), json.dumps({"question": REFUND})
    with socket.create_connection(address) as connection:
        head = "POST /v1/ask HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nExpect: 100-continue"
        connection.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n".encode())
        assert b"100 Continue" in connection.recv(100)
        client.process.terminate()

        def closed():
            with socket.socket() as probe:
                return probe.connect_ex(address) != 0

        until(closed)
        connection.sendall(body.encode())
        assert b"Send the item back" in connection.makefile("rb").read()
    assert client.process.wait(60) == 0 and "Traceback" not in client.process.stderr.read()


def test_a_kill_loses_no_acknowledged_correction(launch, faq, until):
    client, acknowledged = launch("--run", faq.run), []

    def keep_correcting(writer):
        with suppress(requests.RequestException):
            for number in range(1000):
                client.correct(question := f"question {writer} {number}", id="ship")
                acknowledged.append(question)

    with ThreadPoolExecutor(3) as pool:
        writers = pool.map(keep_correcting, range(3))
        until(lambda: len(acknowledged) >= 20)
        client.process.kill()
    list(writers)
    assert {*acknowledged} <= {each.question for each in read_corrections(faq.run)}
    assert qabot.load(faq.run).ask(acknowledged[-1]).results[0].id == "ship"
