"""The two jobs of support, and the portal in another site's frame."""

import re
import shutil
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from harness.process import wait_for
from harness.server import LOOPBACK, serving


def register(server, receiver, name, **settings):
    settings = {"events": ["*"], "retry_schedule": [], "description": name} | settings
    return "/v1/webhooks/" + server.post("/v1/webhooks", url=receiver.url, **settings)["id"]


def until(server, webhook, member, value):
    wait_for(lambda: server.get(webhook)[member] == value, lambda: str(server.get(webhook)))


def invoice(server, number):
    return server.post("/v1/events", type="invoice.paid", object={"type": "invoice", "id": number})


def test_an_invoice_that_never_arrived_is_explained_in_two_steps(console, server, receiver):
    receiver.answer.status = 500
    billing = register(server, receiver, "Billing")
    cards = register(server, receiver, "Cards", events=["card.*"])
    invoice(server, 123)
    server.patch(cards, events=["*"])
    until(server, billing, "undelivered", 1)
    server.post("/v1/orgs", name="Another")
    console.page.goto("/console")

    console.page.get_by_role("searchbox").fill(" 123 ")
    with console.page.expect_navigation():
        console.page.keyboard.press("Enter")
    console.shows("invoice 123", "Default")
    console.press("invoice.paid")

    console.shows("Every attempt failed. The last answer was HTTP 500.", "Not subscribed")


def test_all_that_was_missed_is_resent_in_two_steps(console, server, receiver):
    receiver.answer.status = 500
    webhooks = [register(server, receiver, name) for name in ("Billing", "Search")]
    for number in range(5):
        invoice(server, number)
    for webhook in webhooks:
        until(server, webhook, "status", "paused")
    receiver.answer.status = 204

    console.press("Recovery")
    console.shows("Billing", "Search")
    console.press("Resend 8 events")

    console.shows("8 events have been queued, and 8 delivered.")
    assert [server.get(webhook)["pending"] for webhook in webhooks] == [0, 0]


def test_a_disabled_webhook_is_resumed_and_recovered_in_one_step(console, server, receiver):
    receiver.answer.status = 410
    webhook = register(server, receiver, "Billing")
    invoice(server, 1)
    until(server, webhook, "status", "disabled")
    missed = invoice(server, 2)["id"]
    receiver.answer.status = 204
    console.page.goto(webhook.replace("/v1", "/console/orgs/1"))
    console.shows("1 event is undelivered")

    console.press("Resume")
    console.shows("Also send the 1 event that it missed")
    console.press("Resume webhook")

    assert [receiver.next_delivery() for _ in range(3)][2].headers["webhook-id"] == missed


def test_times_are_shown_and_typed_in_the_browsers_zone(visit, server):
    console = visit(timezone_id="Asia/Tokyo")
    console.sign_in(server.operator_key)
    console.page.goto(f"/console/orgs/1/events/{invoice(server, 1)['id']}")
    console.shows("GMT+9", "Times are in Asia/Tokyo.")

    console.press("Feed")
    console.fill({"From (Asia/Tokyo)": "2026-01-01T09:00"})
    console.press("Filter")

    assert "since=2026-01-01T00%3A00%3A00" in console.page.url
    expect(console.page.get_by_label("From (Asia/Tokyo)")).to_have_value("2026-01-01T09:00")


@contextmanager
def site():
    """A company's own application. `localhost` is another site than the console's 127.0.0.1."""
    pages = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(pages.get(self.path, "").encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        Thread(target=listener.serve_forever, kwargs={"poll_interval": 0.01}).start()
        try:
            yield f"http://localhost:{listener.server_port}", pages
        finally:
            listener.shutdown()


@pytest.fixture
def blocking(browser):
    """A page in a browser that blocks third-party cookies."""
    flags = ["--test-third-party-cookie-phaseout"]
    strict = browser.browser_type.launch(executable_path=shutil.which("chromium"), args=flags)
    yield strict.new_page()
    strict.close()


def test_the_portal_works_under_another_name_in_another_sites_frame(
    blocking, receiver, store, tmp_path
):
    logo = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><circle r="9"/></svg>'
    (tmp_path / "logo.svg").write_text(logo)
    brand = ["--brand-name", "Sursa", "--brand-logo", "logo.svg", "--brand-color", "#0a7d55"]
    with (
        site() as (origin, pages),
        site() as (stranger, strangers_pages),
        serving(
            ["serve", *LOOPBACK, *brand, "--frame-ancestors", origin], tmp_path, **store
        ) as server,
    ):
        webhook = register(server, receiver, "Billing")
        asked = {"webhook_id": webhook.split("/")[-1], "return_url": f"{origin}/again"}
        link = server.post("/v1/console-links", theme="dark", actor="ada", **asked)["url"]
        page = f"http://{server.address}{webhook.replace('/v1', '/console/orgs/1')}"
        pages |= {"/": f'<iframe src="{link}" width=1000 height=700>', "/again": "A new link"}
        pages["/forged"] = (
            f'<iframe name=f></iframe><form method=post target=f action="{page}/test"><button>Go'
        )
        strangers_pages["/"] = f'<iframe src="{page}">'
        frame = blocking.frame_locator("iframe")

        blocking.goto(origin)
        frame.get_by_role("button", name="Pause").click()
        expect(frame.locator("main")).to_contain_text("The webhook was paused.")
        assert server.get("/v1/audit")["data"][0]["actor"] == "ada"
        expect(frame.locator("html")).to_have_css("color-scheme", "dark")
        expect(frame.locator("html")).to_have_css("--brand", "#0a7d55")
        expect(frame.locator(".brand img")).to_have_js_property("naturalWidth", 9)
        expect(frame.locator("body")).not_to_contain_text(re.compile("Hookstep|API reference"))
        inner = blocking.frames[1]
        inner.evaluate("document.cookie = 'plain=1; SameSite=None; Secure'")
        assert "plain" not in inner.evaluate("document.cookie"), "third-party cookies are allowed"

        blocking.goto(f"{origin}/forged")
        blocking.get_by_role("button").click()
        expect(frame.locator("main")).to_contain_text("so nothing was done")
        with blocking.expect_console_message(lambda said: "frame-ancestors" in said.text):
            blocking.goto(stranger)

        blocking.context.clear_cookies(name="hookstep")
        pages["/"] = f'<iframe src="{page}">'
        blocking.goto(origin)
        expect(frame.locator("body")).to_have_text("A new link")
