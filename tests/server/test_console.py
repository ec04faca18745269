"""The console, in a real browser."""

import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
ZEBRA = "zebra xylophone"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        stop = pytest.fail if os.environ.get("QABOT_REQUIRE_BROWSER") else pytest.skip
        stop("the browser tests need chromium or google-chrome on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """A page that fails its test if a script fails, an alert opens or anything comes from another host."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        yield page
    assert not faults


def enter(page, client, view="Ask"):
    page.goto(f"{client.url}/#token={client.token}")
    page.get_by_role("link", name=view, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(view)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def test_signing_in_and_asking_by_keyboard(serve, page):
    client = serve()
    page.goto(client.url)
    for token in ("wrong", client.token):
        expect(page.get_by_label("Owner's token")).to_be_focused()
        page.keyboard.type(token + "\n")
        if token == "wrong":
            expect(page.get_by_text("not this server's")).to_be_visible()
    expect(page.get_by_label("Question")).to_be_focused()
    page.keyboard.type("Express?\n")
    expect(page.get_by_role("article").nth(1)).to_be_visible()
    page.get_by_text("Filters").click()
    page.get_by_label("lang").select_option("es")
    expect(page.get_by_role("article").filter(has_text="Delivery takes")).to_have_count(0)
    first = page.get_by_role("article").first
    expect(first).to_contain_text(re.compile(r"\d+%La entrega.*Matched Express\?.*secret-6"))
    first.get_by_text("Why it ranked here").click()
    expect(first.get_by_role("row").nth(1)).to_contain_text(re.compile(r"[+−]\d"))


def test_correcting_an_answer_and_undoing_it(serve, page):
    enter(page, client := serve())
    assert "token" not in page.url
    page.get_by_label("Question").fill(ZEBRA)
    press(page, "Ask")
    expect(page.locator(".verdict")).to_contain_text("No answer")
    press(page, "Choose another")
    page.keyboard.type("refund week")
    expect(page.get_by_role("button", name="Use", exact=True)).to_have_count(1)
    press(page, "Use")
    expect(page.locator(".verdict")).to_contain_text("Answered")
    assert client.answer(ZEBRA) == "refund"

    page.get_by_role("link", name="Answers").click()
    page.get_by_label("Corrected only").check()
    expect(page.get_by_role("article")).to_have_count(1)
    expect(page.get_by_role("article")).to_contain_text(re.compile(f"Served 1 time.*{ZEBRA}"))
    press(page.get_by_role("article"), "Undo")
    expect(page.get_by_text("No corrections yet")).to_be_visible()
    assert client.answer(ZEBRA) is None


def test_settling_groups_on_a_phone(serve, page):
    client, markup = serve(log=True), "<svg onload=alert(3)>"
    for question in [ZEBRA] * 4 + ["quokka marmalade"] * 3 + ["x" * 300] * 2:
        client.ask(question)
    client.call("/v1/feedback", {"question": markup, "id": "bold"})
    page.set_viewport_size({"width": 360, "height": 700})
    enter(page, client, "Unanswered")
    titles = page.get_by_role("heading", level=2)
    expect(titles).to_have_text([ZEBRA, "quokka marmalade", "x" * 300, markup])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    press(page, "Write a new answer")
    page.keyboard.type("It is a <i>toy</i>.")
    page.keyboard.press("Control+Enter")
    expect(titles).to_have_count(3)
    assert client.ask(ZEBRA)["results"][0]["answer"] == "It is a <i>toy</i>."
    for action, left in [("No answer", 2), ("Dismiss", 1)]:
        press(page, action)
        expect(titles).to_have_count(left)
    press(page, "Erase the log")
    press(page, "Erase them")
    expect(titles).to_have_text(["Nothing is waiting"])


def test_markup_orphans_and_what_is_shown_when_there_is_nothing(serve, faq, page):
    client = serve()
    client.correct(ZEBRA, id="refund")
    faq.edit("refund")
    client.service.reload()
    enter(page, client, "Unanswered")
    expect(page.get_by_text("qabot serve --log")).to_be_visible()
    page.get_by_role("link", name="Answers").click()
    expect(page.get_by_text("<b>Nothing</b> <script>alert(2)</script>")).to_be_visible()
    expect(page.get_by_text("What does <img src=x onerror=alert(1)> do?")).to_be_visible()
    expect(page.locator(".orphans")).to_contain_text(re.compile(f"{ZEBRA}.*Send the item back"))
    press(page, "Choose an answer")
    press(page, "Use")
    expect(page.locator(".orphans")).to_have_count(0)
    assert client.answer(ZEBRA) == "cancel"

    page.context.set_offline(True)
    page.get_by_label("Search").fill("password")
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    press(page, "Try again")
    expect(page.get_by_role("article")).to_have_count(1)


def test_a_website_can_ask_only_the_server_that_names_it(serve, page, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as shop:
        threading.Thread(target=shop.serve_forever, args=[0.01], daemon=True).start()
        page.goto(site := f"http://127.0.0.1:{shop.server_port}")
        shop.shutdown()
    ask = """url => fetch(url + "/v1/ask", {
        method: "POST", headers: {"Content-Type": "application/json"}, body: '{"question": "I forgot my password"}',
    }).then(response => response.json()).then(reply => reply.results[0].id, () => "blocked")"""
    assert [page.evaluate(ask, serve(origins=origins).url) for origins in ([site], [])] == ["password", "blocked"]
