import pytest

import qabot
from qabot.server.routers import console, corrections, embeddings

ASKED, SITE = {"question": "How do I cancel my order?"}, "https://shop.example"


def test_all_but_asking_needs_the_token(serve):
    client = serve()
    routes = [
        (route.path, *route.methods) for each in (console, corrections, embeddings) for route in each.router.routes
    ]
    assert len(routes) > 8
    for path, method in [*routes, ("/metrics", "GET")]:
        for headers in ({}, {"Authorization": "Bearer wrong-é"}, {"Authorization": "Bearer "}):
            assert client.call(path, {}, method=method, headers=headers).status_code == 401, path
    assert client.call("/v1/feedback", ASKED).status_code == 204
    assert all(client.call(path).ok for path in ("/", "/health", "/openapi.json", "/console/app.js"))


def test_another_site_may_ask_only_if_it_is_named_and_may_do_nothing_else(serve):
    client = serve(origins=["HTTPS://Shop.example:443/"])
    for path in ("/v1/ask", "/v1/feedback"):
        preflight = client.call(path, method="OPTIONS", headers={"Origin": SITE})
        for response in (preflight, client.call(path, ASKED, headers={"Origin": SITE})):
            assert response.ok and response.headers["Access-Control-Allow-Origin"] == SITE
    refusals = [("/v1/ask", origin) for origin in ("null", "http://shop.example", f"{SITE}.org", "http://127.0.0.1:1")]
    for path, origin in [*refusals, *((path, SITE) for path in ("/api/ask", "/mcp", "/v1/embeddings"))]:
        response = client.call(path, ASKED, owner=True, headers={"Origin": origin})
        assert response.status_code == 403 and "Access-Control-Allow-Origin" not in response.headers
    assert client.call("/api/ask", ASKED, owner=True, headers={"Origin": client.url}).ok


def test_the_host_must_be_a_loopback_address(serve):
    client = serve()
    hosts = {"localhost:80": 200, "[::1]:80": 200, "shop.example": 403, "127.0.0.1.shop.example": 403, "[": 403}
    assert {host: client.call("/v1/ask", ASKED, headers={"Host": host}).status_code for host in hosts} == hosts


def test_only_open_fields_show_in_replies_and_errors(serve, faq, until):
    assert serve().ask(**ASKED)["results"][0]["fields"] == {}
    client = serve(fields=["lang"])
    assert client.ask(**ASKED)["results"][0]["fields"] == {"lang": "en"}
    for path in ("/v1/ask", "/v1/feedback"):
        hidden, unknown = (client.call(path, ASKED | {"where": {name: "secret-1"}}) for name in ("margin", "none"))
        assert hidden.status_code == 422 and hidden.text == unknown.text and "margin" not in hidden.text
    assert "margin" not in client.call("/openapi.json").text

    faq.write(("id", "question", "answer", "language", "margin"))
    qabot.index(faq.file, faq.run)
    until(lambda: "lang" not in client.service.bot.run.index.fields.names)
    response = client.call("/v1/ask", ASKED | {"where": {"lang": "en"}})
    assert response.status_code == 422 and "margin" not in response.text


@pytest.mark.parametrize(
    ("option", "value", "error"),
    [("--fields", "lnag", "The fields are"), ("--allow-origin", "*", "one site"), ("--port", None, "another --port")],
)
def test_a_bad_option_is_explained(cli, serve, faq, option, value, error):
    port = ["--port", 0] if value else []
    cli("serve", "--run", faq.run, *port, option, value or serve().url.rpartition(":")[2], error=error)
