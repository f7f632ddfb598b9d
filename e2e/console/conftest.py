"""Fixtures: Chromium, and a console that is signed in with the operator key."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.console import Console
from harness.process import PATIENCE_SECONDS
from harness.server import LOOPBACK, serving
from harness.store import new_store

# The third failure in a row makes a webhook failing. The fourth exhausts a delivery and pauses it.
HASTY = ["--retry-schedule", "1ms,1ms,1ms", "--pause-after", "4"]

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def store():
    return new_store()


@pytest.fixture
def server(request, tmp_path, store):
    flags = getattr(request, "param", [*LOOPBACK, *HASTY])
    with serving(["serve", *flags], tmp_path, **store) as server:
        yield server


@pytest.fixture
def open_webhook(console, server, receiver):
    """Registers a webhook, opens one of its pages, and returns its path in the API."""

    def register(page="", **settings):
        settings = {"url": receiver.url, "events": ["*"], "description": "Billing"} | settings
        webhook = server.post("/v1/webhooks", **settings)["id"]
        console.page.goto(f"/console/orgs/1/webhooks/{webhook}{page}")
        return f"/v1/webhooks/{webhook}"

    return register


@pytest.fixture
def visit(browser, server):
    """Opens a browser of its own, with nobody signed in."""
    consoles = []

    def open_console(**options):
        context = browser.new_context(base_url=f"http://{server.address}", **options)
        consoles.append(Console(context.new_page()))
        return consoles[-1]

    yield open_console
    for console in consoles:
        console.page.context.close()
    assert [fault for console in consoles for fault in console.faults] == []


@pytest.fixture
def console(visit, server):
    console = visit(permissions=["clipboard-read", "clipboard-write"])
    console.sign_in(server.operator_key)
    return console
