"""A live /metrics, held against Prometheus's linter, the sample alert rules and the manual."""

import re
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import pytest

from harness.process import PATIENCE_SECONDS, environment, running, wait_for
from harness.server import BINARY, REPOSITORY

PROMTOOL_PATH = f"{REPOSITORY / '.tools/bin'}:{environment()['PATH']}"


def scrape(address, **headers):
    with closing(HTTPConnection(address, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("GET", "/metrics", headers=headers)
        response = connection.getresponse()
        assert response.getheader("Content-Type", "").startswith("text/plain; version=0.0.4")
        return response.read().decode()


@pytest.fixture(params=["operations.md", "inbox.md"])
def manual(request):
    return request.param


@pytest.fixture
def metrics(manual, server, receiver, tmp_path):
    server.post("/v1/events", type="invoice.paid")
    if manual == "operations.md":
        return scrape(server.address, Authorization=f"Bearer {server.operator_key}")
    webhook = server.post("/v1/webhooks", url=receiver.url, events=["*"])
    command = [str(BINARY), "receive", "--secret", webhook["secret"], "--webhook", webhook["id"]]
    command += ["--feed-url", f"http://{server.address}", "--feed-key", server.operator_key]
    command += ["--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]
    with running(command, tmp_path) as inbox:
        address = inbox.expect(r"http://(127\.0\.0\.1:\d+)/metrics")[1]
        return wait_for(lambda: webhook["id"] in (text := scrape(address)) and text, inbox.output)


def test_promtool_finds_no_fault(metrics):
    check = subprocess.run(
        ["promtool", "check", "metrics"],
        input=metrics,
        env=environment(PATH=PROMTOOL_PATH),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, "")


def test_every_metric_and_label_that_the_rules_name_exists(metrics, manual):
    selectors = re.findall(
        r"(hookstep_\w+)(?:\{(.*?)\})?", (REPOSITORY / "deploy/alerts.yml").read_text()
    )
    selectors = [it for it in selectors if ("_inbox_" in it[0]) == (manual == "inbox.md")]
    assert selectors
    for name, matchers in selectors:
        series = "\n".join(re.findall(rf"^{name}[ {{].*", metrics, re.MULTILINE))
        assert series, name
        for label, operator, value in re.findall(r'(\w+)(=~|!=|=)(".*?")', matchers):
            assert f"{label}={'' if operator == '=~' else value}" in series, name


def test_the_manual_lists_exactly_the_metrics(metrics, manual):
    listed = re.findall(
        r"^\| `(hookstep_\w+)`", (REPOSITORY / "docs" / manual).read_text(), re.MULTILINE
    )
    assert sorted(listed) == sorted(re.findall(r"^# TYPE (\w+)", metrics, re.MULTILINE))
