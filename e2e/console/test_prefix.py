"""Behind the manual's nginx, under a path prefix: the console, and a trace."""

import json
import re
import socket
import ssl
import subprocess
from urllib.parse import urljoin
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pytest
from playwright.sync_api import expect

from harness.console import Console
from harness.nginx import nginx
from harness.pages import pages
from harness.server import LOOPBACK, REPOSITORY, serving

TRACE_ID = "0af7651916cd43dd8448eb211c80319c"
CERTIFICATE = """req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=proxy
    -addext subjectAltName=IP:127.0.0.1 -out proxy.pem -keyout proxy.key"""


@pytest.fixture
def site(tmp_path, store):
    """The server, and its public URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    subprocess.run(["openssl", *CERTIFICATE.split()], cwd=tmp_path, check=True, capture_output=True)
    location = re.search(
        r"```nginx\n(.*?)```", (REPOSITORY / "docs/https.md").read_text(), re.DOTALL
    )[1]
    directives = "ssl_certificate proxy.pem; ssl_certificate_key proxy.key;"
    with nginx(directives + location.replace("127.0.0.1:8080", address), tmp_path) as origin:
        flags = ["--public-url", f"{origin}/hooks", "--listen", address]
        flags += ["--retry-schedule", "1ms,1ms,1ms", "--pause-after", "4"]
        with serving(["serve", *LOOPBACK, *flags], tmp_path, **store) as server:
            yield server, f"{origin}/hooks"


@pytest.fixture
def console(browser, site):
    server, base = site
    with browser.new_context(ignore_https_errors=True) as context:
        console, asked = Console(context.new_page()), []
        context.on("request", lambda request: asked.append(request.url))
        console.page.goto(f"{base}/")
        console.fill({"API key": server.operator_key})
        console.press("Sign in")
        yield console
        assert {cookie["path"].split("/")[1] for cookie in context.cookies()} <= {"hooks"}
    assert [url for url in asked if not url.startswith(f"{base}/")] == []
    assert console.faults == []


def test_no_page_leads_outside_the_prefix(site, console, receiver):
    server, base = site

    for path in [*pages(server, receiver), "nothing", "orgs/9/webhooks", "new-org"]:
        answer = console.page.request.get(f"{base}/console/{path}")
        assert answer.ok == (path not in ["nothing", "orgs/9/webhooks"]), path
        targets = re.findall(r'(?:href|src|action|data-address)="([^"]*)"', answer.text())
        own = [urljoin(answer.url, target) for target in targets if "://" not in target]
        assert own, path
        assert [url for url in own if not url.startswith(f"{base}/")] == [], path


def test_forms_work_through_a_sign_in_that_has_ended(site, console):
    server, base = site
    console.page.goto(f"{base}/console/new-org")
    console.fill({"Name": "Acme"})
    console.page.context.clear_cookies()
    console.press("Add organisation")
    console.fill({"API key": server.operator_key})
    with console.page.expect_navigation():
        console.page.get_by_label("API key", exact=True).press("Enter")
    console.shows("The organisation was added.")
    page = console.page.url

    console.page.context.clear_cookies()
    expect(console.page.locator("body")).to_contain_text("your sign-in has ended")
    console.press("Sign in")
    console.fill({"API key": server.operator_key})
    console.press("Sign in")
    assert console.page.url == page

    console.press("Event catalog")
    with console.page.expect_download() as download:
        console.page.get_by_role("link", name="Download as OpenAPI").click()
    assert json.loads(download.value.path().read_text())["openapi"] == "3.1.0"
    console.press("Sign out")
    assert console.page.context.cookies() == []


def test_a_trace_runs_from_a_publish_to_the_receiver(site, receiver, tmp_path):
    server, base = site
    server.post("/v1/webhooks", url=receiver.url, events=["*"])
    trust = HTTPSHandler(context=ssl.create_default_context(cafile=tmp_path / "proxy.pem"))
    trace = {"traceparent": f"00-{TRACE_ID}-b7ad6b7169203331-01", "tracestate": "app=1"}
    headers = {"Authorization": f"Bearer {server.operator_key}", **trace}

    publish = Request(f"{base}/v1/events", b'{"type": "invoice.paid"}', headers)
    build_opener(ProxyHandler({}), trust).open(publish).close()

    assert trace.items() <= receiver.next_delivery().headers.items()
