import asyncio
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openai
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters
from prometheus_client.parser import text_string_to_metric_families

import qabot
from qabot.server import limits

CANCEL = "How do I cancel my order?"


def test_a_reply_is_that_of_the_command_line(serve, faq, cli):
    client = serve(fields=["id", "lang", "margin"])
    options = ["--top-k", 2, "--threshold", 0.1, "--where", "lang=en", "--json"]
    expected = cli("ask", "cancel the order", "--run", faq.run, *options).json()
    assert client.ask("cancel the order", top_k=2, threshold=0.1, where={"lang": "en"}) == expected
    assert client.answer("Express?", where={"lang": ["es", "all"]}) == "ship-es"
    assert client.answer("zebra xylophone") is None


def test_concurrent_questions_get_their_own_replies(serve):
    client = serve(fields=["lang"])
    asked = [("Express?", "es", "ship-es"), ("Express?", "en", "ship"), (CANCEL, "en", "cancel")] * 20
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda each: client.answer(each[0], where={"lang": each[1]}), asked)
    assert [*found] == [id for *_, id in asked]


def test_the_description_and_the_metrics(serve):
    client = serve()
    description = client.call("/openapi.json").json()
    assert {*description["paths"]} == {"/v1/ask", "/v1/feedback", "/v1/embeddings", "/health", "/metrics"}
    assert description["components"]["schemas"]["Reply"]["properties"].keys() == client.ask(CANCEL).keys()
    client.ask("zebra xylophone")
    client.call("/zebra")
    text = client.call("/metrics", owner=True).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert values["qabot_requests_total", "/v1/ask", "200"] == 2
    assert values["qabot_questions_total", "refused"] == values["qabot_questions_total", "answered"] == 1
    assert "zebra" not in text


def test_openais_client_gets_the_encoders_vectors(serve, bot):
    client, texts = serve(bot.folder), ["Is theft covered?", "How do I file a claim?"]
    create = openai.OpenAI(base_url=f"{client.url}/v1", api_key=client.token).embeddings.create
    for options in ({}, {"encoding_format": "float"}):  # by default it asks for base64
        made = create(input=texts, model="document", **options)
        np.testing.assert_allclose([each.embedding for each in made.data], bot.encode_document(texts), atol=1e-6)
        assert made.usage.total_tokens >= 8
    np.testing.assert_allclose(create(input=texts[0], model="query").data[0].embedding, bot.encode_query(texts[:1])[0])
    for options, message in [({"input": [[1, 2]]}, "token numbers"), ({"input": "a", "dimensions": 3}, "dimensions")]:
        with pytest.raises(openai.UnprocessableEntityError, match=message):
            create(model="any", **options)


@pytest.mark.parametrize("transport", ["http", "legacy http", "stdio"])
def test_the_mcp_tool(serve, faq, transport):
    async def talk(server):
        async with Client(server, **({"mode": "legacy"} if "legacy" in transport else {})) as client:
            (tool,) = (await client.list_tools()).tools
            assert tool.name == "ask" and "lang" in tool.description
            calls = [{"question": CANCEL}, {"question": "zebra xylophone"}, {"question": "a", "where": {"margin": "x"}}]
            return [await client.call_tool("ask", arguments) for arguments in calls]

    arguments = ["-m", "qabot", "serve", "--stdio", "--run", str(faq.run), "--fields", "lang"]
    stdio = StdioServerParameters(command=sys.executable, args=arguments, cwd=Path(qabot.__file__).parents[1])
    answer, none, refused = asyncio.run(talk(stdio if transport == "stdio" else serve(fields=["lang"]).url + "/mcp"))
    assert "until it ships" in answer.content[0].text
    assert answer.structured_content["results"][0]["fields"] == {"lang": "en"}
    assert none.content[0].text.startswith("No answer") and not none.is_error
    assert none.structured_content["results"] == []
    assert refused.is_error and "'lang'" in refused.content[0].text and "margin" not in refused.content[0].text


def test_bad_requests_get_a_reason(serve):
    client, as_json = serve(), {"Content-Type": "application/json"}
    for body, status, reason in [
        ('{"question": " "}', 422, "blank"),
        ('{"question": "a", "top_k": 51}', 422, "top_k"),
        ('{"question": "a", "threshold": NaN}', 422, "threshold"),
        ('{"question": "a", "filter": {}}', 422, "filter"),
        ('{"question": "\\ud800"}', 422, "question"),
        ('{"question": "a", "where": {"\\ud800": "a"}, "\\udc00": 1}', 422, ""),
        (json.dumps({"question": "a" * (limits.QUESTION + 1)}), 422, "10000"),
        ("{", 422, "JSON"),
        ("[" * 100_000, 400, "body"),
        (b"\xff\xfe\xfd", 400, "body"),
        (" " * (limits.BODY + 1), 413, "256,000"),
        (iter([b" " * limits.BODY] * 2), 413, "256,000"),  # with no length declared
    ]:
        response = client.call("/v1/ask", data=body, headers=as_json)
        assert (response.status_code, reason in response.json()["error"]["message"]) == (status, True), response.text
    assert client.call("/v1/ask", data='{"question": "a"}').status_code == 415
    assert client.call("/v1/embeddings", {"input": ["a"] * (limits.BATCH + 1)}, owner=True).status_code == 422
    assert client.call("/mcp").status_code == 405
    assert client.call("/console/%00").status_code == client.call("/console/%2e%2e/app.py").status_code == 404


SCALARS = st.none() | st.booleans() | st.integers() | st.text(st.characters()) | st.sampled_from(["lang", "ship"])
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.sampled_from(["lang", "", "\0"]), SCALARS)
ROUTES = {
    "/v1/ask": "question top_k threshold where",
    "/v1/feedback": "question id helpful where",
    "/v1/embeddings": "input model dimensions",
    "/api/corrections": "questions id answer no_answer where",
    "/api/answers": "search where offset",
    "/api/undo": "ids",
    "/api/dismiss": "keys",
}


def test_no_request_gives_a_server_error(serve):
    client = serve(fields=["lang"], log=True)

    @settings(max_examples=150, suppress_health_check=[HealthCheck.too_slow])
    @given(st.sampled_from([*ROUTES]), st.data())
    def check(route, data):
        first, *others = ROUTES[route].split()
        text = st.text(st.characters(), min_size=1)
        needed = {first: st.lists(text, min_size=1) if first.endswith("s") else text}
        body = data.draw(st.fixed_dictionaries(needed, optional=dict.fromkeys(others, VALUES)))
        assert client.call(route, body, owner=True).status_code < 500

    check()
    client.api("unanswered")
    assert not client.service.problems


def test_a_full_queue_turns_questions_away(serve, monkeypatch, until):
    monkeypatch.setattr(limits, "WAITING_QUESTIONS", 2)
    client, busy, go_on = serve(), threading.Event(), threading.Event()
    ask_many = client.service.bot.ask_many
    monkeypatch.setattr(client.service.bot, "ask_many", lambda *all: (busy.set(), go_on.wait(60), ask_many(*all))[2])
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(client.call, "/v1/ask", {"question": CANCEL})]
        busy.wait(60)
        calls += [pool.submit(client.call, "/v1/ask", {"question": CANCEL}) for _ in range(3)]
        until(lambda: any(call.done() for call in calls))
        go_on.set()
    assert sorted(call.result().status_code for call in calls) == [200, 200, 200, 503]
