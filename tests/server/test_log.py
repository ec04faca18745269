import sys
import time

import numpy as np

from qabot.server import limits
from qabot.server.grouping import group

ZEBRA = "zebra xylophone"


def stored(*folders):
    return b"".join(path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file())


def groups(client):
    return client.api("unanswered")["groups"]


def test_without_the_option_no_question_is_stored(serve, faq, home):
    client = serve()
    client.ask(ZEBRA)
    client.call("/v1/feedback", {"question": ZEBRA})
    client.ask("I forgot my password")
    first = client.api("answers", {})["answers"][0]
    assert (first["id"], first["served"]) == ("password", 1)
    assert not groups(client) and not home.exists() and ZEBRA.encode() not in stored(faq.run)


def test_the_log_is_private_lies_outside_the_run_and_can_be_erased(serve, faq, home):
    client = serve(log=True)
    client.ask(ZEBRA)
    client.ask("I forgot my password")
    assert client.api("overview")["log"]["questions"] == 1
    assert ZEBRA.encode() in stored(home) and ZEBRA.encode() not in stored(faq.run)
    assert sys.platform == "win32" or client.service.log.path.stat().st_mode & 0o077 == 0
    client.api("log", method="DELETE")
    assert ZEBRA.encode() not in stored(home)


def test_old_questions_and_those_past_the_limit_are_dropped(serve, home, monkeypatch):
    monkeypatch.setattr(limits, "LOG_QUESTIONS", 3)
    client = serve(log=True)
    for number in range(5):
        client.ask(f"{ZEBRA} {'q' * (number + 5)}")
    assert sorted(each.question.count("q") for each in client.service.log.questions()) == [7, 8, 9]
    monkeypatch.setattr(limits, "LOG_QUESTIONS", 100)
    monkeypatch.setattr(limits, "LOG_BYTES", 200_000)
    for number in range(40):
        client.call("/v1/feedback", {"question": f"{ZEBRA} {number} {'q' * 9000}"})
    assert 5 < client.service.log.count() < 20
    later = time.time() + 91 * 86400
    monkeypatch.setattr("qabot.server.log.time", type("Clock", (), {"time": lambda: later}))
    serve(log=False)
    assert ZEBRA.encode() not in stored(home)


def test_groups_come_most_asked_first_and_leave_when_they_are_settled(serve):
    client = serve(fields=["lang"], log=True)
    for question in [ZEBRA, ZEBRA.upper() + "?", ZEBRA]:
        client.ask(question)
    client.ask(ZEBRA, where={"lang": "es"})
    before = client.ask("I forgot my password")
    for helpful in (False, False, True):
        client.call("/v1/feedback", {"question": "I forgot my password", "id": "password", "helpful": helpful})
    assert client.ask("I forgot my password") == before

    zebra, password, spanish = groups(client)
    assert (zebra["times"], len(zebra["questions"]), spanish["filters"]) == (3, 1, {"lang": ["es"]})
    assert password["outcomes"]["unhelpful"] == 2 and password["rejected"] == ["password"]
    assert password["reply"]["results"][0]["id"] == "password"
    ids = client.correct(ZEBRA, no_answer=True)
    client.ask(ZEBRA)
    client.api("dismiss", {"keys": [password["questions"][0]["key"]]})
    assert groups(client) == [spanish | {"reply": groups(client)[0]["reply"]}]
    client.api("undo", {"ids": ids})
    assert len(groups(client)) == 2


def test_a_question_with_two_answers_is_logged_as_ambiguous(serve):
    client = serve(log=True)
    assert client.ask("Express?")["ambiguous"]
    assert client.call("/v1/feedback", {"question": "Express?", "helpful": True}).ok
    assert [sum(each["outcomes"].values()) for each in groups(client)] == [1]


def test_grouping_finds_planted_topics():
    random = np.random.default_rng(0)
    topics = np.repeat(np.arange(6), [300, 200, 50, 5, 2, 1])
    vectors = random.normal(size=(6, 64))[topics] + 0.4 * random.normal(size=(len(topics), 64))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    found = group(vectors.astype(np.float32), least=0.55)
    assert sorted(map(sorted, found)) == [[*np.flatnonzero(topics == topic)] for topic in range(6)]
    assert [len(rows) for rows in group(np.tile(vectors[:1], (3000, 1)), least=0.55)] == [3000]
    assert [len(rows) for rows in group(vectors[:1], least=0.55)] == [1]
